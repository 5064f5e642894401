"""Score folders of label maps: mIoU and the other scores of a confusion matrix."""

import argparse

from detmetrics.cli import label_map_options, scoring
from detmetrics.cli.arguments import call
from detmetrics.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gt", metavar="GT_DIR", help="a folder of label maps, or one file")
    parser.add_argument("predictions", metavar="PRED_DIR", help="likewise")
    scoring.add_options(parser)
    label_map_options.add_options(parser)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.report.label_maps import semantic_text
    from detmetrics.semantic.evaluation import evaluate_semantic

    return scoring.conclude(call(evaluate_semantic, options), semantic_text, options)
