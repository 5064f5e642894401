"""Plain text: a file for each image, with a class, perhaps a score, and a box on each line."""

import re
from dataclasses import replace

import numpy as np

from detmetrics.findings import input_error
from detmetrics.formats.annotations import class_column
from detmetrics.formats.shapes.line_records import (
    BOX,
    images_by_file,
    leading_names,
    scored_lines,
    shapes_of_lines,
)
from detmetrics.formats.shapes.lines import LabelSource, Lines
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.geometry.box_formats import ANY_BOX_FORMAT, plausible_score_places, split_scores
from detmetrics.util.options import option_name

_DIFFICULT = re.compile(r"\s+difficult$", re.I)


def read(source: LabelSource) -> ParsedShapes:
    return _detections(source.lines, source.forced) if source.scored else _objects(source.lines)


def _objects(lines: Lines) -> ParsedShapes:
    expected = 'a class, the 4 numbers of a box, and perhaps "difficult"'
    difficult = [text[-1] in "tT" and bool(_DIFFICULT.search(text)) for text in lines.texts]
    for row in np.flatnonzero(difficult).tolist():
        lines.texts[row] = _DIFFICULT.sub("", lines.texts[row])
    boxes = lines.numbers(range(-BOX, 0), expected)
    classes = class_column(leading_names(lines, BOX, expected))
    shapes = shapes_of_lines(lines, images_by_file(lines), classes, boxes)
    flags = np.array(difficult, bool)
    return replace(shapes, box_formats=ANY_BOX_FORMAT, difficult=flags, omits_empty_images=True)


def _detections(lines: Lines, forced: bool) -> ParsedShapes:
    heads, numbers = scored_lines(lines, "a class")
    places = ["first"] if forced or not heads else plausible_score_places(numbers, presumed=False)
    if len(places) > 1:
        problem = "the score could be the first number or the last; if it is the first, pass"
        raise input_error(
            "unclear-boxes", f"{lines.files.source}: {problem} {option_name('pred_format', 'txt')}"
        )
    scores, region = split_scores(numbers, places[0])
    shapes = shapes_of_lines(lines, images_by_file(lines), class_column(heads), region)
    return replace(shapes, scores=scores, box_formats=ANY_BOX_FORMAT)
