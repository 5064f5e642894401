"""A confusion matrix, and every score that follows from it."""

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detmetrics.arrays import defined_mean, freeze, ratio
from detmetrics.findings import refusal
from detmetrics.native import F64, I64, I64Grid


class ClassTotals:
    """A matrix's diagonal and its sums by true and by predicted class: all that the scores need."""

    def __init__(self, hits: I64, actual: I64, predicted: I64, *, ignored: Iterable[int]) -> None:
        self.hits, self.actual, self.predicted = hits, actual, predicted
        self.ignored = frozenset(ignored)

    def per_class(self) -> dict[str, F64]:
        """IoU, dice, precision and recall, with NaN where one is undefined."""
        hits = self.hits.astype(np.float64)
        hits[[label for label in self.ignored if 0 <= label < len(hits)]] = np.nan
        both = self.actual + self.predicted
        return {
            "IoU": ratio(hits, both - hits),
            "dice": ratio(2 * hits, both),
            "precision": ratio(hits, self.predicted),
            "recall": ratio(hits, self.actual),
        }

    def metrics(self) -> dict[str, float]:
        """The means leave out the classes for which a score is undefined."""
        scores = self.per_class()
        actual, predicted = self.actual.tolist(), self.predicted.tolist()  # products pass 64 bits
        total, hits = sum(actual), int(self.hits.sum())
        unassigned = total - sum(predicted)
        by_chance = sum(map(operator.mul, actual, predicted))
        actual_spread = total**2 - sum(count**2 for count in actual)
        predicted_spread = total**2 - sum(count**2 for count in (*predicted, unassigned))
        return {
            "mIoU": defined_mean(scores["IoU"]),
            "mean_dice": defined_mean(scores["dice"]),
            "pixel_accuracy": _quotient(hits, total),
            "mean_accuracy": defined_mean(scores["recall"]),
            "frequency_weighted_IoU": _quotient(
                float(np.nansum(scores["IoU"] * self.actual)), total
            ),
            "kappa": _quotient(hits * total - by_chance, total**2 - by_chance),
            "MCC": _quotient(hits * total - by_chance, math.sqrt(actual_spread * predicted_spread)),
        }


class ConfusionMatrix(ClassTotals):
    """Counts by true class (rows) and predicted class (columns). Matrices add with `+` and `sum`.

    `unassigned` counts, for each true class, what was predicted as no class at all: a miss, but
    nobody's false positive. The `ignored` classes have no scores.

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
            raise refusal(
                "wrong-type",
                f"expected K x K counts and K unassigned, not {shapes}",
            )
        actual = self.counts.sum(axis=1) + self.unassigned
        super().__init__(self.counts.diagonal(), actual, self.counts.sum(axis=0), ignored=ignored)

    def __add__(self, other: "ConfusionMatrix") -> "ConfusionMatrix":
        """The smaller matrix lacks the last classes."""
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        size = max(len(self.counts), len(other.counts))

        def total(*parts: NDArray[Any]) -> NDArray[Any]:
            return np.add(*(np.pad(part, (0, size - len(part))) for part in parts))

        counts, unassigned = (
            total(self.counts, other.counts),
            total(self.unassigned, other.unassigned),
        )
        return ConfusionMatrix(counts, unassigned, self.ignored | other.ignored)

    def __radd__(self, other: int) -> "ConfusionMatrix":
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"<ConfusionMatrix: {len(self.counts)} classes, {self.actual.sum():,} counted>"

    def most_confused(self, count: int = 10) -> list[tuple[int, int, int]]:
        """The largest cells off the diagonal: true class, predicted class and count."""
        rows, columns = self.counts.nonzero()
        rows, columns = rows[rows != columns], columns[rows != columns]
        order = np.argsort(-self.counts[rows, columns], kind="stable")[:count]
        cells = zip(rows[order].tolist(), columns[order].tolist(), strict=True)
        return [(row, column, int(self.counts[row, column])) for row, column in cells]


def _counts(values: ArrayLike) -> NDArray[Any]:
    counts = np.asarray(values)
    if counts.dtype.kind not in "iu" or counts.min(initial=0) < 0:
        raise refusal("wrong-type", "a confusion matrix holds integers that are not negative")
    counts = counts.astype(np.int64, copy=counts.flags.writeable)
    freeze(counts)
    return counts


def _quotient(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan
