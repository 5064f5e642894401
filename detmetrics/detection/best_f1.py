"""The precision and recall that Ultralytics prints: at the score where the mean F1 is best."""

import numpy as np

from detmetrics.detection.best_f1_kernels import Outcomes, sample_by_score
from detmetrics.detection.matching import Matching
from detmetrics.detection.metrics import SummaryRow
from detmetrics.native import F64, I32, I64
from detmetrics.util.arrays import gather, occurs

SCORE_LEVELS = np.linspace(0, 1, 1000)
SMOOTHED_LEVELS = 101


class BestF1:
    """At one IoU threshold, area range and max_dets. `images` number those of the ranks."""

    def __init__(
        self, matching: Matching, images: I32, threshold: int, area: int, max_dets: int
    ) -> None:
        ranking = matching.ranking
        pairs, is_tp, false_positive = matching.matches(area, threshold)
        true_positive = occurs(pairs.ranks[is_tp], len(ranking.rows))
        counts = (true_positive | false_positive) & (ranking.ranks_in_image < max_dets)
        rows, starts = ranking.rows, ranking.label_starts
        if not counts.all():
            ranks = np.flatnonzero(counts)
            rows, images, true_positive = rows[ranks], images[ranks], true_positive[ranks]
            starts = ranks.searchsorted(starts)
        self._outcomes = Outcomes(starts, gather(matching.scores, rows), true_positive, images)

    def scores(self, weights: I64, objects: I64) -> dict[str, F64]:
        """By label, and NaN without objects. `weights` tells how often each image counts."""
        precision, tp = np.empty((2, len(objects), len(SCORE_LEVELS)))
        sample_by_score(self._outcomes, weights, SCORE_LEVELS, precision, tp)
        scores = dict(zip(("precision", "recall"), np.full((2, len(objects)), np.nan), strict=True))
        if len(labels := np.flatnonzero(objects)):
            precision, recall = precision[labels], tp[labels] / objects[labels, None]
            f1 = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
            best = _smoothed(f1.mean(axis=0)).argmax()
            scores["precision"][labels] = precision[:, best]
            scores["recall"][labels] = recall[:, best]
        return scores


def best_f1_cells(rows: list[SummaryRow]) -> dict[SummaryRow, tuple[int, int, int]]:
    """For each such metric that is defined, the arguments of its `BestF1`."""
    return {
        row: (row.thresholds[0], row.area, row.max_dets)
        for row in rows
        if row.is_at_best_f1 and row.thresholds
    }


def _smoothed(values: F64) -> F64:
    padded = np.pad(values, SMOOTHED_LEVELS // 2, mode="edge")
    return np.convolve(padded, np.full(SMOOTHED_LEVELS, 1 / SMOOTHED_LEVELS), mode="valid")
