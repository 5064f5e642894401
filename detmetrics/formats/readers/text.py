"""Plain text: a file for each image, with a class, perhaps a score, and a box on each line."""

import re
from dataclasses import replace
from typing import get_args

import numpy as np

from detmetrics.formats.annotations import class_column
from detmetrics.formats.options import ScorePlace
from detmetrics.formats.shapes.line_records import (
    BOX,
    QUAD,
    images_by_file,
    leading_names,
    scored_lines,
    shapes_of_lines,
    split_scores,
    starts_with_corners,
)
from detmetrics.formats.shapes.lines import LabelSource, Lines, trailing_numbers
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.geometry.box_formats import ANY_BOX_FORMAT

_DIFFICULT = re.compile(r"\s+difficult$", re.I)


def read(source: LabelSource) -> list[ParsedShapes]:
    if source.lines.texts and not source.most_lines(_ends_in_a_region):
        return []
    return _detections(source.lines) if source.scored else _objects(source.lines)


def _ends_in_a_region(words: list[str]) -> bool:
    """Give or take a score, or a number that ends the class's name."""
    count = trailing_numbers(words[:-1] if words[-1].lower() == "difficult" else words)
    return BOX - 1 <= count <= BOX + 2 or QUAD <= count <= QUAD + 2 or starts_with_corners(words)


def _objects(lines: Lines) -> list[ParsedShapes]:
    expected = 'a class, the 4 numbers of a box, and perhaps "difficult"'
    difficult = [text[-1] in "tT" and bool(_DIFFICULT.search(text)) for text in lines.texts]
    for row in np.flatnonzero(difficult).tolist():
        lines.texts[row] = _DIFFICULT.sub("", lines.texts[row])
    boxes = lines.numbers(range(-BOX, 0), expected)
    classes = class_column(leading_names(lines, BOX, expected))
    shapes = shapes_of_lines(lines, images_by_file(lines), classes, boxes)
    flags = np.array(difficult, bool)
    return replace(shapes, difficult=flags, omits_empty_images=True).in_formats(*ANY_BOX_FORMAT)


def _detections(lines: Lines) -> list[ParsedShapes]:
    heads, numbers = scored_lines(lines, "a class")
    images, classes, readings = images_by_file(lines), class_column(heads), []
    for place in get_args(ScorePlace):
        scores, region = split_scores(numbers, place)
        shapes = shapes_of_lines(lines, images, classes, region, place, scores=scores)
        readings += [shapes] if shapes.outlines else shapes.in_formats(*ANY_BOX_FORMAT)
    return readings
