"""COCO's run-length encoding, and overlap computed on it.

Pixels are numbered down each column. Runs alternate, starting with background. An *edge* is the
pixel number at which a run ends, so edges 2k and 2k + 1 bound the k-th run of foreground.
"""

from typing import NamedTuple

import numpy as np

from detmetrics.geometry.box_kernels import box_at, box_intersection, iou
from detmetrics.native import F64, I64, U8, Bools, F64Grid, I64Grid, helper, kernel, subroutine
from detmetrics.native.bits import prefetch
from detmetrics.util.word_kernels import WORD, load_word, repeated

MAX_MASK_PIXELS = 2**32 - 1  # as many as COCO's own tools can count

# A string holds numbers in groups of five bits, lowest first, one group to a character.
FIRST_CHARACTER = ord("0")
GROUP_BITS = 5
GROUP = 0b11111
SIGN = 0b10000
CONTINUED = 0b100000
MOST_GROUPS = 7
PLAIN_RUNS = 3  # later runs are stored as the difference from the run two places earlier

# Waiting for a string to come from memory takes as long as decoding it, so ask early.
PAIRS_AHEAD, LINES_AHEAD, LINE = 2, 4, 64

SOUND, BAD_CHARACTER, BAD_RUN, WRONG_TOTAL = range(4)


class RleColumns(NamedTuple):
    """Masks as COCO strings, the most compact form that they have."""

    text: U8
    spans: I64Grid  # where each string starts and stops in the text
    sizes: I64Grid  # height, width
    areas: F64
    boxes: F64Grid  # the tightest x, y, width, height


class Decoded(NamedTuple):
    """How far the reading of a string has come."""

    runs: int
    position: int
    last_run: int
    run_before: int
    all_bits: int  # of all runs, so that one test finds any that is negative or too long


@subroutine
def write_edges(edges: I64, count: int, out: U8, at: int) -> int:
    """Write the runs that end at these edges as a string. Returns the position after it."""
    position = last_run = run_before = 0
    for index in range(count):
        run = edges[index] - position
        number = run - run_before if index >= PLAIN_RUNS else run
        position, run_before, last_run = edges[index], last_run, run
        while not -SIGN <= number < SIGN:
            out[at] = FIRST_CHARACTER + (number & GROUP | CONTINUED)
            at, number = at + 1, number >> GROUP_BITS
        out[at] = FIRST_CHARACTER + (number & GROUP)
        at += 1
    return at


@subroutine
def read_edges(masks: RleColumns, row: int, edges: I64) -> int:
    """Decode a string. Returns the number of edges, or its fault negated."""
    string = masks.text[masks.spans[row, 0] : masks.spans[row, 1]]
    if len(string) == 0:
        return -WRONG_TOTAL
    first_run, at = _read_number(string, 0)
    edges[0] = first_run
    state = Decoded(1, first_run, 0, 0, first_run)  # no later run is stored relative to the first
    while 0 <= at < len(string):
        if at + WORD <= len(string):  # usually each of the next eight characters is a number
            groups = load_word(string, at) - repeated(FIRST_CHARACTER)
            if not groups & ~repeated(GROUP):
                for index in range(WORD):
                    group = int(np.int64(groups >> np.uint64(8 * index))) & GROUP
                    state = _add_run(state, _signed(group), edges)
                at += WORD
                continue
        while True:  # otherwise go one by one, until past the longer number
            before = at
            difference, at = _read_number(string, at)
            state = _add_run(state, difference, edges)
            if at != before + 1 or at == len(string):
                break
    if at < 0:
        return at
    if not 0 <= state.all_bits <= MAX_MASK_PIXELS:
        return -BAD_RUN
    pixels = masks.sizes[row, 0] * masks.sizes[row, 1]
    return state.runs if state.position == pixels else -WRONG_TOTAL


@helper
def _add_run(state: Decoded, difference: int, edges: I64) -> Decoded:
    run = state.run_before + difference
    edges[state.runs] = position = state.position + run
    return Decoded(state.runs + 1, position, run, state.last_run, state.all_bits | run)


@helper
def _read_number(string: U8, at: int) -> tuple[int, int]:
    """A number and the position after it, or a fault negated."""
    number = shift = 0
    group = string[at] - FIRST_CHARACTER
    while group & ~GROUP:
        if group & ~GROUP != CONTINUED:
            return 0, -BAD_CHARACTER
        number, shift, at = number | (group & GROUP) << shift, shift + GROUP_BITS, at + 1
        if at == len(string) or shift == MOST_GROUPS * GROUP_BITS:
            return 0, -WRONG_TOTAL if at == len(string) else -BAD_RUN
        group = string[at] - FIRST_CHARACTER
    return number + (_signed(group) << shift), at + 1


@helper
def _signed(group: int) -> int:
    return (group ^ SIGN) - SIGN


@kernel
def check_strings(masks: RleColumns, rows: I64, edges: I64, faults: U8) -> None:
    """Check these masks' strings and fill in their areas and boxes."""
    for row in rows:
        count = read_edges(masks, row, edges)
        faults[row] = max(-count, SOUND)
        measure(masks, row, edges, count)


@helper
def measure(masks: RleColumns, row: int, edges: I64, count: int) -> None:
    """Fill in a mask's area and box."""
    height = masks.sizes[row, 0]
    area = left = bottom = column_start = last_stop = 0
    top = height
    for index in range(1, count, 2):
        start, stop = edges[index - 1], edges[index]
        if start == stop:
            continue
        column_start += height  # the usual step, which spares a division
        if area == 0 or np.uint64(start - column_start) >= np.uint64(height):
            column_start = start - start % height
            left = left if area else start // height
        top, bottom = min(top, start - column_start), max(bottom, stop - column_start)
        area, last_stop = area + stop - start, stop
    if bottom > height:  # a run goes on into the next column
        top, bottom = 0, height
    right = (last_stop - 1) // height + 1
    box = (left, top, right - left, bottom - top) if area else (0, 0, 0, 0)
    masks.areas[row] = area
    masks.boxes[row, 0], masks.boxes[row, 1], masks.boxes[row, 2], masks.boxes[row, 3] = box


@kernel
def paired_mask_ious(
    masks: RleColumns, others: RleColumns, crowd: Bools, edges: I64Grid, out: F64
) -> None:
    """The IoU of each mask with the other mask at the same index."""
    decoded, other_count = -1, 0
    for pair in range(len(out)):
        ahead = min(pair + PAIRS_AHEAD, len(out) - 1)
        _prefetch_string(masks, ahead)
        _prefetch_string(others, ahead)
        shared = 0
        if box_intersection(box_at(masks.boxes, pair), box_at(others.boxes, pair)) > 0:
            if others.spans[pair, 0] != decoded:
                decoded, other_count = others.spans[pair, 0], read_edges(others, pair, edges[1])
            count = read_edges(masks, pair, edges[0])
            shared = shared_pixels(edges[0], count, edges[1], other_count)
        out[pair] = iou(float(shared), masks.areas[pair], others.areas[pair], crowd[pair])


@helper
def _prefetch_string(masks: RleColumns, row: int) -> None:
    for line in range(LINES_AHEAD):
        prefetch(np.uint64(masks.text.ctypes.data) + np.uint64(masks.spans[row, 0] + LINE * line))


@helper
def shared_pixels(a: I64, a_count: int, b: I64, b_count: int) -> int:
    shared, i, j = 0, 1, 1
    while i < a_count and j < b_count:
        shared += max(min(a[i], b[j]) - max(a[i - 1], b[j - 1]), 0)
        # A run is done unless it reaches the other mask's next one. Usually both are.
        if j + 2 < b_count and b[j + 1] < a[i]:
            j += 2
        elif i + 2 < a_count and a[i + 1] < b[j]:
            i += 2
        else:
            i, j = i + 2, j + 2
    return shared
