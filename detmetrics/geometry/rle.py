"""The RLE codec: between `Masks` and RLE dicts, polygons or pixels, at little cost for each call.

Sound input takes a short way. Anything else goes to `Masks.build`, which names the fault.
"""

import itertools
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detmetrics.findings import excerpt, input_error
from detmetrics.geometry import pixel_kernels, rle_kernels, shape_kernels
from detmetrics.geometry.boxes import crowd_flags
from detmetrics.geometry.masks import EDGES_PER_TASK, Masks, encoded, mask_ious, size_text
from detmetrics.geometry.rle_kernels import MAX_MASK_PIXELS, MOST_GROUPS
from detmetrics.geometry.shape_kernels import POLYGONS, RUN_LIST, STRING, Shapes
from detmetrics.geometry.terms import Terms
from detmetrics.native import U8, BoolGrid, F64Grid, I64Grid
from detmetrics.util import threads
from detmetrics.util.audit import audit_of

Rle = Mapping[str, Any]
PAIRS_AT_A_TIME = 1 << 18
NO_LISTS = (str, bytes, dict, set, Iterator)


def masks_of_rles(rles: Iterable[Rle], source: str) -> Masks:
    """Their counts may be strings, bytes or lists of runs."""
    strings, sizes = [], []
    for number, rle in enumerate(rles, 1):
        try:
            counts, (height, width) = rle["counts"], rle["size"]
            height, width = float(+height), float(+width)  # float alone would parse text
        except (LookupError, OverflowError, TypeError, ValueError):
            problem = f'expected an RLE with "size" and "counts", not {excerpt(rle)}'
            raise input_error("wrong-type", f"{source}: mask {number}: {problem}") from None
        if not isinstance(counts, str | bytes):
            runs = _shapes(RUN_LIST, [[counts]], (height, width), f"{source}: mask {number}")
            counts = Masks.build(runs, runs.sizes, audit_of(source, "mask", number)).string(0)
        strings.append(counts.encode(errors="replace") if isinstance(counts, str) else counts)
        sizes.append((height, width))
    return masks_of_strings(strings, sizes, source)


def masks_of_strings(
    strings: Sequence[bytes], sizes: Sequence[Sequence[float]], source: str
) -> Masks:
    count, text, spans = len(strings), np.frombuffer(b"".join(strings), np.uint8), _spans(strings)
    if all(itertools.starmap(_is_sound_size, sizes)):
        masks = Masks.unmeasured(text, spans, np.array(sizes, np.int64).reshape(count, 2))
        edges = np.empty(max(map(len, strings), default=0), np.int64)
        faults = np.zeros(count, np.uint8)
        rle_kernels.check_strings(masks, np.arange(count), edges, faults)
        if not faults.any():
            return masks
    kinds, stated = np.full(count, STRING, np.uint8), np.array(sizes, np.float64)
    no_parts = np.zeros_like(spans), text, np.zeros(1, np.int64), np.empty(0)
    return Masks.build(Shapes(kinds, stated, spans, *no_parts), stated, audit_of(source, "mask"))


def masks_of_polygons(
    outlines: Sequence[Sequence[Sequence[float]]], size: Sequence[int], source: str
) -> Masks:
    """Each outline is a list of polygons, and `size` their image's height and width."""
    shapes, count = _shapes(POLYGONS, outlines, size, source), len(outlines)
    if count and _is_sound_size(*shapes.sizes[0].tolist()):
        masks = Masks.unmeasured(shapes.text, shapes.text_spans, shapes.sizes.astype(np.int64))
        most_edges, faults = np.zeros(count, np.int64), np.zeros(count, np.uint8)
        shape_kernels.check_shapes(shapes, masks.sizes, 0, count, most_edges, faults)
        if not faults.any() and most_edges.sum() <= EDGES_PER_TASK:
            return masks._replace(text=encoded(shapes, masks, most_edges, np.arange(count)))
    return Masks.build(shapes, shapes.sizes, audit_of(source, "mask"))


def string_of_pixels(mask: NDArray[Any]) -> bytes:
    """Of a height x width array, in which any value but 0 is foreground."""
    if mask.size > MAX_MASK_PIXELS:
        problem = f"a mask has over the limit of {MAX_MASK_PIXELS:,} pixels"
        raise input_error("mask-too-large", problem)
    pixels = (mask if mask.itemsize == 1 else mask != 0).ravel(order="F").view(np.uint8)
    room = 2 * len(pixels) + 2 * MOST_GROUPS  # a longer number needs a longer run
    out = np.empty(room, np.uint8)
    length = pixel_kernels.encode_pixels(pixels, np.empty(len(pixels) + 1, np.int64), out)
    return out[:length].tobytes()


def painted(masks: Masks) -> U8:
    """One or more masks of the same size, as height x width x N in Fortran's order."""
    height, width = masks.sizes[0].tolist()
    pixels = np.zeros(height * width * len(masks.sizes), np.uint8)
    pixel_kernels.paint(masks, np.empty(len(masks.text), np.int64), pixels)
    return pixels.reshape((height, width, -1), order="F")


def pixels_of(masks: Masks, row: int) -> BoolGrid:
    string = masks.text[slice(*masks.spans[row])]
    alone = Masks.unmeasured(string, _spans([string]), masks.sizes[row : row + 1])
    return painted(alone)[..., 0].view(bool)


def merged(masks: Masks, intersect: bool) -> bytes:
    """The union or the intersection of one or more masks of the same size."""
    edges = np.empty((3, len(masks.text) + 1), np.int64)
    out = np.empty(MOST_GROUPS * edges.shape[1], np.uint8)
    return out[: pixel_kernels.merge_masks(masks, int(intersect), edges, out)].tobytes()


def transposed(masks: Masks) -> Masks:
    def transpose(row: int) -> bytes:
        x, y, width, height = masks.boxes[row].astype(int)
        box, along_rows = np.s_[y : y + height, x : x + width], np.zeros(masks.sizes[row], bool)
        along_rows[box] = pixels_of(masks, row)[box]  # transposing the empty rest would be slow
        return string_of_pixels(along_rows.T)

    strings = threads.run("transposing masks", transpose, range(len(masks.sizes)))
    return masks_of_strings(strings, masks.sizes[:, ::-1].tolist(), "the transposed masks")


def all_mask_ious(masks: Masks, others: Masks, crowd: ArrayLike | None) -> F64Grid:
    """The IoU of each mask with each of the others."""
    check_one_size(masks=masks, others=others)
    ious = np.empty((len(masks.sizes), len(others.sizes)))
    terms = Terms(crowd_flags(crowd, ious.shape[1]), np.zeros(ious.shape[1], np.int32))
    for start in range(0, ious.size, PAIRS_AT_A_TIME):
        pairs = np.arange(start, min(start + PAIRS_AT_A_TIME, ious.size))
        columns, rows = np.array(np.divmod(pairs, len(ious)), np.int32)
        ious[rows, columns] = mask_ious(masks, rows, others, columns, terms)
    return ious


def check_one_size(**by_source: Masks) -> None:
    first = None
    for source, masks in by_source.items():
        for number, size in enumerate(masks.sizes.tolist(), 1):
            if size != (first := first or size):
                sizes = f"{size_text(size)}, which differs from the image size {size_text(first)}"
                problem = f"mask {number} has size {sizes} (height x width) that the first mask has"
                raise input_error("wrong-mask-size", f"{source}: {problem}")


def _shapes(kind: int, shapes: Sequence[Any], size: Sequence[float], source: str) -> Shapes:
    """Each shape is a list of parts, and each part a list of numbers."""
    try:
        parts = list(itertools.chain(*shapes))
        if any(isinstance(each, NO_LISTS) for each in (*shapes, *parts)):
            raise TypeError
        numbers = np.frombuffer(array("d", itertools.chain(*parts)))  # numpy would parse text
        sizes = np.full((len(shapes), 2), array("d", size))
    except (OverflowError, TypeError, ValueError):
        problem = "expected a height, a width, and a flat list of numbers for each polygon or RLE"
        raise input_error("wrong-type", f"{source}: {problem}") from None
    kinds, no_spans = np.full(len(shapes), kind, np.uint8), np.zeros((len(shapes), 2), np.int64)
    starts = np.array([0, *itertools.accumulate(map(len, parts))], np.int64)
    return Shapes(kinds, sizes, no_spans, _spans(shapes), np.empty(0, np.uint8), starts, numbers)


def _spans(items: Sequence[Sized]) -> I64Grid:
    """`spans_of`, but quicker for a few items."""
    starts = [0, *itertools.accumulate(map(len, items))]
    return np.array([starts[:-1], starts[1:]], np.int64).T.copy()


def _is_sound_size(height: float, width: float) -> bool:
    return height >= 1 and 1 <= width <= MAX_MASK_PIXELS // height and height % 1 == width % 1 == 0
