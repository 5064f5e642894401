"""From two COCO objects, as they are at this moment, to the engine's tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from detmetrics.arrays import gather
from detmetrics.compat.coco import COCO
from detmetrics.findings import Audit
from detmetrics.formats.coco import ground_truth, inputs, results
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import Records, bits
from detmetrics.formats.ids import locate
from detmetrics.formats.options import Reading
from detmetrics.tables import Detections, GroundTruth, IouType


class Tables(NamedTuple):
    truth: GroundTruth
    detections: Detections
    object_ids: Sequence[Any]  # by row
    detection_ids: Sequence[Any]


def tables_of(
    gt: COCO,
    dt: COCO,
    image_ids: Sequence[Any],
    class_ids: Sequence[Any],
    iou_type: IouType,
    point_count: int,
    every_class: bool = False,
) -> Tables:
    """Other images and classes take no part, but `every_class` keeps the rows of other classes."""
    lists = {
        key: [index.get(id_) or {"id": id_} for id_ in ids]
        for key, index, ids in (("images", gt.imgs, image_ids), ("categories", gt.cats, class_ids))
    }
    wanted = None if every_class else set(class_ids)
    if (unopened := gt.unopened()) and not unopened.are_results:
        records = unopened.records
        object_ids: Any = records.columns["id"]
    else:
        records, object_ids = _records(
            gt, image_ids, wanted, "annotation", ground_truth.NEEDS[iou_type]
        )
    truth = ground_truth.CocoTruth(inputs.Contents(records.source, records, lists)).table(
        iou_type, point_count
    )

    unopened = dt.unopened()
    if (
        unopened
        and unopened.are_results
        and (iou_type != "segm" or unopened.records.has("segmentation")[0])
    ):
        records = unopened.records
        detection_ids: Sequence[Any] = range(1, len(unopened.records) + 1)
    else:
        needs = results.NEEDS[iou_type]
        records, detection_ids = _records(
            dt, image_ids, wanted, "result", needs._replace(fields=needs.fields | bits("area"))
        )
    return Tables(truth, _detections(records, truth, iou_type), object_ids, detection_ids)


def _records(
    coco: COCO, image_ids: Sequence[Any], class_ids: set[Any] | None, noun: str, needs: Needs
) -> tuple[Records, list[Any]]:
    by_image = coco.imgToAnns
    chosen = [
        record
        for id_ in image_ids
        for record in by_image.get(id_, ())
        if class_ids is None or record["category_id"] in class_ids
    ]
    return inputs.from_dicts(chosen, f"{noun}s", noun, needs), [record["id"] for record in chosen]


def _detections(records: Records, truth: GroundTruth, iou_type: IouType) -> Detections:
    audit, catalogue = Audit(records.source, records.name), truth.catalogue
    ids = results.check_records(records, audit)
    audit.stop_on_errors()
    found = results.results_of(inputs.Contents(records.source, records, None), records, *ids)
    images = gather(locate(ids[0], catalogue.image_ids).indices, found.images.codes)
    classes = gather(locate(ids[1], catalogue.class_ids).indices, found.classes.codes)
    boxes, geometry, areas = found.regions(images, truth, iou_type, Reading(), audit)
    if "area" in records.columns:
        areas = np.where(records.has("area"), records.columns["area"], areas)
    return Detections(images, classes, boxes, geometry, areas, (), found.scores, records.source)
