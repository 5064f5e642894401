"""Object keypoint similarity, OKS."""

from collections.abc import Sequence

import numpy as np

from detmetrics.findings import refusal
from detmetrics.geometry.pose_kernels import FAR, Exponents, Poses, list_exponents
from detmetrics.native import F64, I32, F64Cube, F64Grid

PAIRS_AT_A_TIME = 1 << 13


def reach_of(objects: Poses, rows: I32, sigmas: Sequence[float]) -> F64Grid:
    """Boxes outside which a point is far from every point of the object."""
    boxes = objects.boxes[rows]
    around = np.hstack([boxes[:, :2] - boxes[:, 2:], 3 * boxes[:, 2:]])
    reach = np.where(objects.unlabelled[rows, None], around, objects.extents[rows])
    margins = 1 + 2 * max(sigmas) * np.sqrt(2 * FAR * objects.areas[rows, None])
    return reach + margins * [-1, -1, 2, 2]


def paired_oks(
    poses: Poses,
    rows: I32,
    objects: Poses,
    object_rows: I32,
    sigmas: Sequence[float],
    lowest: float,
) -> F64:
    """The OKS of each pose in `rows` with its partner, or -1 where it is plainly below `lowest`."""
    variances, scratch = (np.array(sigmas) * 2) ** 2, np.empty(len(sigmas))
    pairs, counts = np.empty((2, PAIRS_AT_A_TIME), np.int64)
    out = Exponents(pairs, counts, np.empty((PAIRS_AT_A_TIME, len(variances))))
    similarities = np.full(len(rows), -1.0)
    for start in range(0, len(rows), PAIRS_AT_A_TIME):
        part = slice(start, start + PAIRS_AT_A_TIME)
        kept = list_exponents(
            poses, rows[part], objects, object_rows[part], variances, lowest, scratch, out
        )
        # numpy's own exp and sum, over rows of equal length, give pycocotools' last bit.
        for count in np.flatnonzero(np.bincount(counts[:kept])):
            chosen = np.flatnonzero(counts[:kept] == count)
            values = out.values[chosen, :count]
            similarities[start + pairs[chosen]] = np.exp(values, out=values).sum(axis=1) / count
    return similarities


def all_oks(
    points: F64Cube, true_points: F64Cube, boxes: F64Grid, areas: F64, sigmas: Sequence[float]
) -> F64Grid:
    """The OKS of every pose with every object, whose boxes and areas are given."""
    if not points.shape[1] == true_points.shape[1] == len(sigmas) or boxes.shape[1:] != (4,):
        raise refusal(
            "wrong-keypoint-count", f"there are {len(sigmas)} sigmas, and each keypoint needs one"
        )
    unlabelled = np.count_nonzero(true_points[..., 2] > 0, axis=1) == 0
    objects = Poses(true_points, boxes, boxes, areas, unlabelled, unlabelled)
    rows, columns = np.indices((len(points), len(areas)), np.int32).reshape(2, -1)
    return paired_oks(objects._replace(points=points), rows, objects, columns, sigmas, 0).reshape(
        len(points), -1
    )
