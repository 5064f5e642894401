"""A colour as one integer, which no label can equal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.native import I64

COLOUR = 1 << 62


Rgb = tuple[int, int, int]


def packed(rgb: Sequence[int]) -> int:
    return COLOUR + int.from_bytes(bytes(rgb), "little")


def packed_pixels(pixels: NDArray[Any]) -> I64:
    """Of N x 3 bytes."""
    return COLOUR + pixels @ np.array([1, 1 << 8, 1 << 16], np.int64)


def unpacked(value: int) -> tuple[int, ...]:
    return tuple((value - COLOUR).to_bytes(8, "little")[:3])


def colours_of(indices: I64, palette: bytes) -> I64:
    """Packed colours. An index past the palette's end is black."""
    entries = np.frombuffer(palette.ljust(3 * 256, b"\0"), np.uint8, 3 * 256).reshape(-1, 3)
    return packed_pixels(entries[indices])
