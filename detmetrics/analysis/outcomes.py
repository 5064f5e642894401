"""A detection result at one IoU threshold, as the analyses read it."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from detmetrics import export, threads
from detmetrics.arrays import gather, group_rows
from detmetrics.detection.curves import sample_curves
from detmetrics.detection.matching import DETECTIONS_PER_TASK
from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.detection.overlaps import Overlaps, Sides
from detmetrics.detection.protocol import INTEGRATORS
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import bad_option, check_number, refusal
from detmetrics.formats.ids import UNLISTED
from detmetrics.native import F64, I32, Bools
from detmetrics.operating_points import OperatingPoints, operating_points

Outcome = TypeVar("Outcome")

USUAL_IOU = 0.5


class Outcomes:
    """For all sizes and the largest cap. By default at IoU 0.5, or else the first threshold."""

    def __init__(self, result: DetectionResult, iou: float | None) -> None:
        if not isinstance(result, DetectionResult):
            raise bad_option(f"expected the result of evaluate, not a {type(result).__name__}")
        self.truth, self.detections = result._truth, result._detections
        self.matching = matching = result._matching
        self.objects = matching.object_counts[0]  # by label
        if not self.objects.any():
            raise refusal("no-objects", "the ground truth has no object that counts")
        usual = matching.protocol.threshold_index(USUAL_IOU) or 0
        self._index = index = usual if iou is None else result._threshold(iou)
        self.iou = round(matching.protocol.iou_thresholds[index], 12)
        pairs, hits, self.false_positive = matching.fates(0, index)  # the last by place
        self.hits = pairs.take(np.flatnonzero(hits))
        self.hit_rows = matching.ranking.rows.take(self.hits.places)
        self.object_labels = matching.scope.labels_of(self.truth)
        self.labels = matching.scope.labels_of(self.detections)  # by row

    @cached_property
    def false_rows(self) -> I32:
        """The false positives, in the input's order."""
        by_row = np.zeros(len(self.labels), bool)
        by_row[self.matching.ranking.rows] = self.false_positive
        return np.flatnonzero(by_row).astype(np.int32)

    @cached_property
    def points(self) -> OperatingPoints:
        """Of all classes together."""
        scores = gather(self.detections.scores, np.concatenate([self.hit_rows, self.false_rows]))
        is_hit = np.arange(len(scores)) < len(self.hit_rows)
        return operating_points(scores, is_hit, int(self.objects.sum()))

    @cached_property
    def envelopes(self) -> tuple[F64, dict[int, F64]]:
        """Even levels of recall, and the interpolated precision of each label that has objects."""
        protocol = replace(self.matching.protocol, integrator=INTEGRATORS["101-point"])
        matching = replace(self.matching, protocol=protocol)
        labels, samples = sample_curves(matching, 0, protocol.max_dets[-1])
        curves = dict(zip(labels.tolist(), samples.precision[self._index].T, strict=True))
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
        is_kept = reaches.take(self.hit_rows)
        unfound = self.matching.counted[0].copy()
        unfound[self.hits.objects[is_kept]] = False
        return self.hit_rows[is_kept], self.false_rows[reaches.take(self.false_rows)], unfound

    def across_classes(
        self, rows: I32, objects: Bools, lowest: float, use: Callable[[Pairs], Outcome]
    ) -> list[Outcome]:
        """Hand over, in batches, what these detections overlap of these objects of any class.

        All pairs with IoU >= lowest are there, and the pairs' places are rows.
        """
        scope, one_class = self.matching.scope, np.zeros(len(self.labels), np.int32)
        taking_part = np.where(objects, np.int32(0), np.int32(UNLISTED))
        sides = Sides(one_class, taking_part, np.zeros(len(objects), bool))
        overlaps = Overlaps(self.truth, self.detections, sides, self.matching.protocol, scope)
        rows, starts = group_rows(self.detections.images, len(scope.images), rows)

        def visit(images: slice) -> list[Outcome]:
            own = rows[starts[images.start] : starts[images.stop]]
            return list(map(use, overlaps.at_least(lowest, own, own)))

        tasks = threads.split(starts, DETECTIONS_PER_TASK)
        return list(itertools.chain(*threads.run("finding neighbours", visit, tasks)))

    def by_label(self, labels: I32) -> NDArray[Any]:
        return np.bincount(labels, minlength=len(self.objects))

    def class_rows(self, columns: dict[str, F64 | NDArray[Any]]) -> list[dict[str, Any]]:
        scope = self.matching.scope
        identity = {"name": scope.label_names, "id": scope.label_ids}
        numbers = {"objects": self.objects, **columns}
        return export.rows_of(identity | {name: each.tolist() for name, each in numbers.items()})
