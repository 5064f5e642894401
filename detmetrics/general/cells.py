"""The cells of a table as numbers, flags and labels."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.formats.csv_tables import Table
from detmetrics.formats.options import spelled
from detmetrics.general.headings import Column
from detmetrics.general.inputs import Label
from detmetrics.native import F64

YES_OR_NO = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
MISSING = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL")
_WHOLE = re.compile(r"([+-]?\d{1,18})(?:\.0*|,(?!000$)0+)?(?:[eE]\+00)?")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+(?:[eE][+-]?\d+)?")


def numbers_in(table: Table, columns: list[Column]) -> F64:
    values = np.column_stack([table.numbers(column.key) for column in columns])
    for row, at in np.argwhere(~np.isfinite(values))[:1]:
        raise table.fault(row, columns[at].key, "not a finite number")
    return values


def flags_in(table: Table, columns: list[Column]) -> NDArray[Any]:
    flags = np.empty((len(table.lines), len(columns)), bool)
    for at, column in enumerate(columns):
        cells = table.cells[column.key]
        meanings = {cell: YES_OR_NO.get(_spelling(cell).lower()) for cell in dict.fromkeys(cells)}
        for cell in (cell for cell, meaning in meanings.items() if meaning is None):
            raise table.fault(cells.index(cell), column.key, "expected 0 or 1, or true or false")
        flags[:, at] = list(map(meanings.get, cells))
    return flags


def labels_in(table: Table, columns: list[Column], *others: list[str]) -> list[list[Label]]:
    """The columns and other lists of labels, with one spelling for each number, yes and no."""
    lists = [*(table.cells[column.key] for column in columns), *others]
    spellings: dict[str, Any] = {}
    for cells, column in zip(lists, [*columns, *[None] * len(others)], strict=True):
        for cell in dict.fromkeys(cells):
            spellings[cell] = _spelling(cell)
            if column and cell in MISSING:
                raise table.fault(cells.index(cell), column.key, "the label is missing")
            if column and _FRACTION.fullmatch(spellings[cell]):
                problem = f"not a label; probabilities go in {spelled('scores')}"
                raise table.fault(cells.index(cell), column.key, problem)
    if all_yes_or_no(spellings.values()):
        firsts: dict[int, str] = {}
        for cell, spelling in spellings.items():
            spellings[cell] = firsts.setdefault(YES_OR_NO[spelling.lower()], spelling.lower())
    if all(map(_WHOLE.fullmatch, spellings.values())):
        spellings = {cell: int(spelling) for cell, spelling in spellings.items()}
    return [list(map(spellings.__getitem__, cells)) for cells in lists]


def _spelling(cell: str) -> str:
    return (
        str(int(whole[1]))
        if (whole := _WHOLE.fullmatch(cell))
        else unicodedata.normalize("NFC", cell)
    )


def all_yes_or_no(spellings: Iterable[str]) -> bool:
    return all(spelling.lower() in YES_OR_NO for spelling in spellings)
