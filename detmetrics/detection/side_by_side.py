"""The results of several protocols as one, with each number named like "voc07/mAP"."""

from collections.abc import Iterable, Mapping
from typing import Any

from detmetrics.detection.result import DetectionResult
from detmetrics.results import Result, findings_of
from detmetrics.util.export import Row


class SideBySide(Result):
    def __init__(self, results: Mapping[str, DetectionResult]) -> None:
        def merged(rows: Iterable[Row]) -> Row:
            return {
                key if key in ("name", "id") else f"{protocol}/{key}": value
                for protocol, row in zip(results, rows, strict=True)
                for key, value in row.items()
            }

        self.results = parts = list(results.values())
        totals, *per_class = map(merged, zip(*(p.tables["classes"] for p in parts), strict=True))
        metrics = merged(part.metrics for part in parts)
        super().__init__(metrics, per_class, findings_of(parts), all_classes=totals)
        self.inputs = parts[0].inputs
        self.class_column = f"{next(iter(results))}/{parts[0].class_column}"

    def details(self) -> dict[str, Any]:
        return self.results[0].details() | {"protocol": "all"}
