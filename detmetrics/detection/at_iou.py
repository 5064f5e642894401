"""A detection result at one IoU threshold, as the analyses read it."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from detmetrics.detection.curves import sample_curves
from detmetrics.detection.matching import DETECTIONS_PER_TASK, Matching
from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.detection.overlaps import Overlaps, Participants
from detmetrics.findings import input_error
from detmetrics.native import F64, I32, Bools
from detmetrics.stats.average_precision import INTEGRATORS
from detmetrics.stats.operating_points import OperatingPoints, operating_points
from detmetrics.tables import Sides
from detmetrics.util import threads
from detmetrics.util.arrays import gather, group_rows, pair_keys
from detmetrics.util.export import Row
from detmetrics.util.ids import UNLISTED
from detmetrics.util.options import check_number

Outcome = TypeVar("Outcome")


class MatchesAtIou:
    """True positives, false positives and objects, for all sizes and the largest max_dets."""

    def __init__(self, sides: Sides, matching: Matching, threshold_index: int) -> None:
        self._sides, self.matching, self.threshold_index = sides, matching, threshold_index
        self.truth, self.detections = sides.truth, sides.detections
        self.objects = matching.object_counts[0]  # by label
        if not self.objects.any():
            raise input_error("no-objects", "the ground truth has no object that counts")
        self.iou = round(matching.protocol.iou_thresholds[threshold_index], 12)
        self.to_find = ~matching.gt_ignore[0]  # by object
        pairs, is_tp, self.false_positive = matching.matches(0, threshold_index)  # the last by rank
        self.tp_pairs = pairs.take(np.flatnonzero(is_tp))
        self.tp_rows = matching.ranking.rows.take(self.tp_pairs.ranks)
        self.object_labels = matching.scope.labels_of(self.truth)
        self.labels = matching.scope.labels_of(self.detections)  # by row

    @cached_property
    def fp_rows(self) -> I32:
        """The false positives, in the input's order."""
        by_row = np.zeros(len(self.labels), bool)
        by_row[self.matching.ranking.rows] = self.false_positive
        return np.flatnonzero(by_row).astype(np.int32)

    @cached_property
    def points(self) -> OperatingPoints:
        """Of all classes together."""
        scores = gather(self.detections.scores, np.concatenate([self.tp_rows, self.fp_rows]))
        is_tp = np.arange(len(scores)) < len(self.tp_rows)
        return operating_points(scores, is_tp, int(self.objects.sum()))

    @cached_property
    def envelopes(self) -> tuple[F64, dict[int, F64]]:
        """Even levels of recall, and the interpolated precision of each label that has objects."""
        protocol = replace(self.matching.protocol, integrator=INTEGRATORS["101-point"])
        matching = replace(self.matching, protocol=protocol)
        labels, samples = sample_curves(matching, 0, protocol.max_dets[-1])
        curves = dict(zip(labels.tolist(), samples.precision[self.threshold_index].T, strict=True))
        return np.array(protocol.integrator.recall_levels), curves

    def threshold_or_best(self, threshold: float | None) -> float:
        """The given score threshold, or the one of best F1."""
        if threshold is not None:
            check_number("threshold", threshold)
            return float(threshold)
        points = self.points
        return float(points.thresholds[points.f_score().argmax()]) if len(points.thresholds) else 0

    def kept(self, threshold: float) -> tuple[I32, I32, Bools]:
        """At a score threshold: the rows of true and false positives, and what is not found."""
        reaches = self.detections.scores >= threshold
        is_kept = reaches.take(self.tp_rows)
        unfound = self.to_find.copy()
        unfound[self.tp_pairs.objects[is_kept]] = False
        return self.tp_rows[is_kept], self.fp_rows[reaches.take(self.fp_rows)], unfound

    def across_classes(
        self, rows: I32, objects: Bools, lowest: float, use: Callable[[Pairs], Outcome]
    ) -> list[Outcome]:
        """Hand over, in batches, what these detections overlap of these objects of any class.

        All pairs with IoU >= lowest are there, and the pairs' ranks are rows.
        """
        scope, one_class = self.matching.scope, np.zeros(len(self.labels), np.int32)
        taking_part = np.where(objects, np.int32(0), np.int32(UNLISTED))
        participants = Participants(one_class, taking_part, np.zeros(len(objects), bool))
        overlaps = Overlaps(self._sides, participants, self.matching.protocol, scope)
        rows, starts = group_rows(self.detections.images, len(scope.images), rows)

        def visit(images: slice) -> list[Outcome]:
            own = rows[starts[images.start] : starts[images.stop]]
            batches = overlaps.at_least(lowest, own, own)
            return [use(self._without_relatives(pairs)) for pairs in batches]

        tasks = threads.split(starts, DETECTIONS_PER_TASK)
        return list(itertools.chain(*threads.run("finding neighbours", visit, tasks)))

    def _without_relatives(self, pairs: Pairs) -> Pairs:
        """A cat's box is an animal's too, so detecting the one is no mix-up with the other."""
        if (origins := self.truth.origins) is None:
            return pairs
        labels, copies = self.labels.take(pairs.detections), self._copies
        wanted = pair_keys(origins.take(pairs.objects), labels)
        has_own = copies.take(copies.searchsorted(wanted), mode="clip") == wanted
        kept = ~has_own | (self.object_labels.take(pairs.objects) == labels)
        return Pairs._make(column[kept] for column in pairs)

    @cached_property
    def _copies(self) -> NDArray[Any]:
        """The box and the label of each object, as sorted keys."""
        return np.sort(pair_keys(np.asarray(self.truth.origins), self.object_labels))

    def by_label(self, labels: I32) -> NDArray[Any]:
        return np.bincount(labels, minlength=len(self.objects))

    def class_rows(self, columns: Mapping[str, Iterable[Any]]) -> list[Row]:
        return self.matching.scope.class_rows({"objects": self.objects, **columns})
