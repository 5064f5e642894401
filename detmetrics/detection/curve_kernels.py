"""From matches to precision-recall curves, and to their samples at each recall level.

Unmatched detections enter through running counts, which all thresholds share.
"""

from typing import NamedTuple

import numpy as np

from detmetrics.detection.match_kernels import LANES_PER_WORD
from detmetrics.native import F64, I32, I64, Bools, F64Cube, F64Grid, U64Grid, helper, kernel
from detmetrics.stats.ap_kernels import (
    CurveBuffer,
    IntegrationRule,
    integrate,
    past_the_end,
    set_objects,
    set_point,
)
from detmetrics.util.word_kernels import ONE


class RankedDetections(NamedTuple):
    """By rank."""

    label_starts: I64
    ranks_in_image: I32
    areas: F64
    rows: I32
    scores_by_row: F64


class RankedPairs(NamedTuple):
    """The matched pairs, in the order of their detections."""

    label_starts: I64
    ranks: I32
    gt_ignore: Bools  # in the area range at hand
    won: U64Grid


class Selection(NamedTuple):
    """One area range, under one value of max_dets."""

    smallest: float
    largest: float
    max_dets: int
    first_lane: int


class LabelBuffer(NamedTuple):
    """Room for one label's pairs within max_dets, and for the true positives among them."""

    pairs: I32
    selected_before: I32  # by pair: how many of the selected detections rank above it
    selected: Bools
    tp_pairs: I32  # by true positive
    fp_before: I32


class Samples(NamedTuple):
    """By threshold, recall level and label. An array without levels is left alone."""

    precision: F64Cube
    scores: F64Cube
    average_precision: F64Grid
    recall: F64Grid


@kernel
def list_true_positives(
    ranked: RankedDetections,
    pairs: RankedPairs,
    selection: Selection,
    label: int,
    threshold: int,
    own: LabelBuffer,
) -> int:
    """Of one curve. Returns their number."""
    pair_count = _list_pairs(ranked, pairs, selection, label, own)
    return _list_true_positives(pairs, selection.first_lane + threshold, pair_count, own)[0]


@kernel
def sample_labels(
    ranked: RankedDetections,
    pairs: RankedPairs,
    selection: Selection,
    labels: I64,
    object_counts: I64,
    rule: IntegrationRule,
    own: LabelBuffer,
    curve: CurveBuffer,
    samples: Samples,
) -> None:
    """Fill one column of the samples for each of the labels, all of which have objects."""
    for column, label in enumerate(labels):
        objects = object_counts[label]
        pair_count = _list_pairs(ranked, pairs, selection, label, own)
        set_objects(curve, objects, rule)
        selected = 0  # only a slope depends on the false positives after the last match
        for rank in range(ranked.label_starts[label], ranked.label_starts[label + 1] * rule.sloped):
            selected += _is_selected(ranked, selection, rank)
        for threshold in range(len(samples.recall)):
            lane = selection.first_lane + threshold
            tp, matched = _list_true_positives(pairs, lane, pair_count, own)
            fp = selected - matched
            for index in range(tp):
                set_point(curve, index + 1, index + 1, own.fp_before[index], rule)
            samples.recall[threshold, column] = tp / objects
            samples.average_precision[threshold, column] = integrate(curve, tp, fp, objects, rule)
            for level in range(samples.precision.shape[1]):
                point = max(curve.tp_to_reach[level], 1)
                if point <= tp:
                    value = curve.precision[point]
                else:
                    value = past_the_end(rule, level, tp, fp, objects)
                samples.precision[threshold, level, column] = value
            for level in range(samples.scores.shape[1]):
                needed = curve.tp_to_reach[level]
                value = _score_at(ranked, pairs, label, own, needed) if needed <= tp else 0.0
                samples.scores[threshold, level, column] = value


@helper
def _list_pairs(
    ranked: RankedDetections, pairs: RankedPairs, selection: Selection, label: int, own: LabelBuffer
) -> int:
    count = selected = 0
    done = ranked.label_starts[label]
    for pair in range(pairs.label_starts[label], pairs.label_starts[label + 1]):
        rank = pairs.ranks[pair]
        for earlier in range(done, rank):
            selected += _is_selected(ranked, selection, earlier)
        own.pairs[count], own.selected_before[count] = pair, selected
        own.selected[count] = _is_selected(ranked, selection, rank)
        count, done = count + (ranked.ranks_in_image[rank] < selection.max_dets), rank
    return count


@helper
def _is_selected(ranked: RankedDetections, selection: Selection, rank: int) -> bool:
    area, is_within = ranked.areas[rank], ranked.ranks_in_image[rank] < selection.max_dets
    return is_within & (area >= selection.smallest) & (area <= selection.largest)


@helper
def _list_true_positives(
    pairs: RankedPairs, lane: int, pair_count: int, own: LabelBuffer
) -> tuple[int, int]:
    """Returns their number, and that of the selected detections that are no false positives."""
    word, bit = divmod(lane, LANES_PER_WORD)
    tp = matched = 0
    for index in range(pair_count):
        pair = own.pairs[index]
        is_match = bool(pairs.won[word, pair] >> np.uint64(bit) & ONE)
        # Every pair is written, and only a true positive is kept: that is quicker than a branch.
        own.tp_pairs[tp], own.fp_before[tp] = pair, own.selected_before[index] - matched
        tp += is_match & (not pairs.gt_ignore[pair])
        matched += is_match & own.selected[index]
    return tp, matched


@helper
def _score_at(
    ranked: RankedDetections, pairs: RankedPairs, label: int, own: LabelBuffer, tp: int
) -> float:
    """The score of the detection at which this many true positives are reached."""
    first = ranked.label_starts[label]
    if first == ranked.label_starts[label + 1]:
        return 0.0
    return ranked.scores_by_row[ranked.rows[pairs.ranks[own.tp_pairs[tp - 1]] if tp else first]]
