"""Limits on the numbers, which decide the exit code."""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from detmetrics import export
from detmetrics.cli.arguments import items
from detmetrics.cli.output import Output
from detmetrics.findings import Finding, bad_option, excerpt

Limits = list[tuple[str, float]]  # an empty name stands for the first metric


def add_limit(parser: argparse.ArgumentParser, flag: str, condition: str) -> None:
    help_ = f"exit with 1 if the first metric, or each one named, {condition}"
    parser.add_argument(
        flag, type=limits, action="extend", default=[], metavar="[NAME=]X,...", help=help_
    )


def add_fail_under(parser: argparse.ArgumentParser) -> None:
    add_limit(parser, "--fail-under", "is below X")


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
            raise bad_option(
                f"there is no metric {excerpt(given)}; use one of: {', '.join(metrics)}"
            )
        yield name, metrics[name], limit


def shortfalls(limits: Limits, metrics: Mapping[str, float]) -> list[Finding]:
    """An undefined metric falls short too."""
    return [
        Finding("below-limit", "error", f"{name} is {value:.6g}, and must be {limit:g} or more")
        for name, value, limit in look_up(limits, metrics)
        if not value >= limit
    ]


def gated(output: Output, failures: Iterable[Finding]) -> Output:
    if not (failures := list(failures)):
        return output
    findings = [*output.findings, *failures]

    def data() -> dict[str, Any]:
        return output.data() | {"findings": export.plain(findings)}

    return Output(data, output.text, findings, passed=False)
