"""Score detections against ground truth: AP and AR, overall and for each class."""

import argparse
from typing import Any, get_args

from detmetrics.cli.arguments import add_common, add_scheduler, call, items
from detmetrics.cli.output import Output
from detmetrics.detection.evaluation import evaluate, evaluate_protocols
from detmetrics.detection.protocol import INTEGRATORS, PROTOCOLS
from detmetrics.detection.side_by_side import SideBySide
from detmetrics.formats.options import GtFormat, PredFormat, SizeBy
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.report.detection import detection_text, side_by_side_text
from detmetrics.tables import IouType

ALL = "all"
INPUTS = ("gt", "predictions", "image_set", "images", "classes", "gt_classes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Each `dest` is an argument of `evaluate`."""
    add = parser.add_argument
    add("gt", metavar="GT", help="a file or folder: COCO, VOC, YOLO, CVAT, LabelMe, CSV, DOTA, ...")
    add(
        "predictions",
        metavar="PRED",
        nargs="+",
        help="a file or folder with scores (COCO, YOLO, text, CSV), or several COCO files",
    )
    add(
        "--iou-type",
        choices=get_args(IouType),
        default="bbox",
        help="boxes (default), masks, poses or oriented boxes",
    )
    add_common(parser)
    add_scheduler(parser)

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
    if len(options.predictions) == 1:
        (options.predictions,) = options.predictions
    if options.protocol != ALL:
        return call(evaluate, detection_text, options, INPUTS)
    del options.protocol
    return call(_side_by_side, side_by_side_text, options, INPUTS)


def _side_by_side(**arguments: Any) -> SideBySide:
    return SideBySide(evaluate_protocols(**arguments))


def numbers(text: str) -> list[float]:
    return [float(item) for item in items(text)]


def integers(text: str) -> list[int]:
    return [int(item) for item in items(text)]


def ranges(text: str) -> dict[str, tuple[float, ...]]:
    named = (item.split("=") for item in items(text))
    return {name.strip(): tuple(map(float, ends.split(":"))) for name, ends in named}
