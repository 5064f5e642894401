"""VisDrone: a text file for each image, with a box, a score, a category and two flags a line."""

from dataclasses import replace

import numpy as np

from detmetrics.formats.annotations import IdColumn
from detmetrics.formats.shapes.ignore_regions import IGNORE_REGION
from detmetrics.formats.shapes.line_records import BOX, images_by_file, shapes_of_lines
from detmetrics.formats.shapes.lines import LabelSource, is_number
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.geometry.box_formats import LARGEST_FRACTION

CLASSES = (
    IGNORE_REGION, "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle",
    "awning-tricycle", "bus", "motor",
)  # fmt: skip
OTHERS = 11  # a category that is not scored, and that excuses detections as a region does
COLUMNS, SCORE, CATEGORY = 8, 4, 5
EXPECTED = f"left, top, width, height, score, a category from 0 to {OTHERS}, truncation, occlusion"


def read(source: LabelSource) -> list[ParsedShapes]:
    if not source.most_lines(_fits):
        return []
    lines = source.lines
    numbers = lines.numbers(range(COLUMNS), EXPECTED)
    if not (known := np.isin(numbers[:, CATEGORY], range(OTHERS + 1))).all():
        raise lines.fault(int(known.argmin()), EXPECTED)
    codes, scores = numbers[:, CATEGORY].astype(np.int32) % OTHERS, numbers[:, SCORE].copy()
    shapes = shapes_of_lines(
        lines, images_by_file(lines), IdColumn(CLASSES, codes), numbers[:, :BOX]
    )
    shapes = replace(shapes, scores=scores) if source.scored else replace(shapes, crowd=scores == 0)
    return replace(shapes, relative=False).in_formats("xywh")


def _fits(words: list[str]) -> bool:
    if len(words) != COLUMNS or not all(map(is_number, words)):
        return False
    *box, score, category, truncation, occlusion = map(float, words)
    are_flags = category in range(OTHERS + 1) and {truncation, occlusion} <= {-1, 0, 1, 2}
    return are_flags and 0 <= score <= 1 and max(box[1:]) > LARGEST_FRACTION
