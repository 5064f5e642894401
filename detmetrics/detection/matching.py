"""Matching detections to objects, once, for every area range and threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics import threads
from detmetrics.arrays import group_rows
from detmetrics.detection.match_kernels import LANES_PER_WORD, Lanes, Targets, match_pairs
from detmetrics.detection.overlaps import Overlaps
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.ranking import Ranking, rank
from detmetrics.detection.scope import Scope
from detmetrics.native import F64, I32, BoolGrid, Bools, I64Grid, U64Grid
from detmetrics.tables import Detections, GroundTruth

HIGHEST_THRESHOLD = 1 - 1e-10  # so that rounding cannot keep equal boxes apart
DETECTIONS_PER_TASK = 1 << 15


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """What curves and later analysis need. Only pairs that match in some lane are kept."""

    protocol: Protocol
    scope: Scope
    scores: F64  # by row
    ranking: Ranking
    ranked_areas: F64
    object_labels: I32
    counted: BoolGrid  # by area range and object: whether it must be found
    object_counts: I64Grid  # by area range and label
    places: I32  # of each pair's detection, ascending
    objects: I32
    ious: F64
    won: U64Grid  # by word and pair

    def lane(self, area: int, threshold: int) -> int:
        return area * len(self.protocol.iou_thresholds) + threshold

    def pairs_in(self, lane: int) -> Bools:
        word, bit = divmod(lane, LANES_PER_WORD)
        return self.won[word] & np.uint64(1 << bit) != 0


def match(truth: GroundTruth, detections: Detections, protocol: Protocol, scope: Scope) -> Matching:
    labels = scope.labels_of(detections)
    ranking, images = rank(detections, labels, scope, protocol.max_dets[-1])
    places, image_starts = group_rows(images, len(scope.images))
    del images
    overlaps = Overlaps(truth, detections, labels, scope)
    object_labels = scope.labels_of(truth)
    counted = _counted(truth, protocol) & (object_labels >= 0)
    words = _lanes(protocol)
    targets = [Targets(counted, truth.crowd, np.zeros(len(truth.crowd), np.uint64)) for _ in words]
    lowest = min(*protocol.iou_thresholds, HIGHEST_THRESHOLD)

    def match_images(task: range) -> list[list[NDArray[Any]]]:
        own_places = places[image_starts[task.start] : image_starts[task.stop]]
        batches = []
        for pairs in overlaps.at_least(lowest, ranking, own_places):
            won = np.empty((len(words), len(pairs.ious)), np.uint64)
            scratch = np.empty((2, len(pairs.ious)), np.uint64)
            for word, lanes in enumerate(words):
                match_pairs(pairs, lanes, targets[word], scratch, won[word])
            kept = np.flatnonzero(won.any(axis=0))
            columns = (pairs.places, pairs.objects, pairs.ious, won)
            batches.append([column.take(kept, axis=-1) for column in columns])
        return batches

    tasks = threads.split(image_starts, DETECTIONS_PER_TASK)
    batches = [batch for task in threads.run("matching", match_images, tasks) for batch in task]
    nothing = [places[:0], places[:0], np.empty(0), np.empty((len(words), 0), np.uint64)]
    columns = [np.concatenate(parts, axis=-1) for parts in zip(nothing, *batches, strict=True)]
    by_place = np.argsort(columns[0])  # ties are harmless: they never share a lane
    label_count = len(scope.label_ids)
    return Matching(
        protocol,
        scope,
        detections.scores,
        ranking,
        detections.areas.take(ranking.rows),
        object_labels,
        counted,
        np.array([np.bincount(object_labels[row], minlength=label_count) for row in counted]),
        *(column.take(by_place, axis=-1) for column in columns),
    )


def _counted(truth: GroundTruth, protocol: Protocol) -> BoolGrid:
    ignored = truth.crowd | truth.ignore if protocol.use_ignore_flag else truth.crowd
    return np.array([area.holds(truth.areas) for area in protocol.area_ranges]) & ~ignored


def _lanes(protocol: Protocol) -> list[Lanes]:
    thresholds = np.minimum(protocol.iou_thresholds, HIGHEST_THRESHOLD)
    lane_count = len(protocol.area_ranges) * len(thresholds)
    words = []
    for first in range(0, lane_count, LANES_PER_WORD):
        of_threshold = np.zeros(len(thresholds), np.uint64)
        of_area_range = np.zeros(len(protocol.area_ranges), np.uint64)
        for lane in range(first, min(first + LANES_PER_WORD, lane_count)):
            area, threshold = divmod(lane, len(thresholds))
            of_threshold[threshold] |= np.uint64(1 << lane - first)
            of_area_range[area] |= np.uint64(1 << lane - first)
        used = of_threshold != 0
        words.append(Lanes(thresholds[used], of_threshold[used], of_area_range))
    return words
