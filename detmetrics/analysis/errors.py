"""All that tells why a detector is weak, as `detmetrics errors` and the report show it."""

from collections.abc import Iterable
from typing import Any

from detmetrics.analysis.breakdown import error_breakdown
from detmetrics.analysis.calibration import calibration
from detmetrics.analysis.confusion import confusion_matrix
from detmetrics.analysis.images import worst_images
from detmetrics.analysis.slices import SliceValues, slices
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.results import Result, findings_of
from detmetrics.util.export import Row
from detmetrics.util.options import FilePath


class ErrorAnalysis(Result):
    """Its numbers and tables are those of its parts."""

    def __init__(
        self,
        result: DetectionResult,
        threshold: float | None = None,
        background_iou: float | None = None,
        bins: int = 10,
        slice_by: SliceValues | None = None,
        metadata: FilePath | None = None,
    ) -> None:
        _shared_while_held = matches_at(result, None)
        self.confusion = confusion_matrix(result, threshold)
        self.breakdown = error_breakdown(result, background_iou=background_iou)
        self.calibration = calibration(result, bins=bins)
        self.worst_images = worst_images(result, threshold=self.confusion.threshold)
        self.slices = None if slice_by is None else slices(result, slice_by, metadata)
        self._parts = parts = self.breakdown, self.confusion, self.calibration
        per_class = list(map(_merged, zip(*(part.per_class for part in parts), strict=True)))
        metrics = _merged(part.metrics for part in parts)
        findings = findings_of(filter(None, [*parts, self.slices]))
        super().__init__(metrics, per_class, findings, inputs=result.inputs)

    @property
    def tables(self) -> dict[str, list[Row]]:
        own = {"worst_images": self.worst_images, "slices": self.slices.rows if self.slices else []}
        return _merged([*(part.tables for part in self._parts), super().tables, own])

    def details(self) -> dict[str, Any]:
        return _merged(part.details() for part in self._parts)


def _merged(parts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {name: value for part in parts for name, value in part.items()}
