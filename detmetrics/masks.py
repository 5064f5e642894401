"""Masks for library users: dense arrays, RLE dicts and polygons, and the IoU between them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detmetrics.findings import Audit, refusal
from detmetrics.formats.coco.inputs import from_dicts
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import bits
from detmetrics.formats.coco.regions import read_masks
from detmetrics.geometry.boxes import crowd_flags
from detmetrics.geometry.masks import paired_ious, pixels_of, string_of
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.geometry.strings import string_of_pixels
from detmetrics.native import F64Grid

Rle = Mapping[str, Any]
MaskSet = NDArray[Any] | Sequence[Rle | NDArray[Any]]

UNKNOWN_SIZE = (np.nan, np.nan)
PAIRS_AT_A_TIME = 1 << 18


def mask_iou(masks: MaskSet, others: MaskSet, *, crowd: ArrayLike | None = None) -> F64Grid:
    """The intersection over union of each of N masks with each of M others, as an N x M array.

    Each side is an N x height x width array, or a list of 2-D arrays or RLE dicts. Where `crowd`
    marks one of the others, the intersection is divided by the area of the first mask alone.

    >>> mask_iou([np.array([[1, 1, 0]])], [np.array([[0, 1, 0]]), np.array([[0, 0, 1]])])
    array([[0.5, 0. ]])
    """
    first = read_segmentations(_as_rles(masks, "masks"), "masks")
    size = first.sizes[0] if len(first.sizes) else UNKNOWN_SIZE
    second = read_segmentations(_as_rles(others, "others"), "others", size)
    ious = np.empty((len(first.sizes), len(second.sizes)))
    flags = crowd_flags(crowd, len(second.sizes))
    for start in range(0, ious.size, PAIRS_AT_A_TIME):
        pairs = np.arange(start, min(start + PAIRS_AT_A_TIME, ious.size))
        columns, rows = np.array(np.divmod(pairs, len(ious)), np.int32)
        ious[rows, columns] = paired_ious(first, rows, second, columns, flags)
    return ious


def encode_mask(mask: ArrayLike) -> dict[str, Any]:
    """A height x width array of background (0) and foreground as a COCO RLE, ready for JSON.

    >>> encode_mask([[0, 1], [0, 1]])
    {'size': [2, 2], 'counts': '22'}
    """
    return _first_rle(read_segmentations([_encoded(mask, "mask")], "mask"))


def decode_mask(rle: Rle) -> NDArray[np.bool_]:
    """A COCO RLE, whose counts are a string, bytes or a list, as a height x width array.

    >>> decode_mask({"size": [1, 3], "counts": [1, 2]})
    array([[False,  True,  True]])
    """
    return pixels_of(read_segmentations([rle], "rle"), 0)


def encode_polygons(polygons: Sequence[Sequence[float]], height: int, width: int) -> dict[str, Any]:
    """The union of polygons, each [x, y, x, y, ...], as a COCO RLE with COCO's very pixels.

    >>> int(decode_mask(encode_polygons([[0, 0, 9, 0, 9, 9, 0, 9]], 20, 20)).sum())
    81
    """
    return _first_rle(read_segmentations([polygons], "polygons", (height, width)))


def read_segmentations(
    segmentations: Sequence[Any], source: str, size: ArrayLike = UNKNOWN_SIZE
) -> Masks:
    """Masks that all belong to one image, under the same rules as those in a file."""
    needs = Needs(bits("segmentation"), else_segmentation=0)
    records = from_dicts([{"segmentation": item} for item in segmentations], source, "mask", needs)
    images, audit = np.zeros(len(records), np.int32), Audit(source, records.name)
    return read_masks(records, audit, images, np.array([size], np.float64))[0]


def _first_rle(masks: Masks) -> dict[str, Any]:
    return {"size": masks.sizes[0].tolist(), "counts": string_of(masks, 0)}


def _as_rles(masks: MaskSet, source: str) -> list[Rle]:
    if isinstance(masks, Mapping):
        raise refusal("wrong-type", f"{source}: expected a list of masks; put the RLE in a list")
    return [mask if isinstance(mask, Mapping) else _encoded(mask, source) for mask in masks]


def _encoded(mask: ArrayLike, source: str) -> Rle:
    pixels = np.asarray(mask)
    if pixels.ndim != 2 or pixels.dtype.kind not in "biuf":
        found = f"{pixels.dtype} with shape {pixels.shape}"
        raise refusal("wrong-type", f"{source}: a mask is height x width numbers, not {found}")
    if pixels.dtype.kind == "f" and not ((pixels == 0) | (pixels == 1)).all():
        advice = "if they are probabilities, apply a threshold first"
        raise refusal("wrong-type", f"{source}: a mask has floats other than 0 and 1; {advice}")
    return {"size": list(pixels.shape), "counts": string_of_pixels(pixels).decode()}
