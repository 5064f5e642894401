"""A confusion matrix, and every score that follows from it."""

import math
import operator
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detmetrics.findings import input_error
from detmetrics.native import F64, I64, I64Grid
from detmetrics.util.arrays import defined_mean, freeze, ratio
from detmetrics.util.export import Row, distinct_names

MEANS_OVER_CLASSES = ("mIoU", "mean_dice", "mean_accuracy", "frequency_weighted_IoU")


class ClassTotals:
    """A matrix's diagonal and its sums by true and by predicted class: all that the scores need."""

    def __init__(self, tp: I64, actual: I64, predicted: I64, *, ignored: Iterable[int]) -> None:
        self.tp, self.actual, self.predicted = tp, actual, predicted
        self.ignored = frozenset(ignored)

    def per_class(self) -> dict[str, F64]:
        """IoU, dice, precision and recall, with NaN where one is undefined."""
        tp = self.tp.astype(np.float64)
        tp[[label for label in self.ignored if 0 <= label < len(tp)]] = np.nan
        both = self.actual + self.predicted
        return {
            "IoU": ratio(tp, both - tp),
            "dice": ratio(2 * tp, both),
            "precision": ratio(tp, self.predicted),
            "recall": ratio(tp, self.actual),
        }

    def metrics(self, only_classes: Collection[int] | None = None) -> dict[str, float]:
        """The means are over `only_classes`, or all, without those whose score is undefined."""
        chosen = slice(None) if only_classes is None else sorted(only_classes)
        scores = {name: values[chosen] for name, values in self.per_class().items()}
        sizes = self.actual[chosen]
        actual, predicted = self.actual.tolist(), self.predicted.tolist()  # products pass 64 bits
        total, tp = sum(actual), int(self.tp.sum())
        unassigned = total - sum(predicted)
        by_chance = sum(map(operator.mul, actual, predicted))
        actual_spread = total**2 - sum(count**2 for count in actual)
        predicted_spread = total**2 - sum(count**2 for count in (*predicted, unassigned))
        return {
            "mIoU": defined_mean(scores["IoU"]),
            "mean_dice": defined_mean(scores["dice"]),
            "pixel_accuracy": _quotient(tp, total),
            "mean_accuracy": defined_mean(scores["recall"]),
            "frequency_weighted_IoU": _quotient(
                float(np.nansum(scores["IoU"] * sizes)), int(sizes.sum())
            ),
            "kappa": _quotient(tp * total - by_chance, total**2 - by_chance),
            "MCC": _quotient(tp * total - by_chance, math.sqrt(actual_spread * predicted_spread)),
        }


class ConfusionMatrix(ClassTotals):
    """Counts by true class (rows) and predicted class (columns). Matrices add with `+` and `sum`.

    Args:
        counts: K x K integers.
        unassigned: For each true class, how much was predicted as no class at all: a false
            negative, but nobody's false positive.
        ignored: The classes that have no scores.

    >>> matrix = ConfusionMatrix([[3, 1], [0, 4]])
    >>> (matrix + matrix).per_class()["IoU"]
    array([0.75, 0.8 ])
    """

    def __init__(
        self, counts: ArrayLike, unassigned: ArrayLike | None = None, ignored: Iterable[int] = ()
    ) -> None:
        self.counts: I64Grid = _counts(counts)
        size = len(self.counts) if self.counts.ndim else 0
        self.unassigned: I64 = _counts(np.zeros(size, int) if unassigned is None else unassigned)
        if self.counts.shape != (size, size) or self.unassigned.shape != (size,):
            shapes = self.counts.shape, self.unassigned.shape
            raise input_error("wrong-type", f"expected K x K counts and K unassigned, not {shapes}")
        actual = self.counts.sum(axis=1) + self.unassigned
        super().__init__(self.counts.diagonal(), actual, self.counts.sum(axis=0), ignored=ignored)

    @property
    def cells(self) -> I64Grid:
        """N x 3, for the cells that are not empty: true class, predicted class and count."""
        true, predicted = self.counts.nonzero()
        return np.column_stack([true, predicted, self.counts[true, predicted]])

    def __add__(self, other: "ConfusionMatrix") -> "ConfusionMatrix":
        """The smaller matrix lacks the last classes."""
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        size = max(len(self.counts), len(other.counts))

        def total(*parts: NDArray[Any]) -> NDArray[Any]:
            return np.add(*(np.pad(part, (0, size - len(part))) for part in parts))

        counts = total(self.counts, other.counts)
        unassigned = total(self.unassigned, other.unassigned)
        return ConfusionMatrix(counts, unassigned, self.ignored | other.ignored)

    def __radd__(self, other: int) -> "ConfusionMatrix":
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"<ConfusionMatrix: {len(self.counts)} classes, {self.actual.sum():,} counted>"


def mix_ups(cells: I64Grid, per_class: Sequence[Row], unit: str, count: int) -> list[Row]:
    """The largest cells between two classes. `unit` is the column with each class's true total."""
    cells = cells[(cells[:, 0] != cells[:, 1]) & (cells[:, :2].max(axis=1) < len(per_class))]
    names, order = distinct_names(per_class), np.argsort(-cells[:, 2], kind="stable")[:count]
    return [
        {"true": names[true], "predicted": names[said], unit: n, "share": n / per_class[true][unit]}
        for true, said, n in cells[order].tolist()
    ]


def _counts(values: ArrayLike) -> NDArray[Any]:
    counts = np.asarray(values)
    if counts.dtype.kind not in "iu" or counts.min(initial=0) < 0:
        raise input_error("wrong-type", "a confusion matrix holds integers that are not negative")
    counts = counts.astype(np.int64, copy=counts.flags.writeable)
    freeze(counts)
    return counts


def _quotient(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan
