"""Score detections against ground truth: AP and AR, overall and for each class."""

import argparse
from pathlib import Path
from typing import get_args

from detmetrics.cli.output import Output
from detmetrics.detection.evaluation import evaluate
from detmetrics.detection.protocol import INTEGRATORS, PROTOCOLS
from detmetrics.findings import bad_option, refusal
from detmetrics.formats.coco.results import SizeBy
from detmetrics.report.terminal import detection_text
from detmetrics.tables import IouType


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Each `dest` but "csv" is an argument of `evaluate`."""
    add = parser.add_argument
    add("gt", metavar="GT", help="COCO ground truth: .json, .json.gz or .zip")
    add("predictions", metavar="PRED", help="COCO results: .json, .json.gz or .zip")
    add("--iou-type", choices=get_args(IouType), default="bbox", help="boxes (default) or masks")
    add("--csv", type=Path, metavar="FILE", help="also save every metric of every class")
    add("--threads", type=int, metavar="N", help="default: one for each core")

    add = parser.add_argument_group("rules").add_argument
    add("--protocol", choices=PROTOCOLS, default="coco", help="the defaults of the options below")
    add("--iou", dest="iou_thresholds", type=numbers, metavar="0.5,0.75", help="IoU thresholds")
    add("--max-dets", type=integers, metavar="1,10,300", help="caps for each image and class")
    add("--area-ranges", type=ranges, metavar="NAME=MIN:MAX,...", help="sizes in square pixels")
    add("--integrator", choices=INTEGRATORS, help="how a precision-recall curve becomes AP")
    add("--class-agnostic", action="store_true", default=None, help="match across classes")
    add("--use-ignore-flag", action="store_true", default=None, help='honour "ignore": 1')
    add(
        "--size-by",
        choices=get_args(SizeBy),
        default="box",
        help="the area of a mask result that also has a box (default: box)",
    )

    add = parser.add_argument_group("subsets").add_argument
    add("--only-images", type=items, metavar="A,B", help="image ids or file names")
    add("--only-classes", type=items, metavar="A,B", help="class ids or names")
    add(
        "--ignore-unknown",
        action="store_true",
        help="leave out results whose image or class the ground truth lacks",
    )


def run(options: argparse.Namespace) -> Output:
    if options.csv and any(_same_file(options.csv, p) for p in (options.gt, options.predictions)):
        raise bad_option(f"--csv {options.csv} would overwrite an input")
    own = ("command", "json", "csv")
    result = evaluate(**{name: value for name, value in vars(options).items() if name not in own})
    if options.csv:
        try:
            result.to_csv(options.csv)
        except OSError as error:
            message = f"{options.csv}: cannot be written: {error.strerror}"
            raise refusal("unwritable", message) from None
    return Output(result.to_dict(), lambda: detection_text(result), result.findings)


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def numbers(text: str) -> list[float]:
    return [float(item) for item in items(text)]


def integers(text: str) -> list[int]:
    return [int(item) for item in items(text)]


def ranges(text: str) -> dict[str, tuple[float, ...]]:
    named = (item.split("=") for item in items(text))
    return {name.strip(): tuple(map(float, ends.split(":"))) for name, ends in named}


def _same_file(output: Path, other: str) -> bool:
    try:
        return output.samefile(other)
    except OSError:
        return False
