"""The kinds of error, and the AP that mending each of them would gain."""

from dataclasses import dataclass, field

import numpy as np

from detmetrics.analysis import error_kernels
from detmetrics.analysis.base import NOT_IN_JSON, Analysis, on_its_threads
from detmetrics.analysis.error_kernels import (
    BACKGROUND,
    CLASS,
    LOCALISATION,
    MISSED,
    NO_OBJECT,
    Blame,
)
from detmetrics.analysis.integration import empty_curve, rule_of
from detmetrics.analysis.outcomes import Outcomes
from detmetrics.analysis.precision_kernels import average_precisions
from detmetrics.arrays import defined_mean, gather, group_rows, occurs, starts_of
from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import check_number
from detmetrics.native import F64, I32, I64

KINDS = ("class", "localisation", "both", "duplicate", "background", "missed")
NO_ERROR = -1
BACKGROUND_IOU = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Breakdown(Analysis):
    """`metrics` has the AP at `iou`, and what it would gain were one kind of error mended."""

    iou: float
    background_iou: float
    counts: dict[str, int]
    kinds: I32 = field(metadata=NOT_IN_JSON)  # by detection: an index into `counts`, or -1
    objects: I32 = field(metadata=NOT_IN_JSON)  # by detection: which one its error is about, or -1
    missed: I32 = field(metadata=NOT_IN_JSON)  # the objects that no detection comes near

    @property
    def dearest_first(self) -> list[str]:
        return sorted(KINDS, key=lambda kind: -self.metrics[kind])


@on_its_threads
def error_breakdown(
    result: DetectionResult, *, iou: float | None = None, background_iou: float | None = None
) -> Breakdown:
    """The six errors of TIDE, overall and for each class.

    Args:
        result: From `evaluate` or an `Evaluator`.
        iou: One of the result's thresholds; by default 0.5, or else the first.
        background_iou: A detection that overlaps nothing by more than this is on background.
            By default 0.1, or half of `iou` if that is less.
    """
    outcomes = Outcomes(result, iou)
    check_number("for the breakdown, iou", outcomes.iou, 0.01, 1)
    if background_iou is None:
        background_iou = min(BACKGROUND_IOU, outcomes.iou / 2)
    check_number("background_iou", background_iou, 0.001, outcomes.iou)
    blame = _blame(outcomes, background_iou)
    mender = _Mender(outcomes, blame)

    found = outcomes.by_label(outcomes.labels.take(outcomes.hit_rows))
    counts = mender.counts()
    mended = {name: mender.without(kind) for kind, name in enumerate(KINDS[:MISSED])}
    mended["missed"] = mender.with_objects(outcomes.objects - counts[MISSED])
    mended["false_positives"] = mender.without_false_positives()
    mended["false_negatives"] = mender.with_objects(found)
    as_is = mender.with_objects(outcomes.objects)

    overall = defined_mean(as_is)
    gains = {name: np.nan_to_num(defined_mean(ap), nan=1) - overall for name, ap in mended.items()}
    columns = {
        "AP": as_is,
        **{name: ap - as_is for name, ap in mended.items()},
        **{f"{name}_count": each for name, each in zip(KINDS, counts, strict=True)},
    }
    kinds, objects = np.full((2, len(blame.kinds)), NO_ERROR, np.int32)
    rows = outcomes.false_rows
    kinds[rows], objects[rows] = blame.kinds.take(rows), blame.objects.take(rows)
    return Breakdown(
        {"AP": overall, **{name: float(gain) for name, gain in gains.items()}},
        outcomes.class_rows(columns),
        list(result.findings),
        outcomes.iou,
        background_iou,
        {name: int(each.sum()) for name, each in zip(KINDS, counts, strict=True)},
        kinds,
        objects,
        mender.missed,
    )


def _blame(outcomes: Outcomes, background: float) -> Blame:
    """Ignored detections are judged too, as mending one can make it a true positive."""
    count = len(outcomes.labels)
    blame = Blame(np.full(count, BACKGROUND, np.int32), np.full(count, NO_OBJECT, np.int32))
    unmatched = occurs(outcomes.matching.ranking.rows, count)
    unmatched[outcomes.hit_rows] = False

    def judge(pairs: Pairs) -> None:
        error_kernels.blame_detections(
            pairs, outcomes.labels, outcomes.object_labels, outcomes.iou, background, blame
        )

    rows = np.flatnonzero(unmatched).astype(np.int32)
    outcomes.across_classes(rows, outcomes.matching.counted[0], background, judge)
    return blame


class _Mender:
    """The AP of each class after one kind of error is put right."""

    def __init__(self, outcomes: Outcomes, blame: Blame) -> None:
        self._outcomes, self._blame = outcomes, blame
        ranking = self._ranking = outcomes.matching.ranking
        kinds = np.where(outcomes.false_positive, gather(blame.kinds, ranking.rows), NO_ERROR)
        places, starts = group_rows(kinds, MISSED)
        self._places_by_kind = np.split(places, starts[1:-1])
        self._false_above = starts_of(outcomes.false_positive)
        self._hit_labels = outcomes.labels.take(outcomes.hit_rows)

        # Of the errors that could each take an unfound object, only the best scored one may.
        _, _, unfound = outcomes.kept(-np.inf)
        rows = np.flatnonzero(np.append(unfound, False).take(blame.objects))
        rows = rows[np.isin(blame.kinds[rows], (CLASS, LOCALISATION))]
        rows = rows[np.argsort(-outcomes.detections.scores[rows], kind="stable")]
        near, firsts = np.unique(blame.objects[rows], return_index=True)
        self._claimants = rows[firsts].astype(np.int32)
        unfound[near] = False
        self.missed = np.flatnonzero(unfound).astype(np.int32)

    def counts(self) -> list[I64]:
        """By kind and label."""
        starts, outcomes = self._ranking.label_starts.astype(np.int32), self._outcomes
        false = [np.diff(places.searchsorted(starts)) for places in self._places_by_kind]
        return [*false, outcomes.by_label(outcomes.object_labels[self.missed])]

    def without(self, kind: int) -> F64:
        """Each such error becomes a true positive if it can, and otherwise disappears."""
        outcomes, ranking, dropped = self._outcomes, self._ranking, self._places_by_kind[kind]
        rows = self._claimants[self._blame.kinds[self._claimants] == kind]
        labels, places = outcomes.object_labels[self._blame.objects[rows]], np.empty_like(rows)
        detections = outcomes.detections
        order = detections.images
        if not outcomes.matching.protocol.ties_by_image:
            order = np.arange(len(order), dtype=np.int32)
        error_kernels.find_places(
            ranking.label_starts, ranking.rows, detections.scores, order, rows, labels, places
        )
        labels = np.concatenate([self._hit_labels, labels])
        places = np.concatenate([outcomes.hits.places, places])
        in_order = np.argsort(labels.astype(np.int64) << 32 | places, kind="stable")
        labels, places = labels[in_order], places[in_order]
        false_before = self._false_before(places, labels, dropped)
        return self._average_precisions(labels, false_before, outcomes.objects)

    def without_false_positives(self) -> F64:
        none = np.zeros(len(self._hit_labels), np.int64)
        return self._average_precisions(self._hit_labels, none, self._outcomes.objects)

    def with_objects(self, objects: I64) -> F64:
        """A class that is left without objects scores 0 if it has false positives."""
        places, labels = self._outcomes.hits.places, self._hit_labels
        ap = self._average_precisions(
            labels, self._false_before(places, labels, places[:0]), objects
        )
        has_false = np.diff(self._false_above[self._ranking.label_starts]) > 0
        return np.where((objects == 0) & (self._outcomes.objects > 0) & has_false, 0, ap)

    def _false_before(self, places: I32, labels: I32, dropped: I32) -> I64:
        def above(places: I32) -> I64:
            return self._false_above.take(places) - dropped.searchsorted(places)

        return above(places) - above(self._ranking.label_starts.astype(np.int32)).take(labels)

    def _average_precisions(self, hit_labels: I32, false_before: I64, objects: I64) -> F64:
        ap, starts = np.full(len(objects), np.nan), starts_of(self._outcomes.by_label(hit_labels))
        rule = rule_of(self._outcomes.matching.protocol.integrator)
        average_precisions(starts, false_before, objects, rule, empty_curve(objects.max()), ap)
        return ap
