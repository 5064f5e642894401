"""Boxes: their formats, their validity and their IoU."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from detmetrics.findings import Code, bad_option, input_error
from detmetrics.geometry import box_kernels
from detmetrics.geometry.box_kernels import MAX_BOX_COORDINATE
from detmetrics.geometry.terms import Bounds, Terms
from detmetrics.native import F64, I32, Bools, F64Grid
from detmetrics.util.audit import Audit, audit_of
from detmetrics.util.options import check_choice, checked_options

BoxFormat = Literal["xywh", "xyxy", "cxcywh"]

_FAULTS: dict[int, tuple[Code, str]] = {
    box_kernels.NOT_A_NUMBER: ("not-finite", "NaN or null"),
    box_kernels.TOO_FAR: ("box-too-large", f"a number beyond the limit of {MAX_BOX_COORDINATE:g}"),
    box_kernels.NEGATIVE_SIZE: ("negative-size", "a negative width or height"),
}


class Boxes(NamedTuple):
    """Upright boxes."""

    boxes: F64Grid  # x, y, width, height

    @classmethod
    def build(cls, boxes: F64Grid, audit: Audit) -> "Boxes":
        faults = np.empty(len(boxes), np.uint8)
        box_kernels.find_box_faults(boxes, faults)

        def describe(row: int) -> str:
            problem = _FAULTS[faults[row]][1]
            return f"has {problem} in its box: x, y, width, height = {boxes[row].tolist()}"

        for fault, (code, _) in _FAULTS.items():
            audit.flag(code, faults == fault, describe)
        audit.stop_on_errors()
        return cls(boxes)

    @property
    def areas(self) -> F64:
        return self.boxes[:, 2] * self.boxes[:, 3]

    def bounds(self, rows: I32, terms: Terms, are_objects: bool) -> Bounds:
        boxes = boxes_at(self.boxes, rows)
        if terms.extra_pixel:
            boxes[:, 2:] += 1
        return Bounds(boxes)


def boxes_at(boxes: F64Grid, rows: I32) -> F64Grid:
    box_kernels.take_boxes(boxes, rows, taken := np.empty((len(rows), 4)))
    return taken


@checked_options()
def box_iou(
    boxes: ArrayLike, others: ArrayLike, *, box_format: BoxFormat, crowd: ArrayLike | None = None
) -> F64Grid:
    """The intersection over union of each box with each of the others.

    Args:
        boxes, others: N x 4 and M x 4.
        box_format: "xywh" (top left corner and size), "xyxy" (corners) or "cxcywh" (centre, size).
        crowd: M flags. Against a crowd, the intersection is divided by the first box's area.

    Returns:
        N x M floats.

    >>> box_iou([[0, 0, 2, 2]], [[1, 0, 2, 2], [5, 5, 6, 6]], box_format="xyxy")
    array([[0.5, 0. ]])
    """
    first, second = _validated(boxes, box_format, "boxes"), _validated(others, box_format, "others")
    ious = np.empty((len(first), len(second)))
    box_kernels.all_box_ious(first, second, crowd_flags(crowd, len(second)), ious)
    return ious


def _validated(boxes: ArrayLike, box_format: BoxFormat, source: str) -> F64Grid:
    """A validated copy of the boxes as x, y, width, height."""
    check_choice("box_format", box_format, get_args(BoxFormat))
    try:
        converted = np.array(boxes, np.float64, order="C", ndmin=2)
    except (TypeError, ValueError) as error:
        raise input_error("wrong-type", f"{source}: not an array of numbers ({error})") from None
    if converted.shape == (1, 0):
        converted = np.empty((0, 4))
    if converted.shape[1:] != (4,):
        raise input_error("wrong-type", f"{source}: the shape is {converted.shape}, not N x 4")
    return Boxes.build(as_xywh(converted, box_format), audit_of(source, "box")).boxes


def as_xywh(boxes: F64Grid, box_format: BoxFormat) -> F64Grid:
    """A copy as x, y, width, height, for `Boxes.build` to judge."""
    converted = boxes.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        if box_format == "xyxy":
            converted[:, 2:] -= converted[:, :2]
        elif box_format == "cxcywh":
            converted[:, :2] -= converted[:, 2:] / 2
    return converted


def crowd_flags(crowd: ArrayLike | None, count: int) -> Bools:
    flags = np.zeros(count, bool) if crowd is None else np.array(crowd, bool)
    if flags.shape != (count,):
        raise bad_option(f"crowd has shape {flags.shape}; give one flag for each of {count} others")
    return flags
