"""CVAT for images: one XML file for all of them."""

import collections
import re
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import input_error
from detmetrics.formats.shapes.builder import (
    ShapeBuilder,
    ellipse,
    flag,
    number,
    numbers,
    pairs,
    rotated,
)
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.outlines import require_paintable
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.shapes.xml_files import parse_xml
from detmetrics.formats.source.files import read_head

NO_REGIONS = ("points", "polyline", "skeleton")
_ROOT = re.compile(r"<annotations[\s>]")
_CORNERS = itemgetter("xtl", "ytl", "xbr", "ybr")


def read(source: LabelSource) -> list[ParsedShapes]:
    """Several files are the exports of several tasks."""
    if not (source.forced or is_cvat(source)):
        return []
    builder, classes = ShapeBuilder(source.files.source), []
    with builder.reading():
        for name, _, path in source.files:
            root = parse_xml(path)
            if root.find("track") is not None or root.find("image") is None:
                problem = 'it has no <image>, or tracks too; export it as "CVAT for images"'
                raise input_error("unknown-format", f"{path}: {problem}")
            where = f" of {name}" if len(source.files.names) > 1 else ""
            images = root.findall("image")
            subset = [image for image in images if image.get("subset") == source.split]
            for image in subset if source.split and subset else images:
                builder.place = f"the image at line {image.sourceline}{where}"
                builder.start_image(image.attrib["name"], image.get("height"), image.get("width"))
                for shape in image:
                    add_shape(builder, shape, shape.attrib, where)
            classes += declared_labels(root)
    return [builder.finish(classes)]


def images_by_subset(path: Path) -> dict[str, list[str]]:
    subsets = collections.defaultdict(list)
    if "subset" in read_head(path):
        for image in parse_xml(str(path)).iterfind("image[@subset][@name]"):
            subsets[image.get("subset")].append(image.get("name"))
    return dict(subsets)


def is_cvat(source: LabelSource) -> bool:
    return bool(_ROOT.search(source.head))


def declared_labels(root: Any) -> list[str]:
    return [name.strip() for name in root.xpath("meta//labels/label/name/text()")]


def add_shape(builder: ShapeBuilder, shape: Any, owner: Any, where: str = "") -> None:
    """`owner` has the label and the group: the shape's own attributes, or its track's."""
    kind, fields = shape.tag, shape.attrib
    builder.place = f"the {kind} at line {shape.sourceline}{where}"
    label, degrees = owner["label"], number(fields["rotation"]) if "rotation" in fields else 0
    difficult = len(shape) > 0 and flag(shape.findtext("attribute[@name='difficult']"))
    if kind == "box":
        return builder.add_turned_box(label, _CORNERS(fields), difficult, degrees)
    group = number(owner.get("group_id", 0)) or None
    if kind == "polygon":
        points = pairs([pair.split(",") for pair in fields["points"].split(";")])
        builder.add_outline(label, points, difficult, group)
    elif kind == "ellipse":
        x, y, *radii = numbers([fields[key] for key in ("cx", "cy", "rx", "ry")])
        outline = rotated(ellipse(x, y, *radii), degrees, (x, y))
        builder.add_outline(label, outline, difficult, group)
    elif kind == "mask":
        x, y, width, height = numbers([fields[key] for key in ("left", "top", "width", "height")])
        bitmap = partial(_decoded, fields.get("rle", ""), int(height), int(width))
        builder.add_bitmap(label, (x, y, x + width, y + height), bitmap, difficult, group)
    elif kind in NO_REGIONS:
        builder.leave_out("unsupported-shape", "is not a region")
    elif kind != "tag":  # which is about the whole image
        raise builder.unknown_shape(kind)
    return None


def _decoded(rle: str, height: int, width: int) -> NDArray[Any]:
    """The runs go along the rows of the mask's box, and the first is unpainted."""
    require_paintable(height, width)
    if sum(runs := list(map(int, rle.split(",")))) != height * width or min(runs) < 0:
        raise ValueError("its runs do not add up to its width times its height")
    return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(height, width)
