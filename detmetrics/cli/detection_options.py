"""The options of `evaluate` on the command line. Each `dest` is one of its arguments."""

import argparse
from typing import get_args

from detmetrics.cli.arguments import integers, items, numbers
from detmetrics.detection.protocol import PROTOCOLS
from detmetrics.formats.options import GtFormat, PredFormat, ScorePlace, SizeBy
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.geometry.iou_types import IOU_TYPES
from detmetrics.stats.average_precision import INTEGRATORS

GT_HELP = "a data YAML, a data set, or labels in any format: a file, folder or archive"
PREDICTIONS_HELP = "a run's folder, or predictions with scores in any format; - is standard input"


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gt", metavar="GT", help=GT_HELP)
    parser.add_argument("predictions", metavar="PRED", help=PREDICTIONS_HELP)


def add_options(parser: argparse.ArgumentParser, *more_protocols: str) -> None:
    add = parser.add_argument_group("detection: rules").add_argument
    kinds = "boxes (default), masks, poses, oriented boxes or the boundaries of masks"
    add("--iou-type", choices=IOU_TYPES, default="bbox", help=kinds)
    add("--protocol", choices=[*PROTOCOLS, *more_protocols], default="coco", help="default: coco")
    add("--iou", dest="iou_thresholds", type=numbers, metavar="0.5,0.75", help="IoU thresholds")
    add("--max-dets", type=integers, metavar="1,10,300", help="limits for each image and class")
    add("--area-ranges", type=ranges, metavar="NAME=MIN:MAX,...", help="sizes in square pixels")
    add("--integrator", choices=INTEGRATORS, help="how a precision-recall curve becomes AP")
    add("--class-agnostic", action="store_true", default=None, help="match across classes")
    flagged = 'do not count objects marked "ignore" or "difficult"'
    add("--use-ignore-flag", action=argparse.BooleanOptionalAction, help=flagged)
    add("--sigmas", type=numbers, metavar="0.026,0.025,...", help="one for each keypoint")
    band = "a boundary's width, as a share of the image's diagonal"
    add("--dilation-ratio", type=float, metavar="0.02", help=band)
    sized = "the area of a mask result that also has a box (default: box)"
    add("--size-by", choices=get_args(SizeBy), default="box", help=sized)
    add("--hierarchy", metavar="FILE", help="for openimages: the JSON of its classes")
    add("--image-labels", metavar="FILE", help="for openimages: the CSV of verified labels")

    add = parser.add_argument_group("detection: subsets").add_argument
    add("--only-images", type=items, metavar="A,B", help="image ids or file names")
    add("--only-classes", type=items, metavar="A,B", help="class ids or names")
    add("--image-set", metavar="FILE", help="image names, one on each line")
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser, *, results_are_coco: bool = False) -> None:
    add = parser.add_argument_group("detection: what the files may not tell").add_argument
    add("--split", metavar="NAME", help="of a data set that has several, such as val or test")
    add("--images", metavar="DIR_OR_CSV", help="the images, or a table of image, width, height")
    lists = "names for class numbers: a list, data.yaml, a COCO file, coco80 or coco91"
    add("--classes", metavar="FILE", help=lists)
    add("--gt-classes", metavar="FILE", help="the same, for the ground truth alone")
    add("--first-class-id", type=int, choices=(0, 1), help="where the predictions' classes start")
    recognised = "default: recognised from the content; one of %(choices)s"
    add("--gt-format", choices=get_args(GtFormat), metavar="NAME", help=recognised)
    add("--gt-box-format", choices=get_args(BoxFormat), help="for text files and tables")
    if results_are_coco:
        return
    add("--pred-format", choices=get_args(PredFormat), metavar="NAME", help=recognised)
    add("--pred-box-format", choices=get_args(BoxFormat))
    add("--score-place", choices=get_args(ScorePlace), help="among the numbers of a line of text")
    unknown = "leave out results whose image or class the ground truth lacks"
    add("--ignore-unknown", action="store_true", help=unknown)


def ranges(text: str) -> dict[str, tuple[float, ...]]:
    named = (item.split("=") for item in items(text))
    return {name.strip(): tuple(map(float, ends.split(":"))) for name, ends in named}
