"""Pascal VOC's XML, a file for each image, and CVAT's, one file for all."""

import operator
from pathlib import Path
from typing import Any

from lxml import etree

from detmetrics.findings import refusal
from detmetrics.formats.files import read_bytes
from detmetrics.formats.labels.builder import (
    Builder,
    ellipse,
    flag,
    number,
    numbers,
    rectangle,
    rotated,
)
from detmetrics.formats.labels.folders import LabelFiles
from detmetrics.formats.labels.labels import Labels

_OBJECT, _SIZE = (("object", "Object", "OBJECT"), ("size", "Size", "SIZE"))
_CORNERS = operator.itemgetter("xmin", "ymin", "xmax", "ymax")


def parse_xml(path: str, parser: etree.XMLParser | None = None) -> Any:
    """The root element. Nothing is fetched, and no entity expanded."""
    content = read_bytes(path).lstrip()
    try:
        root = etree.fromstring(content, parser or _parser())
    except etree.XMLSyntaxError as error:
        raise refusal("broken-xml", f"{path}: not sound XML: {error.msg}") from None
    declarations = root.getroottree().docinfo.internalDTD if b"!" in content else None
    if declarations is not None and declarations.entities():
        raise refusal("broken-xml", f"{path}: it declares XML entities, which are refused")
    return root


def _parser() -> etree.XMLParser:
    return etree.XMLParser(
        resolve_entities=False,
        collect_ids=False,
        remove_comments=True,
        remove_pis=True,
        remove_blank_text=True,
    )


def read_voc(files: LabelFiles) -> Labels:
    """An image is named after its XML file, as in the devkit: <filename> is often stale."""
    builder, parser = Builder(files.source), _parser()
    with builder.reading():
        for name, image, path in files:
            builder.place, root = name, parse_xml(path, parser)
            if root.tag.lower() != "annotation":
                raise refusal("unknown-format", f"{path}: VOC XML starts with <annotation>")
            size = next(root.iterchildren(*_SIZE), ())
            sides = {side.tag.lower(): side.text for side in size}
            builder.start_image(image, sides.get("height"), sides.get("width"))
            for count, element in enumerate(root.iterchildren(*_OBJECT), 1):
                builder.place = f"object {count} of {name}"
                fields = {field.tag.lower(): field for field in element}
                box = {
                    side.tag.lower(): side.text for side in fields["bndbox"]
                }  # not that of a <part>
                difficult = "difficult" in fields and flag(fields["difficult"].text)
                builder.add_box(fields["name"].text, numbers(_CORNERS(box)), difficult)
    return builder.finish()


def read_cvat(path: Path, root: Any) -> Labels:
    if root.find("track") is not None or root.find("image") is None:
        problem = 'it has tracks or no <image>; export it as "CVAT for images"'
        raise refusal("unknown-format", f"{path}: {problem}")
    builder = Builder(path)
    with builder.reading():
        for image in root.iterfind("image"):
            builder.place = f"the image at line {image.sourceline}"
            builder.start_image(image.attrib["name"], image.get("height"), image.get("width"))
            for shape in image:
                builder.place = f"the {shape.tag} at line {shape.sourceline}"
                _add_cvat_shape(builder, shape)
    return builder.finish([name.strip() for name in root.xpath("meta//labels/label/name/text()")])


def _add_cvat_shape(builder: Builder, shape: Any) -> None:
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
