"""Score COCO's panoptic format, or instance label images: PQ, SQ and RQ."""

import argparse

from detmetrics.cli.arguments import Output, add_common, call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Each `dest` is an argument of `evaluate_panoptic`."""
    add = parser.add_argument
    add("gt", metavar="GT", help="COCO's JSON file, or a folder or file of instance label images")
    add("predictions", metavar="PRED", help="the same for the predictions")
    add("--only-common", action="store_true", help="leave out images that have no prediction")
    add_common(parser)
    add = parser.add_argument_group("COCO's panoptic format").add_argument
    add("--gt-folder", metavar="DIR", help="the PNG files; default: GT without .json")
    add("--pred-folder", metavar="DIR")
    add = parser.add_argument_group("instance label images").add_argument
    add("--iou", type=float, metavar="0.5", help="the least IoU of a match, from 0.5 to 1")
    add("--split", metavar="NAME", help="one split of a data set that has several")
    add("--gt-suffix", metavar="END", help="read only files whose names end so; default: _masks")
    add("--pred-suffix", metavar="END", help="default: _cp_masks or _masks, if any file ends so")


def run(options: argparse.Namespace) -> Output:
    from detmetrics.api.panoptic import evaluate_panoptic
    from detmetrics.report.panoptic import panoptic_text

    return Output(call(evaluate_panoptic, options), panoptic_text)
