"""The cells of a table as numbers, flags and labels."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.formats.csv_tables import CsvTable
from detmetrics.formats.score_tables.headings import HeaderColumn
from detmetrics.native import F64
from detmetrics.util.ids import Id
from detmetrics.util.options import option_name

YES_OR_NO = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
MISSING = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL")
_WHOLE = re.compile(r"([+-]?\d{1,18})(?:\.0*|,(?!000$)0+)?(?:[eE]\+00)?")
_CODE = re.compile("[A-Z]{2}")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+(?:[eE][+-]?\d+)?")


def numbers_in(table: CsvTable, columns: list[HeaderColumn]) -> F64:
    values = np.column_stack([table.numbers(column.key) for column in columns])
    if not np.isfinite(values).all():
        row, at = np.argwhere(~np.isfinite(values))[0]
        raise table.fault(row, columns[at].key, "not a finite number")
    return values


def flags_in(table: CsvTable, columns: list[HeaderColumn]) -> NDArray[Any]:
    flags = np.empty((len(table.lines), len(columns)), bool)
    for at, column in enumerate(columns):
        cells = table.cells[column.key]
        meanings = {cell: YES_OR_NO.get(_spelling(cell).lower()) for cell in dict.fromkeys(cells)}
        if unclear := [cell for cell, meaning in meanings.items() if meaning is None]:
            problem = "expected 0 or 1, or true or false"
            raise table.fault(cells.index(unclear[0]), column.key, problem)
        flags[:, at] = list(map(meanings.get, cells))
    return flags


def labels_in(table: CsvTable, columns: list[HeaderColumn], *others: list[str]) -> list[list[Id]]:
    """The columns and other lists of labels, with one spelling for each number, yes and no."""
    lists = [*(table.cells[column.key] for column in columns), *others]
    spellings: dict[str, Any] = {}
    missing = set(MISSING) - ({"NA"} if _is_code_among(lists[: len(columns)]) else set())
    for cells, column in zip(lists, [*columns, *[None] * len(others)], strict=True):
        for cell in dict.fromkeys(cells):
            spellings[cell] = _spelling(cell)
            if column and cell in missing:
                raise table.fault(cells.index(cell), column.key, "the label is missing")
            if column and _FRACTION.fullmatch(spellings[cell]):
                problem = f"not a label; probabilities go in {option_name('scores')}"
                raise table.fault(cells.index(cell), column.key, problem)
    if all_yes_or_no(spellings.values()):
        firsts: dict[int, str] = {}
        for cell, spelling in spellings.items():
            spellings[cell] = firsts.setdefault(YES_OR_NO[spelling.lower()], spelling.lower())
    if all(map(_WHOLE.fullmatch, spellings.values())):
        spellings = {cell: int(spelling) for cell, spelling in spellings.items()}
    return [list(map(spellings.__getitem__, cells)) for cells in lists]


def _is_code_among(columns: list[list[str]]) -> bool:
    """NA is North America or Namibia where every label is such a code, and each column has it."""
    if not all("NA" in cells for cells in columns):
        return False
    others = set().union(*columns) - {"NA"}
    return len(others) > 1 and all(map(_CODE.fullmatch, others)) and not all_yes_or_no(others)


def _spelling(cell: str) -> str:
    whole = _WHOLE.fullmatch(cell)
    return str(int(whole[1])) if whole else unicodedata.normalize("NFC", cell)


def all_yes_or_no(spellings: Iterable[str]) -> bool:
    return all(spelling.lower() in YES_OR_NO for spelling in spellings)
