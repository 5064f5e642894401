"""COCO results, as far as they can be judged without the ground truth, and then their regions."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detmetrics.findings import Audit, Finding, refusal
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.catalogue import entries_by_id, sizes_of
from detmetrics.formats.coco.fields import check_types, distinct_ids, require
from detmetrics.formats.coco.keypoints import detected_poses
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import Records, bits
from detmetrics.formats.coco.regions import box_regions, mask_regions, quad_regions
from detmetrics.formats.coco.shards import are_shards, read_shards
from detmetrics.formats.options import Reading, spelled
from detmetrics.formats.subjects import NO_SCORES, Mentions, Subjects, check_scores
from detmetrics.geometry.pose_kernels import Poses
from detmetrics.native import I32
from detmetrics.tables import GroundTruth, Id, IouType, Regions

_FIELDS = bits("image_id", "category_id", "score", "file_name")
NEEDS = {
    "bbox": Needs(_FIELDS | bits("bbox"), else_segmentation=bits("bbox")),
    "segm": Needs(_FIELDS | bits("bbox", "segmentation"), else_segmentation=0),
    "keypoints": Needs(_FIELDS | bits("bbox", "keypoints"), bits("bbox"), visibility=False),
    "obb": Needs(_FIELDS | bits("poly"), else_segmentation=bits("poly")),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Results(Subjects):
    records: Records

    def regions(
        self, images: I32, truth: GroundTruth, iou_type: IouType, options: Reading, audit: Audit
    ) -> Regions:
        records, sizes = self.records, truth.catalogue.image_sizes
        if iou_type == "bbox":
            return box_regions(records, audit, images, sizes, np.zeros(len(records), bool))
        if iou_type == "obb":
            return quad_regions(records, audit)
        if isinstance(truth.geometry, Poses):
            return detected_poses(records, audit, images, sizes, truth.geometry.points.shape[1])
        regions, _ = mask_regions(records, audit, images, sizes, options.size_by == "box")
        if options.size_by == "box" and records.has("bbox").any():
            audit.add(
                "sized-by-box",
                "note",
                'the results have a "bbox" key, so the size breakdown uses their box area, as the '
                "COCO server does; for mask area, as in Detectron2 and mmdetection, pass "
                + spelled("size_by", "mask"),
            )
        return regions


def read_results(data: Any, iou_type: IouType, executor: Executor | None = None) -> Results:
    findings: list[Finding] = []
    if are_shards(data):
        joined, findings = read_shards(data, NEEDS[iou_type], executor)
        contents = inputs.Contents(joined.source, joined, None)
    else:
        contents = inputs.read(data, "predictions", "result", NEEDS[iou_type])
    records = records_of(contents)
    audit = Audit(records.source, records.name)
    ids = check_records(records, audit)
    audit.stop_on_errors()
    return replace(results_of(contents, records, *ids), findings=findings)


def records_of(contents: inputs.Contents) -> Records:
    if contents.records is None:
        problem = 'COCO results are a list of records, or an object with an "annotations" list'
        raise refusal("not-coco", f"{contents.source}: {problem}, and this is neither")
    return contents.records


def check_records(records: Records, audit: Audit) -> tuple[list[Id | None], list[Id | None]]:
    """The rules on scores and ids. Returns the image ids and the category ids in use."""
    check_types(records, audit, "score")
    require(records, audit, "score", NO_SCORES)
    check_scores(records.columns["score"], audit)
    return distinct_ids(records, audit, "image_id"), distinct_ids(records, audit, "category_id")


def results_of(
    contents: inputs.Contents,
    records: Records,
    image_ids: list[Id | None],
    class_ids: list[Id | None],
) -> Results:
    own_lists = contents.lists or {}
    # Results may name their images and classes: in lists of their own, or in each record.
    own_images: dict[Any, Any] = {
        image_ids[code]: {"file_name": n} for code, n in records.file_names.items()
    }
    own_images |= entries_by_id(own_lists.get("images"))
    own_classes = entries_by_id(own_lists.get("categories"))
    return Results(
        source=records.source,
        name_record=records.name,
        images=_mentions(image_ids, records.columns["image_id"], own_images, "file_name"),
        classes=_mentions(class_ids, records.columns["category_id"], own_classes, "name"),
        image_sizes=sizes_of([own_images.get(id_, {}) for id_ in image_ids]) if own_lists else None,
        scores=records.columns["score"],
        records=records,
    )


def _mentions(ids: list[Any], codes: I32, entries: Mapping[Any, Any], key: str) -> Mentions:
    if not entries:
        return Mentions(ids, codes, ids)
    named = ((entries.get(id_, {}).get(key), id_) for id_ in ids)
    return Mentions([(isinstance(n, str) and n.strip()) or id_ for n, id_ in named], codes, ids)
