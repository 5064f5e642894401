"""The VGG Image Annotator, versions 1 and 2: its JSON export, its project file and its CSV."""

import collections
import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from detmetrics.formats.annotations import class_column
from detmetrics.formats.csv_tables import plain_heading, read_table
from detmetrics.formats.shapes.builder import ShapeBuilder, ellipse, number, numbers, pairs, rotated
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import UNNAMED_CLASS, ParsedShapes
from detmetrics.formats.source.files import read_json

COLUMNS = {
    "filename": ["filename"],
    "shape_attributes": ["regionshapeattributes"],
    "region_attributes": ["regionattributes"],
}


def read(source: LabelSource) -> list[ParsedShapes]:
    """VIA has no field for the class: any attribute of the regions may be it."""
    is_json = source.head.startswith("{")
    if not (
        is_json or source.forced or "regionshapeattributes" in plain_heading(source.head[:4096])
    ):
        return []
    builder = ShapeBuilder(path := source.files.only_path(), "xywh")
    attributes: list[dict[str, Any]] = []
    with builder.reading():
        for image, regions in (_from_json if is_json else _from_table)(builder, path):
            builder.start_image(image)
            for count, region in enumerate(regions, 1):
                builder.place = f"region {count} of {image}"
                _add_shape(builder, region["shape_attributes"])
                if len(builder) > len(attributes):
                    attributes.append(dict(region.get("region_attributes") or {}))
    keys = dict.fromkeys(itertools.chain.from_iterable(attributes))
    choices = {key: class_column([_text(own.get(key)) for own in attributes]) for key in keys}
    choices = {key: column for key, column in choices.items() if column.keys != [""]}
    return [replace(builder.finish(), class_choices=choices)]


def _from_json(builder: ShapeBuilder, path: Path) -> Iterator[tuple[str, Any]]:
    document = read_json(path)
    for key, entry in document.get("_via_img_metadata", document).items():
        builder.place, regions = f"the entry {key!r}", entry["regions"]
        yield entry["filename"], regions.values() if isinstance(regions, dict) else regions


def _from_table(builder: ShapeBuilder, path: Path) -> Iterator[tuple[str, Any]]:
    builder.place = "its header"
    by_image: dict[str, list[Any]] = collections.defaultdict(list)
    if not (table := read_table(path, COLUMNS, lambda roles: len(roles) == len(COLUMNS))):
        raise KeyError("region_shape_attributes")
    for line, image, *cells in zip(
        table.lines, *map(table.cells.__getitem__, COLUMNS), strict=True
    ):
        builder.place = f"line {line}"
        shape, attributes = map(json.loads, cells)
        region = {"shape_attributes": shape, "region_attributes": attributes}
        by_image[image] += [region] if shape else []
    yield from by_image.items()


def _add_shape(builder: ShapeBuilder, shape: dict[str, Any]) -> None:
    if (kind := shape["name"]) == "rect":
        builder.add_box(UNNAMED_CLASS, (shape["x"], shape["y"], shape["width"], shape["height"]))
    elif kind in ("polygon", "polyline"):  # people draw outlines with either tool
        points = list(zip(shape["all_points_x"], shape["all_points_y"], strict=True))
        builder.add_outline(UNNAMED_CLASS, pairs(points))
    elif kind in ("circle", "ellipse"):
        radii = ("r", "r") if kind == "circle" else ("rx", "ry")
        x, y, *sides = numbers([shape[key] for key in ("cx", "cy", *radii)])
        degrees = math.degrees(number(shape.get("theta", 0)))
        builder.add_outline(UNNAMED_CLASS, rotated(ellipse(x, y, *sides), degrees, (x, y)))
    elif kind == "point":
        builder.leave_out("unsupported-shape", "is a point, not a region")
    else:
        raise builder.unknown_shape(kind)


def _text(value: Any) -> str:
    """A checkbox's value has a key for each tick."""
    if isinstance(value, dict):
        return ", ".join(key for key, ticked in value.items() if ticked)
    return "" if value is None else str(value).strip()
