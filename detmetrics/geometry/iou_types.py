"""An IoU type is a kind of region and a similarity between two such. Only this table pairs them.

Every kind has `boxes` and `areas`, and can `build` itself from raw columns and give `bounds`.
A new similarity on one of these kinds is one function and one row.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from detmetrics.geometry.boundaries import boundary_ious
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.gaussians import box_iou_for_probiou, probious
from detmetrics.geometry.masks import Masks, mask_ious
from detmetrics.geometry.poses import Poses, box_iou_for_oks, oks
from detmetrics.geometry.quads import Quads, quad_ious
from detmetrics.geometry.terms import Terms
from detmetrics.native import F64, I32
from detmetrics.util.arrays import joined_columns, starts_of
from detmetrics.util.options import check_choice

IouTypeName = Literal["bbox", "segm", "keypoints", "obb", "boundary"]
Geometry = Boxes | Masks | Poses | Quads
# Of the detections in some rows and the objects in others. It may give -1 below the last argument.
Similarity = Callable[[Any, I32, Any, I32, Terms, float], F64]


class IouType(NamedTuple):
    noun: str
    geometry: type[Geometry]
    similarity: Similarity | None  # None if it is the IoU of the bounds
    similarity_name: str = "IoU"
    least_box_iou: Callable[[float], float] = float  # of the bounds, at this similarity


IOU_TYPES: dict[IouTypeName, IouType] = {
    "bbox": IouType("boxes", Boxes, None),
    "segm": IouType("masks", Masks, mask_ious),
    "keypoints": IouType("keypoints", Poses, oks, "OKS", box_iou_for_oks),
    "obb": IouType("oriented boxes", Quads, quad_ious),
    "boundary": IouType("mask boundaries", Masks, boundary_ious, "boundary IoU"),
}

PROBIOU = IouType("oriented boxes", Quads, probious, "ProbIoU", box_iou_for_probiou)  # of Gaussians


def geometry_of(iou_type: IouTypeName) -> type[Geometry]:
    check_choice("iou_type", iou_type, IOU_TYPES)
    return IOU_TYPES[iou_type].geometry


def joined_regions(parts: list[Any]) -> Geometry:
    """Regions of one kind, one below the other."""
    if isinstance(parts[0], Masks):
        starts = starts_of(np.array([len(part.text) for part in parts]))
        parts = [part._replace(spans=part.spans + starts[n]) for n, part in enumerate(parts)]
    return type(parts[0])._make(joined_columns(parts))
