"""Our PNG decoder against Pillow's, on files that use every filter and on damaged ones."""

import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from detmetrics import InputError
from detmetrics.formats.images.label_maps import read_label_map
from detmetrics.formats.images.png import SIGNATURE, parse_png
from tests.support.pngs import KINDS, chunk, png_file

pytestmark = pytest.mark.bounds


def filtered_rows(rng, width, height, kind, filters, density):
    """Any bytes are the filtered form of some image. Few distinct ones make Paeth's ties common."""
    shape = height, width * KINDS[kind][2]
    deltas = rng.choice([1, 2, 255, 254, 128, 77], shape) * (rng.random(shape) < density)
    return np.column_stack([rng.choice(filters, height), deltas]).astype(np.uint8).tobytes()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("filters", [[0], [1], [2], [3], [4], [1, 2, 4], [0, 1, 2, 3, 4]], ids=str)
def test_equals_pillow(write, kind, filters):
    rng = np.random.default_rng(len(filters) + filters[0])
    for width in (1, 2, 3, 7, 8, 9, 21, 22, 31, 63, 64, 65, 127, 129, 333):
        for density in (0.003, 0.05, 1):
            stream = zlib.compress(filtered_rows(rng, width, 19, kind, filters, density))
            content = png_file(width, 19, kind, stream, piece=int(rng.choice([1, 7, 10**6])))
            assert parse_png(content).decodable
            expected = np.asarray(Image.open(io.BytesIO(content)))
            np.testing.assert_array_equal(
                read_label_map(str(write(content)), None).pixels, expected
            )


@pytest.mark.parametrize("depth", [1, 2, 4])
@pytest.mark.parametrize("kind", ["grey", "palette"])
def test_few_bits_keep_their_values(write, kind, depth):
    values = np.random.default_rng(depth).integers(0, 2**depth, (5, 11), np.uint8)
    bits = np.unpackbits(values[..., None], axis=-1)[..., -depth:].reshape(5, -1)
    stream = zlib.compress(np.pad(np.packbits(bits, axis=1), ((0, 0), (1, 0))).tobytes())
    path = write(png_file(11, 5, kind, stream, depth=depth))
    np.testing.assert_array_equal(read_label_map(str(path), None).pixels, values)


def test_every_damaged_byte_is_noticed(write):
    rows = filtered_rows(np.random.default_rng(0), 9, 5, "grey", [0, 1, 2, 3, 4], 0.5)
    content = png_file(9, 5, "grey", zlib.compress(rows), piece=20)
    for at in range(len(content)):
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]:
            with pytest.raises(InputError, match=r"a\.png: cannot be read"):
                read_label_map(str(write(damaged, "a.png")), None)


@pytest.mark.parametrize("kind", KINDS)
def test_damage_under_right_checksums(write, kind):
    rng = random.Random(0)
    rows = filtered_rows(np.random.default_rng(0), 70, 6, kind, [1, 4], 0.1)
    stream = zlib.compress(rows)
    files = [
        png_file(70, 6, kind, zlib.compress(data))
        for data in (rows[:-1], rows + b"\0", b"\5" + rows[1:])
    ]
    files += [png_file(*size, kind, stream) for size in ((71, 6), (70, 5), (0, 6), (16000, 16000))]
    for at in rng.sample(range(len(stream)), 20):
        files.append(
            png_file(70, 6, kind, stream[:at] + bytes([stream[at] ^ 1]) + stream[at + 1 :])
        )
    for content in files:
        with pytest.raises(InputError, match=r"corrupt|no pixels"):
            read_label_map(str(write(content)), None)


def test_the_pixel_limit_comes_before_unpacking(write):
    with pytest.raises(InputError, match="past the limit of 268,435,456"):
        read_label_map(str(write(png_file(2**31 - 1, 2**31 - 1, "rgb", b"not deflate"))), None)
    with pytest.raises(InputError, match="past the limit"):
        read_label_map(str(write(b"P5 20000 20000 255 ")), None)


@pytest.mark.parametrize(
    "layout",
    [
        "tEXt IHDR PLTE IDAT IEND",
        "IHDR IDAT PLTE IEND",
        "IHDR PLTE PLTE IDAT IEND",
        "IHDR PLTE none tEXt IDAT IEND",
        "IHDR CgBI PLTE IDAT IEND",
        "IHDR long IDAT IEND",
        "IHDR part IDAT IEND",
    ],
)
def test_right_checksums_on_wrong_chunks(write, layout):
    chunks = {
        "IHDR": chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 3, 0, 0, 0)),
        "PLTE": chunk(b"PLTE", bytes(6)),
        "long": chunk(b"PLTE", bytes(3 * 257)),
        "part": chunk(b"PLTE", bytes(5)),
        "IDAT": chunk(b"IDAT", zlib.compress(b"\0\1")),
        "none": chunk(b"IDAT"),
    }

    def read(names):
        content = b"".join(chunks.get(name, chunk(name.encode())) for name in names.split())
        return read_label_map(str(write(SIGNATURE + content)), None)

    assert read("IHDR tEXt PLTE tEXt none IDAT tEXt IEND").pixels.tolist() == [[1]]
    with pytest.raises(InputError, match="corrupt"):
        read(layout)


def test_faulty_transparency_does_not_matter(write):
    content = png_file(1, 1, "grey", zlib.compress(b"\0\7"))
    at = content.index(b"IDAT") - 4
    path = write(content[:at] + chunk(b"tRNS") + content[at:])
    assert read_label_map(str(path), None).pixels.tolist() == [[7]]


def test_animation_is_not_taken_for_its_first_frame(tmp_path):
    first, second = (Image.new("L", (4, 4), label) for label in (1, 2))
    first.save(tmp_path / "a.png", save_all=True, append_images=[second])
    with pytest.raises(InputError, match="several pages or frames"):
        read_label_map(str(tmp_path / "a.png"), None)
