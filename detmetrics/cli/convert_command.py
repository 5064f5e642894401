"""Save what was read as a pair of COCO files, on which pycocotools gives the same numbers."""

import argparse
from typing import Any, get_args

from detmetrics.cli import detection_options
from detmetrics.cli.arguments import Output, add_threads, call, numbers
from detmetrics.formats.options import SizeBy
from detmetrics.geometry.iou_types import IOU_TYPES
from detmetrics.report.text import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gt", metavar="GT", help=f"{detection_options.GT_HELP}; or a test set's image info")
    add("predictions", metavar="PRED", nargs="?", help=detection_options.PREDICTIONS_HELP)
    add("-o", "--output", required=True, metavar="DIR", help="for gt.json and results.json")
    add("--force", action="store_true", help="replace files that exist")
    add("--iou-type", choices=IOU_TYPES, default="bbox", help="what is written (default: bbox)")
    add("--sigmas", type=numbers, metavar="0.026,0.025,...", help="one for each keypoint")
    add("--size-by", choices=get_args(SizeBy), default="box", help="as for eval")
    add_threads(parser)
    detection_options.add_reading_options(parser)


def run(options: argparse.Namespace) -> Output:
    from detmetrics.api.conversion import convert

    return Output(call(convert, options), _text)


def _text(result: Any) -> str:
    files = zip(result.files.items(), ("object", "detection"), strict=False)
    lines = [f"Wrote {path}: {counted(count, noun)}" for (path, count), noun in files]
    lines += [f"Their AP is {result.metrics['AP']:.3f}."] if result.metrics else []
    return "\n".join(map(printable, lines))
