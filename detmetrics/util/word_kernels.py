"""Looking at bytes a word or a block at a time."""

import numpy as np

from detmetrics.native import U8, helper
from detmetrics.native.bits import differing_bytes, load_unaligned, store_unaligned, trailing_zeros

WORD = 8
BLOCK = 64
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # for hashing
ONE = np.uint64(1)
EACH_BYTE = np.uint64(0x0101010101010101)
HIGH_BITS = np.uint64(0x8080808080808080)
LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(WORD + 1)], np.uint64)


@helper
def peek(text: U8, at: int) -> int:
    return int(np.int64(text[at]))


@helper
def load_word(text: U8, at: int) -> np.uint64:
    """Eight bytes, the first one lowest."""
    return load_unaligned(_word_address(text, at))


@helper
def store_word(text: U8, at: int, word: np.uint64) -> None:
    store_unaligned(_word_address(text, at), word)


@helper
def _word_address(text: U8, at: int) -> np.uint64:
    _ = text[at], text[at + WORD - 1]  # free, unless bounds are being checked
    return np.uint64(text.ctypes.data) + np.uint64(at)


@helper
def differences(text: U8, at: int, other: U8, other_at: int) -> np.uint64:
    """A bit for each byte of a block: whether it differs from its counterpart."""
    _ = text[at + BLOCK - 1], other[other_at + BLOCK - 1]
    return differing_bytes(_word_address(text, at), _word_address(other, other_at))


@helper
def add_bytes(a: np.uint64, b: np.uint64) -> np.uint64:
    """Eight sums, with no carry from one to the next."""
    return ((a & ~HIGH_BITS) + (b & ~HIGH_BITS)) ^ ((a ^ b) & HIGH_BITS)


@helper
def load_prefix(text: U8, at: int, count: int) -> np.uint64:
    """Up to `count` bytes as a word, zeros after them."""
    return load_word(text, at) & LOW_BYTES[min(max(count, 0), WORD)]


@helper
def repeated(byte: int) -> np.uint64:
    return EACH_BYTE * np.uint64(byte)


@helper
def bytes_below(word: np.uint64, limit: int) -> np.uint64:
    """Marks the first byte that is below the limit. Later marks mean nothing."""
    return (word - repeated(limit)) & ~word & HIGH_BITS


@helper
def bytes_equal(word: np.uint64, byte: int) -> np.uint64:
    return bytes_below(word ^ repeated(byte), 1)


@helper
def first_marked(marks: np.uint64) -> int:
    """The index of the first byte with any bit set, or 8."""
    return trailing_zeros(marks) >> 3
