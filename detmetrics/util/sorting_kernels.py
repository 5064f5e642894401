"""Stable sorts: by a small group number, and by a 64-bit key."""

from typing import NamedTuple

import numpy as np

from detmetrics.native import I32, I64, U64, helper, kernel, subroutine
from detmetrics.native.bits import leading_zeros

FEW = 24  # up to this many keys, insertion sort is quickest
MOST_BUCKET_BITS = 14  # keeps the counters in the CPU's nearest caches
SIGN_BIT = np.uint64(1 << 63)


class SortSpace(NamedTuple):
    """Keys, the value that travels with each, and room to sort them."""

    keys: U64
    values: I32
    spare_keys: U64
    spare_values: I32
    buckets: I32
    unsorted: I64  # a stack of (start, stop) ranges


def sort_space(size: int) -> SortSpace:
    return SortSpace(
        np.empty(size, np.uint64),
        np.empty(size, np.int32),
        np.empty(size, np.uint64),
        np.empty(size, np.int32),
        np.empty((1 << MOST_BUCKET_BITS) + 1, np.int32),
        np.empty(2 * (size // FEW + 1), np.int64),
    )


@kernel
def group_stably(groups: I32, rows: I32, starts: I64, grouped: I32) -> None:
    """Counting sort of `rows` by `groups[row]`, leaving out group -1.

    `starts` is zeroed and two longer than the number of groups. Its last entry is scratch.
    """
    for row in rows:
        if groups[row] >= 0:
            starts[groups[row] + 2] += 1
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for row in rows:
        if groups[row] >= 0:
            grouped[starts[groups[row] + 1]] = row
            starts[groups[row] + 1] += 1


@helper
def falling_key(number: float) -> np.uint64:
    """A key that rises as the number falls."""
    bits = np.float64(number + 0.0).view(np.uint64)  # adding 0.0 turns -0.0 into 0.0
    return bits if bits & SIGN_BIT else ~bits ^ SIGN_BIT


@subroutine
def sort_by_key(space: SortSpace, start: int, stop: int) -> None:
    """Spread the keys over buckets until no bucket is large, then finish by insertion."""
    pending = 0
    if stop - start > FEW:
        pending = _spread(space, start, stop, 0)
    while pending:
        pending -= 2
        pending = _spread(space, space.unsorted[pending], space.unsorted[pending + 1], pending)
    _insertion_sort(space.keys, space.values, start, stop)


@subroutine
def _spread(space: SortSpace, start: int, stop: int, pending: int) -> int:
    """Order a range by the leading bits in which its keys differ, and stack the large buckets."""
    keys, values, buckets = space.keys, space.values, space.buckets
    lowest = highest = keys[start]
    for index in range(start, stop):
        lowest, highest = min(lowest, keys[index]), max(highest, keys[index])
    if lowest == highest:
        return pending
    bucket_bits = min(_bit_length(np.uint64(stop - start)), MOST_BUCKET_BITS)
    shift = np.uint64(max(_bit_length(highest - lowest) - bucket_bits, 0))
    bucket_count = int(np.int64((highest - lowest) >> shift)) + 1

    buckets[:bucket_count] = 0
    for index in range(start, stop):
        space.spare_keys[index], space.spare_values[index] = keys[index], values[index]
        buckets[(keys[index] - lowest) >> shift] += 1
    position = start
    for bucket in range(bucket_count):
        size, buckets[bucket] = buckets[bucket], position
        if size > FEW:
            space.unsorted[pending], space.unsorted[pending + 1] = position, position + size
            pending += 2
        position += size
    for index in range(start, stop):
        key = space.spare_keys[index]
        place = buckets[(key - lowest) >> shift]
        keys[place], values[place] = key, space.spare_values[index]
        buckets[(key - lowest) >> shift] = place + 1
    return pending


@helper
def _insertion_sort(keys: U64, values: I32, start: int, stop: int) -> None:
    for index in range(start + 1, stop):
        key, value, place = keys[index], values[index], index
        while place > start and keys[place - 1] > key:
            keys[place], values[place] = keys[place - 1], values[place - 1]
            place -= 1
        keys[place], values[place] = key, value


@helper
def _bit_length(word: np.uint64) -> int:
    return 64 - leading_zeros(word)
