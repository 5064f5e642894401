"""LabelMe: a JSON file for each image."""

import base64
import math
from functools import partial
from typing import Any

from numpy.typing import NDArray

from detmetrics.findings import excerpt, input_error
from detmetrics.formats.shapes.builder import Corners, Point, ShapeBuilder, ellipse, flag, pairs
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.outlines import png_bitmap
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import read_json

POLYGONS = ("polygon", "oriented_rectangle", "rotation", "quadrilateral")
NO_REGIONS = ("point", "points", "line", "linestrip")


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source)
    with builder.reading():
        for name, image, path in source.files:
            builder.place, document = name, read_json(path)
            if not isinstance(document, dict) or "shapes" not in document:
                problem = 'it has no "shapes", unlike LabelMe\'s files; move it out of their folder'
                raise input_error("unknown-format", f"{path}: {problem}")
            builder.start_image(image, document.get("imageHeight"), document.get("imageWidth"))
            for count, shape in enumerate(document["shapes"], 1):
                builder.place = f"shape {count} of {name}"
                _add_shape(builder, shape)
    return [builder.finish()]


def _add_shape(builder: ShapeBuilder, shape: dict[str, Any]) -> None:
    kind, label = (shape.get("shape_type") or "polygon").strip().lower(), shape["label"]
    points = pairs(shape["points"])
    marked = shape.get("difficult") or (shape.get("flags") or {}).get("difficult")
    difficult = bool(marked) and flag(marked)
    group = shape.get("group_id")
    if kind == "rectangle":
        builder.add_box(label, _corners(kind, points), difficult)
    elif kind == "mask":  # its corners are pixels, both of them inside
        left, top, right, bottom = map(int, _corners(kind, points))
        bitmap = partial(_decoded, shape.get("mask") or "")
        builder.add_bitmap(label, (left, top, right + 1, bottom + 1), bitmap, difficult, group)
    elif kind in POLYGONS:
        builder.add_outline(label, points, difficult, group)
    elif kind == "circle":
        centre, on_rim = points
        radius = math.dist(centre, on_rim)
        builder.add_outline(label, ellipse(*centre, radius, radius), difficult, group)
    elif kind in NO_REGIONS:
        builder.leave_out("unsupported-shape", f"is a {excerpt(kind)}, not a region")
    else:
        raise builder.unknown_shape(kind)


def _corners(kind: str, points: list[Point]) -> Corners:
    """A box may be drawn from any corner."""
    if len(points) not in (2, 4):
        raise ValueError(f"a {kind} needs 2 corners, not {len(points)}")
    xs, ys = map(sorted, zip(*points, strict=True))
    return xs[0], ys[0], xs[-1], ys[-1]


def _decoded(mask: str) -> NDArray[Any]:
    return png_bitmap(base64.b64decode(mask))
