"""Tables as lists of rows, and any value as plain JSON or CSV."""

import collections
import csv
import dataclasses
import io
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from detmetrics.util.options import FilePath
from detmetrics.util.outputs import write_output

Row = dict[str, Any]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def rows_of(columns: Mapping[str, Iterable[Any]]) -> list[Row]:
    lists = (each.tolist() if isinstance(each, np.ndarray) else each for each in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def distinct_names(per_class: Sequence[Row]) -> list[str]:
    """The names of the classes, with the id added to any that two of them share."""
    uses = collections.Counter(row["name"] for row in per_class)
    return [row["name"] + (f" ({row['id']})" if uses[row["name"]] > 1 else "") for row in per_class]


def to_csv(rows: Sequence[Row], path: FilePath | None) -> str:
    """A table of classes starts with rows of totals, so its last row orders the columns."""
    leading = rows[-1:] if rows and "id" in rows[-1] else []
    header, text = list(dict.fromkeys(itertools.chain(*leading, *rows))), io.StringIO()
    for cells in [header, *(map(row.get, header) for row in plain(rows))]:
        csv.writer(text).writerow(map(_as_text, cells))
    if path is not None:
        write_output("the table", path, text.getvalue().encode(errors="backslashreplace"))
    return text.getvalue()


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" \n").startswith(FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def plain(value: Any) -> Any:
    """In dicts and lists alone, with None for each number that is not finite."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, np.ndarray):  # of counts
        return value.tolist()
    return plain(vars(value)) if dataclasses.is_dataclass(value) else value
