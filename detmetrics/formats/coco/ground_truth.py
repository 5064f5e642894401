"""COCO ground truth, from its input to its table."""

import dataclasses

import numpy as np

from detmetrics.findings import Audit, excerpt, refusal
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.catalogue import read_catalogue
from detmetrics.formats.coco.fields import check_types, distinct_ids, join
from detmetrics.formats.coco.record_kernels import NO_ID, Needs
from detmetrics.formats.coco.records import Records, bits
from detmetrics.formats.coco.regions import box_regions, mask_regions
from detmetrics.formats.ids import UNLISTED
from detmetrics.native import I32
from detmetrics.tables import Catalogue, GroundTruth, IouType

_FIELDS = bits("id", "image_id", "category_id", "area", "iscrowd", "ignore", "bbox")
BOXES_ONLY = Needs(_FIELDS, else_segmentation=bits("bbox", "area"))
EVERYTHING = Needs(_FIELDS | bits("segmentation"), else_segmentation=0)


class LoadedGroundTruth:
    """Ground truth that has been read once, to be evaluated against any number of times."""

    def __init__(self, data: inputs.Input, needs: Needs = EVERYTHING) -> None:
        contents = inputs.read(data, "ground truth", "annotation", needs)
        if contents.lists is None:
            raise refusal(
                "not-coco",
                f'{contents.source}: COCO ground truth is an object with "images", "annotations" '
                'and "categories", and this is not. Are ground truth and predictions swapped?',
            )
        if contents.records is None:
            problem = 'it has no "annotations" list, so there is nothing to score against'
            raise refusal("not-coco", f"{contents.source}: {problem}")
        self._records = contents.records
        self._catalogue, self._findings = read_catalogue(contents.source, contents.lists)
        self._tables: dict[IouType, GroundTruth] = {}

    def table(self, iou_type: IouType) -> GroundTruth:
        """The objects, validated for this IoU type at its first use."""
        if iou_type not in self._tables:
            audit = Audit(self._records.source, self._records.name)
            audit.findings += self._findings
            self._tables[iou_type] = _table(self._records, self._catalogue, iou_type, audit)
        return self._tables[iou_type]

    def __repr__(self) -> str:
        return (
            f"<LoadedGroundTruth: {len(self._catalogue.image_ids):,} images, "
            f"{len(self._records):,} objects, {len(self._catalogue.class_ids):,} classes>"
        )


def _table(records: Records, catalogue: Catalogue, iou_type: IouType, audit: Audit) -> GroundTruth:
    check_types(records, audit, "area", "iscrowd", "ignore")
    stated, has_area = records.columns["area"], records.has("area")
    audit.flag(
        "bad-area",
        "error",
        (stated < 0) | np.isinf(stated),
        lambda row: f'has "area": {stated[row]}; expected a finite number that is not negative',
    )
    images, classes = _place(records, catalogue, audit)
    if iou_type == "segm":
        regions = mask_regions(records, audit, images, catalogue.image_sizes, sized_by_box=False)
    else:
        regions = box_regions(
            records, audit, images, catalogue.image_sizes, sized_by_mask=~has_area
        )
    areas = np.where(has_area, stated, regions.areas)

    if len(records) == 0:
        audit.add("no-objects", "warning", "it has no annotations, so every number is undefined")
    elif not areas.any():
        audit.add("zero-areas", "warning", 'every "area" is 0, so every object counts as small')
    _check_own_ids(records, audit)
    return GroundTruth(
        images=images,
        classes=classes,
        boxes=regions.boxes,
        masks=regions.masks,
        areas=areas,
        findings=tuple(audit.findings),
        catalogue=dataclasses.replace(catalogue, image_sizes=regions.image_sizes),
        crowd=records.columns["iscrowd"] != 0,
        ignore=records.columns["ignore"] != 0,
    )


def _place(records: Records, catalogue: Catalogue, audit: Audit) -> list[I32]:
    """Each object's image and class."""
    lists = {"image_id": catalogue.image_ids, "category_id": catalogue.class_ids}
    ids = {name: distinct_ids(records, audit, name) for name in lists}
    audit.stop_on_errors()

    def place(name: str, code: str, key: str) -> I32:
        indices = join(records, audit, name, ids[name], lists[name])
        audit.flag(
            code,
            "warning",
            indices == UNLISTED,
            lambda row: (
                f'has {name} {excerpt(records.id_at(name, row))}, which "{key}" does not list; '
                "it is left out"
            ),
        )
        return indices

    return [
        place("image_id", "unlisted-image", "images"),
        place("category_id", "unlisted-category", "categories"),
    ]


def _check_own_ids(records: Records, audit: Audit) -> None:
    """Annotation ids play no part here, but some of them lead pycocotools astray."""
    ids = records.columns["id"]
    audit.flag(
        "annotation-id-zero",
        "warning",
        ids == 0,
        "has id 0. It is scored like any other, whereas pycocotools counts a match to it as a "
        "false positive and so can report a lower score",
    )
    ordered = np.sort(ids[ids != NO_ID])
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        audit.flag(
            "duplicate-annotation-id",
            "warning",
            np.isin(ids, repeated),
            "has an id that is not unique. Every annotation is scored, whereas pycocotools puts "
            "the last one with that id in place of the others",
        )
