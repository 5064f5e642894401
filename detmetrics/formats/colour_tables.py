"""Colour tables, which say what class each colour of a mask stands for."""

import contextlib
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from detmetrics.findings import excerpt, input_error
from detmetrics.formats.csv_tables import read_table
from detmetrics.formats.source.files import read_json, read_text
from detmetrics.util.colours import Rgb, packed
from detmetrics.util.options import FilePath

Colours = FilePath | Sequence[Sequence[int]] | Mapping[str | int, Sequence[int] | str]
COLUMNS = {
    "red": ("r", "red"),
    "green": ("g", "green"),
    "blue": ("b", "blue"),
    "name": ("name", "classname", "labelname", "class", "label"),
    "label": ("id", "classid", "labelid", "index"),
}
CHANNELS = ("red", "green", "blue")
_HEX = re.compile(r"#([0-9a-f]{6})\b", re.I)
_SEPARATORS = re.compile(r"""[\s,;:()\[\]"']+""")


class ColourTable(NamedTuple):
    labels: dict[int, int]  # by packed colour
    names: dict[int, str]


def read_colours(given: Colours) -> ColourTable:
    """A class's number is the one given, or else its place in the table."""
    source = os.fspath(given) if isinstance(given, str | os.PathLike) else "the colour table"
    entries: Any = given
    if isinstance(given, str | os.PathLike):
        entries = read_json(source) if source.lower().endswith(".json") else _read_text(Path(given))
    table = ColourTable({}, {})
    try:
        for place, (label, name, colour) in enumerate(_entries(entries)):
            label = place if label is None else int(label)
            if table.labels.setdefault(packed(_rgb(colour)), label) != label:
                raise ValueError(f"two classes have the colour {excerpt(colour)}")
            table.names.setdefault(label, name or str(label))
        if not table.labels:
            expected = "a name and red, green, blue on each line"
            raise ValueError(f"it lists no colours; expected {expected}")
    except (TypeError, ValueError) as error:
        raise input_error("bad-class-list", f"{source}: {error}") from None
    return table


class _Rows(list[tuple[Any, str, Any]]):
    """Entries from a text file: label or None, name and colour."""


def _entries(given: Any) -> list[tuple[Any, str, Any]]:
    if isinstance(given, _Rows):
        return given
    if not isinstance(given, Mapping):
        return [(None, "", colour) for colour in given]
    if all(str(key).isdecimal() for key in given):
        return [(key, "", colour) for key, colour in given.items()]
    return [(None, str(key), colour) for key, colour in given.items()]


def _rgb(colour: Any) -> Rgb:
    if isinstance(colour, str) and (found := _HEX.fullmatch(colour)):
        colour = bytes.fromhex(found[1])
    with contextlib.suppress(ValueError):
        red, green, blue = numbers = [float(value) for value in colour]
        if all(number in range(256) for number in numbers):
            return int(red), int(green), int(blue)
    raise ValueError(f"{excerpt(colour)} is not red, green and blue from 0 to 255")


def _read_text(path: Path) -> _Rows:
    if table := read_table(path, COLUMNS, lambda roles: roles.issuperset(CHANNELS)):
        nothing: list[Any] = [None] * len(table.lines)
        colours = zip(*(table.cells[channel] for channel in CHANNELS), strict=True)
        labels, names = (table.cells.get(role, nothing) for role in ("label", "name"))
        if all(str(name).isdecimal() for name in names):
            labels = names
        return _Rows(zip(labels, names, colours, strict=True))
    rows = _Rows()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = _HEX.sub(lambda found: " {} {} {} ".format(*bytes.fromhex(found[1])), line)
        words = [word for word in _SEPARATORS.split(line) if word]
        if not words or line.lstrip().startswith("#"):
            continue
        if row := _row(words):
            rows.append(row)
        elif rows:  # what comes before the first colour is a title
            problem = f"line {number} is {excerpt(line)}; expected a name and red, green, blue"
            raise input_error("bad-class-list", f"{path}: {problem}")
    if len({label for label, _, _ in rows if label is not None}) not in (0, len(rows)):
        problem = "its numbers are unclear; add a header such as id,name,r,g,b"
        raise input_error("bad-class-list", f"{path}: {problem}")
    return rows


def _row(words: list[str]) -> tuple[str | None, str, list[str]] | None:
    """The colour comes before or after the name, and perhaps the class's number before both."""
    leading = len(list(itertools.takewhile(str.isdecimal, words)))
    if leading >= 3:
        label = words[0] if leading == 4 else None
        return label, " ".join(words[3 + bool(label) :]), words[bool(label) :][:3]
    if len(words) > 3 and all(map(str.isdecimal, words[-3:])):
        return words[0] if leading else None, " ".join(words[bool(leading) : -3]), words[-3:]
    return None
