"""What the commands do with their numbers: intervals, and limits that decide the exit code."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from detmetrics.cli.arguments import Output, add_bootstrap, add_common, call, items
from detmetrics.findings import Finding, bad_option, excerpt, finding
from detmetrics.results import Result

Limits = list[tuple[str, float]]  # an empty name stands for the first metric


def add_limit(parser: argparse.ArgumentParser, flag: str, condition: str) -> None:
    help_ = f"exit with 1 if the first metric, or each one named, {condition}"
    parser.add_argument(
        flag, type=limits, action="extend", default=[], metavar="[NAME=]X,...", help=help_
    )


def limits(text: str) -> Limits:
    named = [(name.strip(), float(x)) for name, _, x in (i.rpartition("=") for i in items(text))]
    if not named or not all(0 <= limit <= 1 for _, limit in named):
        raise argparse.ArgumentTypeError("give fractions from 0 to 1, such as 0.4 or AP50=0.6")
    return named


def look_up(limits: Limits, metrics: Mapping[str, float]) -> Iterator[tuple[str, float, float]]:
    """Each limit with its metric's name and value."""
    names = {name.lower(): name for name in metrics} | {"": next(iter(metrics))}
    for given, limit in limits:
        if not (name := given if given in metrics else names.get(given.lower())):
            advice = f"use one of: {', '.join(metrics)}"
            raise bad_option(f"there is no metric {excerpt(given)}; {advice}")
        yield name, metrics[name], limit


def shortfalls(limits: Limits, metrics: Mapping[str, float]) -> list[Finding]:
    """An undefined metric falls short too."""
    return [
        finding("below-limit", f"{name} is {value:.6g}, and must be {limit:g} or more")
        for name, value, limit in look_up(limits, metrics)
        if not value >= limit
    ]


def gated(result: Result, text: Callable[[Any], str], failures: list[Finding]) -> Output:
    result.findings += failures
    return Output(result, text, passed=not failures)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    """Those of `eval` and `miou`, which `conclude` follows."""
    add_common(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the files on a Dask cluster")
    add_limit(parser, "--fail-under", "is below X")
    add_bootstrap(parser, optional=True)


def conclude(result: Any, text: Callable[[Any], str], options: argparse.Namespace) -> Output:
    failures = shortfalls(options.fail_under, result.metrics)
    if options.ci:
        from detmetrics.analysis.comparison import add_confidence_intervals, confidence_intervals

        add_confidence_intervals(result, call(confidence_intervals, options, result))
    return gated(result, text, failures)
