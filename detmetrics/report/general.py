"""The general scores as plain text."""

import math
from typing import Any

from detmetrics.findings import excerpt, listing
from detmetrics.general import ClassificationResult, GeneralResult
from detmetrics.report.text import counted, printable, table

MOST_CLASSES_IN_MATRIX = 12
AVERAGES = ("micro", "macro", "weighted")
TITLES = {
    "binary": "Binary classification",
    "multiclass": "Multi-class classification",
    "multilabel": "Multi-label classification",
}


def general_text(result: GeneralResult) -> str:
    headline = f"{TITLES.get(result.task, result.task.title())}: {counted(result.rows, 'row')}"
    read = "; ".join(f"{role} from {listing(own)}" for role, own in result.columns.items())
    names, parts = list(result.metrics), []
    if isinstance(result, ClassificationResult):
        if result.positive is not None:
            headline += f", of which the positive class is {excerpt(result.positive)}"
        rates = [name.removesuffix("_micro") for name in names if name.endswith("_micro")]
        parts.append(_class_table(result, rates))
        if result.confusion.ndim == 2 and len(result.classes) <= MOST_CLASSES_IN_MATRIX:
            parts.append(_matrix(result))
        if not result.bootstrap:  # the table of classes shows these
            names = [name for name in names if name.rpartition("_")[0] not in rates]
    return "\n\n".join([f"{headline}\n{read}".rstrip(), _metric_table(result, names), *parts])


def _metric_table(result: GeneralResult, names: list[str]) -> str:
    header, rows = ["metric", "value"], [[result.metrics[name]] for name in names]
    if result.bootstrap:
        header += [f"{100 * result.bootstrap.confidence:g}% from", "to"]
        for name, row in zip(names, rows, strict=True):
            row += result.intervals.get(name, (math.nan, math.nan))
    cells: list[Any] = rows
    if result.task == "regression":  # errors come in any unit, so three decimals may show nothing
        cells = [["-" if math.isnan(value) else f"{value:.5g}" for value in row] for row in rows]
        width = max(len(cell) for row in [header[1:], *cells] for cell in row)
        cells = [[cell.rjust(width) for cell in row] for row in cells]
        header[1:] = [heading.rjust(width) for heading in header[1:]]
    return table(header, [[name, *row] for name, row in zip(names, cells, strict=True)])


def _class_table(result: ClassificationResult, rates: list[str]) -> str:
    keys = [*rates, *(key for key in ("AUC", "AP") if f"{key}_macro" in result.metrics)]
    counts = ["support", "predicted"]
    rows = [[row[key] for key in ("name", *counts, *keys)] for row in result.per_class]
    totals = [sum(row[key] for row in result.per_class) for key in counts]
    for average in AVERAGES:
        means = (result.metrics.get(f"{key}_{average}", math.nan) for key in keys)
        rows.append([f"({average})", *totals, *means])
    return table(["class", *counts, *keys], rows)


def _matrix(result: ClassificationResult) -> str:
    names = [row["name"] for row in result.per_class]
    rows = [[name, *row] for name, row in zip(names, result.confusion.tolist(), strict=True)]
    return table(["true \\ predicted", *(printable(name[:12]) for name in names)], rows)
