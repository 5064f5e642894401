"""What a label image shows about whether each of its labels really is one object."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.native import F64, I64
from detmetrics.tables import LabelMap
from detmetrics.util.arrays import distinct
from detmetrics.util.colours import packed_pixels

WHITES = (255, 2**16 - 1, 2**24 - 1)  # in 8 bits, in 16, and as a colour
FULL_BYTE = 255  # this many labels may be more objects, whose ids wrapped around
SPECK = 3  # pixels
SLICES_SAMPLED = 4
MOST_CLASSES = 64  # in one image; with more labels it is no mask of classes
WINDOW = 128  # pixels each way
PIECES_OF_A_GREY_LEVEL = 4  # at least, in a window of a photograph


class Survey(NamedTuple):
    objects: int
    pieces: int  # the connected regions of those, or 0 if they were not counted
    is_coloured: bool
    is_stack: bool
    is_white: bool  # its only label is
    shares_labels: bool
    is_blended: bool
    has_other_background: bool
    has_unrelated_slices: bool


def survey(image: LabelMap, labels: I64, areas: F64, *, is_sampled: bool) -> Survey:
    """Counting pieces takes longer than matching, so it is for a sample and for likely cases."""
    objects, is_stack = int(np.count_nonzero(labels)), len(image.shape) > 2
    may_repeat = image.coloured or objects == FULL_BYTE
    is_blended = image.coloured and 2 * int((areas[labels != 0] <= SPECK).sum()) > objects
    is_likely = may_repeat or objects == 1
    is_counted = is_likely or (is_sampled and objects <= MOST_CLASSES)
    pieces = count_pieces(_plain(image)) if is_counted and objects and not is_blended else 0
    is_split = pieces > objects and (may_repeat or pieces >= 2 * objects)
    return Survey(
        objects=objects,
        pieces=pieces,
        is_coloured=image.coloured,
        is_stack=is_stack,
        is_white=objects == 1 and int(labels[-1]) in WHITES,
        shares_labels=is_split or (is_sampled and not is_counted and _is_photograph(image.pixels)),
        is_blended=is_blended,
        has_other_background=_has_other_background(image, labels, areas),
        has_unrelated_slices=is_stack and _has_unrelated_slices(_plain(image)),
    )


def count_pieces(pixels: NDArray[Any]) -> int:
    """The regions of one label each, other than 0. Pixels that share a corner are connected."""
    padded = np.pad(np.ascontiguousarray(pixels), 1)
    flat = padded.reshape(-1)
    starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    starts = starts[flat[starts] != 0]
    # Of two runs that touch, one starts next to the other.
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=padded.ndim)))
    runs, neighbours, labels = [], [], flat[starts]
    for offset in steps[steps[:, :-1].any(axis=1)] @ padded.strides // padded.itemsize:
        runs.append(touching := np.flatnonzero(flat[starts + offset] == labels))
        neighbours.append(starts.searchsorted(starts[touching] + offset, "right") - 1)
    return _count_components(len(starts), np.concatenate(runs), np.concatenate(neighbours))


def _count_components(nodes: int, first: I64, second: I64) -> int:
    """Of a graph with these edges. Each round hangs roots under lower ones."""
    roots = np.arange(nodes)
    while (apart := first != second).any():
        first, second = first[apart], second[apart]
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((above := roots[roots]) != roots).any():
            roots = above
        first, second = roots[first], roots[second]
    return int(np.count_nonzero(roots == np.arange(nodes)))


def _is_photograph(pixels: NDArray[Any]) -> bool:
    """By a window in its middle, where a few grey levels recur or each pixel has its own."""
    plane = pixels[len(pixels) // 2] if pixels.ndim > 2 else pixels
    top, left = (max(length - WINDOW, 0) // 2 for length in plane.shape)
    window = plane[top : top + WINDOW, left : left + WINDOW]
    labels = int(np.count_nonzero(distinct(window.reshape(-1))))
    return count_pieces(window) > min(PIECES_OF_A_GREY_LEVEL * labels, window.size // 2)


def _plain(image: LabelMap) -> NDArray[Any]:
    """One number for each pixel, which is 0 on the background."""
    if not image.coloured:
        return image.pixels
    return packed_pixels(image.flat).astype(np.uint32).reshape(image.shape)


def _has_other_background(image: LabelMap, labels: I64, areas: F64) -> bool:
    """Whether most of the image is one object that passes for background."""
    largest = int(labels[areas.argmax()])
    if largest == 0 or 2 * areas.max() <= areas.sum():
        return False
    is_black = image.palette is not None and image.palette[3 * largest :][:3] == bytes(3)
    return is_black or bool(labels[0] != 0)


def _has_unrelated_slices(pixels: NDArray[Any]) -> bool:
    """In a volume, objects carry on from one slice to the next under the same label."""
    stride = -(-len(pixels) // SLICES_SAMPLED)
    lower, upper = pixels[:-1:stride], pixels[1::stride]
    both = (lower != 0) & (upper != 0)
    return 2 * int(np.count_nonzero(both & (lower == upper))) < int(np.count_nonzero(both))
