"""The general scores as plain text."""

import math

from detmetrics.findings import excerpt
from detmetrics.general import ClassificationResult, GeneralResult
from detmetrics.report.tables import Table, matrix_table, metric_table
from detmetrics.report.text import counted, text_of

MOST_CLASSES_IN_MATRIX = 12
AVERAGES = ("micro", "macro", "weighted")
TITLES = {
    "binary": "Binary classification",
    "multiclass": "Multi-class classification",
    "multilabel": "Multi-label classification",
}


def general_text(result: GeneralResult) -> str:
    headline = f"{TITLES.get(result.task, result.task.title())}: {counted(result.rows, 'row')}"
    names, parts = list(result.metrics), []
    if isinstance(result, ClassificationResult):
        if result.positive is not None:
            headline += f", of which the positive class is {excerpt(result.positive)}"
        rates = [name.removesuffix("_micro") for name in names if name.endswith("_micro")]
        parts.append(_class_table(result, rates))
        if result.confusion.ndim == 2 and len(result.classes) <= MOST_CLASSES_IN_MATRIX:
            parts.append(matrix_table([row["name"] for row in result.per_class], result.confusion))
        if not result.bootstrap:  # the table of classes shows these
            names = [name for name in names if name.rpartition("_")[0] not in rates]
    metrics = metric_table(result, {name: {} for name in names})
    metrics = _in_five_digits(metrics) if result.task == "regression" else metrics
    return text_of(headline, metrics, *parts)


def _in_five_digits(table: Table) -> Table:
    """Errors come in any unit, so three decimals may show nothing."""
    lines = [[n, *("-" if math.isnan(v) else f"{v:.5g}" for v in row)] for n, *row in table.rows]
    width = max(len(cell) for line in (table.header, *lines) for cell in line[1:])
    header, *rows = ([n, *(c.rjust(width) for c in cells)] for n, *cells in (table.header, *lines))
    return Table(header, rows, table.caption)


def _class_table(result: ClassificationResult, rates: list[str]) -> Table:
    keys = [*rates, *(key for key in ("AUC", "AP") if f"{key}_macro" in result.metrics)]
    counts = ["support", "predicted"]
    rows = [[row[key] for key in ("name", *counts, *keys)] for row in result.per_class]
    totals = [sum(row[key] for row in result.per_class) for key in counts]
    for average in AVERAGES:
        means = (result.metrics.get(f"{key}_{average}", math.nan) for key in keys)
        rows.append([f"({average})", *totals, *means])
    return Table(["class", *counts, *keys], rows)
