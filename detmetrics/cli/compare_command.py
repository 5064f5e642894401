"""Tell whether model B is better than model A, with confidence intervals."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from detmetrics.cli import gates, tasks
from detmetrics.cli.arguments import Output, add_bootstrap, add_common, call
from detmetrics.findings import Finding, finding

if TYPE_CHECKING:
    from detmetrics.analysis.comparison import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gt", metavar="GT", help=tasks.GT_HELP)
    add("a", metavar="A", help="the predictions of the baseline")
    add("b", metavar="B", help="those of the new model")
    add_common(parser)
    add("--fail-if-worse", action="store_true", help="exit with 1 if the verdict is worse")
    gates.add_limit(parser, "--max-drop", "falls by more than X from A to B")
    gates.add_limit(parser, "--fail-under", "is below X for B")
    add_bootstrap(parser, optional=False)
    tasks.add_options(parser)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.analysis.comparison import compare
    from detmetrics.report.comparison import comparison_text

    results = [tasks.score(options, predictions) for predictions in (options.a, options.b)]
    failures = gates.shortfalls(options.fail_under, results[1].metrics)
    comparison = call(compare, options, *results)
    failures += _regressions(comparison, options)
    return gates.gated(comparison, comparison_text, failures)


def _regressions(comparison: "Comparison", options: argparse.Namespace) -> Iterator[Finding]:
    if options.fail_if_worse and comparison.verdict == "worse":
        yield finding("worse-than-baseline", "B is worse than A")
    for name, change, limit in gates.look_up(options.max_drop, comparison.metrics):
        if not change >= -limit:
            message = f"{name} changes by {change:+.6g} from A to B, and may fall by {limit:g}"
            yield finding("worse-than-baseline", message)
