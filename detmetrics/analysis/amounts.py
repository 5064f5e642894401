"""Amounts that belong to images, such as objects or pixels, added up with weights on the images."""

import numpy as np

from detmetrics.analysis.reweighting_kernels import ImageAmounts, weighted_sums
from detmetrics.native import I32, I64, I64Grid
from detmetrics.util.arrays import group_rows


def image_amounts(groups: I32, group_count: int, images: I32, amounts: I64) -> ImageAmounts:
    order, starts = group_rows(groups, group_count)
    return ImageAmounts(starts, images.take(order), amounts.take(order))


def totals(amounts: ImageAmounts, weights: I64Grid) -> I64Grid:
    """By sample and group, with each image counted as often as its weight says."""
    out = np.empty((len(weights), len(amounts.starts) - 1), np.int64)
    weighted_sums(weights, amounts, out)
    return out
