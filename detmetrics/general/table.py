"""Scoring the columns of a CSV or TSV file."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from detmetrics.findings import Finding, InputError, bad_option, finding, input_error, listing
from detmetrics.formats.csv_tables import CsvTable
from detmetrics.formats.score_tables.cells import (
    YES_OR_NO,
    all_yes_or_no,
    flags_in,
    labels_in,
    numbers_in,
)
from detmetrics.formats.score_tables.headings import Layout, read_layout
from detmetrics.general.classes import classification
from detmetrics.general.clusters import clustering
from detmetrics.general.residuals import RegressionOptions, regression
from detmetrics.general.result import GeneralResult
from detmetrics.native import F64
from detmetrics.util.ids import Id
from detmetrics.util.input_records import InputRecord
from detmetrics.util.options import FilePath, Unpack, check_choice, checked_options, option_name
from detmetrics.util.reads import noting_reads

TASKS: dict[str, Callable[..., GeneralResult]] = {
    "classification": classification,
    "regression": regression,
    "clustering": clustering,
}
FEWEST_ROWS_WITH_TOTAL = 4
_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|average|avg|mean|median|overall|std)\W*", re.I)


class TaskOptions(RegressionOptions, total=False):
    classes: Sequence[Id] | None
    positive: Id | None
    threshold: float | None
    beta: float
    top_k: int | Sequence[int] | None
    costs: Any


@checked_options(classification, regression)
@noting_reads()
def score_table(
    table: FilePath,
    task: str,
    *,
    truth: str | None = None,
    predicted: str | None = None,
    scores: str | None = None,
    features: Sequence[str] = (),
    **options: Unpack[TaskOptions],
) -> GeneralResult:
    """Score a table with named columns, as `detmetrics score` does.

    Args:
        table: A CSV or TSV file.
        task: "classification", "regression" or "clustering". Other `options` go to that function.
        truth, predicted, scores: A heading, or the start that one for each class shares, as
            "score" in "score_cat". The usual headings are found without these.
        features: The headings of the features, for clustering.

    Returns:
        What the task's function returns, with the headings that were read in `columns`.

    >>> score_table("data/tables/binary.csv", "classification").columns
    {'truth': ['true'], 'scores': ['score']}
    """
    check_choice("task", task, TASKS)
    accepted = inspect.signature(TASKS[task]).parameters
    named = {"truth": truth, "predicted": predicted, "scores": scores}
    arguments: dict[str, Any] = dict(options)
    columns_named = [name for name, own in (("scores", scores), ("features", features)) if own]
    if foreign := [name for name in (*arguments, *columns_named) if name not in accepted]:
        raise bad_option(f"{option_name(foreign[0])} is not an option of {task}")
    named = {role: name for role, name in named.items() if role in accepted}
    cells, layout = read_layout(Path(table), named, np.atleast_1d(features).tolist(), task)
    notes: list[Finding] = []
    if task == "classification":
        arguments |= _classification_arguments(cells, layout, arguments, bool(scores), notes)
    else:
        arguments = {"truth": None} | arguments
        for role, columns in layout.items():
            are_labels = task == "clustering" and role != "features"
            arguments[role] = (
                labels_in(cells, columns)[0] if are_labels else numbers_in(cells, columns)
            )
    _refuse_total(cells, arguments, task)
    try:
        result = TASKS[task](**arguments)
    except InputError as error:
        located = (dataclasses.replace(f, message=f"{table}: {f.message}") for f in error.findings)
        raise type(error)(*located) from None
    result.findings[:0] = notes
    result.columns = {role: [column.heading for column in own] for role, own in layout.items()}
    used = {f"{role} {c.category}".strip(): c.heading for role, own in layout.items() for c in own}
    record: InputRecord = {"source": cells.source, "format": "csv"}
    result.inputs = {"table": record | cells.record(used)}
    return result


def _classification_arguments(
    table: CsvTable,
    layout: Layout,
    options: dict[str, Any],
    scores_named: bool,
    notes: list[Finding],
) -> dict[str, Any]:
    """Columns that go unused are taken out of the layout."""
    if options.get("threshold") is not None and "scores" in layout:
        layout.pop("predicted", None)
    if len(layout["truth"]) > 1:
        return _multi_label_arguments(table, layout)
    if len(rivals := layout.get("predicted", [])) > 1:
        problem = f"{listing([column.heading for column in rivals])} may hold the predictions"
        advice = f"choose with {option_name('predicted')}, or pass their start as "
        advice += option_name("scores")
        raise input_error("unclear-columns", f"{table.source}: {problem}; {advice}")
    roles = [role for role in ("truth", "predicted") if role in layout]
    scored = _as_in_cells(table, layout)
    listed = scored or list(map(str, options.get("classes") or []))
    positive = [] if options.get("positive") is None else [str(options["positive"])]
    columns = [layout[role][0] for role in roles]
    *sides, classes, positives = labels_in(table, columns, listed, positive)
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
        notes.append(finding("read-as", f"{table.source}: {message}"))
    if "scores" in layout:
        arguments["scores"] = numbers_in(table, layout["scores"])
    chosen = positives + (yes if all_yes_or_no(map(str, met)) else [])
    return arguments | {"classes": classes or None, "positive": next(iter(chosen), None)}


def _as_in_cells(table: CsvTable, layout: Layout) -> list[str]:
    """The classes that have scores. A heading may be in another letter case than the labels."""
    labels = set(table.cells[layout["truth"][0].key])
    names = [column.category for column in layout.get("scores", []) if column.category]
    spare = {label.casefold(): label for label in sorted(labels.difference(names))}
    return [name if name in labels else spare.get(name.casefold(), name) for name in names]


def _refuse_total(table: CsvTable, arguments: dict[str, Any], task: str) -> None:
    """A spreadsheet's last rows often sum up the others."""
    if len(table.lines) < FEWEST_ROWS_WITH_TOTAL:
        return
    if task == "regression":
        sides = arguments["truth"], arguments["predicted"]
        summed_up = any(
            all(_ends_in(summary, own) for own in sides) for summary in (np.sum, np.mean)
        )
    else:
        lasts = [cells[-1] for cells in table.cells.values() if cells[-1] not in cells[:-1]]
        summed_up = any(cell.casefold() in ("total", "sum") for cell in lasts)
    # A word names its row if it stands in a first column that is not scored, and only once.
    firsts = [
        row[0].strip() for row in table.last_rows if table.header[0] not in table.headings.values()
    ]
    named = [at - len(firsts) for at, cell in enumerate(firsts) if _SUMMARY.fullmatch(cell)]
    named = [at for at in named if at > -len(firsts) and firsts.count(firsts[at]) == 1]
    if named or summed_up:
        problem = "looks like a total or an average; delete it, or if it is none rename or move it"
        line = table.lines[named[0] if named else -1]
        raise input_error("bad-record", f"{table.source}: line {line} {problem}")


def _ends_in(summary: Callable[[F64], Any], values: F64) -> bool:
    is_new = values[-1].any() and values[-1] not in values[:-1]
    return bool(is_new and np.isclose(values[-1], summary(values[:-1]), 1e-4, 0).all())


def _multi_label_arguments(table: CsvTable, layout: Layout) -> dict[str, Any]:
    classes = [column.category for column in layout["truth"]]
    arguments: dict[str, Any] = {"classes": classes}
    for role, columns in layout.items():
        by_class = {column.category.casefold(): column for column in columns}
        if sorted(by_class) != sorted(map(str.casefold, classes)):
            found = listing([column.heading for column in columns])
            problem = f"expected a column for each of {listing(classes)}, and found {found}"
            raise input_error("unclear-columns", f"{table.source}: {role}: {problem}")
        ordered = [by_class[name.casefold()] for name in classes]
        arguments[role] = (numbers_in if role == "scores" else flags_in)(table, ordered)
    return arguments
