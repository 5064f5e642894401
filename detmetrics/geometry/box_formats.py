"""Telling from the numbers how a file writes its boxes, where its format does not say."""

from collections.abc import Sequence, Sized
from typing import TypeVar, get_args

import numpy as np

from detmetrics.geometry.boxes import BoxFormat, as_xywh
from detmetrics.native import F64, F64Grid

ANY_BOX_FORMAT: tuple[BoxFormat, ...] = get_args(BoxFormat)
MEANINGS = {
    "xyxy": "left, top, right, bottom",
    "xywh": "left, top, width, height",
    "cxcywh": "centre x, centre y, width, height",
}
LARGEST_FRACTION = 2.0  # a box in fractions of the image may stick out, but not like one in pixels
MOST_BOXES_JUDGED = 20_000
ALLOWED_OVERHANG = 0.2  # of a box's own side
STRAY_SHARE = 0.03  # of boxes that may not fit even when they are read rightly
CLEAR_FACTOR = 4
ENOUGH_MISFITS = 5  # to doubt the usual reading of a format
ENOUGH_CLOSE_CALLS = 10

Way = TypeVar("Way")


def look_relative(numbers: F64Grid) -> bool:
    """Whether coordinates are fractions of the image's size. The majority decides."""
    largest = np.abs(numbers[sample_of(numbers)]).max(axis=1)
    return bool(2 * np.count_nonzero(largest <= LARGEST_FRACTION) > len(largest))


def sample_of(rows: Sized, most: int = MOST_BOXES_JUDGED) -> slice:
    return slice(None, None, len(rows) // most + 1)


def plausible_formats(
    boxes: F64Grid, extents: F64Grid, candidates: Sequence[BoxFormat], presumed: bool
) -> list[BoxFormat]:
    """The candidates that the numbers do not speak against. `extents` are widths and heights.

    If the first is `presumed`, it stands unless there is strong evidence against it.
    """
    misfits = {each: _misfits(boxes, extents, each) for each in candidates}
    left = _survivors(misfits, len(boxes), presumed)
    return ["xyxy"] if "xyxy" in left and must_be_corners(boxes) else left


def plausible_score_places(numbers: F64Grid, presumed: bool) -> list[str]:
    """Whether the score can stand "last" (which may be presumed) and "first" among the numbers."""
    numbers = numbers[sample_of(numbers)]
    counts = {}
    for place in ("last", "first"):
        scores, region = split_scores(numbers, place)
        counts[place] = int(np.count_nonzero((scores < 0) | (scores > 1)))
        if look_relative(numbers) and region.shape[1] == 4:
            counts[place] += min(_misfits(region, np.ones((1, 2)), each) for each in ANY_BOX_FORMAT)
    return _survivors(counts, len(numbers), presumed)


def split_scores(numbers: F64Grid, place: str) -> tuple[F64, F64Grid]:
    if place == "first":
        return numbers[:, 0].copy(), numbers[:, 1:]
    return numbers[:, -1].copy(), numbers[:, :-1]


def _survivors(misfits: dict[Way, int], total: int, presumed: bool) -> list[Way]:
    bearable = CLEAR_FACTOR * min(misfits.values()) + STRAY_SHARE * total
    usual = next(iter(misfits))
    if presumed and (misfits[usual] <= bearable or misfits[usual] < ENOUGH_MISFITS):
        return [usual]
    return [way for way, count in misfits.items() if count <= bearable]


def _misfits(boxes: F64Grid, extents: F64Grid, box_format: BoxFormat) -> int:
    """How many boxes, read this way, have a negative side or lie well outside their image."""
    converted = as_xywh(boxes, box_format)
    starts, sides = converted[:, :2], converted[:, 2:]
    with np.errstate(invalid="ignore", over="ignore"):
        overhang = np.fmax(-starts, starts + sides - extents)
        return int(((sides < 0) | (overhang > ALLOWED_OVERHANG * sides)).any(axis=1).sum())


def must_be_corners(boxes: F64Grid) -> bool:
    """A width knows nothing of its box's position, so it would fall short of it as often as not.

    Numbers that often come close to the position but never fall short of it are far corners.
    """
    starts, ends = boxes[:, :2], boxes[:, 2:]
    close_calls = np.count_nonzero((ends >= starts) & (ends / 2 < starts))
    short = np.count_nonzero(ends < starts)
    return bool(close_calls >= ENOUGH_CLOSE_CALLS and short <= STRAY_SHARE * close_calls)


def must_be_centres(boxes: F64Grid) -> bool:
    """Likewise: a centre keeps half a side from the image's edge, and a corner often does not."""
    starts, sides = boxes[:, :2], boxes[:, 2:]
    close_calls = np.count_nonzero((starts >= 0.45 * sides) & (starts < sides))
    short = np.count_nonzero(starts < 0.45 * sides)
    at_the_edge = np.count_nonzero(np.abs(starts - sides / 2) < 0.01 * sides)
    return bool(at_the_edge >= ENOUGH_CLOSE_CALLS and short <= STRAY_SHARE * close_calls)
