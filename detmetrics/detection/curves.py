"""From matches to precision and recall."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.detection.curve_kernels import (
    LabelBuffer,
    RankedDetections,
    RankedPairs,
    Samples,
    Selection,
    list_true_positives,
    sample_labels,
)
from detmetrics.detection.matching import Matching
from detmetrics.native import F64, I64
from detmetrics.stats.average_precision import curve_buffer
from detmetrics.util import threads
from detmetrics.util.arrays import gather


class PrCurve(NamedTuple):
    """A point for each true positive, best score first. Between them precision only falls."""

    recall: F64
    precision: F64
    scores: F64


class CurveArrays(NamedTuple):
    precision: NDArray[np.float64]
    scores: NDArray[np.float64]
    recall: NDArray[np.float64]


def all_curves(
    matching: Matching, max_dets: Sequence[int], undefined: float = np.nan
) -> CurveArrays:
    """By threshold, recall level (but for recall), label, area range and max_dets."""
    protocol = matching.protocol
    thresholds, levels = len(protocol.iou_thresholds), len(protocol.integrator.recall_levels) or 1
    rest = (len(matching.scope.label_ids), len(protocol.area_ranges), len(max_dets))
    # In memory the area range and max_dets come first, so that each task fills a block of its own.
    precision, scores = np.empty((2, *rest[1:], thresholds, levels, rest[0]))
    blocks = precision, scores, np.empty((*rest[1:], thresholds, rest[0]))

    def fill(cell: tuple[int, ...]) -> None:
        labels, samples = sample_curves(matching, cell[0], max_dets[cell[1]], scores=True)
        sampled = samples.precision, samples.scores, samples.recall
        for block, values in zip(blocks, sampled, strict=True):
            if len(labels) < rest[0]:
                block[cell] = undefined
            block[cell][..., labels if len(labels) < rest[0] else slice(None)] = values

    threads.run("tracing curves", fill, list(np.ndindex(rest[1:])))
    return CurveArrays._make(np.moveaxis(block, (0, 1), (-2, -1)) for block in blocks)


def sample_curves(
    matching: Matching, area: int, max_dets: int, *, precision: bool = True, scores: bool = False
) -> tuple[I64, Samples]:
    """The labels that have objects in this area range, and their integrated curves.

    The all-point integrator has a single level of `precision`, which is AP.
    """
    rule, objects = matching.protocol.integrator.rule, matching.object_counts[area]
    labels, thresholds = np.flatnonzero(objects), len(matching.protocol.iou_thresholds)
    samples = Samples(
        precision=np.empty((thresholds, len(rule.levels) if precision else 0, len(labels))),
        scores=np.empty((thresholds, len(rule.levels) if scores else 0, len(labels))),
        average_precision=np.empty((thresholds, len(labels))),
        recall=np.empty((thresholds, len(labels))),
    )
    ranked, pairs, selection, own = _arguments(matching, area, max_dets)
    curve = curve_buffer(len(own.pairs), objects.max(), rule)
    sample_labels(ranked, pairs, selection, labels, objects, rule, own, curve, samples)
    if len(rule.levels) == 0:
        only_level = samples.average_precision[:, None]
        samples = samples._replace(precision=only_level, scores=np.full_like(only_level, np.nan))
    return labels, samples


def pr_curve(matching: Matching, label: int, threshold: int, area: int, max_dets: int) -> PrCurve:
    ranked, pairs, selection, own = _arguments(matching, area, max_dets)
    count = list_true_positives(ranked, pairs, selection, label, threshold, own)
    tp, rows = np.arange(1, count + 1), ranked.rows[pairs.ranks[own.tp_pairs[:count]]]
    precision = tp / (tp + own.fp_before[:count] + matching.protocol.integrator.epsilon)
    return PrCurve(tp / matching.object_counts[area, label], precision, matching.scores[rows])


def _arguments(
    matching: Matching, area: int, max_dets: int
) -> tuple[RankedDetections, RankedPairs, Selection, LabelBuffer]:
    (rows, ranks_in_image, starts, *_), pairs = matching.ranking, matching.pairs
    pair_starts = np.searchsorted(pairs.ranks, starts.astype(np.int32))
    _, smallest, largest = matching.protocol.area_ranges[area]
    room = np.empty((4, np.diff(pair_starts).max(initial=0)), np.int32)
    return (
        RankedDetections(starts, ranks_in_image, matching.ranked_areas, rows, matching.scores),
        RankedPairs(
            pair_starts, pairs.ranks, gather(matching.gt_ignore[area], pairs.objects), pairs.won
        ),
        Selection(smallest, largest, max_dets, matching.lane(area, 0)),
        LabelBuffer(room[0], room[1], np.empty(room.shape[1], bool), room[2], room[3]),
    )
