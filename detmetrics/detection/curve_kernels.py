"""Precision-recall curves and their integration.

Precision only peaks at true positives, so a curve is the list of those. Unmatched detections
enter through running counts that all thresholds share.
"""

from typing import NamedTuple

import numpy as np

from detmetrics.detection.match_kernels import LANES_PER_WORD
from detmetrics.native import F64, I32, I64, Bools, F64Cube, F64Grid, U64Grid, helper, kernel
from detmetrics.word_kernels import ONE


class Ranked(NamedTuple):
    """The detections, by place."""

    label_starts: I64
    turns: I32
    areas: F64
    rows: I32
    scores_by_row: F64


class Matched(NamedTuple):
    """The matched pairs, by place."""

    label_starts: I64
    places: I32
    counted: Bools  # whether the object counts in the area range at hand
    won: U64Grid


class View(NamedTuple):
    """One area range under one cap."""

    smallest: float
    largest: float
    cap: int
    first_lane: int
    epsilon: float


class Trace(NamedTuple):
    """Scratch for one label: its pairs within the cap, and the points of one curve."""

    pairs: I32
    in_range_before: I32  # how many detections within the area range are ranked above the pair's
    in_range: Bools
    point_pairs: I32
    precision: F64
    hits_needed: I64  # for each recall level


class Samples(NamedTuple):
    """By threshold, level and label. An array without levels is left alone."""

    precision: F64Cube
    scores: F64Cube
    area_under: F64Grid
    recall: F64Grid


@kernel
def trace_curve(
    ranked: Ranked, matched: Matched, view: View, label: int, threshold: int, trace: Trace
) -> int:
    """Put one curve into the trace, and return its number of points."""
    pair_count = _list_pairs(ranked, matched, view, label, trace)
    return _list_points(matched, view, threshold, pair_count, trace)


@kernel
def integrate_curves(
    ranked: Ranked,
    matched: Matched,
    view: View,
    labels: I64,
    object_counts: I64,
    levels: F64,
    trace: Trace,
    samples: Samples,
) -> None:
    """Fill one column of the samples for each of the labels, all of which have objects."""
    for column, label in enumerate(labels):
        objects = object_counts[label]
        pair_count = _list_pairs(ranked, matched, view, label, trace)
        for level, recall in enumerate(levels):
            trace.hits_needed[level] = _hits_to_reach(recall, objects)
        for threshold in range(len(samples.recall)):
            hits = _list_points(matched, view, threshold, pair_count, trace)
            samples.recall[threshold, column] = hits / objects
            samples.area_under[threshold, column] = _envelope(trace.precision, hits) / objects
            for level in range(samples.precision.shape[1]):
                point = max(trace.hits_needed[level], 1) - 1
                value = trace.precision[point] if point < hits else 0.0
                samples.precision[threshold, level, column] = value
            for level in range(samples.scores.shape[1]):
                value = _score_at(ranked, matched, label, trace, hits, trace.hits_needed[level])
                samples.scores[threshold, level, column] = value


@helper
def _list_pairs(ranked: Ranked, matched: Matched, view: View, label: int, trace: Trace) -> int:
    count = in_range = 0
    done = ranked.label_starts[label]
    for pair in range(matched.label_starts[label], matched.label_starts[label + 1]):
        place = matched.places[pair]
        for earlier in range(done, place):
            in_range += _is_in_view(ranked, view, earlier)
        trace.pairs[count], trace.in_range_before[count] = pair, in_range
        trace.in_range[count] = _is_in_view(ranked, view, place)
        count, done = count + (ranked.turns[place] < view.cap), place
    return count


@helper
def _is_in_view(ranked: Ranked, view: View, place: int) -> bool:
    area = ranked.areas[place]
    return (ranked.turns[place] < view.cap) & (area >= view.smallest) & (area <= view.largest)


@helper
def _list_points(
    matched: Matched, view: View, threshold: int, pair_count: int, trace: Trace
) -> int:
    """A false positive is a detection in the area range that matched nothing."""
    word, bit = divmod(view.first_lane + threshold, LANES_PER_WORD)
    hits = matched_in_range = 0
    for index in range(pair_count):
        pair = trace.pairs[index]
        is_match = bool(matched.won[word, pair] >> np.uint64(bit) & ONE)
        false_positives = trace.in_range_before[index] - matched_in_range
        # Every pair is written, and only a hit is kept: that is quicker than a branch.
        trace.point_pairs[hits], trace.precision[hits] = pair, false_positives
        hits += is_match & matched.counted[pair]
        matched_in_range += is_match & trace.in_range[index]
    for point in range(hits):
        trace.precision[point] = (point + 1) / (trace.precision[point] + point + 1 + view.epsilon)
    return hits


@helper
def _envelope(precision: F64, count: int) -> float:
    """Raise each precision to the largest at or after it, and return their sum."""
    best = total = 0.0
    for point in range(count - 1, -1, -1):
        best = precision[point] = max(best, precision[point])
        total += best
    return total


@helper
def _hits_to_reach(recall: float, objects: int) -> int:
    hits = max(int(recall * objects) - 1, 0)
    while hits / objects < recall:
        hits += 1
    return hits


@helper
def _score_at(
    ranked: Ranked, matched: Matched, label: int, trace: Trace, hits: int, needed: int
) -> float:
    """The score of the detection at which a number of hits is reached, or 0."""
    first = ranked.label_starts[label]
    if needed > hits or first == ranked.label_starts[label + 1]:
        return 0.0
    place = matched.places[trace.point_pairs[needed - 1]] if needed else first
    return ranked.scores_by_row[ranked.rows[place]]
