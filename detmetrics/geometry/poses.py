"""Poses, and their object keypoint similarity, OKS."""

import sys
from collections.abc import Sequence

import numpy as np

from detmetrics.findings import input_error
from detmetrics.geometry import pose_kernels as kernels
from detmetrics.geometry.boxes import Boxes, boxes_at
from detmetrics.geometry.pose_kernels import FAR, MOST_FROM_FAR, Exponents, PoseColumns
from detmetrics.geometry.terms import Bounds, Terms
from detmetrics.native import F64, I32, F64Cube, F64Grid
from detmetrics.util import threads
from detmetrics.util.audit import Audit

PAIRS_AT_A_TIME = 1 << 13
POSES_PER_TASK = 1 << 15
BODY_SHARE = 0.53  # of a box, which Ultralytics takes for the area that scales OKS


class Poses(PoseColumns):
    @classmethod
    def build(cls, points: F64Cube, are_objects: bool, audit: Audit) -> "Poses":
        """With the boxes and areas of their points: all of a detection's, an object's labelled."""
        extents, labelled = np.empty((len(points), 4)), np.empty(len(points), np.int64)

        def measure(start: int) -> None:
            rows = slice(start, start + POSES_PER_TASK)
            kernels.measure_poses(points[rows], not are_objects, extents[rows], labelled[rows])

        threads.run("measuring poses", measure, range(0, len(points), POSES_PER_TASK))
        problem = "has a keypoint that is NaN, null or infinite"
        audit.flag("not-finite", np.isnan(extents[:, 0]), problem)
        audit.stop_on_errors()
        return cls(points, extents, extents, Boxes(extents).areas, labelled == 0, labelled == 0)

    def bounds(self, rows: I32, terms: Terms, are_objects: bool) -> Bounds:
        """A point outside an object's bounds is far from each of its points."""
        extents = boxes_at(self.extents, rows)
        if not are_objects:
            extents[:, 2:] += 1  # so that none is flat
            return Bounds(extents)
        boxes = self.boxes[rows]
        around = np.hstack([boxes[:, :2] - boxes[:, 2:], 3 * boxes[:, 2:]])
        margins = 1 + 2 * max(terms.sigmas) * np.sqrt(2 * FAR * self.areas[rows, None])
        reach = np.where(self.unlabelled[rows, None], around, extents)
        return Bounds(reach + margins * [-1, -1, 2, 2])


def box_iou_for_oks(lowest: float) -> float:
    """The least IoU of the bounds of poses with this OKS. They tell only if any point is near."""
    return sys.float_info.min if lowest > MOST_FROM_FAR else 0.0


def oks(
    poses: Poses, rows: I32, objects: Poses, object_rows: I32, terms: Terms, lowest: float
) -> F64:
    """The OKS of each pose in `rows` with its partner, or -1 where it is plainly below `lowest`."""
    variances, scratch = (np.array(terms.sigmas) * 2) ** 2, np.empty(len(terms.sigmas))
    pairs, counts = np.empty((2, PAIRS_AT_A_TIME), np.int64)
    out = Exponents(pairs, counts, np.empty((PAIRS_AT_A_TIME, len(variances))))
    similarities = np.full(len(rows), -1.0)
    for start in range(0, len(rows), PAIRS_AT_A_TIME):
        part = slice(start, start + PAIRS_AT_A_TIME)
        compared = poses, rows[part], objects, object_rows[part]
        kept = kernels.list_exponents(*compared, variances, lowest, scratch, out)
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
        problem = f"there are {len(sigmas)} sigmas, and each keypoint needs one"
        raise input_error("wrong-keypoint-count", problem)
    unlabelled = np.count_nonzero(true_points[..., 2] > 0, axis=1) == 0
    objects = Poses(true_points, boxes, boxes, areas, unlabelled, unlabelled)
    rows, columns = np.indices((len(points), len(areas)), np.int32).reshape(2, -1)
    poses = objects._replace(points=points)
    terms = Terms(np.empty(0, bool), rows[:0], tuple(sigmas))
    return oks(poses, rows, objects, columns, terms, 0).reshape(len(points), -1)
