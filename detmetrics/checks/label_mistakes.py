"""Ground truth that is valid as written, but looks mistaken. It is scored as written."""

from collections.abc import Iterator

import numpy as np

from detmetrics.checks.symptoms import repeated_rows
from detmetrics.findings import Code, Finding, finding
from detmetrics.formats.joining.sample import DETECTIONS, rows_of_some_images
from detmetrics.geometry.box_formats import are_fractions, possible_formats, sample_of
from detmetrics.geometry.boxes import Boxes
from detmetrics.native import F64Grid
from detmetrics.tables import GroundTruth
from detmetrics.util.input_records import BATCHES

MANY_CROWDS, FEWEST_CROWDS = 0.25, 3  # COCO has 1%
CROWD_SIZE = 2  # how many times an object's area a crowd has at least, as a rule
MANY_REPEATS, FEWEST_REPEATS = 0.2, 2
MANY_YOLO_REPEATS = 0.01  # Ultralytics drops them, so even a few make its numbers differ


def about_labels(truth: GroundTruth, drops_repeats: bool = False) -> Iterator[Finding]:
    if len(truth.images) == 0:
        return
    repeats = () if drops_repeats else _repeats(truth)
    for code, problem in (*_crowds(truth), *_boxes(truth), *repeats):
        yield finding(code, f"{truth.record['source']}: {problem}")


def _crowds(truth: GroundTruth) -> Iterator[tuple[Code, str]]:
    count = np.count_nonzero(truth.crowd)
    if truth.record["format"] != "coco" or count < max(
        FEWEST_CROWDS, MANY_CROWDS * len(truth.crowd)
    ):
        return
    crowds, others = truth.areas[truth.crowd], truth.areas[~truth.crowd]
    if len(others) == 0 or np.median(crowds) < CROWD_SIZE * np.median(others):
        problem = (
            f"{count:,} of the {len(truth.crowd):,} annotations are crowds, "
            "which need not be found. "
            'CVAT marks every painted mask so; if they are single objects, set "iscrowd" to 0'
        )
        yield "many-crowds", problem


def _boxes(truth: GroundTruth) -> Iterator[tuple[Code, str]]:
    """Of the formats that prescribe one layout, and so had none judged."""
    if truth.record["format"] not in ("coco", BATCHES) or not isinstance(truth.geometry, Boxes):
        return
    rows = sample_of(truth.images, DETECTIONS)
    boxes, extents = truth.boxes[rows], truth.catalogue.image_sizes[truth.images[rows], ::-1]
    for code, problem in box_mistakes(boxes, extents):
        has_option = code == "boxes-xyxy" and truth.record["format"] == BATCHES
        yield code, problem + "; if so, pass box_format='xyxy'" * has_option


def box_mistakes(boxes: F64Grid, extents: F64Grid) -> Iterator[tuple[Code, str]]:
    """Of true boxes that should be x, y, width and height in pixels."""
    rows = sample_of(boxes, DETECTIONS)
    if are_fractions(boxes[rows]):
        yield "boxes-normalised", "the true boxes look normalised to 0..1, and are taken as pixels"
    elif possible_formats(boxes[rows], extents[rows]) == ["xyxy"]:
        problem = "the true boxes look like corners, x1, y1, x2, y2"
        yield "boxes-xyxy", f"{problem}, and are taken as x, y, width, height"


def _repeats(truth: GroundTruth) -> Iterator[tuple[Code, str]]:
    rows = rows_of_some_images(truth.images, np.ones(len(truth.catalogue.image_ids), bool))
    count = len(repeated_rows(truth, rows))
    many = MANY_YOLO_REPEATS if truth.record["format"] == "yolo" else MANY_REPEATS
    if count >= max(FEWEST_REPEATS, many * len(rows)):
        problem = (
            f"about {count / len(rows):.1%} of the objects repeat another exactly, and each repeat "
            "has to be found again; remove the duplicates"
        )
        yield "duplicate-objects", problem
