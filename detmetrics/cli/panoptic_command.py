"""Score COCO's panoptic format: PQ, SQ and RQ for all classes, things and stuff."""

import argparse

from detmetrics.cli.arguments import Output, add_common, call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Each `dest` is an argument of `evaluate_panoptic`."""
    add = parser.add_argument
    add("gt", metavar="GT_JSON")
    add("predictions", metavar="PRED_JSON")
    add("--gt-folder", metavar="DIR", help="the PNG files; default: GT_JSON without .json")
    add("--pred-folder", metavar="DIR")
    add("--only-common", action="store_true", help="leave out images that have no prediction")
    add_common(parser)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.api.panoptic import evaluate_panoptic
    from detmetrics.report.label_maps import panoptic_text

    return Output(call(evaluate_panoptic, options), panoptic_text)
