"""The rectangles that stand for quadrilaterals."""

import math

from detmetrics.geometry.quad_kernels import CORNERS, Point, corner_of
from detmetrics.native import F64Cube, F64Grid, helper, kernel


@kernel
def smallest_rectangles(quads: F64Cube, centres: F64Grid, sides: F64Cube) -> None:
    """Around each quadrilateral: its centre, and two sides as vectors.

    One side lies along an edge of the convex hull, and so along a line through two corners.
    """
    for row in range(len(quads)):
        quad, least = quads[row], math.inf
        centres[row, 0], centres[row, 1] = corner_of(quad, 0)
        sides[row, 0, 0] = sides[row, 0, 1] = sides[row, 1, 0] = sides[row, 1, 1] = 0.0
        for first in range(CORNERS):
            for second in range(first):
                x, y = quad[first, 0] - quad[second, 0], quad[first, 1] - quad[second, 1]
                length = math.sqrt(x * x + y * y)
                if length == 0:
                    continue
                x, y = x / length, y / length
                along, width = _span(quad, (x, y))
                across, height = _span(quad, (-y, x))
                if width * height < least:
                    least = width * height
                    centres[row, 0], centres[row, 1] = (
                        along * x - across * y,
                        along * y + across * x,
                    )
                    sides[row, 0, 0], sides[row, 0, 1] = width * x, width * y
                    sides[row, 1, 0], sides[row, 1, 1] = -height * y, height * x


@helper
def _span(quad: F64Grid, direction: Point) -> tuple[float, float]:
    """The middle and the length of its shadow on a line."""
    low, high = math.inf, -math.inf
    for corner in range(CORNERS):
        place = quad[corner, 0] * direction[0] + quad[corner, 1] * direction[1]
        low, high = min(low, place), max(high, place)
    return (low + high) / 2, high - low
