"""A batch as torchvision and torchmetrics have it: for each image, a dict of arrays or tensors."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.arrays import as_array, starts_of
from detmetrics.findings import Audit, InputError, refusal
from detmetrics.formats.subjects import check_scores
from detmetrics.geometry.boxes import BoxFormat, as_xywh, check_boxes
from detmetrics.geometry.pose_kernels import Poses, measure_poses
from detmetrics.geometry.quads import build_quads
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.geometry.strings import masks_of_strings, string_of_pixels
from detmetrics.native import F64, I64, Bools, F64Grid
from detmetrics.tables import Geometry, IouType

MASK_CUT = 0.5  # for soft masks, as torchvision's references cut them


class Side(NamedTuple):
    """The objects or the detections of some images. It shares no memory with its input."""

    counts: I64  # by image
    labels: I64
    boxes: F64Grid
    areas: F64
    scores: F64
    crowd: Bools
    difficult: Bools
    geometry: Geometry


class _Reader:
    def __init__(self, images: Sequence[Mapping[str, Any]], source: str) -> None:
        if not all(issubclass(kind, Mapping) for kind in set(map(type, images))):
            raise refusal("wrong-type", f"{source}: expected a list with a dict for each image")
        self.images, self.source = images, source
        labels = [self.array(index, "labels").reshape(-1) for index in range(len(images))]
        self.counts = np.array(list(map(len, labels)), np.int64)
        self.audit = Audit(source, self._name)
        given = np.concatenate([np.empty(0, np.int64), *(own for own in labels if len(own))])
        with np.errstate(invalid="ignore"):
            self.labels = given.astype(np.int64)
        self.audit.flag("bad-id", "error", self.labels != given, "has a label that is no integer")

    def array(self, index: int, key: str) -> NDArray[Any]:
        value = self.images[index].get(key)
        if value is None:
            raise refusal(
                "missing-field", f'{self.source}: image {index} of the batch has no "{key}"'
            )
        array = value if type(value) is np.ndarray else as_array(value, f'{self.source}: "{key}"')
        if array.dtype.kind not in "biuf":
            raise self.misshapen(index, key, array, "numbers")
        return array

    def column(
        self, key: str, shape: tuple[int, ...] = (), default: float | None = None
    ) -> NDArray[np.float64]:
        parts = [np.empty((0, *shape))]
        for index, count in enumerate(self.counts.tolist()):
            if self.images[index].get(key) is None and (default is not None or count == 0):
                parts.append(np.full((count, *shape), default, np.float64))
            else:
                parts.append(self._shaped(index, key, (count, *shape)))
        return np.ascontiguousarray(np.concatenate(parts, dtype=np.float64))

    def _shaped(self, index: int, key: str, expected: tuple[int, ...]) -> NDArray[Any]:
        array = self.array(index, key)
        if array.shape == expected:
            return array
        is_turned = array.size and array.ndim > 1 and len(array) != expected[0]
        if is_turned or array.size != math.prod(expected):
            raise self.misshapen(index, key, array, f"the shape {expected}, a row for each label")
        return array.reshape(expected)

    def masks(self) -> Masks:
        strings, sizes = [], []
        for index, count in enumerate(self.counts.tolist()):
            given = self.images[index].get("masks")
            if isinstance(given, list | tuple) and all(isinstance(mask, Mapping) for mask in given):
                if len(given) != count or not all(
                    isinstance(mask.get("counts"), str | bytes) and "size" in mask for mask in given
                ):
                    raise refusal(
                        "wrong-type",
                        f"{self.source}: image {index} of the batch needs an RLE string "
                        "for each label",
                    )
                strings += [
                    c.encode() if isinstance(c := mask["counts"], str) else c for mask in given
                ]
                sizes += [mask["size"] for mask in given]
            elif count:
                pixels = self.array(index, "masks")
                pixels = pixels[:, 0] if pixels.ndim == 4 and pixels.shape[1] == 1 else pixels
                if pixels.ndim != 3 or len(pixels) != count:
                    raise self.misshapen(index, "masks", pixels, f"{count} x height x width")
                if pixels.dtype.kind == "f" and not 0 <= pixels.min() <= pixels.max() <= 1:
                    raise self.misshapen(
                        index, "masks", pixels, "0 and 1 or probabilities, not logits or NaN"
                    )
                strings += [
                    string_of_pixels(mask > MASK_CUT if pixels.dtype.kind == "f" else mask)
                    for mask in pixels
                ]
                sizes += [pixels.shape[1:]] * count
        return masks_of_strings(strings, sizes, self.source)

    def misshapen(self, index: int, key: str, array: NDArray[Any], expected: str) -> InputError:
        found = f'"{key}" of {array.dtype} with shape {array.shape}'
        return refusal(
            "wrong-type",
            f"{self.source}: image {index} of the batch has {found}; expected {expected}",
        )

    def _name(self, row: int) -> str:
        starts = starts_of(self.counts)
        index = int(starts.searchsorted(row, "right")) - 1
        return f"entry {row - starts[index]} of image {index} of the batch"


def read_side(
    images: Sequence[Mapping[str, Any]],
    are_targets: bool,
    iou_type: IouType,
    box_format: BoxFormat | None,
    point_count: int,
) -> Side:
    reader = _Reader(images, "targets" if are_targets else "predictions")
    audit, count = reader.audit, len(reader.labels)
    geometry: Geometry = None
    if iou_type in ("segm", "obb"):
        audit.stop_on_errors()
        geometry = (
            reader.masks()
            if iou_type == "segm"
            else build_quads(reader.column("corners", (4, 2)), audit)
        )
        boxes, areas = geometry.boxes, geometry.areas
    elif iou_type == "bbox" or are_targets:
        boxes = as_xywh(reader.column("boxes", (4,)), box_format or "xywh")
        check_boxes(boxes, audit)
        audit.stop_on_errors()
        areas = boxes[:, 2] * boxes[:, 3]
    if iou_type == "keypoints":
        points = reader.column("keypoints", (point_count, 3))
        extents, labelled = np.empty((count, 4)), np.empty(count, np.int64)
        measure_poses(points, not are_targets, extents, labelled)
        audit.flag(
            "not-finite", "error", np.isnan(extents[:, 0]), "has a keypoint that is NaN or infinite"
        )
        if not are_targets:
            boxes, areas = extents, extents[:, 2] * extents[:, 3]
    scores, crowd, difficult = np.empty(0), np.empty(0, bool), np.empty(0, bool)
    if are_targets:
        stated = reader.column("area", default=0)
        audit.flag(
            "bad-area",
            "error",
            (stated < 0) | np.isinf(stated),
            "has an area that is negative or infinite",
        )
        areas = np.where(stated > 0, stated, areas)
        crowd, difficult = (reader.column(key, default=0) != 0 for key in ("iscrowd", "difficult"))
    else:
        check_scores(scores := reader.column("scores"), audit)
    audit.stop_on_errors()
    if iou_type == "keypoints":
        geometry = Poses(points, boxes, extents, areas, labelled == 0, labelled == 0)
    return Side(reader.counts, reader.labels, boxes, areas, scores, crowd, difficult, geometry)


def joined(sides: Sequence[Side]) -> Side:
    geometries: list[Any] = [side.geometry for side in sides]
    geometry = None
    if first := geometries[0]:
        if isinstance(first, Masks):
            offsets = itertools.accumulate((len(masks.text) for masks in geometries), initial=0)
            geometries = [
                masks._replace(spans=masks.spans + at)
                for masks, at in zip(geometries, offsets, strict=False)
            ]
        geometry = type(first)._make(map(np.concatenate, zip(*geometries, strict=True)))
    columns = list(zip(*sides, strict=True))[:-1]
    return Side._make([*map(np.concatenate, columns), geometry])
