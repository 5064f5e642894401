"""Pascal VOC: an XML file for each image."""

import operator
from typing import Any

from detmetrics.findings import input_error
from detmetrics.formats.shapes.builder import ShapeBuilder, flag, number
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.shapes.xml_files import parse_xml, xml_parser
from detmetrics.formats.table import GT, what_is_read

_OBJECT, _SIZE = (("object", "Object", "OBJECT"), ("size", "Size", "SIZE"))
_CORNERS = operator.itemgetter("xmin", "ymin", "xmax", "ymax")


def read(source: LabelSource) -> list[ParsedShapes]:
    """An image is named after its XML file, as in the devkit: <filename> is often stale."""
    builder, parser = ShapeBuilder(source.files.source), xml_parser()
    with builder.reading():
        for name, image, path in source.files:
            builder.place, root = name, parse_xml(path, parser)
            if root.tag.lower() != "annotation":
                problem = f"it starts with <{root.tag}>, and VOC's XML with <annotation>"
                raise input_error("unknown-format", f"{path}: {problem}. {what_is_read(GT)}")
            size = next(root.iterchildren(*_SIZE), ())
            sides = {side.tag.lower(): side.text for side in size}
            builder.start_image(image, sides.get("height"), sides.get("width"))
            for count, element in enumerate(root.iterchildren(*_OBJECT), 1):
                builder.place = f"object {count} of {name}"
                fields = {field.tag.lower(): field for field in element}
                box = {side.tag.lower(): side.text for side in fields["bndbox"]}  # not a <part>'s
                difficult = "difficult" in fields and flag(fields["difficult"].text)
                degrees = _rotation(fields["attributes"]) if "attributes" in fields else 0
                builder.add_turned_box(fields["name"].text, _CORNERS(box), difficult, degrees)
    return [builder.finish()]


def _rotation(attributes: Any) -> float:
    """CVAT's export keeps it among an object's attributes."""
    return number(attributes.findtext("attribute[name='rotation']/value") or 0)
