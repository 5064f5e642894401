"""darknet's result.json, from `detector test -out`."""

import re
from dataclasses import replace
from operator import itemgetter
from typing import Any

from detmetrics.formats.shapes.builder import ShapeBuilder
from detmetrics.formats.shapes.json_files import entries_of
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import parse_json, read_text

_BOX = itemgetter("center_x", "center_y", "width", "height")
_RAW_PATH = re.compile(r'"filename":"[^"\n]*"')  # without the space that other writers leave


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source, "cxcywh")
    with builder.reading():
        for image, entry in entries_of(source.files, read=_read_document):
            builder.place = image
            builder.start_image(entry["filename"])
            for count, found in enumerate(entry["objects"], 1):
                builder.place, builder.score = f"object {count} of {image}", found.get("confidence")
                builder.add_box(found["name"], _BOX(found["relative_coordinates"]))
    return [replace(builder.finish(scored=True), relative=True)]


def _read_document(path: str) -> Any:
    """On Windows darknet leaves the backslashes of paths unescaped."""
    text = _RAW_PATH.sub(lambda found: re.sub(r"\\+", "/", found[0]), read_text(path))
    return parse_json(text, path)
