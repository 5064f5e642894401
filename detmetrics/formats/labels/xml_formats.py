"""Pascal VOC's XML, a file for each image, and CVAT's, one file for all."""

from pathlib import Path
from typing import Any

from lxml import etree

from detmetrics.findings import refusal
from detmetrics.formats.files import read_bytes
from detmetrics.formats.labels.builder import Builder, ellipse, flag, number, rectangle, rotated
from detmetrics.formats.labels.folders import LabelFiles
from detmetrics.formats.labels.labels import Labels


def parse_xml(path: str, parser: etree.XMLParser | None = None) -> Any:
    """The root element. Nothing outside the file is fetched, and no entity is expanded."""
    try:
        root = etree.fromstring(read_bytes(path).lstrip(), parser or _parser())
    except etree.XMLSyntaxError as error:
        raise refusal("broken-xml", f"{path}: not sound XML: {error.msg}") from None
    if root.getroottree().docinfo.internalDTD is not None and _has_entities(root):
        raise refusal("broken-xml", f"{path}: it declares XML entities, which are refused")
    return root


def _parser() -> etree.XMLParser:
    return etree.XMLParser(
        resolve_entities=False, remove_comments=True, remove_pis=True, remove_blank_text=True
    )


def _has_entities(root: Any) -> bool:
    return bool(root.getroottree().docinfo.internalDTD.entities())


def read_voc(files: LabelFiles) -> Labels:
    """An image is named after its XML file, as in the devkit: <filename> is often stale."""
    builder, parser = Builder(files.source), _parser()
    with builder.reading():
        for name, image, path in files:
            builder.place, root = name, parse_xml(path, parser)
            if root.tag.lower() != "annotation":
                raise refusal("unknown-format", f"{path}: VOC XML starts with <annotation>")
            size = _texts(_children(root).get("size", ()))
            builder.start_image(image, size.get("height"), size.get("width"))
            objects = (child for child in root if child.tag.lower() == "object")
            for count, element in enumerate(objects, 1):
                builder.place, fields = f"object {count} of {name}", _children(element)
                box = _texts(fields["bndbox"])  # its own, and not that of a <part>
                corners = (
                    number(box["xmin"]),
                    number(box["ymin"]),
                    number(box["xmax"]),
                    number(box["ymax"]),
                )
                difficult = "difficult" in fields and flag(fields["difficult"].text)
                builder.add_box(fields["name"].text, corners, difficult)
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
    def numbers(*keys: str) -> list[float]:
        return [number(shape.attrib[key]) for key in keys]

    label, degrees = shape.attrib["label"], number(shape.get("rotation", 0))
    difficult = flag(shape.findtext("attribute[@name='difficult']"))
    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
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
        x, y, *radii = numbers("cx", "cy", "rx", "ry")
        builder.add_outline(label, rotated(ellipse(x, y, *radii), degrees, (x, y)), difficult)
    elif shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        builder.add_box(label, (left, top, left + width, top + height), difficult, bitmap=True)
    elif shape.tag != "tag":  # which is about the whole image
        builder.leave_out("unsupported-shape", "is not a region")


def _children(element: Any) -> dict[str, Any]:
    return {child.tag.lower(): child for child in element}


def _texts(element: Any) -> dict[str, str | None]:
    return {child.tag.lower(): child.text for child in element}
