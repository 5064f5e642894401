"""What the commands that score two inputs share."""

import argparse
import contextlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from detmetrics.findings import input_error
from detmetrics.results import Result
from detmetrics.util.extras import import_extra
from detmetrics.util.outputs import protect

CONNECT_SECONDS = 10
OUTPUTS = {"csv": "--csv", "per_image": "--per-image", "output": "-o", "plot": "--plot"}
INPUTS = (
    "gt", "predictions", "a", "b", "gt_folder", "pred_folder", "image_set", "images", "classes",
    "gt_classes", "colors", "metadata", "table",
)  # fmt: skip


class Output(NamedTuple):
    """What a command hands back. Its findings go to stderr."""

    result: Result
    text: Callable[[Any], str] | None  # of the result, in place of its JSON
    passed: bool = True


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also save the table of classes")
    add_threads(parser)


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: one for each core")


def add_bootstrap(parser: argparse.ArgumentParser, *, optional: bool) -> None:
    add = parser.add_argument_group("confidence intervals").add_argument
    if optional:
        add("--ci", action="store_true", help="add intervals, by the bootstrap")
    add("--samples", type=int, default=1000, metavar="N", help="resamples (default: 1000)")
    add("--confidence", type=float, default=0.95, metavar="0.95")
    add("--seed", type=int, default=0, metavar="N")


def add_slices(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--slice-by", metavar="FIELD", help="score the images of each value of this field apart")
    add("--metadata", metavar="FILE", help="a table or COCO file with that field (default: GT)")


def protect_inputs(options: argparse.Namespace) -> None:
    given = vars(options)
    inputs = [path for name in INPUTS for path in _paths(given.get(name))]
    for name, flag in OUTPUTS.items():
        protect(flag, given.get(name), inputs)


def call(function: Callable[..., Any], options: argparse.Namespace, *first: Any) -> Any:
    """Pass on the options that the function has a further argument for."""
    names = list(inspect.signature(function).parameters)[len(first) :]
    arguments = {name: value for name, value in vars(options).items() if name in names}
    with contextlib.ExitStack() as stack:
        if "executor" in names and (address := getattr(options, "scheduler", None)):
            arguments["executor"] = stack.enter_context(_connect(address)).get_executor(pure=False)
            for name in ("gt", "predictions"):  # workers have other working folders
                arguments[name] = _absolute(arguments[name])
        return function(*first, **arguments)


def _connect(address: str) -> Any:
    connect = import_extra("distributed").Client
    try:
        return connect(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        problem = f"no Dask scheduler answers at {address}: {error}"
        raise input_error("unreadable", problem) from None


def _paths(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _absolute(given: Any) -> Any:
    return list(map(_absolute, given)) if isinstance(given, list) else str(Path(given).absolute())


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def numbers(text: str) -> list[float]:
    return [float(item) for item in items(text)]


def integers(text: str) -> list[int]:
    return [int(item) for item in items(text)]
