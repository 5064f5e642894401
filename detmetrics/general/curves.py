"""The curves of one class against the rest, and the numbers that sum them up."""

import math
from typing import NamedTuple

import numpy as np

from detmetrics.general.result import Metrics
from detmetrics.native import F64, I64, Bools
from detmetrics.stats.ap_kernels import CountedCurves
from detmetrics.stats.average_precision import INTEGRATORS, STEP_WISE, average_precisions
from detmetrics.stats.operating_points import operating_points

CURVE_KINDS = ("roc", "pr", "det", "ks", "cost")
SUMMARIES = ("AUC", "Gini", "AP", "AP_11_point", "AP_all_point", "break_even", "KS")


APS = {
    "AP": STEP_WISE,
    "AP_11_point": INTEGRATORS["11-point"].rule,
    "AP_all_point": INTEGRATORS["all-point"].rule,
}


class Curve(NamedTuple):
    """Points `x` and `y`. Each takes as positive the rows that score its `thresholds` or more.

    >>> detmetrics.general.classification([0, 1], scores=[0.2, 0.9]).curve("roc").y.tolist()
    [0.0, 1.0, 1.0]
    """

    x: F64
    y: F64
    thresholds: F64


class RankedRows:
    """Rows in order of score. The counts start at an infinite threshold, which keeps nothing."""

    def __init__(self, scores: F64, is_positive: Bools) -> None:
        self.positives = int(np.count_nonzero(is_positive))
        self.negatives = len(scores) - self.positives
        self._points = operating_points(scores, is_positive, self.positives)
        self._tp = np.append(0, self._points.true_positives)
        self._fp = np.append(0, self._points.false_positives)

    def summaries(self) -> Metrics:
        metrics = dict.fromkeys(SUMMARIES, math.nan)
        points, gains = self._points, np.diff(self._tp)
        if pairs := self.positives * self.negatives:
            twice_ordered = int(np.diff(self._fp) @ (self._tp[1:] + self._tp[:-1]))
            gaps = self._tp * self.negatives - self._fp * self.positives
            metrics["AUC"] = twice_ordered / (2 * pairs)
            metrics["Gini"] = twice_ordered / pairs - 1
            metrics["KS"] = int(np.abs(gaps).max()) / pairs
        if self.positives:
            precision, recall, even = points.precision, points.recall, points.break_even()
            tp, fp = points.true_positives[gains > 0], points.false_positives[gains > 0]
            totals = np.array([self.negatives]), np.array([self.positives])
            curve = CountedCurves(np.array([0, len(tp)]), tp, fp, *totals)
            metrics |= {name: average_precisions(curve, rule).item() for name, rule in APS.items()}
            metrics["break_even"] = float(precision[even] + recall[even]) / 2
        return metrics

    def cost_curve_area(self) -> float:
        x, y, _ = self.curve("cost")
        return float((np.diff(x) * (y[1:] + y[:-1])).sum() / 2)

    def curve(self, kind: str) -> Curve:
        """Rates that would divide by zero are NaN."""
        points = self._points
        if kind == "pr":
            return Curve(points.recall, points.precision, points.thresholds)
        thresholds = np.append(np.inf, points.thresholds)
        tpr, fpr = self._tp / (self.positives or np.nan), self._fp / (self.negatives or np.nan)
        if kind == "ks":
            return Curve(thresholds[1:], (tpr - fpr)[1:], thresholds[1:])
        if kind != "cost":
            return Curve(fpr, tpr if kind == "roc" else 1 - tpr, thresholds)
        # Each ROC point costs (1 - tpr) x + fpr (1 - x), and those on the hull take turns as the
        # cheapest. A point's threshold holds until the next point.
        hull = _upper_hull(self._fp, self._tp)
        tpr, fpr = tpr[hull], fpr[hull]
        x = np.concatenate([[0], np.diff(fpr) / np.diff(fpr + tpr), [1]])
        cheapest = np.minimum(np.arange(len(x)), len(hull) - 1)
        y = (1 - tpr[cheapest]) * x + fpr[cheapest] * (1 - x)
        return Curve(x, y, thresholds[hull[cheapest]])


def _upper_hull(x: I64, y: I64) -> I64:
    """The corners of the convex hull above a rising staircase, found by splitting each chord."""
    corners, chords = {0, len(x) - 1}, [(0, len(x) - 1)]
    while chords:
        start, stop = chords.pop()
        heights = y[start:stop] * (x[stop] - x[start]) - x[start:stop] * (y[stop] - y[start])
        if stop > start and (highest := int(heights.argmax())):
            corners.add(start + highest)
            chords += [(start, start + highest), (start + highest, stop)]
    return np.array(sorted(corners))
