"""Judging a list of records, so that each message names the file and the first record."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from detmetrics.findings import (
    MOST_EXAMPLES,
    SEVERITIES,
    Code,
    Finding,
    InputError,
    Severity,
    finding,
)
from detmetrics.native import I64, Bools


class Audit:
    """Collects the findings about one list of records, such as a file's annotations."""

    def __init__(self, source: str, name_record: Callable[[int], str]) -> None:
        self.source = source
        self.findings: list[Finding] = []
        self.refused: list[I64] = []  # the rows of each error
        self._name_record = name_record
        self.own_rows: Callable[[I64], I64] = lambda rows: rows

    def among(self, chosen: Bools) -> "Audit":
        """The same audit, for code that sees only the chosen rows."""
        part = copy.copy(self)
        part.own_rows = lambda rows: self.own_rows(np.flatnonzero(chosen)[rows])
        return part

    def add(self, code: Code, message: str, severity: Severity | None = None) -> None:
        """Report on the records as a whole."""
        self.findings.append(finding(code, f"{self.source}: {message}", severity=severity))

    def flag(
        self,
        code: Code,
        affected: Bools,
        problem: str | Callable[[int], str],
        severity: Severity | None = None,
    ) -> None:
        """Report the affected records, if any. `problem` ends a sentence about the first."""
        if not affected.any():
            return
        rows = np.flatnonzero(affected)
        own_rows, severity = self.own_rows(rows), severity or SEVERITIES[code]
        if severity == "error":
            self.refused.append(own_rows)
        examples = tuple(map(self._name_record, own_rows[:MOST_EXAMPLES].tolist()))
        problem = problem if isinstance(problem, str) else problem(int(rows[0]))
        others = f" (first of {len(rows):,} such records)" if len(rows) > 1 else ""
        message = f"{self.source}: {examples[0]} {problem}{others}"
        self.findings.append(Finding(code, severity, message, len(rows), examples))

    def stop_on_errors(self) -> None:
        if errors := [each for each in self.findings if each.severity == "error"]:
            raise InputError(*errors)


def audit_of(source: str, noun: str, first: int = 1) -> Audit:
    """For records that go by their number, such as "box 3"."""
    return Audit(source, lambda row: f"{noun} {row + first}")


def name_line(line_numbers: Sequence[int], row: int) -> str:
    return f"line {line_numbers[row]}"
