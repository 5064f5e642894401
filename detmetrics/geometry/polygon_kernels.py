"""Polygons to runs, pixel for pixel as COCO draws them.

COCO walks each side on a grid five times finer than the image, and the mask toggles wherever the
walk crosses the middle of a pixel column. We compute those crossings directly, so that a side
costs one step for each column of the image that it spans, however long it is.
"""

import numpy as np

from detmetrics.native import F64, I32, I64, helper
from detmetrics.util.sorting_kernels import SortSpace, sort_by_key

MAX_POLYGON_COORDINATE = 1e6
SCALE = 5
MIDDLE = 2  # column c is crossed on the step from 5c + 2 to 5c + 3

Point = tuple[int, int]


@helper
def count_crossings(ring: F64, width: int) -> int:
    """How many toggles `draw_ring` makes of these coordinates."""
    total = 0
    for index in range(len(ring) // 2):
        start, end = _side(ring, index)
        total += len(_columns_crossed(start, end, width))
    return total


@helper
def draw_ring(
    ring: F64, height: int, width: int, slots: I32, toggles: SortSpace, first: int
) -> int:
    """Append a ring's toggles in pixel order, with +1 where it starts to cover and -1 where not.

    `slots` has a zero for each column and one more, and is left so.
    """
    left, right = _reserve_slots(ring, width, slots, first)
    for index in range(len(ring) // 2):
        start, end = _side(ring, index)
        shallow = abs(end[0] - start[0]) >= abs(end[1] - start[1])
        if start[0] > end[0] if shallow else start[1] > end[1]:
            start, end = end, start
        for column in _columns_crossed(start, end, width):
            x = SCALE * column + MIDDLE
            y = _cross_shallow(start, end, x) if shallow else _cross_steep(start, end, x)
            toggles.keys[slots[column]] = column * height + min(_pixels_before(y), height)
            slots[column] += 1
    for column in range(left, right):
        stop, slots[column] = slots[column], 0
        _order_column(toggles, first, stop)
        first = stop
    return first


@helper
def _reserve_slots(ring: F64, width: int, slots: I32, first: int) -> tuple[int, int]:
    """Set where each column's toggles will start, and return the range of columns with any."""
    left, right = width, 0
    for index in range(len(ring) // 2):
        start, end = _side(ring, index)
        columns = _columns_crossed(start, end, width)
        slots[columns.start] += 1
        slots[columns.stop] -= 1
        left, right = min(left, columns.start), max(right, columns.stop)
    crossings = 0
    for column in range(left, right):
        crossings += slots[column]
        slots[column], first = first, first + crossings
    slots[right] = 0
    return left, right


@helper
def _order_column(toggles: SortSpace, first: int, stop: int) -> None:
    keys = toggles.keys
    if stop - first == 2:
        a, b = keys[first], keys[first + 1]
        keys[first], keys[first + 1] = min(a, b), max(a, b)
    else:
        sort_by_key(toggles, first, stop)
    for index in range(first, stop, 2):
        toggles.values[index], toggles.values[index + 1] = 1, -1


@helper
def union_edges(toggles: SortSpace, count: int, pixels: int, edges: I64) -> int:
    """The edges of the area that any ring covers, given all toggles in pixel order."""
    edge_count = covering = 0
    for index in range(count):
        covering += toggles.values[index]
        if index + 1 < count and toggles.keys[index + 1] == toggles.keys[index]:
            continue
        position, was_covered = int(np.int64(toggles.keys[index])), edge_count & 1 == 1
        if (covering > 0) != was_covered and position < pixels:
            edges[edge_count] = position
            edge_count += 1
    edges[edge_count] = pixels
    return edge_count + 1


@helper
def _side(ring: F64, index: int) -> tuple[Point, Point]:
    before = index - 1 if index else len(ring) // 2 - 1
    return _vertex(ring, before), _vertex(ring, index)


@helper
def _vertex(ring: F64, index: int) -> Point:
    return int(SCALE * ring[2 * index] + 0.5), int(SCALE * ring[2 * index + 1] + 0.5)


@helper
def _pixels_before(fine: int) -> int:
    """How many pixels have their middle before this position of the fine grid."""
    return max(fine - MIDDLE + SCALE - 1, 0) // SCALE


@helper
def _columns_crossed(start: Point, end: Point, width: int) -> range:
    left, right = min(start[0], end[0]), max(start[0], end[0])
    return range(min(_pixels_before(left), width), min(_pixels_before(right), width))


@helper
def _walk(origin: int, slope: float, steps: int) -> float:
    """The shorter coordinate after some steps along the longer. COCO truncates it."""
    return origin + slope * steps + 0.5


@helper
def _cross_shallow(start: Point, end: Point, x: int) -> int:
    """The lower y of the step from x to x + 1, on a side that is walked along x."""
    slope = (end[1] - start[1]) / (end[0] - start[0])
    return int(_walk(start[1], slope, x - start[0] + (slope < 0)))


@helper
def _cross_steep(start: Point, end: Point, x: int) -> int:
    """The lower y of the step between x and x + 1, on a side that is walked along y."""
    slope = (end[0] - start[0]) / (end[1] - start[1])
    rightwards = slope > 0
    # An estimate, which rounding may have put a step off.
    steps = int((x + 0.5 - start[0]) * (1 / slope))
    while (_walk(start[0], slope, steps) >= x + 1) == rightwards:
        steps -= 1
    while (_walk(start[0], slope, steps + 1) >= x + 1) != rightwards:
        steps += 1
    return start[1] + steps
