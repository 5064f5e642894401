"""The three ways to write a COCO mask, and turning the other two into strings."""

from typing import NamedTuple

from detmetrics.geometry.polygon_kernels import (
    MAX_POLYGON_COORDINATE,
    count_crossings,
    draw_ring,
    union_edges,
)
from detmetrics.geometry.rle_kernels import (
    BAD_RUN,
    SOUND,
    WRONG_TOTAL,
    RleColumns,
    measure,
    write_edges,
)
from detmetrics.native import F64, I32, I64, U8, F64Grid, I64Grid, helper, kernel
from detmetrics.util.sorting_kernels import SortSpace, sort_by_key

POLYGONS, RUN_LIST, STRING = range(3)
BAD_COORDINATE, TOO_INTRICATE = WRONG_TOTAL + 1, WRONG_TOTAL + 2
MAX_CROSSINGS = 2**24


class Shapes(NamedTuple):
    """Segmentations as written. The offsets are sound; the contents are not yet checked."""

    kinds: U8
    sizes: F64Grid  # the height and width that an RLE states
    text_spans: I64Grid  # a string is a stretch of the text
    part_spans: I64Grid  # polygons are several parts, and a run list is one
    text: U8
    number_starts: I64  # a part is a stretch of the numbers
    numbers: F64


class Canvas(NamedTuple):
    """Scratch for drawing one shape."""

    slots: I32
    toggles: SortSpace
    edges: I64


@kernel
def check_shapes(
    shapes: Shapes, sizes: I64Grid, first: int, stop: int, most_edges: I64, faults: U8
) -> None:
    """Check polygons and run lists, and bound the number of edges in each one's mask."""
    for row in range(first, stop):
        if shapes.kinds[row] == POLYGONS:
            faults[row], most_edges[row] = _check_polygons(shapes, row, sizes[row, 1])
        elif shapes.kinds[row] == RUN_LIST:
            runs = _part(shapes, shapes.part_spans[row, 0])
            faults[row] = _fault_in_runs(runs, sizes[row, 0] * sizes[row, 1])
            most_edges[row] = len(runs)


@kernel
def encode_shapes(shapes: Shapes, masks: RleColumns, rows: I64, canvas: Canvas, out: U8) -> int:
    """Measure sound polygons and run lists, and write their strings one after another.

    Their spans refer to `out`. Returns how much of it is used.
    """
    at = 0
    for row in rows:
        if shapes.kinds[row] == POLYGONS:
            count = _draw_polygons(shapes, row, masks.sizes[row, 0], masks.sizes[row, 1], canvas)
        else:
            count = _add_up(_part(shapes, shapes.part_spans[row, 0]), canvas.edges)
        measure(masks, row, canvas.edges, count)
        masks.spans[row, 0] = at
        at = masks.spans[row, 1] = write_edges(canvas.edges, count, out, at)
    return at


@helper
def _part(shapes: Shapes, part: int) -> F64:
    return shapes.numbers[shapes.number_starts[part] : shapes.number_starts[part + 1]]


@helper
def _check_polygons(shapes: Shapes, row: int, width: int) -> tuple[int, int]:
    crossings = 0
    for part in range(shapes.part_spans[row, 0], shapes.part_spans[row, 1]):
        ring = _part(shapes, part)
        for coordinate in ring:
            if not abs(coordinate) <= MAX_POLYGON_COORDINATE:  # also true of NaN
                return BAD_COORDINATE, 0
        crossings += count_crossings(ring, width)
    return (SOUND, crossings + 1) if crossings <= MAX_CROSSINGS else (TOO_INTRICATE, 0)


@helper
def _fault_in_runs(runs: F64, pixels: int) -> int:
    total = 0
    for run in runs:
        if run > pixels - total:
            return WRONG_TOTAL
        if not run >= 0 or run != int(run):
            return BAD_RUN
        total += int(run)
    return SOUND if total == pixels else WRONG_TOTAL


@helper
def _draw_polygons(shapes: Shapes, row: int, height: int, width: int, canvas: Canvas) -> int:
    parts = range(shapes.part_spans[row, 0], shapes.part_spans[row, 1])
    count = 0
    for part in parts:
        count = draw_ring(_part(shapes, part), height, width, canvas.slots, canvas.toggles, count)
    if len(parts) > 1:
        sort_by_key(canvas.toggles, 0, count)
    return union_edges(canvas.toggles, count, height * width, canvas.edges)


@helper
def _add_up(runs: F64, edges: I64) -> int:
    position = 0
    for index, run in enumerate(runs):
        position += int(run)
        edges[index] = position
    return len(runs)
