"""Oriented boxes as Gaussians, and ProbIoU, by which Ultralytics compares them."""

import sys
from typing import NamedTuple

import numpy as np

from detmetrics.geometry.boxes import boxes_at
from detmetrics.geometry.quads import Quads
from detmetrics.geometry.rectangle_kernels import smallest_rectangles
from detmetrics.geometry.terms import Bounds, Terms
from detmetrics.native import F64, I32, F64Grid

EPSILON, FARTHEST = 1e-7, 100.0  # Ultralytics keeps the Bhattacharyya distance between these
# Boxes whose upright bounds do not meet are at a distance of 3/4 or more.
MOST_WHEN_APART = 0.275


class Gaussians(NamedTuple):
    """Each has the mean and the covariance of the points of a rectangle."""

    centres: F64Grid
    covariances: F64Grid  # xx, xy, yy
    boxes: F64Grid

    @classmethod
    def of(cls, quads: Quads, in_pixels: bool) -> "Gaussians":
        corners = quads.corners
        if in_pixels:
            centres, sides = np.empty((len(corners), 2)), np.empty((len(corners), 2, 2))
            smallest_rectangles(corners, centres, sides)
        else:  # in fractions a rectangle is a parallelogram, which changes no ProbIoU
            centres = corners.mean(axis=1)
            sides = (
                corners[:, [1, 3]] + corners[:, [2]] - corners[:, [3, 1]] - corners[:, [0]]
            ) / 2
        covariances = (sides[..., [0, 0, 1]] * sides[..., [0, 1, 1]]).sum(axis=1) / 12
        extents = np.abs(sides).sum(axis=1)
        return cls(centres, covariances, np.hstack([centres - extents / 2, extents]))

    def bounds(self, rows: I32, terms: Terms, are_objects: bool) -> Bounds:
        return Bounds(boxes_at(self.boxes, rows))


def box_iou_for_probiou(lowest: float) -> float:
    return sys.float_info.min if lowest > MOST_WHEN_APART else 0.0


def probious(
    own: Gaussians, rows: I32, others: Gaussians, other_rows: I32, terms: Terms, lowest: float
) -> F64:
    """The ProbIoU of each box in `rows` with its partner. One without area matches nothing."""
    first, second = own.covariances[rows], others.covariances[other_rows]
    x, y = (own.centres[rows] - others.centres[other_rows]).T
    xx, xy, yy = (mean := (first + second) / 2).T
    with np.errstate(divide="ignore", invalid="ignore"):
        of_centres = (yy * x**2 - 2 * xy * x * y + xx * y**2) / _determinants(mean) / 8
        spread = _determinants(mean) / np.sqrt(_determinants(first) * _determinants(second))
        distances = np.nan_to_num(of_centres + np.log(spread) / 2, nan=FARTHEST)
    return 1 - np.sqrt(1 - np.exp(-distances.clip(EPSILON, FARTHEST)) + EPSILON)


def _determinants(covariances: F64Grid) -> F64:
    return covariances[:, 0] * covariances[:, 2] - covariances[:, 1] ** 2
