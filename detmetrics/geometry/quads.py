"""Oriented boxes, and any other quadrilaterals: their validity and their IoU."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detmetrics.geometry import quad_kernels
from detmetrics.geometry.boxes import Boxes, boxes_at
from detmetrics.geometry.shape_kernels import POLYGONS, Shapes
from detmetrics.geometry.terms import Bounds, Terms
from detmetrics.native import F64, I32, Bools, F64Cube, F64Grid
from detmetrics.util.arrays import gather, lengths_of
from detmetrics.util.audit import Audit

UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Quads(NamedTuple):
    corners: F64Cube  # N x 4 x 2, with the inside on the left of each side
    convex: Bools
    areas: F64
    boxes: F64Grid

    @classmethod
    def build(cls, corners: F64Cube, audit: Audit) -> "Quads":
        """From corners that go round in either direction."""
        count, corners = len(corners), np.array(corners, np.float64, order="C")
        quads = cls(corners, np.empty(count, bool), np.empty(count), np.empty((count, 4)))
        quad_kernels.measure_quads(corners, quads.boxes, quads.areas, quads.convex)
        Boxes.build(quads.boxes, audit)
        if not quads.convex.all():
            _untangle(corners, ~quads.convex, audit)
            quad_kernels.measure_quads(corners, quads.boxes, quads.areas, quads.convex)
        return quads

    def bounds(self, rows: I32, terms: Terms, are_objects: bool) -> Bounds:
        return Bounds(boxes_at(self.boxes, rows), gather(self.areas, rows))


def turned_corners(centres: F64Grid, sides: F64Grid, angles: F64) -> F64Cube:
    """Of boxes that are turned about their centres, in radians clockwise on the screen."""
    with np.errstate(invalid="ignore", over="ignore"):
        across, down = np.moveaxis((UNIT_SQUARE - 0.5) * sides[:, None], 2, 0)
        offsets = (across + 1j * down) * np.exp(1j * angles)[:, None]
        return centres[:, None] + np.stack([offsets.real, offsets.imag], axis=2)


def four_cornered(shapes: Shapes) -> tuple[Bools, F64Cube]:
    """Which shapes are a single polygon of four points, and the corners of those."""
    spans = shapes.number_starts[shapes.part_spans]
    is_polygon = (shapes.kinds == POLYGONS) & (lengths_of(shapes.part_spans) == 1)
    is_quad = is_polygon & (lengths_of(spans) == 8)
    if not is_quad.any():
        return is_quad, np.empty((0, 4, 2))
    return is_quad, sliding_window_view(shapes.numbers, 8)[spans[is_quad, 0]].reshape(-1, 4, 2)


def quad_ious(
    quads: Quads, rows: I32, others: Quads, other_rows: I32, terms: Terms, lowest: float = 0
) -> F64:
    """The IoU of each quadrilateral in `rows` with its partner in `other_rows`."""
    shared, ious = np.empty((2, len(rows)))
    scratch = np.empty((2, quad_kernels.MOST_CORNERS, 2))
    compared = quads.corners, rows, others.corners, other_rows
    quad_kernels.intersect_convex_quads(*compared, scratch, shared)
    if (hard := ~(quads.convex[rows] & others.convex[other_rows])).any():
        import shapely

        own = shapely.make_valid(shapely.polygons(quads.corners[rows[hard]]))
        other = shapely.make_valid(shapely.polygons(others.corners[other_rows[hard]]))
        shared[hard] = shapely.area(shapely.intersection(own, other))
    areas = quads.areas[rows], others.areas[other_rows]
    quad_kernels.ious_from_areas(shared, *areas, terms.crowd[other_rows], ious)
    return ious


def _untangle(corners: F64Cube, suspects: Bools, audit: Audit) -> None:
    """Where the sides cross, put the same corners in order around their centre."""
    import shapely

    crossed = suspects.copy()
    crossed[suspects] = ~shapely.is_valid(shapely.polygons(corners[suspects]))
    problem = "has sides that cross; its corners are taken in order around their centre"
    audit.flag("crossed-sides", crossed, problem)
    spokes = corners[crossed] - corners[crossed].mean(axis=1, keepdims=True)
    order = np.arctan2(spokes[..., 1], spokes[..., 0]).argsort(axis=1)
    corners[crossed] = np.take_along_axis(corners[crossed], order[..., None], axis=1)
