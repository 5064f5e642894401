"""What the general scores return."""

import itertools
import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

from detmetrics import export
from detmetrics.findings import Finding
from detmetrics.resampling import Bootstrap

Metrics = dict[str, float]
Intervals = dict[str, tuple[float, float]]


class GeneralResult:
    """The scores of some rows. Undefined numbers are NaN, and a note says why."""

    def __init__(
        self,
        task: str,
        rows: int,
        metrics: Metrics,
        findings: Iterable[Finding],
        per_class: Sequence[dict[str, Any]] = (),
        class_metric: str = "MAE",
    ) -> None:
        self.task = task
        self.rows = rows
        self.metrics = metrics
        self.findings = list(findings) if rows else [undefined(["all scores"], "there are no rows")]
        self.per_class = list(per_class)
        self.intervals: Intervals = {}
        self.bootstrap: Bootstrap | None = None  # of the intervals
        self.columns: dict[str, list[str]] = {}  # of a table: the headings read for each argument
        self._class_metric = class_metric

    def to_dict(self) -> dict[str, Any]:
        """What `detmetrics score --json` prints. Undefined numbers are None."""
        report = export.report(self.metrics, self.per_class, self.findings)
        if self.bootstrap:
            report |= export.plain({"intervals": self.intervals, "bootstrap": self.bootstrap})
        return {"task": self.task, "rows": self.rows, **report}

    def flat(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The defined numbers for a logger, and on request "F1/cat" or "MAE/cat" and the like."""
        rows = self.per_class if per_class else []
        return export.flat(self.metrics, rows, self._class_metric, prefix)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """A row of the metrics, any intervals, then the classes. Given a path, also saves it."""
        rows: list[dict[str, Any]] = [{"name": "(all)", **self.metrics}]
        for end, name in enumerate(["(low)", "(high)"] if self.bootstrap else []):
            rows.append({"name": name} | {key: ends[end] for key, ends in self.intervals.items()})
        blank = dict.fromkeys(itertools.chain(*self.per_class[:1], rows[0]))
        return export.to_csv([blank | row for row in [*rows, *self.per_class]], path)

    def __repr__(self) -> str:
        numbers = " ".join(f"{name}={self.metrics[name]:.3f}" for name in list(self.metrics)[:3])
        return (
            f"<{type(self).__name__} {self.task}: {numbers}, "
            f"rows={self.rows} findings={len(self.findings)}>"
        )


def undefined(names: Sequence[str], reason: str) -> Finding:
    return Finding("undefined-score", "note", f"{', '.join(names)}: undefined, as {reason}")


def undefined_among(metrics: Metrics, reason: str) -> list[Finding]:
    names = [name for name, value in metrics.items() if math.isnan(value)]
    return [undefined(names, reason)] if names else []
