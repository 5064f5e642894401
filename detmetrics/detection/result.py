"""What an evaluation returns."""

import os
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics import export, threads
from detmetrics.arrays import occurs
from detmetrics.detection.curves import Arrays, PrCurve, all_curves, pr_curve
from detmetrics.detection.matching import Matching
from detmetrics.detection.summary import summarise
from detmetrics.findings import Finding, bad_option, check_choice, excerpt
from detmetrics.native import F64, I32, Bools
from detmetrics.tables import Detections, GroundTruth, Id, IouType


class Matches(NamedTuple):
    """The fate of each scored detection, by class and then falling score.

    Detections and objects are given by their positions in the input, counted from 0.
    """

    detections: I32
    scores: F64
    objects: I32  # the object that the detection took, or -1
    ious: F64  # with that object, or NaN
    true_positive: Bools
    false_positive: Bools  # a detection that is neither was ignored
    missed: I32  # the objects that count and that no detection took


class DetectionResult:
    """The numbers of one evaluation, and the matches behind them. Undefined numbers are NaN."""

    def __init__(
        self,
        truth: GroundTruth,
        detections: Detections,
        matching: Matching,
        iou_type: IouType,
        findings: list[Finding],
    ) -> None:
        self._truth, self._detections, self._matching = truth, detections, matching
        self._scores = summarise(matching)
        self._threads = threads.thread_count()
        self.protocol = matching.protocol
        self.iou_type = iou_type
        self.findings = findings
        self.metrics = {metric.name: score.overall for metric, score in self._scores.items()}
        self.image_count = int(np.count_nonzero(matching.scope.images))
        self.detections_beyond_cap = matching.ranking.beyond_cap

    @property
    def stats(self) -> F64:
        """The metrics as an array, in the reference's order."""
        return np.array(list(self.metrics.values()))

    @cached_property
    def per_class(self) -> list[dict[str, Any]]:
        """A row for each class, in ascending order of id: its counts and every metric."""
        columns: dict[str, Any] = {
            "name": self._matching.scope.label_names,
            "id": self._matching.scope.label_ids,
            "objects": self._matching.object_counts[0].tolist(),
            "detections": np.diff(self._matching.ranking.label_starts).tolist(),
            **{metric.column: score.by_label.tolist() for metric, score in self._scores.items()},
        }
        return export.rows_of(columns)

    @property
    def all_classes(self) -> dict[str, Any]:
        """A row like those of `per_class`, for all of them together."""
        totals = {key: sum(row[key] for row in self.per_class) for key in ("objects", "detections")}
        overall = {metric.column: score.overall for metric, score in self._scores.items()}
        return {"name": "(all)", "id": None, **totals, **overall}

    @property
    def precision(self) -> NDArray[np.float64]:
        """Interpolated precision by threshold, recall level, class, area range and cap."""
        return self._arrays.precision

    @property
    def scores(self) -> NDArray[np.float64]:
        """The score at which each cell of `precision` is reached."""
        return self._arrays.scores

    @property
    def recall(self) -> NDArray[np.float64]:
        """Final recall by threshold, class, area range and cap."""
        return self._arrays.recall

    def pr_curve(
        self,
        category: Id | None = None,
        iou: float | None = None,
        area: str = "all",
        max_dets: int | None = None,
    ) -> PrCurve:
        """The raw curve of a class, given by id or name; with a single class, none is needed.

        By default it is at the first IoU threshold and the largest cap.
        """
        largest = self.protocol.max_dets[-1]
        cap = largest if max_dets is None else max_dets
        if not 1 <= cap <= largest:
            raise bad_option(f"max_dets is {cap}; this result has matches for 1 to {largest}")
        label = self._matching.scope.label_of(category)
        return pr_curve(self._matching, label, self._threshold(iou), self._area(area), cap)

    def matches(self, iou: float | None = None, area: str = "all") -> Matches:
        """Which detection took which object; by default at the first IoU threshold."""
        matching, area_index = self._matching, self._area(area)
        pairs, hits, false_positive = matching.fates(area_index, self._threshold(iou))
        rows = matching.ranking.rows
        objects, ious = np.full(len(rows), -1, np.int32), np.full(len(rows), np.nan)
        objects[pairs.places], ious[pairs.places] = pairs.objects, pairs.ious
        true_positive = occurs(pairs.places[hits], len(rows))
        counted = matching.counted[area_index]
        missed = np.flatnonzero(counted & ~occurs(pairs.objects, len(counted))).astype(np.int32)
        scores = matching.scores[rows]
        return Matches(rows.copy(), scores, objects, ious, true_positive, false_positive, missed)

    def to_dict(self) -> dict[str, Any]:
        """What `detmetrics eval --json` prints. Undefined numbers are None."""
        return {
            "protocol": self.protocol.name,
            "iou_type": self.iou_type,
            **export.report(self.metrics, self.per_class, self.findings),
        }

    def flat(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The defined numbers for a logger: "AP", and on request "AP/person" and the like."""
        return export.flat(self.metrics, self.per_class if per_class else [], "AP", prefix)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The table of classes under a first row for all of them. Given a path, also saves it."""
        return export.to_csv([self.all_classes, *self.per_class], path)

    def __repr__(self) -> str:
        numbers = " ".join(f"{name}={self.metrics[name]:.3f}" for name in list(self.metrics)[:3])
        return (
            f"<DetectionResult {self.protocol.name} {self.iou_type}: {numbers}, "
            f"images={self.image_count} classes={len(self._matching.scope.label_ids)} "
            f"findings={len(self.findings)}>"
        )

    @cached_property
    def _arrays(self) -> Arrays:
        """Built on first use: with a thousand classes they take hundreds of megabytes."""
        with threads.limited_to(self._threads):
            return all_curves(self._matching, self.protocol.max_dets)

    def _threshold(self, iou: float | None) -> int:
        index = 0 if iou is None else self.protocol.threshold_index(iou)
        if index is None:
            thresholds = ", ".join(f"{value:g}" for value in self.protocol.iou_thresholds)
            raise bad_option(f"iou is {excerpt(iou)}; this result has the thresholds {thresholds}")
        return index

    def _area(self, name: str) -> int:
        names = [area.name for area in self.protocol.area_ranges]
        check_choice("area", name, names)
        return names.index(name)
