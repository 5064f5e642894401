"""Undoing PNG's row filters. In a label map nearly every filtered byte is 0, and is not visited."""

import numpy as np

from detmetrics.native import U8, helper, kernel, subroutine
from detmetrics.native.bits import trailing_zeros
from detmetrics.util.word_kernels import (
    BLOCK,
    LOW_BYTES,
    WORD,
    add_bytes,
    differences,
    load_word,
    peek,
    store_word,
)

NONE, SUB, UP, AVERAGE, PAETH = range(5)


@kernel
def unfilter(filtered: U8, size: int, zeros: U8, out: U8) -> bool:
    """False if a row's filter is unknown. `size` is a pixel's in bytes, and `zeros` a blank row."""
    length = len(zeros)
    for index in range(len(out) // length):
        start, source = index * length, index * (length + 1)
        kind, deltas = filtered[source], filtered[source + 1 : source + 1 + length]
        row, above = out[start : start + length], out[start - length : start] if index else zeros
        if kind == NONE or kind == UP:
            _add(deltas, above if kind == UP else zeros, row)
        elif kind == SUB:
            _undo_sub(deltas, size, row)
        elif kind == AVERAGE:
            _undo_average(deltas, above, size, row)
        elif kind == PAETH:
            _add(zeros, above, row)
            _undo_paeth(deltas, above, size, zeros, row)
        else:
            return False
    return True


@subroutine
def _add(a: U8, b: U8, out: U8) -> None:
    for at in range(len(out)):
        out[at] = a[at] + b[at]


@subroutine
def _undo_sub(deltas: U8, size: int, row: U8) -> None:
    """Running sums, over as many whole pixels as fit in a word."""
    step, bits = WORD // size * size, np.uint64(8 * size)
    spread = np.uint64(0)  # multiplying by it repeats a pixel
    for _ in range(step // size):
        spread = spread << bits | np.uint64(1)
    at, left = 0, np.uint64(0)
    while at + WORD <= len(row):
        sums = load_word(deltas, at) & LOW_BYTES[step]
        if sums:
            shift = bits
            while shift < np.uint64(8 * step):
                sums, shift = add_bytes(sums, sums << shift), shift + shift
            sums = add_bytes(sums, left)
            left = (sums >> np.uint64(8 * (step - size)) & LOW_BYTES[size]) * spread
        else:
            sums = left
        store_word(row, at, sums)
        at += step
    for rest in range(at, len(row)):
        row[rest] = peek(deltas, rest) + _before(row, rest, size)


@subroutine
def _undo_average(deltas: U8, above: U8, size: int, row: U8) -> None:
    for at in range(len(row)):
        row[at] = peek(deltas, at) + (_before(row, at, size) + peek(above, at) >> 1)


@subroutine
def _undo_paeth(deltas: U8, above: U8, size: int, zeros: U8, row: U8) -> None:
    """The row starts as a copy of the one above.

    Paeth predicts just that wherever the pixel to the left equals the one above it. So only a byte
    with a delta starts a disturbance, which ends at the next pixel that the two rows share.
    """
    at = _next_delta(deltas, 0, zeros)
    while at < len(row):
        agreeing = 0
        while at < len(row) and (agreeing < size or deltas[at]):
            guess = _paeth(_before(row, at, size), peek(above, at), _before(above, at, size))
            row[at] = peek(deltas, at) + guess
            agreeing = (agreeing + 1) * (row[at] == above[at])
            at += 1
        at = _next_delta(deltas, at, zeros)


@helper
def _next_delta(deltas: U8, at: int, zeros: U8) -> int:
    while at + BLOCK <= len(deltas):
        marks = differences(deltas, at, zeros, 0)
        if marks:
            return at + trailing_zeros(marks)
        at += BLOCK
    if len(deltas) >= BLOCK and at < len(deltas):  # the last block overlaps the one before
        last = len(deltas) - BLOCK
        marks = differences(deltas, last, zeros, 0) >> np.uint64(at - last)
        return min(at + trailing_zeros(marks), len(deltas))
    return at


@helper
def _paeth(left: int, up: int, corner: int) -> int:
    """Whichever is nearest to left + up - corner, in this order of preference."""
    from_left, from_up, from_corner = (
        abs(up - corner),
        abs(left - corner),
        abs(left + up - 2 * corner),
    )
    other = up if from_up <= from_corner else corner
    return left if from_left <= min(from_up, from_corner) else other


@helper
def _before(row: U8, at: int, size: int) -> int:
    return peek(row, at - size) if at >= size else 0
