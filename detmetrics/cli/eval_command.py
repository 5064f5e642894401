"""Score detections against ground truth: AP and AR, overall and for each class."""

import argparse
from functools import partial
from pathlib import Path
from typing import get_args

from detmetrics.cli.output import Output
from detmetrics.detection.evaluation import evaluate, evaluate_protocols
from detmetrics.detection.protocol import INTEGRATORS, PROTOCOLS
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.side_by_side import SideBySide
from detmetrics.findings import bad_option, refusal
from detmetrics.formats.options import GtFormat, PredFormat, SizeBy
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.report.terminal import detection_text, side_by_side_text
from detmetrics.tables import IouType

ALL = "all"
INPUTS = ("gt", "predictions", "image_set", "images", "classes", "gt_classes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Each `dest` but "csv" is an argument of `evaluate`."""
    add = parser.add_argument
    add("gt", metavar="GT", help="a file or folder: COCO, VOC, YOLO, CVAT, LabelMe, CSV, DOTA, ...")
    add(
        "predictions", metavar="PRED", help="a file or folder: COCO, YOLO, text or CSV, with scores"
    )
    add(
        "--iou-type",
        choices=get_args(IouType),
        default="bbox",
        help="boxes (default), masks, poses or oriented boxes",
    )
    add("--csv", type=Path, metavar="FILE", help="also save every metric of every class")
    add("--threads", type=int, metavar="N", help="default: one for each core")

    add = parser.add_argument_group("rules").add_argument
    add(
        "--protocol",
        choices=[*PROTOCOLS, ALL],
        default="coco",
        help="default: coco; all sets coco, voc07 and voc12 side by side",
    )
    add("--iou", dest="iou_thresholds", type=numbers, metavar="0.5,0.75", help="IoU thresholds")
    add("--max-dets", type=integers, metavar="1,10,300", help="caps for each image and class")
    add("--area-ranges", type=ranges, metavar="NAME=MIN:MAX,...", help="sizes in square pixels")
    add("--integrator", choices=INTEGRATORS, help="how a precision-recall curve becomes AP")
    add("--class-agnostic", action="store_true", default=None, help="match across classes")
    add(
        "--use-ignore-flag",
        action=argparse.BooleanOptionalAction,
        help='excuse objects marked "ignore" or "difficult"',
    )
    add("--sigmas", type=numbers, metavar="0.026,0.025,...", help="one for each keypoint")
    add(
        "--size-by",
        choices=get_args(SizeBy),
        default="box",
        help="the area of a mask result that also has a box (default: box)",
    )

    add = parser.add_argument_group("subsets").add_argument
    add("--only-images", type=items, metavar="A,B", help="image ids or file names")
    add("--only-classes", type=items, metavar="A,B", help="class ids or names")
    add("--image-set", metavar="FILE", help="image names, one on each line")
    add(
        "--ignore-unknown",
        action="store_true",
        help="leave out results whose image or class the ground truth lacks",
    )

    add = parser.add_argument_group("what the files may not tell").add_argument
    add("--images", metavar="DIR_OR_CSV", help="the images, or a table of image, width, height")
    add("--classes", metavar="FILE", help="names for class numbers: a list, data.yaml or COCO file")
    add("--gt-classes", metavar="FILE", help="the same, for the ground truth alone")
    add("--first-class-id", type=int, choices=(0, 1), help="where the predictions' classes start")
    add("--gt-format", choices=get_args(GtFormat), help="default: recognised from the content")
    add("--pred-format", choices=get_args(PredFormat))
    add("--gt-box-format", choices=get_args(BoxFormat), help="for text files and tables")
    add("--pred-box-format", choices=get_args(BoxFormat))


def run(options: argparse.Namespace) -> Output:
    arguments = {k: v for k, v in vars(options).items() if k not in ("command", "json", "csv")}
    if options.csv and any(_is_part_of(options.csv, arguments[name]) for name in INPUTS):
        raise bad_option(f"--csv {options.csv} would overwrite an input")
    result: DetectionResult | SideBySide
    if options.protocol == ALL:
        del arguments["protocol"]
        result = SideBySide(evaluate_protocols(**arguments))
        text = partial(side_by_side_text, result)
    else:
        result = evaluate(**arguments)
        text = partial(detection_text, result)
    if options.csv:
        try:
            result.to_csv(options.csv)
        except OSError as error:
            message = f"{options.csv}: cannot be written: {error.strerror}"
            raise refusal("unwritable", message) from None
    return Output(result.to_dict(), text, result.findings)


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def numbers(text: str) -> list[float]:
    return [float(item) for item in items(text)]


def integers(text: str) -> list[int]:
    return [int(item) for item in items(text)]


def ranges(text: str) -> dict[str, tuple[float, ...]]:
    named = (item.split("=") for item in items(text))
    return {name.strip(): tuple(map(float, ends.split(":"))) for name, ends in named}


def _is_part_of(output: Path, source: str | None) -> bool:
    """Whether the output exists and is that input, or lies in it if it is a folder."""
    try:
        places = [output, *output.resolve(strict=True).parents]
        return source is not None and any(place.samefile(source) for place in places)
    except (OSError, RuntimeError):
        return False
