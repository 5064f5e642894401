"""Results as plain JSON values and as CSV."""

import collections
import csv
import dataclasses
import io
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from detmetrics.atomic import write_atomically
from detmetrics.findings import Finding

Row = Mapping[str, Any]
MOST_CLASSES_IN_JSON = 1024  # of a confusion matrix
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def report(metrics: Row, per_class: Iterable[Row], findings: Iterable[Finding]) -> dict[str, Any]:
    """The object that every command prints for --json."""
    return plain({"metrics": metrics, "per_class": list(per_class), "findings": list(findings)})


def rows_of(columns: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def flat(metrics: Row, per_class: Sequence[Row], key: str, prefix: str) -> dict[str, float]:
    """The defined metrics, and one for each class under a name such as "AP/person"."""
    named = zip(distinct_names(per_class), per_class, strict=True)
    values = {**metrics, **{f"{key}/{name}": row[key] for name, row in named}}
    return {prefix + name: value for name, value in values.items() if not math.isnan(value)}


def distinct_names(per_class: Sequence[Row]) -> list[str]:
    """The names of the classes, with the id added to any that two of them share."""
    uses = collections.Counter(row["name"] for row in per_class)
    return [row["name"] + (f" ({row['id']})" if uses[row["name"]] > 1 else "") for row in per_class]


def to_csv(rows: Sequence[Row], path: str | os.PathLike[str] | None) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    for cells in [list(rows[0]), *(list(plain(row).values()) for row in rows)]:
        writer.writerow(map(_as_text, cells))
    if path is not None:
        write_atomically(Path(path), text.getvalue().encode(errors="backslashreplace"))
    return text.getvalue()


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" \n").startswith(FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def plain(value: Any) -> Any:
    """In dicts and lists alone, with None for each number that is not finite."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return plain(vars(value)) if dataclasses.is_dataclass(value) else value
