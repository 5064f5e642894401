"""Memory for reading large inputs, where fresh pages cost about as much as the scanning."""

import collections
import contextlib
import gc
import math
import mmap
import weakref
from collections.abc import Iterator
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
            block = _pages(size)
        array = np.frombuffer(block, dtype, count)  # the base of every later view
        weakref.finalize(array, free.append, block)
        return array.reshape(shape)


class GrowingArray:
    """An array that grows by batches without ever being held twice, given a fair forecast."""

    def __init__(self, like: NDArray[Any]) -> None:
        self._room = like[:0].copy()
        self._count = 0

    def append(self, values: NDArray[Any], batches_expected: float) -> None:
        if len(values) == 0:
            return
        stop = self._count + len(values)
        if stop > len(self._room):
            capacity = max(2 * stop, int(1.25 * batches_expected * len(values)))
            filled, block = self.values(), _pages(capacity * values[:1].nbytes)
            self._room = np.frombuffer(block, values.dtype).reshape(capacity, *values.shape[1:])
            self._room[: self._count] = filled
        self._room[self._count : stop] = values
        self._count = stop

    def values(self) -> NDArray[Any]:
        return self._room[: self._count]


def keep_freed_arrays() -> None:
    """Have glibc reuse the memory of temporary arrays, instead of mapping fresh pages for each.

    It does so for every size up to that of the largest block that it has seen freed.
    """
    np.empty(16 << 20, np.uint8)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """While many containers without cycles are made, the search for cycles takes most time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _pages(size: int) -> mmap.mmap:
    """Unlike numpy's memory, this costs only the pages that are written to, and is given back.

    Huge pages would save a twentieth of the time, or add a third where a virtual machine's host
    has to find them first.
    """
    try:
        return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error
