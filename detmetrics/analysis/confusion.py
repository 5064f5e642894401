"""Which classes a detector mixes up, at a score threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.detection.matching import HIGHEST_THRESHOLD, MatchedPairs, match_greedily
from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.native import I32, Bools, I64Grid
from detmetrics.results import MOST_CLASSES_IN_JSON, Result, analysis
from detmetrics.stats.confusion import mix_ups
from detmetrics.stats.counts import Counts
from detmetrics.util.arrays import occurs
from detmetrics.util.export import Row


@dataclass(eq=False, repr=False)
class Confusion(Result):
    """What `confusion_matrix` returns. `metrics` and `per_class` are the matrix's totals.

    Attributes:
        threshold, iou: The score and the overlap that it was counted at.
        cells: N x 3: true class, predicted class and count. `confusion` is the same as a matrix.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> confusion_matrix(result).confusion[0].tolist()
    [15, 2, 2, 0, 6]
    """

    threshold: float
    iou: float
    cells: I64Grid

    @property
    def confusion(self) -> I64Grid:
        """By true class (rows) and predicted class (columns), with background last."""
        counts = np.zeros((len(self.per_class) + 1,) * 2, np.int64)
        counts[self.cells[:, 0], self.cells[:, 1]] = self.cells[:, 2]
        return counts

    def most_confused(self, count: int = 10) -> list[Row]:
        """The `count` commonest mix-ups, each with its share of the true class's objects."""
        return mix_ups(self.cells, self.per_class, "objects", count)

    @property
    def tables(self) -> dict[str, list[Row]]:
        return super().tables | {"most_confused": self.most_confused()}

    def details(self) -> dict[str, Any]:
        matrix = self.confusion if len(self.per_class) <= MOST_CLASSES_IN_JSON else None
        return {"threshold": self.threshold, "iou": self.iou, "confusion": matrix}


@analysis
def confusion_matrix(
    result: DetectionResult, threshold: float | None = None, *, iou: float | None = None
) -> Confusion:
    """Classes against classes and background. The totals give the precision and the recall.

    Args:
        result: From `evaluate` or an `Evaluator`.
        threshold: The lowest score that is kept; by default the one of best F1.
        iou: One of the result's thresholds; by default 0.5, or else the first.

    Returns:
        The (K + 1) x (K + 1) matrix with background last, and the counts that follow from it.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> confusion_matrix(result, threshold=0.5).most_confused(1)
    [{'true': 'disc', 'predicted': 'square', 'objects': 2, 'share': 0.08}]
    """
    matches = matches_at(result, iou)
    threshold = matches.threshold_or_best(threshold)
    tp, fp, unfound = matches.kept(threshold)
    true_positives = matches.by_label(matches.labels.take(tp))
    false_positives = matches.by_label(matches.labels.take(fp))
    mixed = _mixed_up(matches, fp, unfound)
    true, predicted = matches.object_labels[mixed.objects], matches.labels[mixed.ranks]

    classes = np.arange(len(matches.objects))
    background = np.full_like(classes, len(classes))
    keys, times = np.unique(true * np.int64(len(classes)) + predicted, return_counts=True)
    cells = np.hstack(
        [
            [classes, classes, true_positives],
            [*np.divmod(keys, len(classes)), times],
            [classes, background, matches.objects - true_positives - matches.by_label(true)],
            [background, classes, false_positives - matches.by_label(predicted)],
        ]
    ).T
    counts = Counts(true_positives, false_positives, matches.objects)
    per_class = matches.class_rows(counts.columns())
    metrics, findings = counts.overall(), list(result.findings)
    return Confusion(metrics, per_class, findings, threshold, matches.iou, cells, class_column="F1")


def _mixed_up(matches: MatchesAtIou, fp: I32, unfound: Bools) -> MatchedPairs:
    """The matcher's second round: false positives take the unfound objects of other classes."""
    lowest = min(matches.iou, HIGHEST_THRESHOLD)

    def of_two_classes(pairs: Pairs) -> Pairs:
        differ = matches.labels.take(pairs.detections) != matches.object_labels.take(pairs.objects)
        return Pairs._make(column[differ] for column in pairs)

    has_unfound = occurs(matches.truth.images[unfound], len(matches.matching.scope.images))
    fp = fp[has_unfound.take(matches.detections.images.take(fp))]
    batches = matches.across_classes(fp, unfound, lowest, of_two_classes)
    columns = list(map(np.concatenate, zip(*batches, strict=True)))
    order = np.argsort(-matches.detections.scores[columns[0]], kind="stable")
    pairs = Pairs._make(column[order] for column in columns)
    return match_greedily(pairs, (matches.iou,), ~unfound, np.zeros_like(unfound))
