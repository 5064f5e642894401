"""Scoring the columns of a CSV or TSV file."""

import dataclasses
import inspect
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import Finding, InputError, bad_option, check_choice, listing, refusal
from detmetrics.formats.csv_tables import Table
from detmetrics.formats.options import spelled
from detmetrics.general.classes import classification
from detmetrics.general.clusters import clustering
from detmetrics.general.headings import Column, Layout, read_layout
from detmetrics.general.inputs import Label
from detmetrics.general.residuals import regression
from detmetrics.general.result import GeneralResult
from detmetrics.native import F64

TASKS: dict[str, Callable[..., GeneralResult]] = {
    "classification": classification,
    "regression": regression,
    "clustering": clustering,
}
YES_OR_NO = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
MISSING = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL")
_WHOLE = re.compile(r"([+-]?\d{1,18})(?:\.0*|,(?!000$)0+)?(?:[eE]\+00)?")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+(?:[eE][+-]?\d+)?")


def score_table(
    table: str | os.PathLike[str],
    task: str,
    *,
    truth: str | None = None,
    predicted: str | None = None,
    scores: str | None = None,
    features: Sequence[str] = (),
    **options: Any,
) -> GeneralResult:
    """Score a table with named columns, as `detmetrics score` does.

    Args:
        task: "classification", "regression" or "clustering", whose `options` are passed on.
        truth, predicted, scores: A heading, or the start that one for each class shares, as
            "score" in "score_cat". The usual headings are found without these.
        features: The headings of the features, for clustering.
    """
    check_choice("task", task, TASKS)
    accepted = inspect.signature(TASKS[task]).parameters
    named = {"truth": truth, "predicted": predicted, "scores": scores}
    given = [*options, *["scores"] * bool(scores), *["features"] * bool(features)]
    if foreign := [name for name in given if name not in accepted]:
        raise bad_option(f"{spelled(foreign[0])} is not an option of {task}")
    named = {role: name for role, name in named.items() if role in accepted}
    cells, layout = read_layout(Path(table), named, np.atleast_1d(features).tolist(), task)
    notes: list[Finding] = []
    if task == "classification":
        options |= _classification_arguments(cells, layout, options, bool(scores), notes)
    else:
        options = {"truth": None} | options
        for role, columns in layout.items():
            are_labels = task == "clustering" and role != "features"
            options[role] = _labels(cells, columns)[0] if are_labels else _numbers(cells, columns)
    try:
        result = TASKS[task](**options)
    except InputError as error:
        located = (dataclasses.replace(f, message=f"{table}: {f.message}") for f in error.findings)
        raise type(error)(*located) from None
    result.findings[:0] = notes
    result.columns = {role: [column.heading for column in own] for role, own in layout.items()}
    return result


def _classification_arguments(
    table: Table, layout: Layout, options: dict[str, Any], scores_named: bool, notes: list[Finding]
) -> dict[str, Any]:
    """Columns that go unused are taken out of the layout."""
    if options.get("threshold") is not None and "scores" in layout:
        layout.pop("predicted", None)
    if len(layout["truth"]) > 1:
        return _multi_label_arguments(table, layout)
    if len(rivals := layout.get("predicted", [])) > 1:
        problem = f"{listing([column.heading for column in rivals])} may hold the predictions"
        advice = f"choose with {spelled('predicted')}, or pass their start as {spelled('scores')}"
        raise refusal("unclear-columns", f"{table.source}: {problem}; {advice}")
    roles = [role for role in ("truth", "predicted") if role in layout]
    scored = [column.category for column in layout.get("scores", []) if column.category]
    listed = scored or list(map(str, options.get("classes") or []))
    positive = [] if options.get("positive") is None else [str(options["positive"])]
    *sides, classes, positives = _labels(
        table, [layout[role][0] for role in roles], listed, positive
    )
    arguments: dict[str, Any] = dict(zip(roles, sides, strict=True))
    met = {label for side in (*sides, classes) for label in side}
    for role, side in arguments.items():
        if classes and (unknown := met.intersection(side).difference(classes)):
            row = next(row for row, label in enumerate(side) if label in unknown)
            raise table.fault(row, layout[role][0].key, f"not among the classes {listing(classes)}")
    yes = [label for label in met if isinstance(label, str) and YES_OR_NO.get(label.lower())]
    if len(layout.get("scores", [])) == 1 and len(met) > 2 and len(roles) > 1 and not scores_named:
        heading = listing([layout.pop("scores")[0].heading])
        message = f"{heading} is not used: with over two classes, each needs a column of scores"
        notes.append(Finding("read-as", "note", f"{table.source}: {message}"))
    if "scores" in layout:
        arguments["scores"] = _numbers(table, layout["scores"])
    chosen = positives + (yes if _all_yes_or_no(map(str, met)) else [])
    return arguments | {"classes": classes or None, "positive": next(iter(chosen), None)}


def _multi_label_arguments(table: Table, layout: Layout) -> dict[str, Any]:
    classes = [column.category for column in layout["truth"]]
    arguments: dict[str, Any] = {"classes": classes}
    for role, columns in layout.items():
        by_class = {column.category.casefold(): column for column in columns}
        if sorted(by_class) != sorted(map(str.casefold, classes)):
            found = listing([column.heading for column in columns])
            problem = f"expected a column for each of {listing(classes)}, and found {found}"
            raise refusal("unclear-columns", f"{table.source}: {role}: {problem}")
        ordered = [by_class[name.casefold()] for name in classes]
        arguments[role] = (_numbers if role == "scores" else _flags)(table, ordered)
    return arguments


def _numbers(table: Table, columns: list[Column]) -> F64:
    values = np.column_stack([table.numbers(column.key) for column in columns])
    for row, at in np.argwhere(~np.isfinite(values))[:1]:
        raise table.fault(row, columns[at].key, "not a finite number")
    return values


def _flags(table: Table, columns: list[Column]) -> NDArray[Any]:
    flags = np.empty((len(table.lines), len(columns)), bool)
    for at, column in enumerate(columns):
        cells = table.cells[column.key]
        meanings = {cell: YES_OR_NO.get(_spelling(cell).lower()) for cell in dict.fromkeys(cells)}
        for cell in (cell for cell, meaning in meanings.items() if meaning is None):
            raise table.fault(cells.index(cell), column.key, "expected 0 or 1, or true or false")
        flags[:, at] = list(map(meanings.get, cells))
    return flags


def _labels(table: Table, columns: list[Column], *others: list[str]) -> list[list[Label]]:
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
    if _all_yes_or_no(spellings.values()):
        firsts: dict[int, str] = {}
        for cell, spelling in spellings.items():
            spellings[cell] = firsts.setdefault(YES_OR_NO[spelling.lower()], spelling.lower())
    if all(map(_WHOLE.fullmatch, spellings.values())):
        spellings = {cell: int(spelling) for cell, spelling in spellings.items()}
    return [list(map(spellings.__getitem__, cells)) for cells in lists]


def _spelling(cell: str) -> str:
    return str(int(whole[1])) if (whole := _WHOLE.fullmatch(cell)) else cell


def _all_yes_or_no(spellings: Iterable[str]) -> bool:
    return all(spelling.lower() in YES_OR_NO for spelling in spellings)
