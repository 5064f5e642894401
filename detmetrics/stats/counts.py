"""True and false positives and misses, and the scores that follow from them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.native import F64, I64
from detmetrics.stats.operating_points import f_score
from detmetrics.util.arrays import defined_mean, ratio


class Counts(NamedTuple):
    """By class, or by image."""

    true_positives: I64
    false_positives: I64
    objects: I64

    def scores(self) -> dict[str, F64]:
        tp, kept = self.true_positives, self.true_positives + self.false_positives
        return {
            "precision": ratio(tp, kept),
            "recall": ratio(tp, self.objects),
            "F1": f_score(tp, kept, self.objects),
        }

    def totals(self) -> dict[str, I64]:
        misses = self.objects - self.true_positives
        return {"TP": self.true_positives, "FP": self.false_positives, "FN": misses}

    def columns(self) -> dict[str, NDArray[Any]]:
        return {**self.totals(), **self.scores()}

    def overall(self) -> dict[str, float]:
        """Micro scores pool the counts. Macro scores are means over the classes with objects."""
        pooled, present = Counts._make(np.sum(self, axis=1, keepdims=True)), self.objects > 0
        return {
            **{name: each.item() for name, each in pooled.totals().items()},
            **{f"micro_{name}": each.item() for name, each in pooled.scores().items()},
            **{f"macro_{k}": defined_mean(each[present]) for k, each in self.scores().items()},
        }
