"""Score a table of true and predicted values: classification, regression or clustering."""

import argparse
import io
from functools import partial
from pathlib import Path
from typing import Any

from detmetrics.cli.arguments import (
    Output,
    add_bootstrap,
    add_common,
    call,
    integers,
    items,
    numbers,
)
from detmetrics.findings import bad_option
from detmetrics.util.options import check_choice
from detmetrics.util.outputs import saving, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Most `dest`s are arguments of `score_table`, which sees only those that were given."""

    def group(title: str) -> Any:
        return partial(parser.add_argument_group(title).add_argument, default=argparse.SUPPRESS)

    parser.add_argument("table", metavar="TABLE", help="a CSV or TSV file with named columns")
    tasks = ("classification", "regression", "clustering")
    parser.add_argument("--task", required=True, choices=tasks)
    add_common(parser)

    add = group("columns")
    add("--truth", metavar="NAME", help="default: true, label, target or the like")
    add("--predicted", metavar="NAME", help="default: predicted, pred, cluster or the like")
    add("--scores", metavar="NAME", help="default: score, or score_CLASS for each class")
    add("--features", type=items, metavar="NAME,...", help="for the silhouette and the like")

    add = group("classification")
    add("--positive", metavar="LABEL", help="of two classes; default: 1, true or yes")
    add("--threshold", type=float, metavar="0.5", help="predict by cutting the scores here")
    add("--beta", type=float, metavar="1", help="the weight of recall in the F score")
    add("--top-k", type=integers, metavar="2,5")
    add("--costs", type=numbers, metavar="MISS,ALARM", help="for the cost-sensitive error")
    add("--plot", type=Path, metavar="FILE", default=None, help="save a curve as PNG, SVG or PDF")
    add("--curve", choices=("roc", "pr", "det", "ks", "cost"), help="default: roc")

    add = group("regression")
    add("--power", type=float, metavar="1.5", help="of the Tweedie deviance")
    add("--quantile", type=float, metavar="0.5", help="of the pinball loss")

    add_bootstrap(parser, optional=True)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.general import ClassificationResult, score_table
    from detmetrics.report.general import general_text

    if options.plot:
        check_choice("the ending of --plot", options.plot.suffix.lower(), (".png", ".svg", ".pdf"))
        if options.task != "classification":
            raise bad_option(f"--plot is not an option of {options.task}")
    elif "curve" in options:
        raise bad_option("--curve needs --plot FILE")
    result = call(score_table, options)
    if options.plot and isinstance(result, ClassificationResult):
        picture, plot = io.BytesIO(), result.plot(getattr(options, "curve", "roc"))
        plot.savefig(picture, format=options.plot.suffix[1:])
        with saving(options.plot):
            write_output("--plot", options.plot, picture.getvalue())
    return Output(result, general_text)
