"""The PNG reader against Pillow. Most edits lie under right checksums, to get past those."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

from detmetrics.formats.images.label_maps import read_label_map
from detmetrics.formats.images.png import SIGNATURE
from tests.fuzz.tools import must_accept, mutated
from tests.support.pngs import KINDS, chunk

PIECES = [bytes([byte]) for byte in (0, 1, 2, 3, 4, 5, 6, 8, 16, 127, 128, 255)]
OTHER_CHUNKS = [
    (b"tEXt", b"Software\0x"),
    (b"tRNS", bytes(6)),
    (b"PLTE", bytes(range(12))),
    (b"IDAT", b""),
    (b"IEND", b""),
    (b"prVt", b"private"),
    (b"CgBI", bytes(4)),  # Apple's variant, which swaps the channels
    (b"acTL", struct.pack(">II", 2, 0)),
]


def random_rows(rng, height, row_bytes):
    """Any bytes are the filtered form of some image, so every edit here leaves the file sound."""
    rows, filters = bytearray(height * (row_bytes + 1)), rng.choices(range(5), k=2)
    if rng.random() < 0.2:
        rows[:] = rng.randbytes(len(rows))
    for _ in range(rng.choice([1, 4, 30])):
        rows[rng.randrange(len(rows))] = rng.choice([1, 2, 77, 128, 254, 255])
    rows[:: row_bytes + 1] = bytes(rng.choices(filters, k=height))
    return bytes(rows)


def mutate_chunks(rng, chunks):
    at, kind = rng.randrange(len(chunks)), rng.randrange(6)
    if kind < 2:
        chunks[at] = chunks[at][0], mutated(rng, chunks[at][1], PIECES)
    elif kind == 2:  # in the header: the low bytes of the size, the depth, the type or a method
        header, place = chunks[0][1], rng.choice([3, 7, 8, 9, 10, 11, 12])
        chunks[0] = chunks[0][0], header[:place] + rng.choice(PIECES) + header[place + 1 :]
    elif kind == 3:
        chunks.insert(at, rng.choice([*OTHER_CHUNKS, rng.choice(chunks)]))
    elif kind == 4:
        chunks.insert(at, chunks.pop(rng.randrange(len(chunks))))
    else:
        del chunks[at]


def trial(rng, path):
    colour_type, depth, pixel_bytes = rng.choice(list(KINDS.values()))
    width, height = rng.randint(1, rng.choice([9, 70, 200])), rng.randint(1, 6)
    rows = random_rows(rng, height, width * pixel_bytes)
    layer = rng.choice(["pixels", "pixels", "rows", "chunks", "chunks", "chunks", "file"])
    stream = zlib.compress(
        mutated(rng, rows, PIECES) if layer == "rows" else rows, rng.randrange(3)
    )
    cut = rng.randint(0, len(stream))
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))]
    chunks += [(b"PLTE", rng.randbytes(3 * rng.choice([2, 256])))] * (colour_type == 3)
    chunks += [(b"IDAT", stream[:cut]), (b"IDAT", stream[cut:]), (b"IEND", b"")]
    for _ in range(rng.choice([1, 1, 2]) * (layer == "chunks")):
        mutate_chunks(rng, chunks)
    content = SIGNATURE + b"".join(chunk(*parts) for parts in chunks)
    path.write_bytes(content := mutated(rng, content, PIECES) if layer == "file" else content)

    with must_accept(layer == "pixels"):
        found = read_label_map(str(path), None)
    for kind, data in chunks:  # transparency has no bearing on labels, but Pillow insists on it
        content = content.replace(chunk(kind, data), b"") if kind == b"tRNS" else content
    image = Image.open(io.BytesIO(content))
    expected, depth = np.asarray(image), content[24]
    if image.mode == "L":  # Pillow stretches 2 and 4 bits
        expected = expected // (255 // (2**depth - 1))
    if image.mode in ("LA", "RGBA"):
        expected = expected[..., :3] if image.mode == "RGBA" else expected[..., 0]
    assert np.array_equal(found.pixels, expected), content
    assert found.palette == (bytes(image.getpalette()) if image.mode == "P" else None), content
