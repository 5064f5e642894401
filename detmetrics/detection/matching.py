"""Matching detections to objects, once, for every area range and threshold."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detmetrics.detection import match_kernels as kernels
from detmetrics.detection.flags import MatchFlags, match_flags
from detmetrics.detection.match_kernels import LANES_PER_WORD, Lanes, Targets
from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.detection.overlaps import Overlaps, Participants
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.ranking import ByImage, Ranking, rank_detections
from detmetrics.detection.scope import Scope
from detmetrics.native import F64, I32, I64, BoolGrid, Bools, F64Grid, I64Grid, U64Grid
from detmetrics.tables import Sides
from detmetrics.util import threads
from detmetrics.util.arrays import gather, pair_keys

HIGHEST_THRESHOLD = 1 - 1e-10  # so that rounding cannot keep equal boxes apart
DETECTIONS_PER_TASK = 1 << 15


class MatchedPairs(NamedTuple):
    """The pairs of a detection and an object that match in at least one lane."""

    ranks: I32
    objects: I32
    ious: F64
    won: U64Grid  # by word and pair

    def take(self, indices: I64) -> "MatchedPairs":
        return MatchedPairs._make(column.take(indices, axis=-1) for column in self)

    def in_lane(self, lane: int) -> "MatchedPairs":
        return self.take(np.flatnonzero(self.wins(lane)))

    def wins(self, lane: int) -> Bools:
        word, bit = divmod(lane, LANES_PER_WORD)
        return self.won[word] & np.uint64(1 << bit) != 0


class LaneMatches(NamedTuple):
    """A detection that is neither a true nor a false positive is ignored."""

    pairs: MatchedPairs
    true_positive: Bools  # by pair
    false_positive: Bools  # by rank


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """What curves and later analysis need."""

    protocol: Protocol
    scope: Scope
    scores: F64  # by row
    ranking: Ranking
    ranked_areas: F64
    gt_ignore: BoolGrid  # by area range and object: whether it need not be found
    object_counts: I64Grid  # by area range and label
    pairs: MatchedPairs  # by rank

    def lane(self, area: int, threshold: int) -> int:
        return area * len(self.protocol.iou_thresholds) + threshold

    def matches(self, area: int, threshold: int) -> LaneMatches:
        pairs = self.pairs.in_lane(self.lane(area, threshold))
        false_positive = self.protocol.area_ranges[area].holds(self.ranked_areas)
        false_positive[pairs.ranks] = False
        return LaneMatches(pairs, ~self.gt_ignore[area].take(pairs.objects), false_positive)


def match(sides: Sides, protocol: Protocol, scope: Scope) -> Matching:
    truth, detections, _ = sides
    scope = scope.pooled() if protocol.class_agnostic else scope
    flags = match_flags(truth, detections, protocol, scope)
    ranking, by_image = rank_detections(detections, flags.labels, scope, protocol)
    ranking = ranking._replace(beyond_max_dets=ranking.beyond_max_dets + flags.beyond_max_dets)
    participants = Participants(flags.labels, flags.object_labels, flags.crowd)
    overlaps = Overlaps(sides, participants, protocol, scope)
    pairs = _match_all(overlaps, ranking, by_image, protocol, flags)
    del overlaps, by_image
    scores, areas = detections.scores, gather(flags.areas, ranking.rows)
    if flags.groups.any():
        absorbed = _absorbed(pairs, flags.groups, scores.take(ranking.rows.take(pairs.ranks)))
        areas[pairs.ranks[absorbed]] = np.nan
        pairs = pairs.take(np.flatnonzero(~absorbed))
    gt_ignore, label_count = flags.gt_ignore & ~flags.groups, len(scope.label_ids)
    counts = [np.bincount(flags.object_labels[~row], minlength=label_count) for row in gt_ignore]
    return Matching(protocol, scope, scores, ranking, areas, gt_ignore, np.array(counts), pairs)


def _absorbed(pairs: MatchedPairs, groups: Bools, scores: F64) -> Bools:
    """The matches with a group, but for the best of each, which finds it if it scores above 0."""
    absorbed = groups.take(pairs.objects)
    candidates = np.flatnonzero(absorbed & (scores > 0))
    absorbed[candidates[np.unique(pairs.objects[candidates], return_index=True)[1]]] = False
    return absorbed


def _match_all(
    overlaps: Overlaps, ranking: Ranking, by_image: ByImage, protocol: Protocol, flags: MatchFlags
) -> MatchedPairs:
    words = _lanes(protocol.iou_thresholds, len(protocol.area_ranges))
    targets = _targets(words, flags.gt_ignore, flags.reusable)
    lowest = min(*protocol.iou_thresholds, HIGHEST_THRESHOLD)

    def winners(pairs: Pairs) -> MatchedPairs:
        if not protocol.second_choice:
            kernels.keep_first_choices(pairs, flags.groups)
        return _winners(pairs, words, targets)

    def match_images(images: slice) -> list[MatchedPairs]:
        ranks = by_image.ranks[by_image.starts[images.start] : by_image.starts[images.stop]]
        rows = gather(ranking.rows, ranks)
        return [winners(pairs) for pairs in overlaps.at_least(lowest, rows, ranks)]

    tasks = threads.split(by_image.starts, DETECTIONS_PER_TASK)
    batches = itertools.chain(*threads.run("matching", match_images, tasks))
    pairs = MatchedPairs(*(np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True)))
    by_rank = np.sort(pair_keys(pairs.ranks, np.arange(len(pairs.ranks))))
    return pairs.take(by_rank & 0xFFFFFFFF)  # which is several times quicker than argsort


def match_overlaps(
    ious: F64Grid, thresholds: tuple[float, ...], gt_ignore: Bools, crowd: Bools
) -> MatchedPairs:
    """For one image and class. The overlaps have a row for each detection, in order of score."""
    is_pair = ious >= min(*thresholds, HIGHEST_THRESHOLD)
    ranks, objects = np.array(np.nonzero(is_pair), np.int32, order="C")
    pairs = Pairs(ranks, ranks, objects, ious[ranks, objects])
    return match_greedily(pairs, thresholds, gt_ignore, crowd)


def match_greedily(
    pairs: Pairs, thresholds: tuple[float, ...], gt_ignore: Bools, reusable: Bools
) -> MatchedPairs:
    """Detections take objects in the order of their pairs. There is a lane for each threshold."""
    words = _lanes(thresholds, 1)
    return _winners(pairs, words, _targets(words, gt_ignore[None], reusable))


def _targets(words: list[Lanes], gt_ignore: BoolGrid, reusable: Bools) -> list[Targets]:
    return [Targets(gt_ignore, reusable, np.zeros(len(reusable), np.uint64)) for _ in words]


def _winners(pairs: Pairs, words: list[Lanes], targets: list[Targets]) -> MatchedPairs:
    won = np.empty((len(words), len(pairs.ious)), np.uint64)
    every_pair = MatchedPairs(pairs.ranks, pairs.objects, pairs.ious, won)
    if len(pairs.ious) == 0:
        return every_pair
    scratch = np.empty((2, len(pairs.ious)), np.uint64)
    for word, lanes in enumerate(words):
        kernels.match_pairs(pairs, lanes, targets[word], scratch, won[word])
    return every_pair.take(np.flatnonzero(won.any(axis=0)))


@functools.lru_cache(16)
def _lanes(iou_thresholds: tuple[float, ...], area_count: int) -> list[Lanes]:
    thresholds = np.minimum(iou_thresholds, HIGHEST_THRESHOLD)
    lane_count = area_count * len(thresholds)
    words = []
    for first in range(0, lane_count, LANES_PER_WORD):
        of_threshold = np.zeros(len(thresholds), np.uint64)
        of_area_range = np.zeros(area_count, np.uint64)
        for lane in range(first, min(first + LANES_PER_WORD, lane_count)):
            area, threshold = divmod(lane, len(thresholds))
            of_threshold[threshold] |= np.uint64(1 << lane - first)
            of_area_range[area] |= np.uint64(1 << lane - first)
        used = of_threshold != 0
        words.append(Lanes(thresholds[used], of_threshold[used], of_area_range))
    return words
