"""Create ML: a list of images, with the centre and the size of each box in pixels."""

from operator import itemgetter
from typing import Any

from detmetrics.formats.shapes.builder import ShapeBuilder
from detmetrics.formats.shapes.json_files import entries_of
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes

_BOX = itemgetter("x", "y", "width", "height")


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source, "cxcywh")
    with builder.reading():
        for image, entry in entries_of(source.files):
            builder.place = image
            builder.start_image(_either(entry, "image", "imagefilename", "imageFilename"))
            for count, box in enumerate(_either(entry, "annotations", "annotation"), 1):
                builder.place, builder.score = f"box {count} of {image}", box.get("confidence")
                builder.add_box(box["label"], _BOX(box["coordinates"]))
    return [builder.finish(scored=source.scored)]


def _either(entry: dict[str, Any], *keys: str) -> Any:
    """Apple's documents and the annotation tools name things differently."""
    for key in keys:
        if key in entry:
            return entry[key]
    raise KeyError(keys[0])
