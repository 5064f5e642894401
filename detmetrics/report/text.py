"""Tables and findings as plain text."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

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


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns: text to the left and numbers to the right."""
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    is_text = [isinstance(value, str) for value in (rows[0] if rows else header)]

    def aligned(cell: str, width: int, left: bool) -> str:
        gap = " " * (width - _width(cell))
        return cell + gap if left else gap + cell

    return "\n".join("  ".join(map(aligned, line, widths, is_text)).rstrip() for line in lines)


def _cell(value: str | int | float) -> str:
    if isinstance(value, str):
        if len(value) > LONGEST_NAME:  # the two ends tell names apart best
            value = f"{value[: LONGEST_NAME // 2]}...{value[3 - LONGEST_NAME // 2 :]}"
        return printable(value)
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if math.isnan(value) else f"{value:.3f}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
