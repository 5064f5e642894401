"""Oriented boxes, and any other quadrilaterals: their validity and their IoU."""

from typing import NamedTuple

import numpy as np

from detmetrics.arrays import lengths_of
from detmetrics.findings import Audit
from detmetrics.geometry import quad_kernels
from detmetrics.geometry.boxes import check_boxes
from detmetrics.geometry.shape_kernels import POLYGONS, Shapes
from detmetrics.native import F64, I32, Bools, F64Cube, F64Grid


class Quads(NamedTuple):
    corners: F64Cube  # N x 4 x 2, with the inside on the left of each side
    convex: Bools
    areas: F64
    boxes: F64Grid


def four_cornered(shapes: Shapes) -> tuple[Bools, F64Cube]:
    """Which shapes are a single polygon of four points, and the corners of those."""
    spans = shapes.number_starts[shapes.part_spans]
    is_quad = (
        (shapes.kinds == POLYGONS) & (lengths_of(shapes.part_spans) == 1) & (lengths_of(spans) == 8)
    )
    return is_quad, shapes.numbers[spans[is_quad, :1] + np.arange(8)].reshape(-1, 4, 2)


def build_quads(corners: F64Cube, audit: Audit) -> Quads:
    """Validated quadrilaterals, from corners that go round in either direction."""
    corners = np.array(corners, np.float64, order="C")
    by_corner = corners.swapaxes(0, 1).copy()  # numpy is slow to reduce a short axis
    with np.errstate(invalid="ignore", over="ignore"):  # such corners are refused at once
        boxes = np.hstack([by_corner.min(axis=0), np.ptp(by_corner, axis=0)])
    check_boxes(boxes, audit)
    audit.stop_on_errors()

    sides = np.roll(by_corner, -1, axis=0) - by_corner
    turns = _cross(sides, np.roll(sides, -1, axis=0))
    convex = (turns.min(axis=0) >= 0) | (turns.max(axis=0) <= 0)
    if not convex.all():
        _untangle(corners, ~convex, audit)
    signed_areas = _cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]) / 2
    corners[signed_areas < 0] = corners[signed_areas < 0, ::-1]
    return Quads(corners, convex, np.abs(signed_areas), boxes)


def paired_quad_ious(quads: Quads, rows: I32, others: Quads, other_rows: I32, crowd: Bools) -> F64:
    """The IoU of each quadrilateral in `rows` with its partner in `other_rows`."""
    shared, ious = np.empty((2, len(rows)))
    scratch = np.empty((2, quad_kernels.MOST_CORNERS, 2))
    quad_kernels.intersect_convex_quads(
        quads.corners, rows, others.corners, other_rows, scratch, shared
    )
    if (hard := ~(quads.convex[rows] & others.convex[other_rows])).any():
        import shapely

        own = shapely.make_valid(shapely.polygons(quads.corners[rows[hard]]))
        other = shapely.make_valid(shapely.polygons(others.corners[other_rows[hard]]))
        shared[hard] = shapely.area(shapely.intersection(own, other))
    areas = quads.areas[rows], others.areas[other_rows]
    quad_kernels.ious_from_areas(shared, *areas, crowd[other_rows], ious)
    return ious


def _untangle(corners: F64Cube, suspects: Bools, audit: Audit) -> None:
    """Where the sides cross, put the same corners in order around their centre."""
    import shapely

    crossed = suspects.copy()
    crossed[suspects] = ~shapely.is_valid(shapely.polygons(corners[suspects]))
    problem = "has sides that cross; its corners are taken in order around their centre"
    audit.flag("crossed-sides", "warning", crossed, problem)
    spokes = corners[crossed] - corners[crossed].mean(axis=1, keepdims=True)
    order = np.arctan2(spokes[..., 1], spokes[..., 0]).argsort(axis=1)
    corners[crossed] = np.take_along_axis(corners[crossed], order[..., None], axis=1)


def _cross(a: F64Cube, b: F64Cube) -> F64Grid:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
