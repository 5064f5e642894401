"""XML files, read so that nothing is fetched and no entity is expanded."""

from typing import Any

from lxml import etree

from detmetrics.findings import input_error
from detmetrics.formats.source.files import read_bytes


def parse_xml(path: str, parser: etree.XMLParser | None = None) -> Any:
    """The root element."""
    content = read_bytes(path).lstrip()
    try:
        root = etree.fromstring(content, parser or xml_parser())
    except etree.XMLSyntaxError as error:
        raise input_error("broken-xml", f"{path}: not sound XML: {error.msg}") from None
    declarations = root.getroottree().docinfo.internalDTD if b"!" in content else None
    if declarations is not None and declarations.entities():
        raise input_error("broken-xml", f"{path}: it declares XML entities, which are refused")
    return root


def xml_parser() -> etree.XMLParser:
    return etree.XMLParser(
        resolve_entities=False,
        collect_ids=False,
        remove_comments=True,
        remove_pis=True,
        remove_blank_text=True,
    )
