"""Supervisely: a JSON file for each image, in the folder ann of each data set."""

import base64
import contextlib
import math
import re
import zlib
from functools import partial
from typing import Any

from detmetrics.formats.shapes.builder import Point, ShapeBuilder, number, pairs
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.outlines import MAX_PAINTED_PIXELS, png_bitmap
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import read_json

NO_REGIONS = ("point", "line", "polyline", "graph")
SCORE_TAGS = ("confidence", "confidence-model", "conf")
PNG_SIZE = slice(16, 24)  # the bytes of its width and height
_ANN = re.compile(r"(^|/)ann/")


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source)
    with builder.reading():
        for name, image, path in source.files:
            builder.place, document = name, read_json(path)
            size = document["size"]
            builder.start_image(_ANN.sub(r"\1", image), size["height"], size["width"])
            for count, shape in enumerate(document["objects"], 1):
                builder.place = f"object {count} of {name}"
                if source.scored:
                    tags = (tag for tag in shape.get("tags", ()) if tag["name"] in SCORE_TAGS)
                    builder.score = next((tag.get("value") for tag in tags), None)
                _add_shape(builder, shape)
    return [builder.finish(scored=source.scored)]


def _add_shape(builder: ShapeBuilder, shape: dict[str, Any]) -> None:
    label, kind = shape["classTitle"], shape["geometryType"]
    if kind == "rectangle":
        builder.add_box(label, _box(shape["points"]["exterior"]))
    elif kind == "oriented_bbox":
        degrees = math.degrees(number(shape["angle"]))
        builder.add_turned_box(label, _box(shape["points"]), False, degrees)
    elif kind == "polygon":
        rings = [shape["points"]["exterior"], *shape["points"].get("interior", ())]
        builder.add_outline(label, _with_holes(*map(pairs, rings)))
    elif kind in ("bitmap", "alpha_mask"):
        content, ((x, y),) = _unpacked(shape["bitmap"]["data"]), pairs([shape["bitmap"]["origin"]])
        width, height = divmod(int.from_bytes(content[PNG_SIZE], "big"), 1 << 32)
        builder.add_bitmap(label, (x, y, x + width, y + height), partial(png_bitmap, content))
    elif kind in NO_REGIONS:
        builder.leave_out("unsupported-shape", f"is a {kind}, not a region")
    else:
        raise builder.unknown_shape(kind)


def _box(corners: list[Any]) -> tuple[float, ...]:
    """Both corners are pixels inside it."""
    (x, y), (other_x, other_y) = pairs(corners)
    return min(x, other_x), min(y, other_y), max(x, other_x) + 1, max(y, other_y) + 1


def _with_holes(outline: list[Point], *holes: list[Point]) -> list[Point]:
    """One ring, which goes out to each hole and back. What it encloses twice stays empty."""
    detours = ([outline[0], *hole, hole[0]] for hole in holes if hole and outline)
    points = [point for detour in detours for point in detour]
    return [*outline, *points, *outline[:1]] if points else outline


def _unpacked(data: str) -> bytes:
    content = base64.b64decode(data)
    with contextlib.suppress(zlib.error):  # its own reader takes a bare PNG too
        return zlib.decompressobj().decompress(
            content, min(MAX_PAINTED_PIXELS, 200 * len(content) + 4096)
        )
    return content
