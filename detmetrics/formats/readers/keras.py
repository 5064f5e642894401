"""Keras YOLO: one text file, with an image and then its boxes as x1,y1,x2,y2,class on each line."""

import re

from detmetrics.formats.shapes.builder import ShapeBuilder
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import read_text
from detmetrics.util.names import IMAGE_SUFFIXES

_FIRST_BOX = re.compile(r"\s-?[\d.]+,-?[\d.]+,")
_IMAGE_AND_BOX = re.compile(r"\.[a-z]\w{1,3}[ \t]+(-?[\d.]+,){4}[^\s,]+(\s|$)", re.I)


def read(source: LabelSource) -> list[ParsedShapes]:
    if not (source.forced or _IMAGE_AND_BOX.search(source.head)):
        return []
    builder = ShapeBuilder(path := source.files.only_path())
    with builder.reading():
        for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
            builder.place = f"line {number}"
            end = first.start() if (first := _FIRST_BOX.search(line)) else len(line)
            if not (first or line.lower().endswith(IMAGE_SUFFIXES)):
                if (
                    line
                    and not line.startswith("#")
                    and (len(builder) or any(map(str.isdecimal, line)))
                ):
                    raise ValueError("expected an image, and x1,y1,x2,y2,class for each box")
                continue  # a blank line, a comment or a title
            builder.start_image(line[:end].strip())
            for box in line[end:].split():
                *corners, label = box.split(",")
                builder.add_box(label, corners)
    return [builder.finish().with_class_numbers()]
