"""Choose the score threshold to ship, for a goal: overall and for each class."""

import argparse

from detmetrics.api.detection import evaluate
from detmetrics.cli import detection_options
from detmetrics.cli.arguments import Output, add_common, call, numbers
from detmetrics.findings import bad_option

GOALS = ("beta", "precision", "recall", "fp_per_image", "costs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    detection_options.add_inputs(parser)
    add_common(parser)
    add = parser.add_argument
    add("--folds", type=int, default=5, metavar="K", help="for the held-out estimate (default: 5)")
    add("--seed", type=int, default=0, metavar="N", help="deals the images into folds")

    add = parser.add_argument_group("goals (default: best F1)").add_argument
    add("--beta", type=float, metavar="2", help="best F-beta")
    add("--precision", type=float, metavar="0.9", help="the most recall at this precision")
    add("--recall", type=float, metavar="0.9", help="the best precision at this recall")
    add("--fp-per-image", type=float, metavar="0.1", help="the most recall within this budget")
    add("--break-even", action="store_true", help="equal precision and recall")
    add("--costs", type=numbers, metavar="MISS,FALSE_ALARM", help="the lowest total cost")
    add("--olrp", action="store_true", help="the lowest LRP error of each class")
    detection_options.add_options(parser)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.analysis.lrp import optimal_lrp
    from detmetrics.analysis.thresholds import choose_threshold
    from detmetrics.report.thresholds import lrp_text, threshold_text

    if options.olrp:
        if options.break_even or any(getattr(options, goal) is not None for goal in GOALS):
            raise bad_option("--olrp is a goal of its own; give no other")
        return Output(optimal_lrp(call(evaluate, options)), lrp_text)
    thresholds = call(choose_threshold, options, call(evaluate, options))
    return Output(thresholds, threshold_text, thresholds.met)
