"""The order in which detections are matched and counted."""

from typing import NamedTuple

import numpy as np

from detmetrics.detection import ranking_kernels
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.scope import Scope
from detmetrics.native import F64, I32, I64
from detmetrics.tables import Detections
from detmetrics.util import threads
from detmetrics.util.arrays import gather, group_rows
from detmetrics.util.sorting_kernels import sort_space

DETECTIONS_PER_TASK = 1 << 16


class Ranking(NamedTuple):
    """Detections by label and falling score. An index into it is a *rank*."""

    rows: I32
    ranks_in_image: I32  # 0 for the best of its image and label, 1 for the next, and so on
    label_starts: I64
    beyond_max_dets: int  # how many were left out for that reason
    ties_by_image: bool = True


class ByImage(NamedTuple):
    """Ranks by image, and within an image ascending: by label and then falling score."""

    ranks: I32
    starts: I64


def rank_detections(
    detections: Detections, labels: I32, scope: Scope, protocol: Protocol
) -> tuple[Ranking, ByImage]:
    """The detections that are within max_dets, in the orders of counting and of matching."""
    ties_by_image = protocol.ties_by_image or not detections.ordered
    tie_order = scope.rows_by_image(detections) if ties_by_image else None
    rows, starts = group_rows(labels, len(scope.label_ids), tie_order)
    del tie_order
    sort_groups(detections.scores, rows, starts)
    images, ranks_in_image = gather(detections.images, rows), np.empty_like(rows)
    seen = np.zeros(len(scope.images), np.int32)
    limit = protocol.max_dets[-1]
    kept = ranking_kernels.rank_in_images(limit, seen, starts, rows, images, ranks_in_image)
    by_image = ByImage(*group_rows(images[:kept], len(scope.images)))
    ranking = Ranking(rows[:kept], ranks_in_image[:kept], starts, len(rows) - kept, ties_by_image)
    return ranking, by_image


def sort_groups(scores: F64, rows: I32, starts: I64) -> None:
    """Put each group of rows in order of falling score. Equal scores keep their order."""

    def sort(task: slice) -> None:
        own_starts = starts[task.start : task.stop + 1]
        space = sort_space(int(np.diff(own_starts).max()))
        ranking_kernels.sort_by_score(scores, own_starts, space, rows)

    threads.run("ranking", sort, threads.split(starts, DETECTIONS_PER_TASK))
