"""PNG files: checking every one, and decoding the kinds in which label maps usually come."""

import re
import struct
from typing import Any, NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from detmetrics.formats.images.png_kernels import unfilter

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE = 0, 2, 3
PIXEL_BYTES = {(GREY, 8): 1, (PALETTE, 8): 1, (GREY, 16): 2, (RGB, 8): 3}
MOST_PALETTE_BYTES = 3 * 256
BEST_PACKING_RATIO = 1032  # that deflate can reach
_HEADER, _LENGTH_AND_KIND = struct.Struct(">IIBBBBB"), struct.Struct(">I4s")
# A chunk whose name starts with a small letter may be skipped. Any other changes the picture.
_OPTIONAL = rb"(?:[a-z][A-Za-z]{3})*"
_SOUND_ORDER = re.compile(b"IHDR%s(?:PLTE%s)?(?:IDAT)+%sIEND" % (_OPTIONAL, _OPTIONAL, _OPTIONAL))


class Png(NamedTuple):
    width: int
    height: int
    depth: int
    colour_type: int
    plain: bool  # not animated or interlaced, nor packed or filtered in an unknown way
    palette: bytes | None
    data: bytes

    @property
    def decodable(self) -> bool:
        return self.plain and (self.colour_type, self.depth) in PIXEL_BYTES


def parse_png(content: bytes) -> Png:
    """Raises ValueError unless the file is whole and every checksum is right."""
    chunks: dict[bytes, list[bytes]] = {b"IHDR": [], b"PLTE": [], b"IDAT": []}
    at, kind, kinds = len(SIGNATURE), b"", []
    while kind != b"IEND":
        if at + _LENGTH_AND_KIND.size > len(content):
            raise ValueError("the PNG file is cut short")
        length, kind = _LENGTH_AND_KIND.unpack_from(content, at)
        checked, at = content[at + 4 : at + 8 + length], at + 12 + length
        if at > len(content):
            raise ValueError("the PNG file is cut short")
        if deflate.crc32(checked) != int.from_bytes(content[at - 4 : at], "big"):
            raise ValueError("the PNG file is corrupt: a chunk fails its checksum")
        kinds.append(kind)
        if kind in chunks:
            chunks[kind].append(checked[4:])
    headers, palettes, data = chunks.values()
    if not _SOUND_ORDER.fullmatch(b"".join(kinds)) or len(headers[0]) != _HEADER.size:
        raise ValueError("the PNG file is corrupt: a chunk is missing, unknown or out of place")
    width, height, depth, colour_type, *methods = _HEADER.unpack(headers[0])
    palette = b"".join(palettes) if colour_type == PALETTE else None
    if palette and (len(palette) % 3 or len(palette) > MOST_PALETTE_BYTES):
        raise ValueError("the PNG file is corrupt: its palette is not a list of up to 256 colours")
    plain = not any(methods) and b"acTL" not in kinds
    return Png(width, height, depth, colour_type, plain, palette, b"".join(data))


def decode_png(png: Png) -> NDArray[Any]:
    """The pixels of a decodable file, whose size has been judged."""
    size = PIXEL_BYTES[png.colour_type, png.depth]
    row_bytes = png.width * size
    expected = png.height * (row_bytes + 1)
    try:
        most_bytes = min(expected, BEST_PACKING_RATIO * len(png.data) + 1)
        filtered = deflate.zlib_decompress(png.data, most_bytes)
    except deflate.DeflateError:
        filtered = bytearray()
    pixels = np.empty(png.height * row_bytes, np.uint8)
    rows, blank_row = np.frombuffer(filtered, np.uint8), np.zeros(row_bytes, np.uint8)
    if len(rows) != expected or not unfilter(rows, size, blank_row, pixels):
        raise ValueError("the PNG file is corrupt: its pixels cannot be unpacked")
    if png.colour_type == RGB:
        return pixels.reshape(png.height, png.width, 3)
    return (pixels.view(">u2") if size == 2 else pixels).reshape(png.height, png.width)
