"""The greedy matcher.

Matching differs for each area range and IoU threshold. Each such combination is a *lane*: one bit
of a word, so that one walk over a detection's candidates settles 64 lanes at once.
"""

from typing import NamedTuple

import numpy as np

from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.native import F64, U64, BoolGrid, Bools, U64Grid, helper, kernel

LANES_PER_WORD = 64
NO_LANES = np.uint64(0)
NO_OVERLAP = -1.0  # an IoU below every threshold


class Lanes(NamedTuple):
    """The lanes of one word."""

    thresholds: F64
    of_threshold: U64
    of_area_range: U64


class Targets(NamedTuple):
    """The objects, by row."""

    gt_ignore: BoolGrid  # for each area range
    reusable: Bools
    taken: U64  # the lanes in which the object is used up


@kernel
def match_pairs(pairs: Pairs, lanes: Lanes, targets: Targets, open_to: U64Grid, won: U64) -> None:
    """Set `won` to the lanes in which each pair is a match. `open_to` is scratch."""
    first = 0
    while first < len(won):
        stop = first
        while stop < len(won) and pairs.ranks[stop] == pairs.ranks[first]:
            reached = _lanes_reached(lanes, pairs.ious[stop]) & ~targets.taken[pairs.objects[stop]]
            ignored = _lanes_ignored(lanes, targets, pairs.objects[stop])
            open_to[0, stop], open_to[1, stop] = reached & ~ignored, reached & ignored
            won[stop] = NO_LANES
            stop += 1
        # An ignored object is matched only in the lanes where no other is.
        unmatched = _take_best(pairs, first, stop, open_to[0], ~NO_LANES, won)
        _take_best(pairs, first, stop, open_to[1], unmatched, won)
        for pair in range(first, stop):
            if not targets.reusable[pairs.objects[pair]]:
                targets.taken[pairs.objects[pair]] |= won[pair]
        first = stop


@kernel
def keep_first_choices(pairs: Pairs, groups: Bools) -> None:
    """Drop all but each detection's highest overlap with a group, and with any other object.

    On equal IoU the earlier object stays.
    """
    _keep_first_choices(pairs, groups, False)
    _keep_first_choices(pairs, groups, True)


@helper
def _keep_first_choices(pairs: Pairs, groups: Bools, of_groups: bool) -> None:
    best = -1
    for pair in range(len(pairs.ious)):
        if groups[pairs.objects[pair]] != of_groups:
            continue
        if best < 0 or pairs.ranks[pair] != pairs.ranks[best]:
            best = pair
        elif pairs.ious[pair] > pairs.ious[best]:
            pairs.ious[best], best = NO_OVERLAP, pair
        if pair != best or pairs.ious[pair] <= 0:
            pairs.ious[pair] = NO_OVERLAP


@helper
def _take_best(
    pairs: Pairs, first: int, stop: int, open_to: U64, unmatched: np.uint64, won: U64
) -> np.uint64:
    """Give each unmatched lane to the open pair of highest IoU. Returns the lanes left over."""
    while True:
        best = -1
        for pair in range(first, stop):
            if open_to[pair] & unmatched and (best < 0 or pairs.ious[pair] >= pairs.ious[best]):
                best = pair  # on equal IoU the later object wins
        if best < 0:
            return unmatched
        won[best] |= open_to[best] & unmatched
        unmatched &= ~open_to[best]


@helper
def _lanes_reached(lanes: Lanes, iou: float) -> np.uint64:
    reached = NO_LANES
    for index, threshold in enumerate(lanes.thresholds):
        reached |= lanes.of_threshold[index] * np.uint64(iou >= threshold)
    return reached


@helper
def _lanes_ignored(lanes: Lanes, targets: Targets, row: int) -> np.uint64:
    ignored = NO_LANES
    for area, its_lanes in enumerate(lanes.of_area_range):
        ignored |= its_lanes * np.uint64(targets.gt_ignore[area, row])
    return ignored
