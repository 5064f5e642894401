"""Write one HTML file with the conclusions, tables, plots and worst errors."""

import argparse
from pathlib import Path

from detmetrics.cli import tasks
from detmetrics.cli.arguments import Output, add_slices, add_threads, call
from detmetrics.report.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gt", metavar="GT", help=tasks.GT_HELP)
    add("predictions", metavar="PRED", help="likewise")
    add("-o", "--output", type=Path, required=True, metavar="FILE.html")
    add("--title", help="default: the name of PRED")
    add_threads(parser)
    add_slices(parser)
    tasks.add_options(parser)
    add("--images", metavar="DIR", help="the images, for a gallery of the worst errors")
    cut = "for counting errors (default: best F1), or the cut-off for probability maps"
    add("--threshold", type=float, metavar="SCORE", help=cut)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.report.html.writing import write_report
    from detmetrics.semantic.result import SemanticResult

    result = tasks.score(options, options.predictions, "images", "threshold")
    if isinstance(result, SemanticResult):  # it has served its purpose
        options.threshold = None
    options.metadata = options.metadata or options.gt
    options.title = options.title or Path(options.predictions).absolute().name
    report = call(write_report, options, result, options.output)
    lines = [*(f"- {each}" for each in report.conclusions), "", f"Wrote {options.output}"]
    return Output(report, lambda _: "\n".join(map(printable, lines)))
