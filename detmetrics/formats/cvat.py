"""CVAT for images: one XML file for all of them."""

from typing import Any

from detmetrics.findings import input_error
from detmetrics.formats.shapes.builder import ShapeBuilder, ellipse, flag, number, numbers, rotated
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.shapes.xml_files import parse_xml

NO_REGIONS = ("points", "polyline", "skeleton")


def read(source: LabelSource) -> list[ParsedShapes]:
    if not source.forced and len(source.files.names) != 1:
        return []
    root = parse_xml(str(path := source.files.only_path()))
    if not source.forced and root.tag != "annotations":
        return []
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
    return [builder.finish([name.strip() for name in root.xpath("meta//labels/label/name/text()")])]


def _add_shape(builder: ShapeBuilder, shape: Any) -> None:
    def attributes(*keys: str) -> list[float]:
        return numbers([shape.attrib[key] for key in keys])

    label, degrees = shape.attrib["label"], number(shape.get("rotation", 0))
    difficult = flag(shape.findtext("attribute[@name='difficult']"))
    group = number(shape.get("group_id", 0)) or None
    if shape.tag == "box":
        builder.add_box(label, attributes("xtl", "ytl", "xbr", "ybr"), difficult, degrees)
    elif shape.tag == "polygon":
        pairs = (pair.split(",") for pair in shape.attrib["points"].split(";"))
        builder.add_outline(label, [(number(x), number(y)) for x, y in pairs], difficult, group)
    elif shape.tag == "ellipse":
        x, y, *radii = attributes("cx", "cy", "rx", "ry")
        builder.add_outline(
            label, rotated(ellipse(x, y, *radii), degrees, (x, y)), difficult, group
        )
    elif shape.tag == "mask":
        left, top, width, height = attributes("left", "top", "width", "height")
        builder.add_bitmap(label, (left, top, left + width, top + height), difficult, group)
    elif shape.tag in NO_REGIONS:
        builder.leave_out("unsupported-shape", "is not a region")
    elif shape.tag != "tag":  # which is about the whole image
        raise builder.unknown_shape(shape.tag)
