"""What every kind of region is told when it is bounded or compared."""

from typing import NamedTuple

import numpy as np

from detmetrics.native import F64, I32, Bools, F64Grid

DILATION_RATIO = 0.02


class Terms(NamedTuple):
    """Of one comparison between the detections and the objects."""

    crowd: Bools  # by object: whether overlap is measured against the detection alone
    images: I32  # by object
    sigmas: tuple[float, ...] = ()  # how far each keypoint may stray
    extra_pixel: bool = False  # a box includes both its ends, so each side is 1 longer
    dilation_ratio: float = DILATION_RATIO  # a boundary's width, as a share of the image's diagonal


class Bounds(NamedTuple):
    """Boxes around some regions, from which an upper bound on their similarity follows."""

    boxes: F64Grid
    areas: F64 = np.empty(0)  # of the region within each box, where that tightens the bound
