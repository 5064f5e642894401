"""What `eval` and `miou` do with their result: intervals, the table of classes and limits."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from detmetrics import export
from detmetrics.cli import gates
from detmetrics.cli.arguments import add_bootstrap, add_common, add_scheduler, call, deliver
from detmetrics.cli.output import Output
from detmetrics.report.text import Bounds


def add_options(parser: argparse.ArgumentParser) -> None:
    add_common(parser)
    add_scheduler(parser)
    gates.add_fail_under(parser)
    add_bootstrap(parser, optional=True)


def conclude(result: Any, as_text: Callable[..., str], options: argparse.Namespace) -> Output:
    failures = gates.shortfalls(options.fail_under, result.metrics)
    if not options.ci:
        return gates.gated(deliver(result, as_text, options), failures)
    bounded = _Bounded(result, options)
    return gates.gated(
        deliver(bounded, lambda _: as_text(result, bounded.bounds), options), failures
    )


class _Bounded:
    """A result together with its confidence intervals."""

    def __init__(self, result: Any, options: argparse.Namespace) -> None:
        from detmetrics.analysis.comparison import confidence_intervals

        self._result, self._intervals = result, call(confidence_intervals, options, result)
        self.findings, self._score = self._intervals.findings, self._intervals.class_score
        ends = [self._named(row["low"], row["high"]) for row in self._intervals.per_class]
        self.bounds = Bounds(self._intervals.intervals, ends)
        self._per_class = [row | own for row, own in zip(result.per_class, ends, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        shared = export.report(self._result.metrics, self._per_class, self.findings)
        return self._result.to_dict() | self._intervals.details() | shared

    def to_csv(self, path: str | os.PathLike[str]) -> str:
        overall = self._named(*next(iter(self._intervals.intervals.values())))
        return export.to_csv([self._result.all_classes | overall, *self._per_class], path)

    def _named(self, low: float, high: float) -> dict[str, float]:
        return {f"{self._score}_low": low, f"{self._score}_high": high}
