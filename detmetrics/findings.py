"""What we have to say about the input: findings beside a result, or the reason for having none."""

import copy
import reprlib
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from detmetrics.native import I64, Bools

Severity = Literal["error", "warning", "note"]
MOST_EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    """One kind of problem, however many records have it.

    An error leaves no result, a warning can change a number, and a note explains one.
    """

    code: str
    severity: Severity
    message: str
    count: int = 1
    examples: tuple[str, ...] = ()


class InputError(ValueError):
    """The input was refused. `findings` holds each reason."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(finding.message for finding in self.findings)


class OptionError(InputError):
    """An option has a value that makes no sense."""


class InputWarning(UserWarning):
    """The input was scored, but something in it can change a number."""


def warn_of(findings: Iterable[Finding], stacklevel: int = 3) -> None:
    """One Python warning, at the user's call, for all that can change a number."""
    if messages := [finding.message for finding in findings if finding.severity == "warning"]:
        warnings.warn("\n".join(messages), InputWarning, stacklevel=stacklevel)


def refusal(code: str, message: str) -> InputError:
    return InputError(Finding(code, "error", message))


def about_names(code: str, severity: Severity, message: str, names: Sequence[Any]) -> Finding:
    """A finding about images or classes, which ends by listing them."""
    examples = tuple(map(str, names[:MOST_EXAMPLES]))
    return Finding(code, severity, f"{message}: {listing(names)}", len(names), examples)


def bad_option(message: str) -> OptionError:
    return OptionError(Finding("bad-option", "error", message))


def check_choice(option: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise bad_option(f"{option} is {excerpt(value)}; use one of: {', '.join(choices)}")


def check_number(
    option: str, value: Any, lowest: float = -inf, highest: float = inf, *, whole: bool = False
) -> None:
    """Refuse all but a finite number within these bounds, which are included."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and lowest <= value <= highest and abs(value) < inf):
        bounds = f" from {lowest:,}" * (lowest > -inf) + f" to {highest:,}" * (highest < inf)
        kind = "an integer" if whole else "a number"
        raise bad_option(f"{option} is {excerpt(value)}; give {kind}{bounds}")


class Audit:
    """Collects the findings about one list of records, such as a file's annotations."""

    def __init__(self, source: str, name_record: Callable[[int], str]) -> None:
        self.source = source
        self.findings: list[Finding] = []
        self.refused: list[I64] = []  # the rows of each error
        self._name_record = name_record
        self._own_rows: Callable[[I64], I64] = lambda rows: rows

    def among(self, chosen: Bools) -> "Audit":
        """The same audit, for code that sees only the chosen rows."""
        part = copy.copy(self)
        part._own_rows = lambda rows: self._own_rows(np.flatnonzero(chosen)[rows])
        return part

    def add(self, code: str, severity: Severity, message: str) -> None:
        """Report on the records as a whole."""
        self.findings.append(Finding(code, severity, f"{self.source}: {message}"))

    def flag(
        self, code: str, severity: Severity, affected: Bools, problem: str | Callable[[int], str]
    ) -> None:
        """Report the affected records, if any. `problem` ends a sentence about the first."""
        if not affected.any():
            return
        rows = np.flatnonzero(affected)
        own_rows = self._own_rows(rows)
        self.refused += [own_rows] * (severity == "error")
        examples = tuple(map(self._name_record, own_rows[:MOST_EXAMPLES].tolist()))
        problem = problem if isinstance(problem, str) else problem(int(rows[0]))
        others = f" (first of {len(rows):,} such records)" if len(rows) > 1 else ""
        message = f"{self.source}: {examples[0]} {problem}{others}"
        self.findings.append(Finding(code, severity, message, len(rows), examples))

    def stop_on_errors(self) -> None:
        if errors := [finding for finding in self.findings if finding.severity == "error"]:
            raise InputError(*errors)


_excerpts = reprlib.Repr()
_excerpts.maxlevel = 2
_excerpts.maxstring = _excerpts.maxother = 80


def excerpt(value: Any) -> str:
    """A user's value, short and with control characters escaped, for a message."""
    return _excerpts.repr(value)


def listing(values: Sequence[Any]) -> str:
    shown = map(excerpt, values[:MOST_EXAMPLES])
    hidden = len(values) - MOST_EXAMPLES
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden > 0 else "")
