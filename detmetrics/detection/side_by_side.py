"""The results of several protocols as one, with each number named like "voc07/mAP"."""

from collections.abc import Iterable, Mapping
from typing import Any

from detmetrics.detection.result import DetectionResult
from detmetrics.detection.rule_effects import RULES, rule_effects
from detmetrics.findings import Finding
from detmetrics.results import Result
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
        super().__init__(metrics, per_class, _findings(parts), all_classes=totals)
        self.inputs = parts[0].inputs
        self.class_column = f"{next(iter(results))}/{parts[0].class_column}"
        first, *others = parts
        effects = {other.protocol.name: rule_effects(first, other.protocol) for other in others}
        self.effects: list[Row] = [
            {"rule": rule, **{name: own[rule] for name, own in effects.items()}} for rule in RULES
        ]

    @property
    def tables(self) -> dict[str, list[Row]]:
        return super().tables | {"rule_effects": self.effects}

    def details(self) -> dict[str, Any]:
        return self.results[0].details() | {"protocol": "all"}


def _findings(results: Iterable[Result]) -> list[Finding]:
    """Each kind as the first protocol that has it puts it."""
    findings: list[Finding] = []
    for result in results:
        said = {(each.code, each.severity) for each in findings}
        findings += [each for each in result.findings if (each.code, each.severity) not in said]
    return findings
