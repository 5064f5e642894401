"""Counting how often each pair of values occurs at the same place in two maps, by runs."""

from typing import NamedTuple

import numpy as np

from detmetrics.native import I32, I64, U8, I64Grid, helper, kernel, subroutine
from detmetrics.native.bits import count_ones, prefetch, trailing_zeros
from detmetrics.util.word_kernels import (
    BLOCK,
    GOLDEN_RATIO,
    ONE,
    WORD,
    differences,
    peek,
    store_word,
)

BYTE_VALUES = 256
TOO_MANY_RUNS = 20  # in a block, for them to be quicker than its pixels
BANKS = 4  # of cells, so that neighbouring pixels need not wait for each other's count
BANK = BYTE_VALUES**2 + 80  # the excess keeps the banks apart in the cache
READ_AHEAD = 2048  # bytes
FULL = -1


class PairTable(NamedTuple):
    """Rows of (first value, second value, count), and a hash table that finds them."""

    rows: I64Grid
    slots: I32  # 1 + a row, or 0; their number is a power of two, and at least twice the rows'


@kernel
def count_byte_pairs(a: U8, b: U8, cells: I32, rows: I64Grid) -> int:
    """Returns the number of rows. `cells` holds the banks, all 0 before and after."""
    start, at, banks = 0, 1, 1
    while at + BLOCK < len(a):
        changes = differences(a, at, a, at - 1) | differences(b, at, b, at - 1)
        if changes and count_ones(changes) > TOO_MANY_RUNS:
            cells[_cell(a, b, start)] += at - start
            for pixel in range(at, at + BLOCK, BANKS):
                for bank in range(BANKS):
                    cells[bank * BANK + _cell(a, b, pixel + bank)] += 1
            start, changes, banks = at + BLOCK, np.uint64(0), BANKS
        while changes:
            stop = at + trailing_zeros(changes)
            cells[_cell(a, b, start)] += stop - start
            start, changes = stop, changes & (changes - ONE)
        at += BLOCK
    cells[_cell(a, b, start)] += at - start
    for pixel in range(at, len(a)):
        cells[_cell(a, b, pixel)] += 1
    for bank in range(1, banks):
        spare = cells[bank * BANK : (bank + 1) * BANK]
        _move(spare, cells)
    return _move_to_rows(cells, rows)


@helper
def _cell(a: U8, b: U8, at: int) -> int:
    return peek(a, at) * BYTE_VALUES + peek(b, at)


@subroutine
def _move(source: I32, target: I32) -> None:
    for first in range(BYTE_VALUES):
        own = source[first * BYTE_VALUES : (first + 1) * BYTE_VALUES]
        for second in range(BYTE_VALUES if _any_set(own) else 0):
            target[first * BYTE_VALUES + second] += own[second]
            own[second] = 0


@helper
def _any_set(cells: I32) -> bool:
    seen = np.int32(0)
    for second in range(BYTE_VALUES):
        seen = np.int32(seen | cells[second])
    return bool(seen)


@helper
def _move_to_rows(cells: I32, rows: I64Grid) -> int:
    count = 0
    for first in range(BYTE_VALUES):
        own = cells[first * BYTE_VALUES : (first + 1) * BYTE_VALUES]
        for second in range(BYTE_VALUES if _any_set(own) else 0):
            rows[count, 0], rows[count, 1], rows[count, 2] = first, second, own[second]
            count, own[second] = count + (own[second] != 0), 0
    return count


@kernel
def narrow(values: I64, out: U8) -> bool:
    """Keep each value's lowest byte. Returns whether that was all of it."""
    seen, whole_words = 0, len(values) // WORD * WORD
    for at in range(0, whole_words, WORD):
        prefetch(np.uint64(values.ctypes.data) + np.uint64(values.itemsize * at + READ_AHEAD))
        word = 0
        for byte in range(WORD):
            word, seen = word | (values[at + byte] & 0xFF) << 8 * byte, seen | values[at + byte]
        store_word(out, at, np.uint64(word))
    for at in range(whole_words, len(values)):
        out[at], seen = values[at], seen | values[at]
    return 0 <= seen < BYTE_VALUES


@kernel
def count_wide_pairs(a: U8, a_size: int, b: U8, b_size: int, table: PairTable) -> int:
    """For values of any size in bytes. Returns the number of rows, or FULL."""
    count = at = a_stop = b_stop = a_value = b_value = 0
    while at * a_size < len(a) and count != FULL:
        if at == a_stop:
            a_value, a_stop = _value(a, a_size, at), _end_of_run(a, a_size, at)
        if at == b_stop:
            b_value, b_stop = _value(b, b_size, at), _end_of_run(b, b_size, at)
        stop = min(a_stop, b_stop)
        count, at = _add(table, count, a_value, b_value, stop - at), stop
    return count


@kernel
def add_rows(rows: I64Grid, table: PairTable, count: int) -> int:
    """Add to a table of `count` rows, which has room for all. Returns its new number of rows."""
    for row in range(len(rows)):
        count = _add(table, count, rows[row, 0], rows[row, 1], rows[row, 2])
    return count


@helper
def _value(pixels: U8, size: int, at: int) -> int:
    """With its first byte lowest."""
    value = 0
    for byte in range(size):
        value |= peek(pixels, at * size + byte) << 8 * byte
    return value


@helper
def _end_of_run(pixels: U8, size: int, start: int) -> int:
    at = (start + 1) * size
    while at + BLOCK <= len(pixels):
        alike = trailing_zeros(differences(pixels, at, pixels, at - size))
        if alike < BLOCK:
            return (at + alike) // size
        at += BLOCK
    while at < len(pixels) and pixels[at] == pixels[at - size]:
        at += 1
    return at // size


@helper
def _add(table: PairTable, count: int, first: int, second: int, amount: int) -> int:
    mixed = (np.uint64(first) * GOLDEN_RATIO ^ np.uint64(second)) * GOLDEN_RATIO
    last_slot = len(table.slots) - 1
    slot = np.int64(mixed >> np.uint64(32)) & last_slot
    while table.slots[slot]:
        row = table.slots[slot] - 1
        if table.rows[row, 0] == first and table.rows[row, 1] == second:
            table.rows[row, 2] += amount
            return count
        slot = (slot + 1) & last_slot
    if count == len(table.rows):
        return FULL
    table.rows[count, 0], table.rows[count, 1], table.rows[count, 2] = first, second, amount
    table.slots[slot] = count + 1
    return count + 1
