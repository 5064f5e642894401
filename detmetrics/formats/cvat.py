"""CVAT for images: one XML file for all of them."""

from typing import Any

from detmetrics.findings import input_error
from detmetrics.formats.shapes.builder import (
    ShapeBuilder,
    ellipse,
    flag,
    number,
    numbers,
    rectangle,
    rotated,
)
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.shapes.xml_files import parse_xml


def read(source: LabelSource) -> ParsedShapes | None:
    if not source.forced and len(source.files.names) != 1:
        return None
    root = parse_xml(str(path := source.files.only_path()))
    if not source.forced and root.tag != "annotations":
        return None
    if root.find("track") is not None or root.find("image") is None:
        problem = 'it has tracks or no <image>; export it as "CVAT for images"'
        raise input_error("unknown-format", f"{path}: {problem}")
    builder = ShapeBuilder(path)
    with builder.reading():
        for image in root.iterfind("image"):
            builder.place = f"the image at line {image.sourceline}"
            builder.start_image(image.attrib["name"], image.get("height"), image.get("width"))
            for shape in image:
                builder.place = f"the {shape.tag} at line {shape.sourceline}"
                _add_shape(builder, shape)
    return builder.finish([name.strip() for name in root.xpath("meta//labels/label/name/text()")])


def _add_shape(builder: ShapeBuilder, shape: Any) -> None:
    def attributes(*keys: str) -> list[float]:
        return numbers([shape.attrib[key] for key in keys])

    label, degrees = shape.attrib["label"], number(shape.get("rotation", 0))
    difficult = flag(shape.findtext("attribute[@name='difficult']"))
    if shape.tag == "box":
        left, top, right, bottom = attributes("xtl", "ytl", "xbr", "ybr")
        if degrees:
            centre = (left + right) / 2, (top + bottom) / 2
            corners = rotated(rectangle(left, top, right, bottom), degrees, centre)
            builder.add_outline(label, corners, difficult)
        else:
            builder.add_box(label, (left, top, right, bottom), difficult)
    elif shape.tag == "polygon":
        pairs = (pair.split(",") for pair in shape.attrib["points"].split(";"))
        group = number(shape.get("group_id", 0)) or None
        builder.add_outline(label, [(number(x), number(y)) for x, y in pairs], difficult, group)
    elif shape.tag == "ellipse":
        x, y, *radii = attributes("cx", "cy", "rx", "ry")
        builder.add_outline(label, rotated(ellipse(x, y, *radii), degrees, (x, y)), difficult)
    elif shape.tag == "mask":
        left, top, width, height = attributes("left", "top", "width", "height")
        builder.add_box(label, (left, top, left + width, top + height), difficult, bitmap=True)
    elif shape.tag != "tag":  # which is about the whole image
        builder.leave_out("unsupported-shape", "is not a region")
