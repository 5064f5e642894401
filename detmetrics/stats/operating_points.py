"""What each threshold keeps of a scored list. Equal scores are kept or dropped together."""

from typing import Any, NamedTuple

import numpy as np

from detmetrics.native import F64, I64, Bools
from detmetrics.util.arrays import ratio


def f_score(tp: Any, kept: Any, positives: Any, beta: float = 1.0) -> F64:
    """From counts, or arrays of them. Recall weighs beta times as much as precision."""
    return ratio((1 + beta**2) * tp, beta**2 * positives + kept)


class OperatingPoints(NamedTuple):
    """A point for each distinct score, highest first. It keeps all that score as much or more."""

    thresholds: F64
    true_positives: I64
    false_positives: I64
    positives: int  # how many there are to find

    @property
    def precision(self) -> F64:
        return ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> F64:
        return self.true_positives / (self.positives or np.nan)

    def f_score(self, beta: float = 1.0) -> F64:
        kept = self.true_positives + self.false_positives
        return f_score(self.true_positives, kept, self.positives, beta)

    def break_even(self) -> int:
        """The point at which precision and recall are closest, other than by both being 0."""
        gaps = np.abs(self.precision - self.recall)
        return int(np.where(self.true_positives > 0, gaps, np.inf).argmin())


def operating_points(scores: F64, tp: Bools, positives: int) -> OperatingPoints:
    """From scores in any order, and which of them belong to true positives."""
    ascending = np.sort(scores)
    is_first = np.append(True, ascending[1:] != ascending[:-1])[: len(scores)]
    firsts = np.flatnonzero(is_first)
    thresholds = ascending[firsts]
    tp_at = np.bincount(thresholds.searchsorted(np.sort(scores[tp])), minlength=len(firsts))
    true_positives = tp_at[::-1].cumsum()
    kept = len(scores) - firsts[::-1]
    return OperatingPoints(thresholds[::-1], true_positives, kept - true_positives, positives)
