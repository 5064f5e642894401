"""Keypoints, as x, y and visibility. The order of operations is COCO's, to the bit."""

import math
from typing import NamedTuple

from detmetrics.geometry.box_kernels import box_at
from detmetrics.native import F64, I32, I64, Bools, F64Cube, F64Grid, helper, kernel

EPSILON = 2.0**-52
FAR = 3.0  # an exponent from which a point adds next to nothing
MOST_FROM_FAR = 1.001 * math.exp(-FAR)


class Poses(NamedTuple):
    points: F64Cube  # by pose and point
    boxes: F64Grid
    areas: F64
    blank: Bools  # the object is said to have no labelled point, so it need not be found


class Exponents(NamedTuple):
    """OKS is the mean of exp() over the first `counts[i]` values of row i."""

    pairs: I64
    counts: I64
    values: F64Grid


@kernel
def measure_poses(points: F64Cube, boxes: F64Grid, labelled: I64) -> None:
    """The box around all of each pose's points, NaN unless they are finite, and how many count."""
    for row in range(len(points)):
        left = right = points[row, 0, 0]
        top = bottom = points[row, 0, 1]
        count, poison = 0, 0.0
        for point in range(points.shape[1]):
            x, y = points[row, point, 0], points[row, point, 1]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
            count += points[row, point, 2] > 0
            poison += 0 * (x + y)
        boxes[row, 0], boxes[row, 1] = left + poison, top
        boxes[row, 2], boxes[row, 3] = right - left, bottom - top
        labelled[row] = count


@kernel
def list_exponents(
    poses: Poses,
    rows: I32,
    objects: Poses,
    object_rows: I32,
    variances: F64,
    lowest: float,
    out: Exponents,
) -> int:
    """List the pairs whose OKS can reach `lowest`, with their exponents. Returns their number."""
    kept = 0
    for pair in range(len(rows)):
        row, other = rows[pair], object_rows[pair]
        area = objects.areas[other] + EPSILON
        any_labelled = _any_labelled(objects.points[other])
        if any_labelled and _out_of_reach(
            poses.points[row], objects.points[other], variances, area, lowest
        ):
            continue
        count = 0
        for point in range(len(variances)):
            if not any_labelled:
                squared = _squared_distance_from_box(poses.points[row], objects.boxes, other, point)
            elif objects.points[other, point, 2] > 0:
                squared = _squared_distance(poses.points[row], objects.points[other], point)
            else:
                continue
            out.values[kept, count] = -(squared / variances[point] / area / 2)
            count += 1
        out.pairs[kept], out.counts[kept] = pair, count
        kept += 1
    return kept


@helper
def _any_labelled(pose: F64Grid) -> bool:
    point = 0
    while point < len(pose) and not pose[point, 2] > 0:
        point += 1
    return point < len(pose)


@helper
def _out_of_reach(
    pose: F64Grid, other: F64Grid, variances: F64, area: float, lowest: float
) -> bool:
    """Whether OKS falls short even if every point that is not far off counts in full."""
    labelled = near = 0
    for point in range(len(variances)):
        is_labelled = other[point, 2] > 0
        is_near = _squared_distance(pose, other, point) < 2 * FAR * area * variances[point]
        labelled, near = labelled + is_labelled, near + (is_labelled & is_near)
    return near + MOST_FROM_FAR * (labelled - near) < lowest * labelled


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
