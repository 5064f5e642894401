"""DOTA: a text file for each image, with four corners and a class on each line."""

import numpy as np

from detmetrics.formats.annotations import class_column
from detmetrics.formats.shapes.line_records import (
    QUAD,
    images_by_file,
    shapes_of_lines,
    starts_with_corners,
)
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes


def read(source: LabelSource) -> list[ParsedShapes]:
    lines = source.lines
    if not source.most_lines(starts_with_corners):
        return []
    expected = "the x, y of four corners, a class, and perhaps 0 or 1 for difficult"
    corners = lines.numbers(range(QUAD), expected)
    names, difficult = [], []
    for row, text in enumerate(lines.texts):
        if not (words := text.split()[QUAD:]):
            raise lines.fault(row, expected)
        difficult.append(len(words) > 1 and words[-1].isdecimal() and words.pop() != "0")
        names.append(" ".join(words))
    images, classes = images_by_file(lines), class_column(names)
    return [shapes_of_lines(lines, images, classes, corners, difficult=np.array(difficult, bool))]
