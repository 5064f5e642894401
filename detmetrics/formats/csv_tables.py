"""Tables with a header, as programs and spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import numpy as np

from detmetrics.findings import InputError, excerpt, input_error
from detmetrics.formats.source.files import read_text
from detmetrics.native import F64
from detmetrics.util.input_records import InputRecord, leaving_out

DELIMITERS = ",;\t| "
MOST_LINES_ABOVE_HEADER = 20
ROWS_PER_BATCH = 1 << 12
LAST_ROWS_KEPT = 8
IMAGE_HEADINGS = (
    "filename", "imagename", "imagepath", "imagefile", "filepath", "image", "file", "path", "img",
    "imageid", "imgid", "stem",
)  # fmt: skip
CLASS_HEADINGS = (
    "labelname", "classname", "categoryname", "label", "name", "class", "category", "cls",
    "classid", "labelid", "categoryid",
)  # fmt: skip
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")

Aliases = Mapping[str, Sequence[str]]  # for each role its headings, the most telling first


@dataclass(frozen=True)
class CsvTable:
    source: str
    cells: dict[str, list[str]]  # by role
    headings: dict[str, str]
    lines: Sequence[int]
    header: Sequence[str] = ()
    delimiter: str = ","
    repeated_headers: int = 0  # as where tables were joined end to end
    last_rows: Sequence[list[str]] = ()  # whole, with the columns that have no role

    def numbers(self, role: str, empty: float | None = None) -> F64:
        """A column's numbers, with a point or a comma for decimals."""
        cells = self.cells[role]
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            pass
        with_comma = [row for row, cell in enumerate(cells) if "," in cell]
        # Semicolons are what spreadsheets write where the comma is taken by decimals.
        are_decimals = self.delimiter == ";" and len(with_comma) == len(cells)
        unclear = (_THOUSANDS_OR_DECIMAL.fullmatch(cells[row]) for row in with_comma)
        if with_comma and not are_decimals and all(unclear):
            problem = "a comma that may mark thousands or decimals; save the numbers without it"
            raise self.fault(with_comma[0], role, f"{problem}, or with a decimal point")
        numbers = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                numbers[row] = float(cell.replace(",", ".")) if cell or empty is None else empty
            except ValueError:
                raise self.fault(row, role, "not a number") from None
        return numbers

    def fault(self, row: int, role: str, problem: str) -> InputError:
        cell = f"{excerpt(self.headings[role])} is {excerpt(self.cells[role][row])}"
        where = f"{self.source}: line {self.lines[row]}"
        return input_error("bad-record", f"{where}: {cell}: {problem}")

    def take(self, rows: Sequence[int]) -> "CsvTable":
        cells = {role: [column[row] for row in rows] for role, column in self.cells.items()}
        return replace(self, cells=cells, lines=[self.lines[row] for row in rows])

    def record(self, columns: dict[str, str], known: InputRecord | None = None) -> InputRecord:
        """Given the headings that were used, by what they were used for."""
        used = {heading.strip() for heading in columns.values()}
        unused = [heading for heading in map(str.strip, self.header) if heading not in {"", *used}]
        record: InputRecord = {"columns": columns, "unused_columns": unused}
        return leaving_out(record | (known or {}), repeated_headers=self.repeated_headers)


def read_table(
    path: Path,
    aliases: Aliases,
    is_header: Callable[[set[str]], bool],
    delimiters: str = DELIMITERS,
    vital: Collection[str] = (),
) -> CsvTable | None:
    """The columns that have a role, if some line near the top is a header with enough of them.

    Where the header has none of the `vital` roles, its other columns come too, as "?" and heading.
    """

    def choose(header: list[str]) -> dict[str, int]:
        columns = _roles(path, header, aliases)
        if not is_header(set(columns)):
            return {}
        if vital and columns.keys().isdisjoint(vital):
            others = (
                at for at, own in enumerate(header) if own.strip() and at not in columns.values()
            )
            return columns | {f"?{header[at].strip()}": at for at in others}
        return columns

    return read_columns(path, choose, delimiters)


def read_columns(
    path: Path,
    choose: Callable[[list[str]], dict[str, int]],
    delimiters: str = DELIMITERS,
    has_header: bool = True,
) -> CsvTable | None:
    """The header is the first line near the top in which `choose` finds columns for its roles."""
    text = io.StringIO(read_text(path), newline="")
    try:
        for above, line in enumerate(itertools.islice(text, MOST_LINES_ABOVE_HEADER + 1)):
            for delimiter in delimiters.replace(" ", "") if "{" in line else delimiters:
                start = [line[: csv.field_size_limit()]]
                header = next(csv.reader(start, delimiter=delimiter, skipinitialspace=True), [])
                if columns := choose(header):
                    last_needed = max(columns.values())
                    rest = text if has_header else itertools.chain([line], text)
                    header = header if has_header else [f"column {role}" for role in columns]
                    rows = _batches(path, rest, delimiter, above + has_header, header, last_needed)
                    return replace(_collect(path, rows, header, columns), delimiter=delimiter)
    except csv.Error as error:
        raise input_error("bad-record", f"{path}: not valid CSV: {error}") from None
    return None


def read_bare_columns(path: Path, is_row: Callable[[list[str]], bool]) -> CsvTable | None:
    """Of a table without a header, by their numbers. It starts at the first line that is a row."""

    def choose(cells: list[str]) -> dict[str, int]:
        return {str(at + 1): at for at in range(len(cells))} if is_row(cells) else {}

    return read_columns(path, choose, has_header=False)


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _roles(path: Path, header: list[str], aliases: Aliases) -> dict[str, int]:
    plain = list(map(plain_heading, header))
    columns = {}
    for role, headings in aliases.items():
        if heading := next((heading for heading in headings if heading in plain), None):
            columns[role] = plain.index(heading)
            if plain.count(heading) > 1 and len(columns) > 1:
                raise input_error("bad-record", f"{path}: two columns are named {excerpt(heading)}")
    return columns


def _batches(
    path: Path, text: Iterable[str], delimiter: str, above: int, header: list[str], last_needed: int
) -> Iterator[tuple[Sequence[int], list[list[str]], int]]:
    """The lines and the cells of some rows, and how many repeats of the header were among them."""
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    width, headers = len(header), (header, [f"\ufeff{header[0]}", *header[1:]])
    numbered = ((reader.line_num + above, row) for row in reader)
    while batch := list(itertools.islice(numbered, ROWS_PER_BATCH)):
        rows = list(map(itemgetter(1), batch))
        firsts = (
            set(map(str.strip, map(itemgetter(0), rows)))
            if set(map(len, rows)) == {width}
            else {""}
        )
        if firsts.isdisjoint(["", header[0].strip(), f"\ufeff{header[0].strip()}"]):
            yield list(map(itemgetter(0), batch)), rows, 0
            continue
        batch = [(line, row) for line, row in batch if "".join(row).strip()]
        for line, row in batch:
            if len(row) != width and (len(row) <= last_needed or any(row[width:])):
                problem = f"has {len(row)} cells, and the table has {width} columns"
                raise input_error("bad-record", f"{path}: line {line} {problem}")
        kept = [each for each in batch if each[1] not in headers]
        yield [line for line, _ in kept], [row for _, row in kept], len(batch) - len(kept)


def _collect(
    path: Path,
    batches: Iterator[tuple[Sequence[int], list[list[str]], int]],
    header: list[str],
    columns: dict[str, int],
) -> CsvTable:
    lines: list[int] = []
    cells: dict[str, list[str]] = {role: [] for role in columns}
    last_rows: list[list[str]] = []
    repeats = 0
    for own_lines, rows, own_repeats in batches:
        lines += own_lines
        repeats += own_repeats
        last_rows = [*last_rows, *rows[-LAST_ROWS_KEPT:]][-LAST_ROWS_KEPT:]
        for role, column in columns.items():
            cells[role] += map(str.strip, map(itemgetter(column), rows))
    headings = {role: header[at] for role, at in columns.items()}
    return CsvTable(
        str(path), cells, headings, lines, header, repeated_headers=repeats, last_rows=last_rows
    )
