"""What the commands that score two inputs share."""

import argparse
import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from detmetrics.cli.cluster import dask_executor
from detmetrics.cli.output import Output
from detmetrics.outputs import protect, saving

OUTPUTS = {"csv": "--csv", "per_image": "--per-image", "output": "-o", "plot": "--plot"}
INPUTS = (
    "gt", "predictions", "a", "b", "gt_folder", "pred_folder", "image_set", "images", "classes",
    "gt_classes", "colors", "metadata", "table",
)  # fmt: skip


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also save the table of classes")
    add_threads(parser)


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: one for each core")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the files on a Dask cluster")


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


def call(
    function: Callable[..., Any],
    options: argparse.Namespace,
    *first: Any,
    like: Callable[..., Any] | None = None,
) -> Any:
    """Pass on the options that the function, or one `like` it, has a further argument for."""
    names = list(inspect.signature(like or function).parameters)[len(first) :]
    arguments = {name: value for name, value in vars(options).items() if name in names}
    with contextlib.ExitStack() as stack:
        if "executor" in names and (address := getattr(options, "scheduler", None)):
            arguments["executor"] = stack.enter_context(dask_executor(address))
            for name in ("gt", "predictions"):  # workers have other working folders
                arguments[name] = _absolute(arguments[name])
        return function(*first, **arguments)


def deliver(result: Any, as_text: Callable[[Any], str], options: argparse.Namespace) -> Output:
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


def numbers(text: str) -> list[float]:
    return [float(item) for item in items(text)]


def integers(text: str) -> list[int]:
    return [int(item) for item in items(text)]
