"""Checking the options that users pass, and naming them in messages."""

import contextlib
import functools
import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from math import inf
from numbers import Integral, Real
from typing import Any, TypeVar, cast, get_args

import numpy as np

from detmetrics.findings import bad_option, excerpt

if sys.version_info >= (3, 11):
    from typing import Unpack as Unpack
else:
    from typing_extensions import Unpack as Unpack

FilePath = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])
_library_only = ContextVar("library_only", default=False)


def checked_options(*receivers: Callable[..., Any]) -> Callable[[Function], Function]:
    """Make a public function refuse a mistyped option with the nearest name.

    `**options: Unpack[...]` is spelled out in its signature, for `help` and for notebooks, with
    the defaults of the `receivers` that it passes them to.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, last = signature.parameters.values()
        if last.kind is last.VAR_KEYWORD:
            received = (inspect.signature(receiver).parameters for receiver in receivers)
            defaults = {name: own.default for each in received for name, own in each.items()}
            for name, hint in get_args(last.annotation)[0].__annotations__.items():
                option = inspect.Parameter(name, last.KEYWORD_ONLY, annotation=hint)
                named.append(
                    option.replace(default=defaults.get(name, False if hint is bool else None))
                )
            signature = signature.replace(parameters=named)

        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            for name in options:
                check_option_name(name, signature.parameters)
            return function(*arguments, **options)

        vars(call)["__signature__"] = signature
        return cast(Function, call)

    return decorate


def check_option_name(name: str, known: Collection[str]) -> None:
    if name not in known:
        import difflib

        known = [each for each in known if each != "self"]
        alike = [each for each in known if each[:3] == name[:3].lower()]
        nearest = " or ".join(difflib.get_close_matches(name.lower(), alike or known, 1) or alike)
        advice = f"did you mean {nearest}?" if nearest else f"use any of: {', '.join(known)}"
        raise bad_option(f"there is no option {excerpt(name)}; {advice}")


def options_among(options: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """Those of the options that a TypedDict or a dataclass declares."""
    return {name: value for name, value in options.items() if name in kind.__annotations__}


def check_choice(option: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise bad_option(f"{option} is {excerpt(value)}; use one of: {', '.join(choices)}")


def check_number(
    option: str, value: Any, lowest: float = -inf, highest: float = inf, *, whole: bool = False
) -> None:
    """Refuse all but a finite number within these bounds, which are included."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and lowest <= value <= highest and abs(value) < inf):
        bounds = f" from {lowest:,}" if lowest > -inf else ""
        bounds += f" to {highest:,}" if highest < inf else ""
        kind = "an integer" if whole else "a number"
        raise bad_option(f"{option} is {excerpt(value)}; give {kind}{bounds}")


def option_name(option: str, value: object = None) -> str:
    """An option as a message names it, for the library and for the command."""
    if _library_only.get():
        return option if value is None else f"{option}={value!r}"
    flag = "--" + option.replace("_", "-")
    if value is None:
        return f"{option} ({flag})"
    typed = (
        ",".join(f"{old}:{new}" for old, new in value.items()) if isinstance(value, dict) else value
    )
    return f"{option}={value!r} ({flag} {'none' if value == [] else typed})"


@contextlib.contextmanager
def naming_arguments() -> Iterator[None]:
    """Messages name no flags, as the evaluators have no command."""
    token = _library_only.set(True)
    try:
        yield
    finally:
        _library_only.reset(token)


def checked_fractions(option: str, values: Any) -> tuple[float, ...]:
    try:
        numbers = np.array(values, np.float64, ndmin=1)
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if numbers.ndim != 1 or not ((numbers >= 0) & (numbers <= 1)).all():
        raise bad_option(f"{option} must be numbers from 0 to 1, not {excerpt(values)}")
    return tuple(numbers.tolist())
