"""Show why a detector is weak: kinds of error, confusions, calibration and the worst images."""

import argparse
from pathlib import Path

from detmetrics.api.detection import evaluate
from detmetrics.cli import detection_options
from detmetrics.cli.arguments import Output, add_common, add_slices, call
from detmetrics.util.export import to_csv
from detmetrics.util.outputs import saving


def add_arguments(parser: argparse.ArgumentParser) -> None:
    detection_options.add_inputs(parser)
    add_common(parser)
    add = parser.add_argument
    add("--per-image", type=Path, metavar="FILE", help="also save every image's counts as CSV")
    add("--threshold", type=float, metavar="SCORE", help="for the counts (default: best F1)")
    add("--background-iou", type=float, metavar="0.1", help="less overlap than this is none")
    add("--bins", type=int, default=10, metavar="N", help="for calibration (default: 10)")
    add_slices(parser)
    detection_options.add_options(parser)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.analysis.errors import ErrorAnalysis
    from detmetrics.analysis.images import worst_images
    from detmetrics.report.errors import errors_text

    options.metadata = options.metadata or options.gt
    result = call(evaluate, options)
    errors = call(ErrorAnalysis, options, result)
    if options.per_image:
        rows = worst_images(result, None, threshold=errors.confusion.threshold)
        with saving(options.per_image):
            to_csv(rows, options.per_image)
    return Output(errors, errors_text)
