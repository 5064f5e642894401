"""The kinds of error, and the AP that fixing each of them would gain."""

from dataclasses import dataclass

import numpy as np

from detmetrics.analysis import error_kernels
from detmetrics.analysis.error_kernels import (
    BACKGROUND,
    CLASS,
    LOCALISATION,
    MISSED,
    NO_OBJECT,
    ErrorKinds,
)
from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.native import F64, I32, I64
from detmetrics.results import Result, analysis
from detmetrics.stats.ap_kernels import CountedCurves
from detmetrics.stats.average_precision import average_precisions
from detmetrics.util.arrays import defined_mean, gather, group_rows, occurs, pair_keys, starts_of
from detmetrics.util.options import check_number

ERROR_KINDS = ("class", "localisation", "both", "duplicate", "background", "missed")
NO_ERROR = -1
BACKGROUND_IOU = 0.1


@dataclass(eq=False, repr=False)
class Breakdown(Result):
    """What `error_breakdown` returns. `metrics` has the AP, and the cost of each kind of error.

    Attributes:
        iou, background_iou: The thresholds that it was made at.
        counts: How many errors there are of each kind.
        kinds: For each detection of the input, an index into `counts`, or -1.
        objects: For each detection, the object that its error is about, or -1.
        missed: The objects that no detection comes near.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> error_breakdown(result).counts["missed"]
    20
    """

    iou: float
    background_iou: float
    counts: dict[str, int]
    kinds: I32
    objects: I32
    missed: I32
    in_json = ("iou", "background_iou", "counts")

    @property
    def costliest_first(self) -> list[str]:
        """The kinds of error, by the AP that they cost."""
        return sorted(ERROR_KINDS, key=lambda kind: -self.metrics[kind])


@analysis
def error_breakdown(
    result: DetectionResult, *, iou: float | None = None, background_iou: float | None = None
) -> Breakdown:
    """The six errors of TIDE, overall and for each class.

    Args:
        result: From `evaluate` or an `Evaluator`.
        iou: One of the result's thresholds; by default 0.5, or else the first.
        background_iou: A detection that overlaps nothing by more than this is on background.
            By default 0.1, or half of `iou` if that is less.

    Returns:
        The AP that fixing each kind of error alone would gain, and which detections are errors.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> error_breakdown(result)
    <Breakdown: AP=0.677 class=0.109 localisation=0.01 both=0.001>
    """
    matches = matches_at(result, iou)
    check_number("for the breakdown, iou", matches.iou, 0.01, 1)
    if background_iou is None:
        background_iou = min(BACKGROUND_IOU, matches.iou / 2)
    check_number("background_iou", background_iou, 0.001, matches.iou)
    errors = _classify(matches, background_iou)
    fixed = _FixedErrors(matches, errors)

    found = matches.by_label(matches.labels.take(matches.tp_rows))
    counts = fixed.counts()
    after = {name: fixed.without(kind) for kind, name in enumerate(ERROR_KINDS[:MISSED])}
    after["missed"] = fixed.with_objects(matches.objects - counts[MISSED])
    after["false_positives"] = fixed.without_false_positives()
    after["false_negatives"] = fixed.with_objects(found)
    as_is = fixed.with_objects(matches.objects)

    overall = defined_mean(as_is)
    gains = {name: np.nan_to_num(defined_mean(ap), nan=1) - overall for name, ap in after.items()}
    columns = {
        "AP": as_is,
        **{name: ap - as_is for name, ap in after.items()},
        **{f"{name}_count": each for name, each in zip(ERROR_KINDS, counts, strict=True)},
    }
    kinds, objects = np.full((2, len(errors.kinds)), NO_ERROR, np.int32)
    rows = matches.fp_rows
    kinds[rows], objects[rows] = errors.kinds.take(rows), errors.objects.take(rows)
    return Breakdown(
        {"AP": overall, **{name: float(gain) for name, gain in gains.items()}},
        matches.class_rows(columns),
        list(result.findings),
        matches.iou,
        background_iou,
        {name: int(each.sum()) for name, each in zip(ERROR_KINDS, counts, strict=True)},
        kinds,
        objects,
        fixed.missed,
    )


def _classify(matches: MatchesAtIou, background: float) -> ErrorKinds:
    """Ignored detections are judged too, as fixing one can make it a true positive."""
    count = len(matches.labels)
    errors = ErrorKinds(np.full(count, BACKGROUND, np.int32), np.full(count, NO_OBJECT, np.int32))
    unmatched = occurs(matches.matching.ranking.rows, count)
    unmatched[matches.tp_rows] = False

    def judge(pairs: Pairs) -> None:
        labels = matches.labels, matches.object_labels
        error_kernels.classify_errors(pairs, *labels, matches.iou, background, errors)

    rows = np.flatnonzero(unmatched).astype(np.int32)
    matches.across_classes(rows, matches.to_find, background, judge)
    return errors


class _FixedErrors:
    """The AP of each class after one kind of error is fixed."""

    def __init__(self, matches: MatchesAtIou, errors: ErrorKinds) -> None:
        self._matches, self._errors = matches, errors
        ranking = self._ranking = matches.matching.ranking
        kinds = np.where(matches.false_positive, gather(errors.kinds, ranking.rows), NO_ERROR)
        ranks, starts = group_rows(kinds, MISSED)
        self._ranks_by_kind = np.split(ranks, starts[1:-1])
        self._fp_above = starts_of(matches.false_positive)
        self._tp_labels = matches.labels.take(matches.tp_rows)

        # Of the errors that could each take an unfound object, only the best scored one may.
        _, _, unfound = matches.kept(-np.inf)
        rows = np.flatnonzero(np.append(unfound, False).take(errors.objects))
        rows = rows[np.isin(errors.kinds[rows], (CLASS, LOCALISATION))]
        rows = rows[np.argsort(-matches.detections.scores[rows], kind="stable")]
        near, firsts = np.unique(errors.objects[rows], return_index=True)
        self._claimants = rows[firsts].astype(np.int32)
        unfound[near] = False
        self.missed = np.flatnonzero(unfound).astype(np.int32)

    def counts(self) -> list[I64]:
        """By kind and label."""
        starts, matches = self._ranking.label_starts.astype(np.int32), self._matches
        fp = [np.diff(ranks.searchsorted(starts)) for ranks in self._ranks_by_kind]
        return [*fp, matches.by_label(matches.object_labels[self.missed])]

    def without(self, kind: int) -> F64:
        """Each such error becomes a true positive if it can, and otherwise disappears."""
        matches, ranking, dropped = self._matches, self._ranking, self._ranks_by_kind[kind]
        rows = self._claimants[self._errors.kinds[self._claimants] == kind]
        labels, ranks = matches.object_labels[self._errors.objects[rows]], np.empty_like(rows)
        detections = matches.detections
        order = detections.images
        if not ranking.ties_by_image:
            order = np.arange(len(order), dtype=np.int32)
        error_kernels.find_ranks(
            ranking.label_starts, ranking.rows, detections.scores, order, rows, labels, ranks
        )
        labels = np.concatenate([self._tp_labels, labels])
        ranks = np.concatenate([matches.tp_pairs.ranks, ranks])
        in_order = np.argsort(pair_keys(labels, ranks), kind="stable")
        labels, ranks = labels[in_order], ranks[in_order]
        return self._average_precisions(labels, ranks, dropped, matches.objects)

    def without_false_positives(self) -> F64:
        matches = self._matches
        dropped = np.flatnonzero(matches.false_positive).astype(np.int32)
        ranks = matches.tp_pairs.ranks
        return self._average_precisions(self._tp_labels, ranks, dropped, matches.objects)

    def with_objects(self, objects: I64) -> F64:
        """A class that is left without objects scores 0 if it has false positives."""
        ranks, labels = self._matches.tp_pairs.ranks, self._tp_labels
        ap = self._average_precisions(labels, ranks, ranks[:0], objects)
        has_fp = np.diff(self._fp_above[self._ranking.label_starts]) > 0
        return np.where((objects == 0) & (self._matches.objects > 0) & has_fp, 0, ap)

    def _average_precisions(self, labels: I32, ranks: I32, dropped: I32, objects: I64) -> F64:
        """With true positives of these labels and ranks, and without the `dropped` false ones."""

        def fp_above(ranks: I32) -> I64:
            return self._fp_above.take(ranks) - dropped.searchsorted(ranks)

        at_starts = fp_above(self._ranking.label_starts.astype(np.int32))
        starts = starts_of(self._matches.by_label(labels))
        tp = np.arange(1, len(labels) + 1) - starts.take(labels)
        fp = fp_above(ranks) - at_starts.take(labels)
        curves = CountedCurves(starts, tp, fp, np.diff(at_starts), objects)
        return average_precisions(curves, self._matches.matching.protocol.integrator.rule)
