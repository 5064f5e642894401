"""Which columns of a table hold the truth, the predictions, the scores and the features."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from detmetrics.findings import excerpt, input_error, listing
from detmetrics.formats.csv_tables import CsvTable, read_columns
from detmetrics.util.options import option_name

DELIMITERS = ",;\t|"  # with a space too, the title "true and predicted" would pass for a header
WORDS = {
    "truth": ("true", "truth", "groundtruth", "gt", "actual", "target", "observed", "label"),
    "predicted": ("predicted", "pred", "prediction", "predictions", "cluster"),
    "scores": ("score", "scores", "probability", "prob", "proba"),
}
NOUNS = ("", "label", "class", "value", "id")
_SEPARATOR = re.compile(r"[\s_:.-]+")


class HeaderColumn(NamedTuple):
    key: str  # in the table
    heading: str
    category: str  # of "score_cat", among other such columns, "cat"


Layout = dict[str, list[HeaderColumn]]  # by argument


def read_layout(
    path: Path, named: Mapping[str, str | None], features: Sequence[str], task: str
) -> tuple[CsvTable, Layout]:
    """`named` has the arguments to look for, each with the heading that the user gave, if any."""
    layout: Layout = {}
    nearest: tuple[int, list[str], str] = (0, [], "truth")

    def choose(header: list[str]) -> dict[str, int]:
        nonlocal nearest
        found = {role: _find(header, role, name, task) for role, name in named.items()}
        if absent := _absent(found, named, bool(features)):
            nearest = max(nearest, (len(header), header, absent), key=lambda line: line[0])
            return {}
        for role, columns in found.items():
            _check_clear(path, role, columns)
        if features:
            found["features"] = [_feature(path, header, name) for name in features]
        layout.update({role: columns for role, columns in found.items() if columns})
        return {column.key: int(column.key) for columns in found.values() for column in columns}

    table = read_columns(path, choose, DELIMITERS)
    if table is None:
        _, header, role = nearest
        wanted = f"named {excerpt(named[role] or WORDS[role][0])}"
        advice = f"found {listing(header) or 'nothing'}; name the column with {option_name(role)}"
        if role == "predicted" and "scores" in named:
            advice += f" or {option_name('scores')}"
        raise input_error("unclear-columns", f"{path}: no header has a column {wanted}: {advice}")
    keys = [column.key for columns in layout.values() for column in columns]
    if twice := [table.headings[key] for key in set(keys) if keys.count(key) > 1]:
        raise input_error("unclear-columns", f"{path}: the column {listing(twice)} has two roles")
    return table, layout


def _absent(found: Layout, named: Mapping[str, str | None], has_features: bool) -> str | None:
    """The first argument that needs a column and has none."""
    optional = {"truth": has_features, "predicted": bool(found.get("scores")), "scores": True}
    lacking = (role for role in found if not found[role] and (named[role] or not optional[role]))
    return next(lacking, None)


def _find(header: list[str], role: str, name: str | None, task: str) -> list[HeaderColumn]:
    """The columns with this name or a usual one, or a family of them such as score_cat."""
    words = [name] if name else WORDS[role]
    whole = [name] if name else [y + w + noun for y in ("", "y") for w in words for noun in NOUNS]
    single = _named(header, whole)
    if task != "classification":
        return single
    family, starts = [], {y + _plain(word) for y in ([""] if name else ["", "y"]) for word in words}
    most_gaps = max(map(len, starts)) + 1  # a start has no more words than letters
    for at, heading in enumerate(header):
        for gap in itertools.islice(_SEPARATOR.finditer(heading := heading.strip()), most_gaps):
            if _plain(heading[: gap.start()]) in starts:
                family.append(HeaderColumn(str(at), heading, heading[gap.end() :]))
                break
    # Beside a score for each class, a single one is the confidence in the prediction.
    outranks = role == "scores" and not name
    return family if len(family) > 1 and (outranks or not single) else single


def _named(header: list[str], names: Sequence[str]) -> list[HeaderColumn]:
    plain = set(map(_plain, names))
    columns = [HeaderColumn(str(at), heading.strip(), "") for at, heading in enumerate(header)]
    alike = [column for column in columns if _plain(column.heading) in plain]
    return [column for column in alike if [column.heading] == names] or alike


def _feature(path: Path, header: list[str], name: str) -> HeaderColumn:
    columns = _named(header, [name])
    if len(columns) != 1:
        problem = f"{len(columns)} columns are named {excerpt(name)}, among {listing(header)}"
        raise input_error("unclear-columns", f"{path}: {problem}")
    return columns[0]


def _check_clear(path: Path, role: str, columns: list[HeaderColumn]) -> None:
    categories = [column.category for column in columns]
    if rivals := [column.heading for column in columns if categories.count(column.category) > 1]:
        advice = f"choose with {option_name(role)}, or rename one"
        problem = f"{listing(rivals)} have the same role"
        raise input_error("unclear-columns", f"{path}: {problem}; {advice}")


def _plain(heading: str) -> str:
    return _SEPARATOR.sub("", heading.casefold())
