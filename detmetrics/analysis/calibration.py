"""Whether a score of 0.8 means that four detections in five are right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics import export
from detmetrics.analysis.base import Analysis, on_its_threads
from detmetrics.analysis.calibration_kernels import DETECTIONS, HITS, SCORES, fill_bins
from detmetrics.analysis.outcomes import Outcomes
from detmetrics.arrays import ratio
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import Finding, check_number

MOST_BINS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Analysis):
    """ECE is the mean gap between score and precision over all detections, and MCE the widest."""

    iou: float
    bins: list[dict[str, float]]  # the reliability curve


@on_its_threads
def calibration(
    result: DetectionResult, *, iou: float | None = None, bins: int = 10
) -> Calibration:
    """Mean score against precision, in bins of equal width that include their lower ends.

    Args:
        result: From `evaluate` or an `Evaluator`.
        iou: One of the result's thresholds; by default 0.5, or else the first.
        bins: How many.
    """
    check_number("bins", bins, 1, MOST_BINS, whole=True)
    outcomes, findings = Outcomes(result, iou), list(result.findings)
    by_label = np.zeros((3, len(outcomes.objects), bins))
    outside = sum(
        fill_bins(rows, outcomes.detections.scores, outcomes.labels, are_hits, by_label)
        for rows, are_hits in ((outcomes.hit_rows, True), (outcomes.false_rows, False))
    )
    if outside:
        message = f"{outside:,} scores lie outside 0 to 1, so calibration is undefined"
        findings.append(Finding("not-probabilities", "note", message, outside))
        by_label[:] = 0

    sums, edges = by_label.sum(axis=1), np.arange(bins + 1) / bins
    scores, precision = (ratio(sums[each], sums[DETECTIONS]) for each in (SCORES, HITS))
    curve = {
        "low": edges[:-1],
        "high": edges[1:],
        "detections": sums[DETECTIONS].astype(int),
        "score": scores,
        "precision": precision,
    }
    return Calibration(
        {"ECE": float(_mean_gap(sums)), "MCE": float(np.fmax.reduce(abs(scores - precision)))},
        outcomes.class_rows({"ECE": _mean_gap(by_label)}),
        findings,
        outcomes.iou,
        export.rows_of({name: values.tolist() for name, values in curve.items()}),
    )


def _mean_gap(sums: NDArray[Any]) -> NDArray[Any]:
    return ratio(abs(sums[SCORES] - sums[HITS]).sum(axis=-1), sums[DETECTIONS].sum(axis=-1))
