"""A colour as one integer, which no label can equal."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.native import I64

COLOUR = 1 << 62
INDEX_SHIFT = 24  # a colour from a palette has its index, plus 1, above its three bytes


Rgb = tuple[int, int, int]


def packed(rgb: Sequence[int]) -> int:
    return COLOUR + int.from_bytes(bytes(rgb), "little")


def packed_pixels(pixels: NDArray[Any]) -> I64:
    """Of N x 3 bytes."""
    return COLOUR + pixels @ np.array([1, 1 << 8, 1 << 16], np.int64)


def unpacked(value: int) -> tuple[int, ...]:
    return tuple((value - COLOUR).to_bytes(8, "little")[:3])


@functools.lru_cache(64)
def palette_entries(palette: bytes) -> I64:
    """For each index, its colour with the index above it. Past the palette's end all is black."""
    entries = np.frombuffer(palette.ljust(3 * 256, b"\0"), np.uint8, 3 * 256).reshape(-1, 3)
    return packed_pixels(entries) + (np.arange(1, 257) << INDEX_SHIFT)


def palette_indices(values: I64) -> I64:
    """Of the values that came through a palette, and -1 for the others."""
    return np.where(values >= COLOUR, (values - COLOUR) >> INDEX_SHIFT, 0) - 1


def without_index(values: I64) -> I64:
    return np.where(values >= COLOUR, COLOUR + (values & (1 << INDEX_SHIFT) - 1), values)
