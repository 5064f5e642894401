"""The overlap of convex quadrilaterals, by clipping one with each side of the other."""

from detmetrics.geometry.box_kernels import iou
from detmetrics.native import F64, I32, Bools, F64Cube, F64Grid, helper, kernel

CORNERS = 4
MOST_CORNERS = CORNERS << CORNERS  # 8 in exact arithmetic; with rounding, a clip at most doubles

Point = tuple[float, float]


@kernel
def measure_quads(quads: F64Cube, boxes: F64Grid, areas: F64, convex: Bools) -> None:
    """Measure each one, and reverse those whose inside is on the right of their sides."""
    for row in range(len(quads)):
        quad = quads[row]
        a, b, c, d = corner_of(quad, 0), corner_of(quad, 1), corner_of(quad, 2), corner_of(quad, 3)
        turns = _cross(a, b, c), _cross(b, c, d), _cross(c, d, a), _cross(d, a, b)
        convex[row] = min(turns) >= 0 or max(turns) <= 0
        areas[row] = abs(turns[0] + turns[2]) / 2
        if turns[0] + turns[2] < 0:
            quad[1, 0], quad[1, 1] = d
            quad[3, 0], quad[3, 1] = b
        for axis in range(2):
            values = quad[0, axis], quad[1, axis], quad[2, axis], quad[3, axis]
            poison = 0 * (values[0] + values[1] + values[2] + values[3])  # min() would hide a NaN
            boxes[row, axis] = min(values) + poison
            boxes[row, axis + 2] = max(values) - min(values)


@kernel
def intersect_convex_quads(
    quads: F64Cube, rows: I32, others: F64Cube, other_rows: I32, scratch: F64Cube, shared: F64
) -> None:
    """The area that each pair has in common. Corners go round with the inside on their left."""
    for pair in range(len(shared)):
        quad, other = quads[rows[pair]], others[other_rows[pair]]
        for corner in range(CORNERS):
            scratch[0, corner, 0], scratch[0, corner, 1] = corner_of(quad, corner)
        count = CORNERS
        for side in range(CORNERS):
            start, end = corner_of(other, side), corner_of(other, (side + 1) % CORNERS)
            count = _clip(scratch[side % 2], count, start, end, scratch[1 - side % 2])
        shared[pair] = _area(scratch[0], count)


@kernel
def ious_from_areas(shared: F64, areas: F64, other_areas: F64, crowd: Bools, ious: F64) -> None:
    for pair in range(len(ious)):
        common = min(shared[pair], areas[pair], other_areas[pair])
        ious[pair] = iou(common, areas[pair], other_areas[pair], crowd[pair])


@helper
def _clip(polygon: F64Grid, count: int, start: Point, end: Point, out: F64Grid) -> int:
    """Keep what lies to the left of a line. Returns the number of corners that are left."""
    kept = 0
    for corner in range(count):
        here, following = corner_of(polygon, corner), corner_of(polygon, (corner + 1) % count)
        depth, next_depth = _cross(start, end, here), _cross(start, end, following)
        if depth >= 0:
            out[kept, 0], out[kept, 1] = here
            kept += 1
        if min(depth, next_depth) < 0 < max(depth, next_depth):
            share = depth / (depth - next_depth)
            out[kept, 0] = here[0] + share * (following[0] - here[0])
            out[kept, 1] = here[1] + share * (following[1] - here[1])
            kept += 1
    return kept


@helper
def _area(polygon: F64Grid, count: int) -> float:
    twice = 0.0
    for corner in range(2, count):
        twice += _cross(
            corner_of(polygon, 0), corner_of(polygon, corner - 1), corner_of(polygon, corner)
        )
    return twice / 2


@helper
def _cross(origin: Point, a: Point, b: Point) -> float:
    """Positive when b lies to the left of the line from the origin through a."""
    return (a[0] - origin[0]) * (b[1] - origin[1]) - (a[1] - origin[1]) * (b[0] - origin[0])


@helper
def corner_of(polygon: F64Grid, corner: int) -> Point:
    return polygon[corner, 0], polygon[corner, 1]
