"""Whether a score of 0.8 means that four detections in five are right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.analysis.calibration_kernels import DETECTIONS, SCORES, TRUE_POSITIVES, fill_bins
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.findings import finding
from detmetrics.results import Result, analysis
from detmetrics.util.arrays import ratio
from detmetrics.util.export import Row, rows_of
from detmetrics.util.options import check_number

MOST_BINS = 1000


@dataclass(eq=False, repr=False)
class Calibration(Result):
    """From `calibration`: ECE, the mean gap between score and precision, and MCE, the widest.

    Attributes:
        iou: The threshold that it was made at.
        bins: The reliability curve: `low`, `high`, `detections`, mean `score` and `precision`.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> calibration(result).bins[-1]["precision"]
    0.8
    """

    iou: float
    bins: list[dict[str, float]]
    in_json = ("iou",)

    @property
    def tables(self) -> dict[str, list[Row]]:
        return super().tables | {"bins": self.bins}


@analysis
def calibration(
    result: DetectionResult, *, iou: float | None = None, bins: int = 10
) -> Calibration:
    """Mean score against precision, in bins of equal width that include their lower ends.

    Args:
        result: From `evaluate` or an `Evaluator`.
        iou: One of the result's thresholds; by default 0.5, or else the first.
        bins: How many.

    Returns:
        The bins, and the calibration errors overall and for each class.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> calibration(result)
    <Calibration: ECE=0.134 MCE=0.258>
    """
    check_number("bins", bins, 1, MOST_BINS, whole=True)
    matches, findings = matches_at(result, iou), list(result.findings)
    by_label = np.zeros((3, len(matches.objects), bins))
    outside = sum(
        fill_bins(rows, matches.detections.scores, matches.labels, are_tp, by_label)
        for rows, are_tp in ((matches.tp_rows, True), (matches.fp_rows, False))
    )
    if outside:
        message = f"{outside:,} scores lie outside 0 to 1, so calibration is undefined"
        findings.append(finding("not-probabilities", message, outside))
        by_label[:] = 0

    sums, edges = by_label.sum(axis=1), np.arange(bins + 1) / bins
    scores, precision = (ratio(sums[each], sums[DETECTIONS]) for each in (SCORES, TRUE_POSITIVES))
    curve = {
        "low": edges[:-1],
        "high": edges[1:],
        "detections": sums[DETECTIONS].astype(int),
        "score": scores,
        "precision": precision,
    }
    widest_gap = np.fmax.reduce(abs(scores - precision))
    metrics = {"ECE": float(_mean_gap(sums)), "MCE": float(widest_gap)}
    per_class = matches.class_rows({"ECE": _mean_gap(by_label)})
    table = rows_of(curve)
    return Calibration(metrics, per_class, findings, matches.iou, table, class_column="ECE")


def _mean_gap(sums: NDArray[Any]) -> NDArray[Any]:
    gaps = abs(sums[SCORES] - sums[TRUE_POSITIVES])
    return ratio(gaps.sum(axis=-1), sums[DETECTIONS].sum(axis=-1))
