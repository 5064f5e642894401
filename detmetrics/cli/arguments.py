"""What the commands that score two inputs share."""

import argparse
import contextlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from detmetrics.cli.cluster import dask_executor
from detmetrics.cli.output import Output
from detmetrics.outputs import protect, saving


def add_common(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--csv", type=Path, metavar="FILE", help="also save every metric of every class")
    add("--threads", type=int, metavar="N", help="default: one for each core")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the files on a Dask cluster")


def call(
    function: Callable[..., Any],
    as_text: Callable[[Any], str],
    options: argparse.Namespace,
    inputs: Iterable[str],
) -> Output:
    """Pass the options on by name. `inputs` are those that name files."""
    arguments = {k: v for k, v in vars(options).items() if k not in ("command", "json", "csv")}
    protect("--csv", options.csv, [path for name in inputs for path in _paths(arguments[name])])
    with contextlib.ExitStack() as stack:
        if address := arguments.pop("scheduler", None):
            arguments["executor"] = stack.enter_context(dask_executor(address))
            for name in ("gt", "predictions"):  # workers have other working folders
                arguments[name] = _absolute(arguments[name])
        result = function(**arguments)
    if options.csv:
        with saving(options.csv):
            result.to_csv(options.csv)
    return Output(result.to_dict, partial(as_text, result), result.findings)


def _paths(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _absolute(given: Any) -> Any:
    return list(map(_absolute, given)) if isinstance(given, list) else str(Path(given).absolute())


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
