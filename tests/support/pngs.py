"""PNG files, written chunk by chunk."""

import struct
import zlib

from detmetrics.formats.images.png import SIGNATURE

KINDS = {"grey": (0, 8, 1), "palette": (3, 8, 1), "deep": (0, 16, 2), "rgb": (2, 8, 3)}


def chunk(kind, data=b""):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_file(width, height, kind, stream, piece=10**9, depth=None):
    colour_type, usual_depth, _ = KINDS[kind]
    header = struct.pack(">IIBBBBB", width, height, depth or usual_depth, colour_type, 0, 0, 0)
    parts = [chunk(b"IHDR", header), chunk(b"PLTE", bytes(range(256)) * 3) * (kind == "palette")]
    parts += [chunk(b"IDAT", stream[at : at + piece]) for at in range(0, len(stream), piece)]
    return SIGNATURE + b"".join(parts) + chunk(b"IEND")
