"""Tables and findings as plain text."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from detmetrics.export import distinct_names
from detmetrics.findings import Finding

LONGEST_NAME = 40


def finding_text(finding: Finding) -> str:
    return printable(f"{finding.severity}: {finding.message} [{finding.code}]")


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def class_table(
    per_class: Sequence[dict[str, Any]], keys: dict[str, str], counts: int, lacking: str
) -> str:
    """`keys` go by heading, and the first `counts` are counts. A class with none is left out."""
    named = zip(distinct_names(per_class), per_class, strict=True)
    rows = [[name, *(row[key] for key in keys.values())] for name, row in named]
    rows = [row for row in rows if any(row[1 : 1 + counts])]
    text = table(["class", *keys], rows)
    if unused := len(per_class) - len(rows):
        text += f"\n(and {unused:,} more {lacking})"
    return text


class Bounds(NamedTuple):
    """Confidence intervals, if there are any, as further columns of a result's tables."""

    intervals: Mapping[str, tuple[float, float]]
    per_class: Sequence[Mapping[str, float]]  # such as AP_low and AP_high

    def metric_table(self, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
        ends = ["low", "high"] if self.intervals else []
        return table([*header, *ends], [[*row, *self.intervals.get(row[0], ())] for row in rows])

    def class_table(self, rows: Sequence[dict[str, Any]], keys: list[str], lacking: str) -> str:
        """The first two keys are counts, and the third is what the intervals are about."""
        if self.per_class:
            rows = [{**row, **ends} for row, ends in zip(rows, self.per_class, strict=True)]
            keys = [*keys[:3], *self.per_class[0], *keys[3:]]
        return class_table(rows, {key: key for key in keys}, 2, lacking)


NO_BOUNDS = Bounds({}, ())


def records_table(first_heading: str, rows: Sequence[Mapping[str, Any]]) -> str:
    """Of rows that go by their first value."""
    keys = [key for key in rows[0] if key != "id"]
    return table([first_heading, *keys[1:]], [[row[key] for key in keys] for row in rows])


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns: text to the left and numbers to the right."""
    lines = [list(header), *([cell_text(value) for value in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    is_text = [isinstance(value, str) for value in (rows[0] if rows else header)]

    def aligned(cell: str, width: int, left: bool) -> str:
        gap = " " * (width - _width(cell))
        return cell + gap if left else gap + cell

    return "\n".join("  ".join(map(aligned, line, widths, is_text)).rstrip() for line in lines)


def cell_text(value: str | int | float) -> str:
    if isinstance(value, str):
        if len(value) > LONGEST_NAME:  # the two ends tell names apart best
            value = f"{value[: LONGEST_NAME // 2]}...{value[3 - LONGEST_NAME // 2 :]}"
        return printable(value)
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if not math.isfinite(value) else f"{value:.3f}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
