"""Masks for library users: dense arrays, RLE dicts and polygons, and the IoU between them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detmetrics.findings import input_error
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.rle import (
    Rle,
    all_mask_ious,
    masks_of_polygons,
    masks_of_rles,
    painted,
    string_of_pixels,
)
from detmetrics.native import F64Grid
from detmetrics.util.arrays import as_array
from detmetrics.util.options import checked_options

MaskSet = NDArray[Any] | Sequence[Rle | NDArray[Any]]


@checked_options()
def mask_iou(masks: MaskSet, others: MaskSet, *, crowd: ArrayLike | None = None) -> F64Grid:
    """The intersection over union of each mask with each of the others.

    Args:
        masks, others: N and M masks of one size: a 3-D array, or a list of 2-D arrays or RLEs.
        crowd: M flags. Against a crowd, the intersection is divided by the first mask's area.

    Returns:
        N x M floats.

    >>> mask_iou([np.array([[1, 1, 0]])], [np.array([[0, 1, 0]]), np.array([[0, 0, 1]])])
    array([[0.5, 0. ]])
    """
    return all_mask_ious(_read(masks, "masks"), _read(others, "others"), crowd)


@checked_options()
def encode_mask(mask: ArrayLike) -> dict[str, Any]:
    """Encode a height x width `mask`, in which 0 is background.

    Returns:
        A COCO RLE that is ready for JSON.

    >>> encode_mask([[0, 1], [0, 1]])
    {'size': [2, 2], 'counts': '22'}
    """
    return _encoded(mask, "mask")


@checked_options()
def decode_mask(rle: Rle) -> NDArray[np.bool_]:
    """Decode a COCO `rle`, whose counts are a string, bytes or a list of runs.

    Returns:
        Height x width booleans.

    >>> decode_mask({"size": [1, 3], "counts": [1, 2]})
    array([[False,  True,  True]])
    """
    return painted(masks_of_rles([rle], "rle"))[..., 0].view(bool)


@checked_options()
def encode_polygons(polygons: Sequence[Sequence[float]], height: int, width: int) -> dict[str, Any]:
    """Draw `polygons`, each [x, y, x, y, ...], as COCO does on an image of `height` x `width`.

    Returns:
        The RLE of their union.

    >>> int(decode_mask(encode_polygons([[0, 0, 9, 0, 9, 9, 0, 9]], 20, 20)).sum())
    81
    """
    masks = masks_of_polygons([polygons], (height, width), "polygons")
    if len(polygons) == 0:
        raise input_error("wrong-type", "polygons: expected one or more, and the list is empty")
    return {"size": masks.sizes[0].tolist(), "counts": masks.string(0).decode()}


def _read(masks: MaskSet, source: str) -> Masks:
    if isinstance(masks, Mapping):
        raise input_error("wrong-type", f"{source}: expected a list of masks; put the RLE in one")
    rles = (mask if isinstance(mask, Mapping) else _encoded(mask, source) for mask in masks)
    return masks_of_rles(rles, source)


def _encoded(mask: ArrayLike, source: str) -> dict[str, Any]:
    pixels = as_array(mask, source)
    if pixels.ndim != 2 or pixels.dtype.kind not in "biuf" or not pixels.size:
        found = f"{pixels.dtype} with shape {pixels.shape}"
        raise input_error("wrong-type", f"{source}: a mask is height x width numbers, not {found}")
    if pixels.dtype.kind == "f" and not ((pixels == 0) | (pixels == 1)).all():
        problem = "a mask has floats other than 0 and 1; to probabilities, apply a threshold first"
        raise input_error("wrong-type", f"{source}: {problem}")
    return {"size": list(pixels.shape), "counts": string_of_pixels(pixels).decode()}
