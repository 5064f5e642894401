"""From matches to precision and recall."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics import threads
from detmetrics.arrays import gather
from detmetrics.detection import curve_kernels
from detmetrics.detection.curve_kernels import Matched, Ranked, Samples, Trace, View
from detmetrics.detection.matching import Matching
from detmetrics.native import F64, I64


class PrCurve(NamedTuple):
    """A point for each true positive, best score first. Between them precision only falls."""

    recall: F64
    precision: F64
    scores: F64


class Arrays(NamedTuple):
    precision: NDArray[np.float64]
    scores: NDArray[np.float64]
    recall: NDArray[np.float64]


def all_curves(matching: Matching, caps: Sequence[int], undefined: float = np.nan) -> Arrays:
    """By threshold, recall level (but for recall), label, area range and cap."""
    protocol = matching.protocol
    thresholds, levels = len(protocol.iou_thresholds), len(protocol.integrator.recall_levels) or 1
    rest = (len(matching.scope.label_ids), len(protocol.area_ranges), len(caps))
    # In memory the area range and the cap come first, so that each task fills a block of its own.
    precision, scores = np.empty((2, *rest[1:], thresholds, levels, rest[0]))
    recall = np.empty((*rest[1:], thresholds, rest[0]))

    def fill(view: tuple[int, ...]) -> None:
        labels, samples = sample_curves(matching, view[0], caps[view[1]], scores=True)
        for block, values in (
            (precision, samples.precision),
            (scores, samples.scores),
            (recall, samples.recall),
        ):
            if len(labels) < rest[0]:
                block[view] = undefined
            block[view][..., labels if len(labels) < rest[0] else slice(None)] = values

    threads.run("tracing curves", fill, list(np.ndindex(rest[1:])))
    return Arrays(*(np.moveaxis(array, (0, 1), (-2, -1)) for array in (precision, scores, recall)))


def sample_curves(
    matching: Matching, area: int, cap: int, *, precision: bool = True, scores: bool = False
) -> tuple[I64, Samples]:
    """The labels that have objects in this area range, and their integrated curves.

    The mean of `precision` is AP, for every integrator: the all-point one has a single level.
    """
    levels = np.array(matching.protocol.integrator.recall_levels)
    labels = np.flatnonzero(matching.object_counts[area])
    thresholds = len(matching.protocol.iou_thresholds)
    samples = Samples(
        precision=np.empty((thresholds, len(levels) * precision, len(labels))),
        scores=np.empty((thresholds, len(levels) * scores, len(labels))),
        area_under=np.empty((thresholds, len(labels))),
        recall=np.empty((thresholds, len(labels))),
    )
    ranked, matched, view, trace = _arguments(matching, area, cap)
    counts = matching.object_counts[area]
    curve_kernels.integrate_curves(ranked, matched, view, labels, counts, levels, trace, samples)
    if len(levels) == 0:
        area_under = samples.area_under[:, None]
        samples = samples._replace(precision=area_under, scores=np.full_like(area_under, np.nan))
    return labels, samples


def pr_curve(matching: Matching, label: int, threshold: int, area: int, cap: int) -> PrCurve:
    ranked, matched, view, trace = _arguments(matching, area, cap)
    count = curve_kernels.trace_curve(ranked, matched, view, label, threshold, trace)
    rows = ranked.rows[matched.places[trace.point_pairs[:count]]]
    recall = np.arange(1, count + 1) / matching.object_counts[area, label]
    return PrCurve(recall, trace.precision[:count].copy(), matching.scores[rows])


def _arguments(matching: Matching, area: int, cap: int) -> tuple[Ranked, Matched, View, Trace]:
    ranking, integrator = matching.ranking, matching.protocol.integrator
    pair_starts = np.searchsorted(matching.pairs.places, ranking.label_starts.astype(np.int32))
    counted = gather(matching.counted[area], matching.pairs.objects)
    _, smallest, largest = matching.protocol.area_ranges[area]
    room = int(np.diff(pair_starts).max(initial=0))
    return (
        Ranked(
            ranking.label_starts,
            ranking.turns,
            matching.ranked_areas,
            ranking.rows,
            matching.scores,
        ),
        Matched(pair_starts, matching.pairs.places, counted, matching.pairs.won),
        View(smallest, largest, cap, matching.lane(area, 0), integrator.epsilon),
        Trace(
            pairs=np.empty(room, np.int32),
            in_range_before=np.empty(room, np.int32),
            in_range=np.empty(room, bool),
            point_pairs=np.empty(room, np.int32),
            precision=np.empty(room),
            hits_needed=np.empty(len(integrator.recall_levels), np.int64),
        ),
    )
