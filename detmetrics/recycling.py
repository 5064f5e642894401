"""Reusing the memory of short-lived arrays. Fresh pages cost more than scanning them does."""

import collections
import math
import mmap
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Recycler:
    """Like `np.empty`, but an array's memory is used again once it and all its views are gone."""

    def __init__(self) -> None:
        self._free: dict[int, list[mmap.mmap]] = collections.defaultdict(list)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        count = math.prod(shape)
        size = 1 << (count * np.dtype(dtype).itemsize).bit_length()
        free = self._free[size]
        try:
            block = free.pop()
        except IndexError:
            block = mmap.mmap(
                -1, size, access=mmap.ACCESS_COPY
            )  # unlike the heap, it is given back
        array = np.frombuffer(block, dtype, count)  # the base of every later view
        weakref.finalize(array, free.append, block)
        return array.reshape(shape)
