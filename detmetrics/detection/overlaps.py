"""Overlaps between detections and objects, whatever their kind of region."""

from collections.abc import Iterator

import numpy as np

from detmetrics import threads
from detmetrics.arrays import group_rows
from detmetrics.detection.overlap_kernels import Objects, Pairs, Regions, find_pairs
from detmetrics.detection.ranking import Ranking
from detmetrics.detection.scope import Scope
from detmetrics.geometry.masks import paired_ious
from detmetrics.native import I32
from detmetrics.tables import Detections, GroundTruth, Instances

PAIRS_AT_A_TIME = 1 << 15


class Overlaps:
    """Pairs each detection with the objects of its image and label."""

    def __init__(
        self, truth: GroundTruth, detections: Detections, labels: I32, scope: Scope
    ) -> None:
        self._truth, self._detections = truth, detections
        self._regions = _regions(detections, labels)
        object_labels = scope.labels_of(truth)
        rows, _ = group_rows(object_labels, len(scope.label_ids), scope.rows_by_image(truth))
        rows, starts = group_rows(truth.images, len(scope.images), rows)
        columns = _regions(truth, object_labels)
        regions = Regions(*(c.take(rows, axis=0) if len(c) else c for c in columns))
        self._objects = Objects(regions, truth.crowd.take(rows), rows)
        self._room = PAIRS_AT_A_TIME + int(np.diff(starts).max())

    def at_least(self, lowest: float, ranking: Ranking, places: I32) -> Iterator[Pairs]:
        """Batches of pairs that include all with IoU >= lowest. Each batch overwrites the last.

        The places must go by image and then by place.
        """
        indices, ious = np.empty((3, self._room), np.int32), np.empty(self._room)
        room, found = Pairs(indices[0], indices[1], indices[2], ious), np.zeros(1, np.int64)
        masks, other_masks = self._detections.masks, self._truth.masks
        while len(places):
            threads.stop_if_abandoned()
            done = find_pairs(
                self._regions, ranking.rows, places, self._objects, lowest, room, found
            )
            places = places[done:]
            pairs = Pairs(*(column[: found[0]] for column in room))
            if masks and other_masks:
                pairs.ious[:] = paired_ious(
                    masks, pairs.detections, other_masks, pairs.objects, self._truth.crowd
                )
            yield pairs


def _regions(table: Instances, labels: I32) -> Regions:
    pixels = table.masks.areas if table.masks else np.empty(0)
    return Regions(table.images, labels, table.boxes, pixels)
