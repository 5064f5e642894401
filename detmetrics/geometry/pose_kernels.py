"""Keypoints, as x, y and visibility. The order of operations is COCO's, to the bit."""

import math
from typing import NamedTuple

from detmetrics.geometry.box_kernels import box_at
from detmetrics.native import F64, I32, I64, Bools, F64Cube, F64Grid, helper, kernel

EPSILON = 2.0**-52
FAR = 3.0  # an exponent from which a point adds next to nothing
MOST_FROM_FAR = 1.001 * math.exp(-FAR)


class PoseColumns(NamedTuple):
    points: F64Cube  # by pose and point; a detection's have no visibility
    boxes: F64Grid
    extents: F64Grid  # the box around the points that count
    areas: F64
    unlabelled: Bools  # an object with no such point is anywhere near its box
    blank: Bools  # the object is said to have none, and so need not be found


class Exponents(NamedTuple):
    """OKS is the mean of exp() over the first `counts[i]` values of row i."""

    pairs: I64
    counts: I64
    values: F64Grid


@kernel
def measure_poses(points: F64Cube, all_count: bool, extents: F64Grid, counts: I64) -> None:
    """The box around each pose's labelled points, or all of them; NaN unless they are finite."""
    for row in range(len(points)):
        left = top = math.inf
        right = bottom = -math.inf
        count, poison = 0, 0.0
        for point in range(points.shape[1]):
            if all_count or points[row, point, 2] > 0:
                x, y = points[row, point, 0], points[row, point, 1]
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
                count, poison = count + 1, poison + 0 * (x + y)
        extents[row, 0], extents[row, 1] = left + poison, top
        extents[row, 2], extents[row, 3] = right - left, bottom - top
        counts[row] = count


@kernel
def list_exponents(
    poses: PoseColumns,
    rows: I32,
    objects: PoseColumns,
    object_rows: I32,
    variances: F64,
    lowest: float,
    scales: F64,
    out: Exponents,
) -> int:
    """List the pairs whose OKS can reach `lowest`, with their exponents. Returns their number.

    It cannot if it falls short with every point that is not far off counted in full.
    `scales` is scratch.
    """
    kept = 0
    for pair in range(len(rows)):
        row, other = rows[pair], object_rows[pair]
        area, values = objects.areas[other] + EPSILON, out.values[kept]
        any_labelled, count, near = not objects.unlabelled[other], 0, 0
        for point, variance in enumerate(variances):
            if any_labelled:
                squared = _squared_distance(poses.points[row], objects.points[other], point)
            else:
                squared = _squared_distance_from_box(poses.points[row], objects.boxes, other, point)
            counts = (objects.points[other, point, 2] > 0) | (not any_labelled)
            # Every point is written, and only one that counts is kept: that beats a branch.
            values[count], scales[count] = squared, variance
            count, near = count + counts, near + (counts & (squared < 2 * FAR * area * variance))
        if near + MOST_FROM_FAR * (count - near) >= lowest * count:
            for point in range(count):
                values[point] = -(values[point] / scales[point] / area / 2)
            out.pairs[kept], out.counts[kept] = pair, count
            kept += 1
    return kept


@helper
def _squared_distance(pose: F64Grid, other: F64Grid, point: int) -> float:
    dx, dy = pose[point, 0] - other[point, 0], pose[point, 1] - other[point, 1]
    return dx * dx + dy * dy


@helper
def _squared_distance_from_box(pose: F64Grid, boxes: F64Grid, row: int, point: int) -> float:
    """From the box grown by its own size on every side."""
    x, y, width, height = box_at(boxes, row)
    dx = max(0.0, x - width - pose[point, 0]) + max(0.0, pose[point, 0] - (x + width * 2))
    dy = max(0.0, y - height - pose[point, 1]) + max(0.0, pose[point, 1] - (y + height * 2))
    return dx * dx + dy * dy
