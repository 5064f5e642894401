"""Oriented boxes in text: a class, a centre, a size, an angle and perhaps a score on each line."""

import numpy as np

from detmetrics.formats.annotations import class_column
from detmetrics.formats.shapes.line_records import (
    BOX,
    images_by_file,
    leading_names,
    shapes_of_lines,
)
from detmetrics.formats.shapes.lines import LabelSource, trailing_numbers
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.geometry.quads import Quads


def read(source: LabelSource) -> list[ParsedShapes]:
    """Only where oriented boxes are asked for: a fifth number is more often a score or an id."""
    length = BOX + 1 + source.scored

    def fits(words: list[str]) -> bool:
        is_tracked = source.scored and words[-1].isdecimal() and words[-1] != "0"
        return trailing_numbers(words) == length and not is_tracked

    if not (source.forced or source.expected.geometry is Quads) or not source.most_lines(fits):
        return []
    lines, expected = source.lines, "a class, centre x, centre y, width, height and an angle"
    expected += ", and last the score" if source.scored else ""
    numbers = lines.numbers(range(-length, 0), expected)
    if not (sound := np.isfinite(numbers[:, BOX])).all():
        raise lines.fault(int(sound.argmin()), expected)
    classes = class_column(leading_names(lines, length, expected))
    scores = numbers[:, -1].copy() if source.scored else np.empty(0)
    images, boxes = images_by_file(lines), numbers[:, :BOX]
    shapes = shapes_of_lines(lines, images, classes, boxes, scores=scores, omits_empty_images=True)
    return shapes.in_formats("cxcywh")[0].in_angles(numbers[:, BOX])
