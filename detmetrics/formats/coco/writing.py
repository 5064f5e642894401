"""From the tables back to COCO's JSON, on which pycocotools gives the same numbers."""

import math
from typing import Any

import numpy as np

from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.native import F64Grid
from detmetrics.tables import Catalogue, Detections, GroundTruth, Instances
from detmetrics.util.ids import Id

Columns = dict[str, list[Any]]


def coco_ground_truth(truth: GroundTruth, detections: Detections | None) -> dict[str, Any]:
    catalogue, sizes = truth.catalogue, truth.catalogue.image_sizes.copy()
    if detections and isinstance(detections.geometry, Masks):  # they may know what it does not
        listed = detections.images >= 0
        sizes[detections.images[listed]] = detections.geometry.sizes[listed]
    image_ids, class_ids = _ids(catalogue)
    images = [
        {"id": id_} | ({"file_name": name} if name else {}) | _size(*size)
        for id_, name, size in zip(image_ids, catalogue.image_names, sizes.tolist(), strict=True)
    ]
    columns = {"bbox": truth.boxes.tolist(), "area": truth.areas.tolist()}
    flags = {"iscrowd": truth.crowd, "ignore": truth.ignore, "difficult": truth.difficult}
    columns |= {
        k: own.astype(int).tolist() for k, own in flags.items() if k == "iscrowd" or own.any()
    }
    if isinstance(poses := truth.geometry, Poses):
        labelled = np.count_nonzero(poses.points[..., 2] > 0, axis=1)
        columns["num_keypoints"] = np.where(poses.blank, 0, labelled.clip(1)).tolist()
    records = _records(truth, catalogue, columns)
    return {
        "info": {},
        "images": images,
        "categories": [
            {"id": id_, "name": name}
            for id_, name in zip(class_ids, catalogue.class_names, strict=True)
        ],
        "annotations": [{"id": number} | record for number, record in enumerate(records, 1)],
    }


def coco_results(
    detections: Detections, catalogue: Catalogue, boxes: F64Grid | None
) -> list[dict[str, Any]]:
    """pycocotools sizes a result by its box, if it has one."""
    columns = {} if boxes is None else {"bbox": boxes.tolist()}
    return _records(detections, catalogue, columns | {"score": detections.scores.tolist()})


def _ids(catalogue: Catalogue) -> tuple[list[Id], list[Id]]:
    """COCO's own, or else numbers from 1, in the order that breaks ties between scores."""
    if catalogue.keyed_by == "ids":
        return list(catalogue.image_ids), list(catalogue.class_ids)
    return [*range(1, len(catalogue.image_ids) + 1)], [*range(1, len(catalogue.class_ids) + 1)]


def _size(height: float, width: float) -> dict[str, float]:
    sides = {"width": width, "height": height} if math.isfinite(height + width) else {}
    return {name: int(side) if side.is_integer() else side for name, side in sides.items()}


def _records(table: Instances, catalogue: Catalogue, more: Columns) -> list[dict[str, Any]]:
    """Of the rows that take part."""
    image_ids, class_ids = _ids(catalogue)
    columns = more | _regions(table)
    rows = zip(table.images.tolist(), table.classes.tolist(), *columns.values(), strict=True)
    return [
        {
            "image_id": image_ids[image],
            "category_id": class_ids[label],
            **dict(zip(columns, own, strict=True)),
        }
        for image, label, *own in rows
        if image >= 0 and label >= 0
    ]


def _regions(table: Instances) -> Columns:
    regions, count = table.geometry, len(table.images)
    if isinstance(regions, Masks):
        strings = (regions.string(row).decode() for row in range(count))
        sized = zip(regions.sizes.tolist(), strings, strict=True)
        return {"segmentation": [{"size": size, "counts": counts} for size, counts in sized]}
    if isinstance(regions, Poses):
        points = np.dstack([regions.points, np.ones(regions.points.shape[:2])])[..., :3]
        return {"keypoints": points.reshape(count, 3 * points.shape[1]).tolist()}
    if isinstance(regions, Quads):
        return {"segmentation": regions.corners.reshape(count, 1, 8).tolist()}
    return {}
