"""Operations on 64-bit words that Python lacks. The compiler makes one instruction of each."""

import numpy as np


def leading_zeros(word: np.uint64) -> int:
    return 64 - int(word).bit_length()


def trailing_zeros(word: np.uint64) -> int:
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


def multiply_high(left: np.uint64, right: np.uint64) -> np.uint64:
    """The upper half of the 128-bit product."""
    return np.uint64(int(left) * int(right) >> 64)
