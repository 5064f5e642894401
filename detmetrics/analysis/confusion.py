"""Which classes a detector mixes up, at a score threshold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detmetrics import export
from detmetrics.analysis.base import NOT_IN_JSON, Analysis, on_its_threads
from detmetrics.analysis.counts import Counts
from detmetrics.analysis.outcomes import Outcomes
from detmetrics.arrays import occurs
from detmetrics.detection.matching import HIGHEST_THRESHOLD, MatchedPairs, match_greedily
from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.detection.result import DetectionResult
from detmetrics.native import I32, Bools, I64Grid


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Analysis):
    """Which classes were taken for which. `metrics` and `per_class` are the matrix's totals."""

    threshold: float
    iou: float
    cells: I64Grid = field(metadata=NOT_IN_JSON)  # true class, predicted class and count

    @property
    def confusion(self) -> I64Grid:
        """By true class (rows) and predicted class (columns), with background last."""
        counts = np.zeros((len(self.per_class) + 1,) * 2, np.int64)
        counts[self.cells[:, 0], self.cells[:, 1]] = self.cells[:, 2]
        return counts

    def most_confused(self, count: int = 10) -> list[dict[str, Any]]:
        """The commonest mix-ups of two classes, each with its share of the true class's objects."""
        true, predicted, _ = self.cells.T
        cells = self.cells[
            (true != predicted) & (np.maximum(true, predicted) < len(self.per_class))
        ]
        names = export.distinct_names(self.per_class)
        return [
            {
                "true": names[true],
                "predicted": names[predicted],
                "objects": objects,
                "share": objects / self.per_class[true]["objects"],
            }
            for true, predicted, objects in cells[
                np.argsort(-cells[:, 2], kind="stable")[:count]
            ].tolist()
        ]

    def details(self) -> dict[str, Any]:
        fits = len(self.per_class) <= export.MOST_CLASSES_IN_JSON
        matrix = self.confusion.tolist() if fits else None
        return super().details() | {"most_confused": self.most_confused(), "confusion": matrix}


@on_its_threads
def confusion_matrix(
    result: DetectionResult, threshold: float | None = None, *, iou: float | None = None
) -> Confusion:
    """Classes against classes and background. The totals give the precision and the recall.

    Args:
        result: From `evaluate` or an `Evaluator`.
        threshold: The lowest score that is kept; by default the one of best F1.
        iou: One of the result's thresholds; by default 0.5, or else the first.
    """
    outcomes = Outcomes(result, iou)
    threshold = outcomes.threshold_or_best(threshold)
    hits, false, unfound = outcomes.kept(threshold)
    true_positives, false_positives = (
        outcomes.by_label(outcomes.labels.take(rows)) for rows in (hits, false)
    )
    mixed = _mixed_up(outcomes, false, unfound)
    true, predicted = outcomes.object_labels[mixed.objects], outcomes.labels[mixed.places]

    classes = np.arange(len(outcomes.objects))
    background = np.full_like(classes, len(classes))
    keys, times = np.unique(true * np.int64(len(classes)) + predicted, return_counts=True)
    cells = np.hstack(
        [
            [classes, classes, true_positives],
            [*np.divmod(keys, len(classes)), times],
            [classes, background, outcomes.objects - true_positives - outcomes.by_label(true)],
            [background, classes, false_positives - outcomes.by_label(predicted)],
        ]
    ).T
    counts = Counts(true_positives, false_positives, outcomes.objects)
    per_class = outcomes.class_rows(counts.columns())
    return Confusion(
        counts.overall(), per_class, list(result.findings), threshold, outcomes.iou, cells
    )


def _mixed_up(outcomes: Outcomes, false: I32, unfound: Bools) -> MatchedPairs:
    """The matcher's second round: false positives take the unfound objects of other classes."""
    lowest = min(outcomes.iou, HIGHEST_THRESHOLD)

    def of_two_classes(pairs: Pairs) -> Pairs:
        differ = outcomes.labels.take(pairs.detections) != outcomes.object_labels.take(
            pairs.objects
        )
        return Pairs._make(column[differ] for column in pairs)

    has_unfound = occurs(outcomes.truth.images[unfound], len(outcomes.matching.scope.images))
    false = false[has_unfound.take(outcomes.detections.images.take(false))]
    batches = outcomes.across_classes(false, unfound, lowest, of_two_classes)
    columns = list(map(np.concatenate, zip(*batches, strict=True)))
    order = np.argsort(-outcomes.detections.scores[columns[0]], kind="stable")
    pairs = Pairs._make(column[order] for column in columns)
    return match_greedily(pairs, (outcomes.iou,), unfound, np.zeros_like(unfound))
