"""What the commands that score two inputs share."""

import argparse
import contextlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from detmetrics.cli.output import Output
from detmetrics.findings import bad_option, refusal


def add_common(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--csv", type=Path, metavar="FILE", help="also save every metric of every class")
    add("--threads", type=int, metavar="N", help="default: one for each core")


def call(
    function: Callable[..., Any],
    as_text: Callable[[Any], str],
    options: argparse.Namespace,
    inputs: Iterable[str],
) -> Output:
    """Pass the options on by name. `inputs` are those that name files."""
    arguments = {k: v for k, v in vars(options).items() if k not in ("command", "json", "csv")}
    protect("--csv", options.csv, [arguments[name] for name in inputs])
    result = function(**arguments)
    if options.csv:
        save(options.csv, result.to_csv)
    return Output(result.to_dict, partial(as_text, result), result.findings)


def protect(flag: str, output: Path | None, inputs: Iterable[str | None]) -> None:
    """Refuse an output that exists and is an input, or lies in one that is a folder."""
    if output is None:
        return
    for source in filter(None, inputs):
        with contextlib.suppress(OSError, RuntimeError):
            if any(
                place.samefile(source) for place in [output, *output.resolve(strict=True).parents]
            ):
                raise bad_option(f"{flag} {output} would overwrite an input")


def save(path: Path, write: Callable[[Path], object]) -> None:
    try:
        write(path)
    except OSError as error:
        raise refusal("unwritable", f"{path}: cannot be written: {error.strerror}") from None


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
