"""Say what is wrong with COCO results or with labels in any format, and repair the results."""

import argparse
from functools import partial

from detmetrics.cli.arguments import Output, add_threads, call, numbers
from detmetrics.cli.detection_options import add_reading_options
from detmetrics.findings import bad_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", metavar="RESULTS", nargs="?", help=".json, the .zip to upload, or ground truth")
    add("--gt", metavar="GT", help="labels in any format, or a test set's image info")
    add("--fix", metavar="OUT", help="save a repaired copy as .json, or as .zip for uploading")
    add("--force", action="store_true", help="let --fix replace a file that exists")
    add("--strict", action="store_true", help="fail on warnings too")
    add("--iou-type", choices=("bbox", "segm", "keypoints"), help="default: all that it has")
    add("--sigmas", type=numbers, metavar="0.026,0.025,...", help="one for each keypoint")
    add_threads(parser)
    add_reading_options(parser, results_are_coco=True)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.checks.check import check
    from detmetrics.report.checks import check_text

    results, gt = (options.gt, None) if options.results is None else (options.results, options.gt)
    if results is None:
        raise bad_option("give a file to check; see detmetrics check --help")
    result = call(check, options, results, gt)
    text = partial(check_text, copy=options.fix, strict=options.strict)
    return Output(result, text, result.passed(options.strict))
