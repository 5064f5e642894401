"""COCO results, as far as they can be judged without the ground truth, and then their regions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from detmetrics.findings import Finding, input_error
from detmetrics.formats.annotations import NO_SCORES, IdColumn, RawAnnotations, check_scores
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.catalogue import entries_by_id, sizes_of
from detmetrics.formats.coco.fields import check_types, distinct_ids, require
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import Records, bits
from detmetrics.formats.coco.regions import CocoRegions, outer_boxes
from detmetrics.formats.coco.rotated import with_corners
from detmetrics.formats.coco.shards import are_shards, read_shards
from detmetrics.formats.options import ReadOptions
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.native import I32, I64, F64Grid
from detmetrics.tables import GroundTruth, Regions
from detmetrics.util.audit import Audit
from detmetrics.util.ids import Id
from detmetrics.util.input_records import leaving_out

_FIELDS = bits("image_id", "category_id", "score", "file_name")
NEEDS: dict[type[Geometry], Needs] = {
    Boxes: Needs(_FIELDS | bits("bbox"), else_segmentation=bits("bbox")),
    Masks: Needs(_FIELDS | bits("bbox", "segmentation"), else_segmentation=0),
    Poses: Needs(_FIELDS | bits("bbox", "keypoints"), bits("bbox"), visibility=False),
    Quads: Needs(_FIELDS | bits("poly"), else_segmentation=bits("poly")),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class CocoResults(RawAnnotations):
    records: Records

    def regions(
        self, images: I32, truth: GroundTruth, options: ReadOptions, audit: Audit
    ) -> Regions:
        """Of the ground truth's kind."""
        like, sizes = truth.geometry, truth.catalogue.image_sizes
        point_count = like.points.shape[1] if isinstance(like, Poses) else None
        by_box = options.size_by == "box"
        return CocoRegions(self.records, audit, images, sizes, point_count, by_box).read(type(like))

    def outer_boxes(self, rows: I64, extents: F64Grid) -> F64Grid:
        return outer_boxes(self.records, rows, extents[:, ::-1])


def read_results(data: Any, geometry: type[Geometry], options: ReadOptions) -> CocoResults:
    inputs.require_xywh("pred_box_format", options.pred_box_format)
    findings: list[Finding] = []
    repeats = 0
    if are_shards(data):
        joined, findings, repeats = read_shards(data, NEEDS[geometry], options.executor)
        contents = inputs.Contents(joined.source, joined, None)
    else:
        contents = inputs.read(data, "predictions", "result", NEEDS[geometry])
        contents = with_corners(data, contents, NEEDS[Quads]) if geometry is Quads else contents
    records = records_of(contents)
    audit = Audit(records.source, records.name)
    ids = check_records(records, audit)
    audit.stop_on_errors()
    results = results_of(contents, records, *ids)
    record = leaving_out(results.record, repeated_detections=repeats)
    return replace(results, findings=findings, record=record)


def records_of(contents: inputs.Contents) -> Records:
    if contents.records is None:
        problem = 'COCO results are a list of records, or an object with an "annotations" list'
        raise input_error("not-coco", f"{contents.source}: {problem}, and this is neither")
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
) -> CocoResults:
    own_lists = contents.lists or {}
    # Results may name their images and classes: in lists of their own, or in each record.
    own_images: dict[Any, Any] = {
        image_ids[n]: {"file_name": f} for n, f in records.file_names.items()
    }
    own_images |= entries_by_id(own_lists.get("images"))
    own_classes = entries_by_id(own_lists.get("categories"))
    return CocoResults(
        source=records.source,
        name_record=records.name,
        images=_id_column(image_ids, records.columns["image_id"], own_images, "file_name"),
        classes=_id_column(class_ids, records.columns["category_id"], own_classes, "name"),
        image_sizes=sizes_of([own_images.get(id_, {}) for id_ in image_ids]) if own_lists else None,
        scores=records.columns["score"],
        record=inputs.coco_record(contents),
        records=records,
    )


def _id_column(ids: list[Any], codes: I32, entries: Mapping[Any, Any], key: str) -> IdColumn:
    if not entries:
        return IdColumn(ids, codes, ids)
    named = ((entries.get(id_, {}).get(key), id_) for id_ in ids)
    return IdColumn([(isinstance(n, str) and n.strip()) or id_ for n, id_ in named], codes, ids)
