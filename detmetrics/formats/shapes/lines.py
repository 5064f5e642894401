"""The lines of many small text files, as words and numbers, whatever separates them."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from detmetrics.findings import Code, InputError, excerpt, input_error
from detmetrics.formats.shapes.folders import LabelFiles
from detmetrics.formats.source.files import read_head, read_text
from detmetrics.geometry.iou_types import Geometry
from detmetrics.native import I32, I64, Bools, F64Grid
from detmetrics.util.ids import Id

LINES_SAMPLED = 200
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A)
# A spreadsheet's #VALUE! is none. The last two head DOTA's files.
_is_comment = re.compile(r"#(?![A-Z/0]+[!?]|N/A)|(?i:imagesource:|gsd:)").match
_DECIMAL_COMMA = re.compile(r"\d,\d")
_DECIMAL_POINT = re.compile(r"(?<![^\s,;])-?\d*\.\d+(?![^\s,;])")
_OTHER_SEPARATOR = re.compile(r"\d[ \t;]+-?\d[\d,]*[ \t;]+-?\d")


class Lines:
    """Every line that holds a record, with its words separated by white space."""

    def __init__(self, files: LabelFiles) -> None:
        self.files = files
        self.texts: list[str] = []
        counts = []
        for _, _, path in files:
            records = _records(path, _all_lines(path))
            self.texts += records
            counts.append(len(records))
        self.file_of = np.arange(len(counts), dtype=np.int32).repeat(counts)
        self.name = partial(_name_line, files, self.file_of)  # does not keep the texts alive

    def sample(self) -> list[list[str]]:
        return [text.split() for text in self.texts[:: len(self.texts) // LINES_SAMPLED + 1]]

    def word_counts(self) -> I64:
        return np.fromiter(map(len, map(str.split, self.texts)), np.int64, len(self.texts))

    def numbers(self, columns: range, expected: str, among: Bools | None = None) -> F64Grid:
        """The words in these columns, which count from the end if they are negative."""
        texts = self.texts if among is None else [*itertools.compress(self.texts, among.tolist())]
        if not texts:
            return np.empty((0, len(columns)))
        try:
            return np.loadtxt(texts, usecols=list(columns), comments=None, ndmin=2)
        except ValueError:
            unsound = (not _holds_numbers(text.split(), columns) for text in texts)
            place = int(np.fromiter(unsound, bool).argmax())
            row = place if among is None else np.flatnonzero(among)[place]
            raise self.fault(row, expected) from None

    def fault(self, row: int, expected: str, code: Code = "bad-record") -> InputError:
        problem = f"{self.name(row)} is {excerpt(self.texts[row])}; expected {expected}"
        return input_error(code, f"{self.files.source}: {problem}")


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None


def trailing_numbers(words: Sequence[str]) -> int:
    """How many numbers end a line. The first word never counts: it names a class or an image."""
    return sum(1 for _ in itertools.takewhile(is_number, reversed(words[1:])))


def _holds_numbers(words: list[str], columns: range) -> bool:
    return all(-len(words) <= at < len(words) and is_number(words[at]) for at in columns)


def _all_lines(path: str) -> list[str]:
    """Each line with spaces for separators and points for decimals. A comment becomes empty."""
    text = read_text(path)
    if "," in text:
        is_decimal = _DECIMAL_COMMA.search(text) and _OTHER_SEPARATOR.search(text)
        text = text.replace(",", "." if is_decimal and not _DECIMAL_POINT.search(text) else " ")
    lines = list(map(str.strip, text.replace(";", " ").replace('"', " ").splitlines()))
    has_comments = "#" in text or ":" in text
    return ["" if _is_comment(line) else line for line in lines] if has_comments else lines


def _records(path: str, lines: list[str]) -> list[str]:
    """Without blank lines, comments, and any title or header: first lines that have no number."""
    records = list(filter(None, lines))
    for first, line in enumerate(records):
        if any(map(is_number, reversed(line.split()))):
            return records[first:]
    if records:
        problem = f"it holds no labels, but text such as {excerpt(records[0])}"
        advice = "move it out of the folder if it is no label file"
        raise input_error("bad-record", f"{path}: {problem}; {advice}")
    return records


def _name_line(files: LabelFiles, file_of: I32, row: int) -> str:
    """This reads the file again, as only messages need the line's number."""
    file = int(file_of[row])
    lines = enumerate(_all_lines(files.path(file)), 1)
    numbers = [number for number, line in lines if line]
    from_end = row - int(file_of.searchsorted(file, "right"))
    if len(numbers) < -from_end:
        return f"a line that {files.names[file]} has since lost"
    return f"line {numbers[from_end]} of {files.names[file]}"


class Expectations(NamedTuple):
    """What is known beforehand, and may tell one format or layout from another."""

    geometry: type[Geometry]
    keypoint_numbers: int = 0  # of each pose, where a data YAML declares them
    images: Sequence[Id] = ()  # the ground truth's, for predictions


@dataclass(frozen=True)
class LabelSource:
    """What the reader of a format is given."""

    files: LabelFiles
    forced: bool  # the user named the format, so it need not be recognised
    scored: bool  # predictions, and not ground truth
    expected: Expectations
    split: str | None = None  # as the user named it

    @cached_property
    def head(self) -> str:
        """Of the first file."""
        return read_head(self.files.path(0)) if self.files.names else ""

    @cached_property
    def lines(self) -> Lines:
        """Read once, however many of the text formats look at them."""
        return Lines(self.files)

    def most_lines(self, fit: Callable[[list[str]], bool]) -> bool:
        """Whether the format is forced, or the words of most lines fit it."""
        return self.forced or 2 * sum(map(fit, sample := self.lines.sample())) > len(sample)
