"""What the general scores return."""

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

from detmetrics.findings import Finding, finding
from detmetrics.results import Result
from detmetrics.util.export import Row
from detmetrics.util.input_records import GROUND_TRUTH, PREDICTIONS

Metrics = dict[str, float]


class GeneralResult(Result):
    """The scores of a `task` on some number of `rows`. A note says why any is undefined.

    For a table, `columns` has the headings that were read for each argument.

    >>> detmetrics.general.regression([3, 0, 2, 7], [2.5, 0.5, 2, 8])
    <GeneralResult regression: MAE=0.500 RMSE=0.612 R2=0.942, rows=4 findings=1>
    """

    in_json: ClassVar[tuple[str, ...]] = ("task", "rows")

    def __init__(self, task: str, rows: int, metrics: Metrics, findings: Iterable[Finding]) -> None:
        findings = list(findings) if rows else [undefined(["all scores"], "there are no rows")]
        super().__init__(metrics, [], findings, class_column="MAE")
        self.task, self.rows = task, rows
        self.inputs = {side: {"format": "arrays"} for side in (GROUND_TRUTH, PREDICTIONS)}
        self.columns: dict[str, list[str]] = {}

    @property
    def tables(self) -> dict[str, list[Row]]:
        """A row of the metrics, two for any intervals, and then the classes."""
        rows: list[Row] = [{"name": "(all)", **self.metrics}]
        for end, name in enumerate(["(low)", "(high)"] if self.bootstrap else []):
            rows.append({"name": name} | {key: ends[end] for key, ends in self.intervals.items()})
        return {"classes": rows + self.per_class}

    def __repr__(self) -> str:
        return self._evaluation_repr(self.task, self.metrics, rows=self.rows)


def undefined(names: Sequence[str], reason: str) -> Finding:
    return finding("undefined-score", f"{', '.join(names)}: undefined, as {reason}")


def undefined_among(metrics: Metrics, reason: str) -> list[Finding]:
    names = [name for name, value in metrics.items() if math.isnan(value)]
    return [undefined(names, reason)] if names else []
