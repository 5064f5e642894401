"""Tables and findings as plain text."""

import math
import unicodedata

from detmetrics.findings import Finding
from detmetrics.report.tables import Table

LONGEST_NAME = 40


def finding_text(finding: Finding) -> str:
    return printable(f"{finding.severity}: {finding.message} [{finding.code}]")


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def text_of(*blocks: str | Table) -> str:
    """Paragraphs and tables. A table without a header is left out."""
    shown = (block for block in blocks if isinstance(block, str) or block.header)
    return "\n\n".join(block if isinstance(block, str) else _table_text(block) for block in shown)


def _table_text(table: Table) -> str:
    """Aligned columns: text to the left and numbers to the right."""
    header, rows = table.header, table.rows
    lines = [list(map(cell_text, row)) for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    is_text = [isinstance(value, str) for value in (rows[0] if rows else header)]

    def aligned(cell: str, width: int, left: bool) -> str:
        gap = " " * (width - _width(cell))
        return cell + gap if left else gap + cell

    text = "\n".join("  ".join(map(aligned, line, widths, is_text)).rstrip() for line in lines)
    return f"{text}\n{table.caption}".rstrip()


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
