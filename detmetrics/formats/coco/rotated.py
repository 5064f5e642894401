"""Oriented boxes that COCO files give by an angle, as those of Detectron2 and CVAT do."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from detmetrics.findings import input_error
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.source.files import read_json
from detmetrics.geometry.quads import turned_corners

TURNED_BOX = 5  # numbers: Detectron2's centre, size, and degrees anticlockwise


def with_corners(data: Any, contents: inputs.Contents, needs: Needs) -> inputs.Contents:
    """Such records are read again with a "poly". The scanner keeps neither kind of angle."""
    records = contents.records
    if (
        not records
        or isinstance(data, np.ndarray)
        or (records.has("poly") | records.has("segmentation")).all()
    ):
        return contents
    document = read_json(data) if isinstance(data, str | os.PathLike) else data
    written = list(document["annotations"] if isinstance(document, Mapping) else document)
    boxes = {row: box for row, record in enumerate(written) if (box := _turned_box(record))}
    if not boxes:
        return contents
    numbers = np.array(list(boxes.values()))
    angles = numbers[[len(written[row]["bbox"]) == TURNED_BOX for row in boxes], -1]
    if np.abs(angles).max(initial=0) <= math.tau and (angles != angles.round()).any():
        problem = "its angles are so small that they could be radians, and Detectron2's are degrees"
        advice = 'write the four corners as "poly"'
        raise input_error("unclear-boxes", f"{contents.source}: {problem}; {advice}")
    corners = turned_corners(numbers[:, :2], numbers[:, 2:4], np.radians(numbers[:, 4]))
    for row, poly in zip(boxes, corners.reshape(-1, 8).tolist(), strict=True):
        written[row] = {**written[row], "poly": poly}
    return replace(
        contents, records=inputs.from_dicts(written, records.source, records.noun, needs)
    )


def _turned_box(record: Mapping[str, Any]) -> list[float] | None:
    """Its centre, size and degrees clockwise. What is unsound is left for the usual refusal."""
    try:
        box = [] if "poly" in record else list(map(float, record["bbox"]))
        if len(box) == TURNED_BOX:
            return [*box[:-1], -box[-1]]
        (x, y, width, height), degrees = box, float(record["attributes"]["rotation"])
    except (LookupError, TypeError, ValueError, OverflowError):
        return None
    is_outlined = bool(record.get("segmentation"))
    return None if is_outlined else [x + width / 2, y + height / 2, width, height, degrees]
