"""A few masks at a time, as strings and as pixels, with little cost for each call."""

import itertools
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import Audit, refusal
from detmetrics.geometry import pixel_kernels, rle_kernels, shape_kernels
from detmetrics.geometry.masks import EDGES_PER_TASK, build_masks, encoded
from detmetrics.geometry.rle_kernels import MAX_MASK_PIXELS, MOST_GROUPS, Masks
from detmetrics.geometry.shape_kernels import POLYGONS, STRING, Shapes
from detmetrics.native import U8, I64Grid


def masks_of_strings(
    strings: Sequence[bytes], sizes: Sequence[Sequence[int]], source: str
) -> Masks:
    count, text = len(strings), np.frombuffer(b"".join(strings), np.uint8)
    masks, faults = _unmeasured(text, _spans(strings), sizes), np.zeros(count, np.uint8)
    if all(itertools.starmap(_is_sound_size, masks.sizes.tolist())):
        edges = np.empty(max(map(len, strings), default=0), np.int64)
        rle_kernels.check_strings(masks, np.arange(count), edges, faults)
        if not faults.any():
            return masks
    kinds, stated = np.full(count, STRING, np.uint8), np.array(sizes, np.float64)
    no_parts = np.zeros_like(masks.spans), text, np.zeros(1, np.int64), np.empty(0)
    return _by_the_full_rules(Shapes(kinds, stated, masks.spans, *no_parts), source)


def masks_of_polygons(
    outlines: Sequence[Sequence[Sequence[float]]], size: Sequence[int], source: str
) -> Masks:
    """Each outline is a list of polygons."""
    count, polygons = len(outlines), list(itertools.chain(*outlines))
    try:
        numbers = np.fromiter(itertools.chain(*polygons), np.float64)
    except (TypeError, ValueError):
        raise refusal("wrong-type", f"{source}: a polygon is a flat list of numbers") from None
    masks = _unmeasured(np.empty(0, np.uint8), np.zeros((count, 2), np.int64), [size] * count)
    kinds, stated = np.full(count, POLYGONS, np.uint8), np.full((count, 2), size, np.float64)
    starts = np.array([0, *itertools.accumulate(map(len, polygons))], np.int64)
    shapes = Shapes(kinds, stated, masks.spans, _spans(outlines), masks.text, starts, numbers)
    if count and _is_sound_size(*stated[0].tolist()):
        most_edges, faults = np.zeros(count, np.int64), np.zeros(count, np.uint8)
        shape_kernels.survey_shapes(shapes, masks.sizes, 0, count, most_edges, faults)
        if not faults.any() and most_edges.sum() <= EDGES_PER_TASK:
            return masks._replace(text=encoded(shapes, masks, most_edges, np.arange(count)))
    return _by_the_full_rules(shapes, source)


def _unmeasured(text: U8, spans: I64Grid, sizes: Sequence[Sequence[int]]) -> Masks:
    count = len(spans)
    try:
        whole_sizes = np.array(sizes, np.int64).reshape(count, 2)
    except (OverflowError, TypeError, ValueError):
        raise refusal("bad-mask-size", "the size of a mask is its height and its width") from None
    return Masks(text, spans, whole_sizes, np.empty(count), np.empty((count, 4)))


def _spans(items: Sequence[Sized]) -> I64Grid:
    starts = [0, *itertools.accumulate(map(len, items))]
    return np.array([starts[:-1], starts[1:]], np.int64).T.copy()


def _is_sound_size(height: float, width: float) -> bool:
    return height >= 1 and 1 <= width <= MAX_MASK_PIXELS // height and height % 1 == width % 1 == 0


def _by_the_full_rules(shapes: Shapes, source: str) -> Masks:
    """These name the fault, and split large work."""
    return build_masks(shapes, shapes.sizes, Audit(source, lambda row: f"mask {row + 1}"))


def string_of_pixels(mask: NDArray[Any]) -> bytes:
    """Of a height x width array, in which any value but 0 is foreground."""
    if mask.size > MAX_MASK_PIXELS:
        raise refusal("mask-too-large", f"a mask has over the limit of {MAX_MASK_PIXELS:,} pixels")
    pixels = (mask if mask.itemsize == 1 else mask != 0).ravel(order="F").view(np.uint8)
    room = 2 * len(pixels) + 2 * MOST_GROUPS  # a longer number needs a longer run
    out = np.empty(room, np.uint8)
    length = pixel_kernels.encode_pixels(pixels, np.empty(len(pixels) + 1, np.int64), out)
    return out[:length].tobytes()


def merged(masks: Masks, intersect: bool) -> bytes:
    """The union or the intersection of one or more masks of the same size."""
    edges = np.empty((3, len(masks.text) + 1), np.int64)
    out = np.empty(MOST_GROUPS * edges.shape[1], np.uint8)
    return out[: pixel_kernels.merge_masks(masks, int(intersect), edges, out)].tobytes()
