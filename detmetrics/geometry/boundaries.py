"""Boundary IoU: the lesser of two masks' IoU and that of the bands along their outlines."""

import numpy as np
from numpy.typing import ArrayLike

from detmetrics.geometry.boundary_kernels import Bands, find_bands, paired_band_ious
from detmetrics.geometry.boxes import crowd_flags
from detmetrics.geometry.masks import Masks, mask_ious, order_of_pairs
from detmetrics.geometry.rle import all_mask_ious
from detmetrics.geometry.terms import DILATION_RATIO, Terms
from detmetrics.native import F64, I32, I64, Bools, F64Grid
from detmetrics.util import threads
from detmetrics.util.arrays import lengths_of, starts_of

EDGES_PER_TASK = 1 << 21
TOO_LOW = -1


def boundary_ious(
    masks: Masks, rows: I32, objects: Masks, object_rows: I32, terms: Terms, lowest: float = 0
) -> F64:
    """Of each mask in `rows` with its partner. With a crowd it is the masks' plain overlap."""
    ious = mask_ious(masks, rows, objects, object_rows, terms)
    ious[ious < lowest] = TOO_LOW
    pairs = np.flatnonzero((ious > 0) & ~terms.crowd.take(object_rows))
    pairs = pairs.take(order_of_pairs(object_rows.take(pairs), terms))
    compared = masks, rows.take(pairs), objects, object_rows.take(pairs)
    ious[pairs] = _limited_by_bands(ious.take(pairs), *compared, terms.dilation_ratio)
    return ious


def all_boundary_ious(
    masks: Masks, others: Masks, crowd: ArrayLike | None, dilation_ratio: float
) -> F64Grid:
    """Of each mask with each of the others."""
    ious = all_mask_ious(masks, others, crowd)
    is_compared = (ious > 0) & ~crowd_flags(crowd, ious.shape[1])
    rows, columns = np.array(np.nonzero(is_compared), np.int32)
    compared = masks, rows, others, columns
    ious[rows, columns] = _limited_by_bands(ious[rows, columns], *compared, dilation_ratio)
    return ious


def _limited_by_bands(
    ious: F64, masks: Masks, rows: I32, others: Masks, other_rows: I32, ratio: float
) -> F64:
    """These pairs' mask IoUs, lowered in place to their bands' where that is less."""
    own, other = masks.take(rows), others.take(other_rows)
    depths = band_depths(other.sizes, ratio)
    # A mask without a core is its own band.
    pairs = np.flatnonzero(_may_have_core(own, depths) | _may_have_core(other, depths))
    room = sum(lengths_of(side.spans) + _most_core_edges(side, depths) for side in (own, other))
    for part in threads.split(starts_of(np.take(room, pairs)), EDGES_PER_TASK):
        threads.stop_if_abandoned()
        chosen = pairs[part]
        sides = *_bands(masks, rows[chosen], ratio), *_bands(others, other_rows[chosen], ratio)
        paired_band_ious(*sides, band_ious := np.empty(len(chosen)))
        ious[chosen] = np.minimum(ious[chosen], band_ious)
    return ious


def _bands(masks: Masks, rows: I32, ratio: float) -> tuple[Bands, I64]:
    """The band of each distinct mask, and which of them each row has."""
    distinct, which = np.unique(rows, return_inverse=True)
    masks = masks.take(distinct)
    depths = band_depths(masks.sizes, ratio)
    mask_room, core_room = lengths_of(masks.spans), _most_core_edges(masks, depths)
    edges, cores = np.empty(mask_room.max(), np.int64), np.empty((2, core_room.max()), np.int64)
    band_edges = np.empty(mask_room.sum() + core_room.sum(), np.int64)
    bands = Bands(band_edges, np.empty(len(distinct) + 1, np.int64), np.empty(len(distinct)))
    find_bands(masks, depths, edges, cores, bands)
    return bands, which


def band_depths(sizes: ArrayLike, ratio: float = DILATION_RATIO) -> I64:
    """In pixels, by height and width of the image. Halves round to even, as in boundary-iou-api."""
    heights, widths = np.transpose(sizes).astype(np.float64)
    return np.maximum(np.rint(ratio * np.sqrt(heights**2 + widths**2)), 1).astype(np.int64)


def _may_have_core(masks: Masks, depths: I64) -> Bools:
    return np.minimum(masks.boxes[:, 2], masks.boxes[:, 3]) > 2 * depths


def _most_core_edges(masks: Masks, depths: I64) -> I64:
    """A bound for every step of the erosion, each of which leaves runs in the box's columns only.

    A run that is left stands for a whole window's height of the box, with a gap before the next.
    And it starts either below the image's top, once in a column, or below the start of one of the
    mask's runs, of which each is in no more windows than a window has columns.
    """
    (widths, heights), window = masks.boxes[:, 2:].T.astype(np.int64), 2 * depths + 1
    by_box = widths * ((heights + 1) // (window + 1))
    runs = lengths_of(masks.spans) // 2  # an edge takes at least a character
    by_runs = widths + runs * np.minimum(window, widths)
    return 2 * np.minimum(by_box, by_runs)
