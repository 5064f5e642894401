"""Boxes: their formats, their validity and their IoU."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from detmetrics.findings import Audit, bad_option, check_choice, refusal
from detmetrics.geometry import box_kernels
from detmetrics.geometry.box_kernels import MAX_BOX_COORDINATE
from detmetrics.native import Bools, F64Grid

BoxFormat = Literal["xywh", "xyxy", "cxcywh"]

_FAULTS = {
    box_kernels.NOT_A_NUMBER: ("not-finite", "NaN or null"),
    box_kernels.TOO_FAR: ("box-too-large", f"a number beyond the limit of {MAX_BOX_COORDINATE:g}"),
    box_kernels.NEGATIVE_SIZE: ("negative-size", "a negative width or height"),
}


def box_iou(
    boxes: ArrayLike, others: ArrayLike, *, box_format: BoxFormat, crowd: ArrayLike | None = None
) -> F64Grid:
    """The intersection over union of each of N boxes with each of M others, as an N x M array.

    `box_format` is "xywh" (top left corner and size, as in COCO), "xyxy" (two corners) or "cxcywh"
    (centre and size). Where `crowd` marks one of the others, the intersection is divided by the
    area of the first box alone.

    >>> box_iou([[0, 0, 2, 2]], [[1, 0, 2, 2], [5, 5, 6, 6]], box_format="xyxy")
    array([[0.5, 0. ]])
    """
    first, second = to_xywh(boxes, box_format, "boxes"), to_xywh(others, box_format, "others")
    ious = np.empty((len(first), len(second)))
    box_kernels.all_box_ious(first, second, crowd_flags(crowd, len(second)), ious)
    return ious


def to_xywh(boxes: ArrayLike, box_format: BoxFormat, source: str) -> F64Grid:
    """A validated copy of the boxes as x, y, width, height."""
    check_choice("box_format", box_format, get_args(BoxFormat))
    try:
        converted = np.array(boxes, np.float64, order="C", ndmin=2)
    except (TypeError, ValueError) as error:
        raise refusal("wrong-type", f"{source}: not an array of numbers ({error})") from None
    if converted.shape == (1, 0):
        converted = np.empty((0, 4))
    if converted.shape[1:] != (4,):
        raise refusal("wrong-type", f"{source}: the shape is {converted.shape}, not N x 4")
    converted = as_xywh(converted, box_format)
    audit = Audit(source, lambda row: f"box {row + 1}")
    check_boxes(converted, audit)
    audit.stop_on_errors()
    return converted


def as_xywh(boxes: F64Grid, box_format: BoxFormat) -> F64Grid:
    """A copy as x, y, width, height, for `check_boxes` to judge."""
    converted = boxes.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        if box_format == "xyxy":
            converted[:, 2:] -= converted[:, :2]
        elif box_format == "cxcywh":
            converted[:, :2] -= converted[:, 2:] / 2
    return converted


def check_boxes(boxes: F64Grid, audit: Audit) -> None:
    faults = np.empty(len(boxes), np.uint8)
    box_kernels.find_box_faults(boxes, faults)

    def describe(row: int) -> str:
        problem = _FAULTS[faults[row]][1]
        return f"has {problem} in its box: x, y, width, height = {boxes[row].tolist()}"

    for fault, (code, _) in _FAULTS.items():
        audit.flag(code, "error", faults == fault, describe)


def crowd_flags(crowd: ArrayLike | None, count: int) -> Bools:
    flags = np.zeros(count, bool) if crowd is None else np.array(crowd, bool)
    if flags.shape != (count,):
        raise bad_option(f"crowd has shape {flags.shape}; give one flag for each of {count} others")
    return flags
