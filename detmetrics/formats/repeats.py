"""Whether an image that comes again has the same detections, as when a sampler pads its shares."""

from typing import NamedTuple

import numpy as np

from detmetrics.findings import InputError, excerpt, input_error
from detmetrics.native import F64, I64, F64Grid
from detmetrics.util.ids import Id

SCORE_ROUNDING = 0.02  # half precision, and batches of another size, move a score this far
BOX_ROUNDING, PIXEL_ROUNDING = 0.02, 0.5  # of a box's sides, and besides
PLACE_ROUNDING = 2**-7  # of a coordinate in bfloat16
MOST_UNMATCHED = 0.05  # of the sum of scores: rounding decides what passes a cut or NMS


class ImageRows(NamedTuple):
    """The objects or detections of one image."""

    labels: I64
    boxes: F64Grid
    areas: F64
    scores: F64


def same_but_for_rounding(first: ImageRows, second: ImageRows) -> bool:
    total = np.abs(first.scores).sum() + np.abs(second.scores).sum()
    if all(map(np.array_equal, first, second)):
        return True
    unmatched = _unmatched_scores(first, second) + _unmatched_scores(second, first)
    return bool(unmatched < MOST_UNMATCHED * total)


def _unmatched_scores(own: ImageRows, other: ImageRows) -> float:
    total = 0.0
    for label, box, area, score in zip(*own, strict=True):
        alike = (other.labels == label) & (
            np.abs(other.scores - score) <= SCORE_ROUNDING * max(1, abs(score))
        )
        extent = np.tile(box[2:], 2)
        room = BOX_ROUNDING * extent + np.minimum(PIXEL_ROUNDING, extent / 10)
        room += PLACE_ROUNDING * np.abs(extent + np.tile(box[:2], 2))
        (width, height), (width_room, height_room) = box[2:], room[2:]
        alike &= np.abs(other.areas - area) <= 2 * (width_room * height + height_room * width)
        if not (np.abs(other.boxes[alike] - box) <= room).all(axis=1).any():
            total += abs(score)
    return total


def repeated_id(image_id: Id, same_targets: bool) -> InputError:
    problem = "targets; give every image an id of its own, also across batches and data sets"
    if same_targets:
        problem = (
            "predictions; call reset() before each epoch, and give every image an id of its own"
        )
    return input_error(
        "repeated-id", f"the image id {excerpt(image_id)} comes again with other {problem}"
    )
