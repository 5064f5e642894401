"""Finding the pairs of a detection and an object that overlap enough to matter."""

from typing import NamedTuple

import numpy as np

from detmetrics.geometry.box_kernels import Box, box_area, box_at, box_intersection, iou, union
from detmetrics.native import F64, I32, I64, Bools, F64Grid, helper, kernel

COMPARISONS_PER_CALL = 1 << 25  # a few hundredths of a second, so that Ctrl-C is heard
ROUNDING_MARGIN = 0.999


class CellRows(NamedTuple):
    """One side of the comparison, in order of cell. A cell is an image and a label."""

    cells: I64
    rows: I32
    boxes: F64Grid
    areas: F64  # of the shape in each box, which bound the IoU; empty for plain boxes


class Pairs(NamedTuple):
    """Grouped by detection in the order of matching. Objects keep their order within a group."""

    ranks: I32
    detections: I32  # rows
    objects: I32  # rows
    ious: F64


@kernel
def fill_cells(images: I32, labels: I32, rows: I32, cells: I64) -> None:
    for index, row in enumerate(rows):
        cells[index] = np.int64(images[row]) << 32 | labels[row]


@kernel
def find_pairs(
    detections: CellRows,
    ranks: I32,
    objects: CellRows,
    crowd: Bools,
    lowest: float,
    pairs: Pairs,
    cursors: I64,
) -> int:
    """List the pairs whose IoU can reach `lowest`, as far as they fit. Returns their number.

    `cursors` holds the next detection and the first object that is still of interest.
    """
    count = comparisons = 0
    detection, first, stop = cursors[0], cursors[1], cursors[1]
    while detection < len(ranks) and comparisons < COMPARISONS_PER_CALL:
        if first == stop or objects.cells[first] != detections.cells[detection]:
            first, stop = _cell_range(objects.cells, detections.cells[detection], stop)
        if count + stop - first > len(pairs.ious):
            break
        box = box_at(detections.boxes, detection)
        for other in range(first, stop):
            bound = _iou_bound(box, detections, detection, objects, other, crowd[other], lowest)
            if bound >= lowest:
                pairs.ranks[count], pairs.ious[count] = ranks[detection], bound
                pairs.detections[count] = detections.rows[detection]
                pairs.objects[count] = objects.rows[other]
                count += 1
        detection, comparisons = detection + 1, comparisons + stop - first
    cursors[0], cursors[1] = detection, first
    return count


@helper
def _cell_range(cells: I64, cell: int, first: int) -> tuple[int, int]:
    while first < len(cells) and cells[first] < cell:
        first += 1
    stop = first
    while stop < len(cells) and cells[stop] == cell:
        stop += 1
    return first, stop


@helper
def _iou_bound(
    box: Box, own: CellRows, index: int, others: CellRows, other: int, crowd: bool, lowest: float
) -> float:
    """The IoU of boxes, an upper bound for other shapes, or -1 when plainly below `lowest`."""
    other_box = box_at(others.boxes, other)
    shared, area, other_area = box_intersection(box, other_box), box_area(box), box_area(other_box)
    if len(own.areas):
        area, other_area = own.areas[index], others.areas[other]
        shared = min(shared, area, other_area)
    if shared < ROUNDING_MARGIN * lowest * union(shared, area, other_area, crowd):
        return -1.0
    return iou(shared, area, other_area, crowd)
