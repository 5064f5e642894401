"""Indexing by 32-bit rows, which numpy would first widen. The row -1 is the last, as in numpy."""

import numpy as np

from detmetrics.native import I32, I64, U8, Bools, helper, kernel


@kernel
def take_bytes(values: U8, rows: I32, out: U8) -> bool:
    return _take(values, rows, out)


@kernel
def take_halves(values: I32, rows: I32, out: I32) -> bool:
    return _take(values, rows, out)


@kernel
def take_words(values: I64, rows: I32, out: I64) -> bool:
    return _take(values, rows, out)


@helper
def _take(values: U8 | I32 | I64, rows: I32, out: U8 | I32 | I64) -> bool:
    """False if a row is out of range."""
    for index in range(len(rows)):
        row = _from_start(rows[index], len(values))
        if np.uint64(row) >= np.uint64(len(values)):
            return False
        out[index] = values[row]
    return True


@kernel
def mark(rows: I32, seen: Bools) -> bool:
    for index in range(len(rows)):
        row = _from_start(rows[index], len(seen))
        if np.uint64(row) >= np.uint64(len(seen)):
            return False
        seen[row] = True
    return True


@helper
def _from_start(row: int, count: int) -> int:
    return row + count * (row < 0)
