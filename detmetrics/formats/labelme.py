"""LabelMe: a JSON file for each image."""

import math
from typing import Any

from detmetrics.findings import excerpt, input_error
from detmetrics.formats.files import read_json
from detmetrics.formats.shapes.builder import Corners, Point, ShapeBuilder, ellipse, flag, number
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes

IGNORE_LABEL = "__ignore__"  # which LabelMe reserves
POLYGONS = ("polygon", "oriented_rectangle", "rotation", "quadrilateral")
NO_REGIONS = ("point", "points", "line", "linestrip")


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source)
    with builder.reading():
        for name, image, path in source.files:
            builder.place, document = name, read_json(path)
            if not isinstance(document, dict) or "shapes" not in document:
                problem = (
                    'LabelMe files have "shapes"; for another format, give the one file itself'
                )
                raise input_error("unknown-format", f"{path}: {problem}")
            builder.start_image(image, document.get("imageHeight"), document.get("imageWidth"))
            for count, shape in enumerate(document["shapes"], 1):
                builder.place = f"shape {count} of {name}"
                _add_shape(builder, shape)
    return [builder.finish(regions_to_ignore=IGNORE_LABEL)]


def _add_shape(builder: ShapeBuilder, shape: dict[str, Any]) -> None:
    kind, label = (shape.get("shape_type") or "polygon").strip().lower(), shape["label"]
    points = [(number(x), number(y)) for x, y in shape["points"]]
    difficult = flag(shape.get("difficult") or (shape.get("flags") or {}).get("difficult"))
    group = shape.get("group_id")
    if kind == "rectangle":
        builder.add_box(label, _corners(kind, points), difficult)
    elif kind == "mask":  # its corners are pixels, both of them inside
        left, top, right, bottom = _corners(kind, points)
        builder.add_bitmap(label, (left, top, right + 1, bottom + 1), difficult, group)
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
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)
