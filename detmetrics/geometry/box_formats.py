"""What the numbers of boxes say by themselves about how they are written."""

from collections.abc import Iterable, Sized
from typing import get_args

import numpy as np

from detmetrics.geometry.boxes import BoxFormat, as_xywh
from detmetrics.native import F64Grid

ANY_BOX_FORMAT: tuple[BoxFormat, ...] = get_args(BoxFormat)
MEANINGS = {
    "xyxy": "left, top, right, bottom",
    "xywh": "left, top, width, height",
    "cxcywh": "centre x, centre y, width, height",
}
LARGEST_FRACTION = 2.0  # a box in fractions of the image may stick out, but not like one in pixels
MOST_BOXES_JUDGED = 4000
ALLOWED_OVERHANG = 0.2  # of a box's own side
STRAY_SHARE = 0.03  # of boxes that may not fit even when they are read rightly
CLEAR_FACTOR = 4
ENOUGH_CLOSE_CALLS = 10
ENOUGH_SHORTFALLS = 5  # to be expected of widths and heights, where there is none
CLOSE_CALL = 0.8
CELLS = 32  # along a side; boxes that share all their cells are one piece of evidence


def look_relative(numbers: F64Grid) -> bool:
    """Whether coordinates are fractions of the image's size. The majority decides."""
    largest = np.abs(numbers[sample_of(numbers)]).max(axis=1)
    return bool(2 * np.count_nonzero(largest <= LARGEST_FRACTION) > len(largest))


def sample_of(rows: Sized, most: int = MOST_BOXES_JUDGED) -> slice:
    return slice(None, None, len(rows) // most + 1)


def count_misfits(boxes: F64Grid, extents: F64Grid, box_format: BoxFormat) -> int:
    """How many boxes, read this way, have a negative side or lie well outside their image.

    `extents` are widths and heights, or NaN.
    """
    converted = as_xywh(boxes, box_format)
    starts, sides = converted[:, :2], converted[:, 2:]
    with np.errstate(invalid="ignore", over="ignore"):
        overhang = np.fmax(-starts, starts + sides - extents)
        return int(((sides < 0) | (overhang > ALLOWED_OVERHANG * sides)).any(axis=1).sum())


def bearable_misfits(counts: Iterable[int], total: int) -> float:
    """The most that a reading may have, beside readings with these counts."""
    return CLEAR_FACTOR * min(counts) + STRAY_SHARE * total


def possible_formats(boxes: F64Grid, extents: F64Grid) -> list[BoxFormat]:
    """Those that the numbers do not speak against."""
    misfits = {each: count_misfits(boxes, extents, each) for each in ANY_BOX_FORMAT}
    bearable = bearable_misfits(misfits.values(), len(boxes))
    possible = [each for each, count in misfits.items() if count <= bearable]
    return ["xyxy"] if "xyxy" in possible and must_be_corners(boxes, extents) else possible


def must_be_corners(boxes: F64Grid, extents: F64Grid) -> bool:
    """Whether the last two numbers exceed the first two more often than sizes could.

    A width knows nothing of its box's position, so it falls short of it as often as it falls
    short of the positions of other boxes. A far corner never does the one, and often the other.
    But so does a large object in a small image. Without the `extents` of the images, the numbers
    must therefore also come as close to the position as only a small box's far corner does.
    """
    is_finite, is_sized = np.isfinite(boxes).all(axis=1), bool((extents > 0).all())
    boxes = (boxes / np.tile(extents, 2) if is_sized else boxes)[is_finite]
    if not boxes.any():
        return False
    cells = (boxes / np.abs(boxes).max() * CELLS).round()
    starts, ends = np.hsplit(boxes[np.unique(cells, axis=0, return_index=True)[1]], 2)
    expected = sum(np.sort(ends[:, axis]).searchsorted(starts[:, axis]).mean() for axis in (0, 1))
    if not is_sized:
        expected = min(expected, np.count_nonzero(starts > CLOSE_CALL * ends))
    short = np.count_nonzero(ends < starts)
    return bool(expected >= ENOUGH_SHORTFALLS and short <= STRAY_SHARE * expected)


def must_be_centres(boxes: F64Grid) -> bool:
    """A centre keeps half a side from the image's edge, and a corner often does not."""
    starts, sides = boxes[:, :2], boxes[:, 2:]
    close_calls = np.count_nonzero((starts >= 0.45 * sides) & (starts < sides))
    short = np.count_nonzero(starts < 0.45 * sides)
    at_the_edge = np.count_nonzero(np.abs(starts - sides / 2) < 0.01 * sides)
    return bool(at_the_edge >= ENOUGH_CLOSE_CALLS and short <= STRAY_SHARE * close_calls)


def are_fractions(boxes: F64Grid) -> bool:
    """Of boxes that should be in pixels, where a toy example may well have a side of 1."""
    return look_relative(boxes) and bool((boxes != boxes.round()).any())
