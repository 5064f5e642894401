"""All that tells why a detector is weak, as `detmetrics errors` and the report show it."""

import os
from typing import Any, NamedTuple

from detmetrics import export
from detmetrics.analysis.breakdown import Breakdown, error_breakdown
from detmetrics.analysis.calibration import Calibration, calibration
from detmetrics.analysis.confusion import Confusion, confusion_matrix
from detmetrics.analysis.images import worst_images
from detmetrics.analysis.slices import Slices, Values, slices
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import Finding
from detmetrics.formats.options import FilePath


class Survey(NamedTuple):
    breakdown: Breakdown
    confusion: Confusion
    calibration: Calibration
    worst_images: list[dict[str, Any]]
    slices: Slices | None

    @property
    def findings(self) -> list[Finding]:
        sliced = self.slices.findings if self.slices else []
        return list(dict.fromkeys([*self.calibration.findings, *sliced]))

    @property
    def per_class(self) -> list[dict[str, Any]]:
        rows = self.breakdown.per_class, self.confusion.per_class, self.calibration.per_class
        return [first | second | third for first, second, third in zip(*rows, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        parts = self.breakdown, self.confusion, self.calibration
        metrics = {name: value for part in parts for name, value in part.metrics.items()}
        return {
            **export.report(metrics, self.per_class, self.findings),
            **{name: value for part in parts for name, value in part.details().items()},
            "worst_images": export.plain(self.worst_images),
            "slices": export.plain(self.slices.rows if self.slices else []),
        }

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        return export.to_csv(self.per_class, path)


def survey(
    result: DetectionResult,
    threshold: float | None = None,
    background_iou: float | None = None,
    bins: int = 10,
    slice_by: Values | None = None,
    metadata: FilePath | None = None,
) -> Survey:
    confusion = confusion_matrix(result, threshold)
    return Survey(
        error_breakdown(result, background_iou=background_iou),
        confusion,
        calibration(result, bins=bins),
        worst_images(result, threshold=confusion.threshold),
        None if slice_by is None else slices(result, slice_by, metadata),
    )
