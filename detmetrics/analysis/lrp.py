"""Optimal LRP: the least error of localisation, false positives and misses, over all cuts."""

from dataclasses import dataclass

import numpy as np

from detmetrics.detection.matching import Matching
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.native import F64
from detmetrics.results import Result, analysis
from detmetrics.util import threads
from detmetrics.util.arrays import defined_mean, starts_of
from detmetrics.util.options import check_number

ERRORS = ("oLRP", "oLRP_loc", "oLRP_FP", "oLRP_FN")
WITHOUT_A_TRUE_POSITIVE = (1.0, np.nan, np.nan, 1.0, np.nan)


@dataclass(eq=False, repr=False)
class OptimalLrp(Result):
    """What `optimal_lrp` returns. Lower is better. `per_class` has each class's `threshold`.

    Attributes:
        iou: The overlap from which a detection is a true positive.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> list(optimal_lrp(result).per_class[0])[2:]
    ['objects', 'oLRP', 'oLRP_loc', 'oLRP_FP', 'oLRP_FN', 'threshold']
    """

    iou: float
    in_json = ("iou",)


@analysis
def optimal_lrp(result: DetectionResult, *, iou: float | None = None) -> OptimalLrp:
    """The Localisation Recall Precision error of Oksuz et al., at each class's best threshold.

    Args:
        result: From `evaluate` or an `Evaluator`.
        iou: One of the result's thresholds; by default 0.5, or else the first.

    Returns:
        `oLRP`, its parts `oLRP_loc`, `oLRP_FP` and `oLRP_FN`, and `oLRP_small` and so on by size.

    >>> optimal_lrp(detmetrics.evaluate("data/gt.json", "data/results_a.json"))
    <OptimalLrp: oLRP=0.603 oLRP_loc=0.182 oLRP_FP=0.088 oLRP_FN=0.333>
    """
    matches = matches_at(result, iou)
    check_number("for oLRP, iou", matches.iou, 0, 0.99)
    matching, sizes = matches.matching, result.protocol.area_ranges

    def of_size(area: int) -> dict[str, F64]:
        return _optima(matching, area, matches.threshold_index)

    columns, *by_size = threads.run("optimising LRP", of_size, range(len(sizes)))
    metrics = {name: defined_mean(columns[name]) for name in ERRORS}
    for size, own in zip(sizes[1:], by_size, strict=True):
        metrics[f"oLRP_{size.name}"] = defined_mean(own["oLRP"])
    per_class, findings = matches.class_rows(columns), list(result.findings)
    return OptimalLrp(metrics, per_class, findings, matches.iou, class_column="oLRP")


def _optima(matching: Matching, area: int, threshold: int) -> dict[str, F64]:
    """By label. A false positive never lowers LRP, so the best cut is just after a true one."""
    pairs, is_tp, false_positive = matching.matches(area, threshold)
    ranks, ious, ranking = pairs.ranks[is_tp], pairs.ious[is_tp], matching.ranking
    fp_above, tp_starts = starts_of(false_positive), ranks.searchsorted(ranking.label_starts)
    worst_overlap = 1 - matching.protocol.iou_thresholds[threshold]
    counts = matching.object_counts[area]
    optima = np.full((len(counts), len(WITHOUT_A_TRUE_POSITIVE)), np.nan)
    optima[counts > 0] = WITHOUT_A_TRUE_POSITIVE
    for label in np.flatnonzero(np.diff(tp_starts)):
        own, objects = slice(tp_starts[label], tp_starts[label + 1]), counts[label]
        tp = np.arange(1, own.stop - own.start + 1)
        fp = fp_above[ranks[own]] - fp_above[ranking.label_starts[label]]
        looseness, missed = tp - ious[own].cumsum(), objects - tp
        lrp = (looseness / worst_overlap + fp + missed) / (objects + fp)
        best = lrp.argmin()
        parts = looseness[best] / tp[best], fp[best] / (tp + fp)[best], missed[best] / objects
        optima[label] = lrp[best], *parts, matching.scores[ranking.rows[ranks[own][best]]]
    return dict(zip((*ERRORS, "threshold"), optima.T, strict=True))
