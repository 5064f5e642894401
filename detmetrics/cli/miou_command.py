"""Score folders of label maps: mIoU and the other scores of a confusion matrix."""

import argparse

from detmetrics.cli import gates, label_map_options
from detmetrics.cli.arguments import Output, call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "gt", metavar="GT_DIR", help="a folder of label maps, a data set, or one file"
    )
    parser.add_argument("predictions", metavar="PRED_DIR", help="likewise")
    gates.add_scoring_options(parser)
    label_map_options.add_options(parser)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.api.semantic import evaluate_semantic
    from detmetrics.report.label_maps import semantic_text

    return gates.conclude(call(evaluate_semantic, options), semantic_text, options)
