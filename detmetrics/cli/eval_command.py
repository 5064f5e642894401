"""Score detections against ground truth: AP and AR, overall and for each class."""

import argparse

from detmetrics.api.detection import evaluate, evaluate_protocols
from detmetrics.cli import detection_options, gates
from detmetrics.cli.arguments import Output, call
from detmetrics.detection.side_by_side import SideBySide
from detmetrics.findings import bad_option
from detmetrics.report.detection import detection_text, side_by_side_text

ALL = "all"
FOR_REGIONS = ("coco", "voc07", "voc12", "ultralytics", "yolov5")
FOR_POSES = ("coco", "ultralytics", "yolov5")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gt", metavar="GT", help=detection_options.GT_HELP)
    several = f"{detection_options.PREDICTIONS_HELP}; or several COCO files"
    add("predictions", metavar="PRED", nargs="+", help=several)
    gates.add_scoring_options(parser)
    detection_options.add_options(parser, ALL)


def run(options: argparse.Namespace) -> Output:
    if len(options.predictions) == 1:
        (options.predictions,) = options.predictions
    if options.protocol != ALL:
        return gates.conclude(call(evaluate, options), detection_text, options)
    if options.ci:
        raise bad_option("--ci needs a single protocol")
    options.protocols = FOR_POSES if options.iou_type == "keypoints" else FOR_REGIONS
    return gates.conclude(SideBySide(call(evaluate_protocols, options)), side_by_side_text, options)
