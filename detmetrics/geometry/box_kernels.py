"""Overlap of boxes given as x, y, width, height. The order of operations is COCO's, to the bit."""

from detmetrics.native import F64, I32, I64, U8, Bools, F64Grid, I64Grid, helper, kernel

Box = tuple[float, float, float, float]

MAX_BOX_COORDINATE = 1e12
SOUND, NOT_A_NUMBER, TOO_FAR, NEGATIVE_SIZE = range(4)


@helper
def box_at(boxes: F64Grid, row: int) -> Box:
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]


@helper
def box_area(box: Box) -> float:
    return box[2] * box[3]


@helper
def box_intersection(a: Box, b: Box) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0.0) * max(height, 0.0)


@helper
def union(shared: float, area: float, other_area: float, other_is_crowd: bool) -> float:
    """The denominator of IoU. The rest of a crowd does not count against a detection."""
    return area if other_is_crowd else area + other_area - shared


@helper
def iou(shared: float, area: float, other_area: float, other_is_crowd: bool) -> float:
    return shared / union(shared, area, other_area, other_is_crowd) if shared > 0 else 0.0


@kernel
def all_box_ious(boxes: F64Grid, others: F64Grid, crowd: Bools, out: F64Grid) -> None:
    for row in range(len(boxes)):
        box = box_at(boxes, row)
        for column in range(len(others)):
            other = box_at(others, column)
            shared = box_intersection(box, other)
            out[row, column] = iou(shared, box_area(box), box_area(other), crowd[column])


@kernel
def best_overlaps(boxes: F64Grid, spans: I64Grid, others: F64Grid, ious: F64, best: I64) -> None:
    """Each box's highest IoU within its span of the others, and with which one, or -1."""
    for row in range(len(boxes)):
        box, ious[row], best[row] = box_at(boxes, row), 0.0, -1
        for other in range(spans[row, 0], spans[row, 1]):
            shared = box_intersection(box, box_at(others, other))
            overlap = iou(shared, box_area(box), box_area(box_at(others, other)), False)
            if overlap > ious[row]:
                ious[row], best[row] = overlap, other


@kernel
def find_box_faults(boxes: F64Grid, faults: U8) -> None:
    for row in range(len(boxes)):
        x, y, width, height = box_at(boxes, row)
        total = abs(x) + abs(y) + abs(width) + abs(height)
        if total != total:
            faults[row] = NOT_A_NUMBER
        elif max(abs(x), abs(y), abs(width), abs(height)) > MAX_BOX_COORDINATE:
            faults[row] = TOO_FAR
        else:
            faults[row] = NEGATIVE_SIZE if min(width, height) < 0 else SOUND


@kernel
def take_boxes(boxes: F64Grid, rows: I32, out: F64Grid) -> None:
    for index, row in enumerate(rows):
        for side in range(4):
            out[index, side] = boxes[row, side]
