"""From two COCO objects, as they are at this moment, to the engine's tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from detmetrics.compat.coco import COCO
from detmetrics.detection.protocol import Protocol
from detmetrics.formats.coco import ground_truth, inputs, results
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import Records, bits
from detmetrics.formats.options import ReadOptions
from detmetrics.geometry.iou_types import geometry_of
from detmetrics.geometry.masks import Masks
from detmetrics.tables import Detections, GroundTruth
from detmetrics.util.arrays import gather
from detmetrics.util.audit import Audit
from detmetrics.util.ids import locate


class Tables(NamedTuple):
    truth: GroundTruth
    detections: Detections
    object_ids: Sequence[Any]  # by row
    detection_ids: Sequence[Any]


def tables_of(gt: COCO, dt: COCO, params: Any, protocol: Protocol) -> Tables:
    """Other images and classes take no part, but other classes count towards an image's limit."""
    image_ids, class_ids, geometry = params.imgIds, params.catIds, geometry_of(params.iouType)
    lists = {
        key: [index.get(id_) or {"id": id_} for id_ in ids]
        for key, index, ids in (("images", gt.imgs, image_ids), ("categories", gt.cats, class_ids))
    }
    wanted = None if protocol.max_dets_per_image else set(class_ids)
    if (unopened := gt.unopened()) and not unopened.are_results:
        records = unopened.records
        object_ids: Any = records.columns["id"]
    else:
        needs = ground_truth.NEEDS[geometry]
        records, object_ids = _records(gt, image_ids, wanted, "annotation", needs)
    contents = inputs.Contents(records.source, records, lists)
    truth = ground_truth.CocoTruth(contents).table(geometry, len(protocol.sigmas))
    unopened = dt.unopened()
    lacks_masks = unopened and geometry is Masks and not unopened.records.has("segmentation")[0]
    if unopened and unopened.are_results and not lacks_masks:
        records = unopened.records
        detection_ids: Sequence[Any] = range(1, len(unopened.records) + 1)
    else:
        needs = results.NEEDS[geometry]
        needs = needs._replace(fields=needs.fields | bits("area"))
        records, detection_ids = _records(dt, image_ids, wanted, "result", needs)
    return Tables(truth, _detections(records, truth), object_ids, detection_ids)


def _records(
    coco: COCO, image_ids: Sequence[Any], class_ids: set[Any] | None, noun: str, needs: Needs
) -> tuple[Records, list[Any]]:
    by_image = coco.imgToAnns
    chosen = [record for id_ in image_ids for record in by_image.get(id_, ())]
    chosen = [each for each in chosen if class_ids is None or each["category_id"] in class_ids]
    return inputs.from_dicts(chosen, f"{noun}s", noun, needs), [record["id"] for record in chosen]


def _detections(records: Records, truth: GroundTruth) -> Detections:
    audit, catalogue = Audit(records.source, records.name), truth.catalogue
    ids = results.check_records(records, audit)
    audit.stop_on_errors()
    found = results.results_of(inputs.Contents(records.source, records, None), records, *ids)
    images = gather(locate(ids[0], catalogue.image_ids).indices, found.images.codes)
    classes = gather(locate(ids[1], catalogue.class_ids).indices, found.classes.codes)
    geometry, areas = found.regions(images, truth, ReadOptions(), audit)
    if "area" in records.columns:
        areas = np.where(records.has("area"), records.columns["area"], areas)
    return Detections(images, classes, geometry, areas, (), found.scores, records.source)
