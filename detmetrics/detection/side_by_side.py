"""The results of several protocols as one report, each number named like "voc07/mAP"."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from detmetrics import export
from detmetrics.detection.evaluation import findings_of
from detmetrics.detection.result import DetectionResult

IDENTITY = ("name", "id")


class SideBySide:
    def __init__(self, results: Mapping[str, DetectionResult]) -> None:
        self.results = results
        self.findings = findings_of(results.values())
        self.metrics = self._merged([result.metrics for result in results.values()])
        by_class = zip(*(result.per_class for result in results.values()), strict=True)
        self.per_class = list(map(self._merged, by_class))

    def to_dict(self) -> dict[str, Any]:
        return {
            "protocol": "all",
            "iou_type": next(iter(self.results.values())).iou_type,
            **export.report(self.metrics, self.per_class, self.findings),
        }

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        overall = self._merged([result.all_classes for result in self.results.values()])
        return export.to_csv([overall, *self.per_class], path)

    def _merged(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {
            key if key in IDENTITY else f"{protocol}/{key}": value
            for protocol, row in zip(self.results, rows, strict=True)
            for key, value in row.items()
        }
