"""Operations on 64-bit words that Python lacks. The compiler makes a few instructions of each."""

import ctypes

import numpy as np


def leading_zeros(word: np.uint64) -> int:
    return 64 - int(word).bit_length()


def trailing_zeros(word: np.uint64) -> int:
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


def count_ones(word: np.uint64) -> int:
    return int(word).bit_count()


def differing_bytes(address: np.uint64, other: np.uint64) -> np.uint64:
    """A bit for each of 64 bytes, the first lowest: whether it differs at the two addresses."""
    pairs = zip(*(ctypes.string_at(int(start), 64) for start in (address, other)), strict=True)
    return np.uint64(sum((a != b) << place for place, (a, b) in enumerate(pairs)))


def multiply_high(left: np.uint64, right: np.uint64) -> np.uint64:
    """The upper half of the 128-bit product."""
    return np.uint64(int(left) * int(right) >> 64)


def load_unaligned(address: np.uint64) -> np.uint64:
    return np.uint64(ctypes.c_uint64.from_address(int(address)).value)


def store_unaligned(address: np.uint64, word: np.uint64) -> None:
    ctypes.c_uint64.from_address(int(address)).value = int(word)


def prefetch(address: np.uint64) -> None:
    """Ask the CPU to start loading from an address, which need not be valid."""
