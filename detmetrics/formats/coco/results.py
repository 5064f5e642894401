"""COCO results, from their input to a table that is joined to the ground truth."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from detmetrics.findings import Audit, excerpt, listing, refusal
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.fields import check_types, distinct_ids, join, require
from detmetrics.formats.coco.own_lists import check_image_names, follow_class_names
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import Records, bits
from detmetrics.formats.coco.regions import Regions, box_regions, mask_regions
from detmetrics.formats.ids import UNLISTED, locate
from detmetrics.native import I32, F64Grid
from detmetrics.tables import Catalogue, Detections, Id, IouType

SizeBy = Literal["box", "mask"]

_FIELDS = bits("image_id", "category_id", "score", "bbox")
NEEDS = {
    "bbox": Needs(_FIELDS, else_segmentation=bits("bbox")),
    "segm": Needs(_FIELDS | bits("segmentation"), else_segmentation=0),
}
OPTION = "ignore_unknown (--ignore-unknown)"


def read_results(
    data: inputs.Input,
    catalogue: Catalogue,
    iou_type: IouType,
    size_by: SizeBy = "box",
    ignore_unknown: bool = False,
) -> Detections:
    contents = inputs.read(data, "predictions", "result", NEEDS[iou_type])
    records, own_lists = contents.records, contents.lists or {}
    if records is None:
        problem = 'COCO results are a list of records, or an object with an "annotations" list'
        raise refusal("not-coco", f"{contents.source}: {problem}, and this is neither")
    audit = Audit(records.source, records.name)
    if len(records) == 0:
        audit.add("no-detections", "warning", "the results are empty: they hold no detections")

    _check_scores(records, audit)
    image_ids = distinct_ids(records, audit, "image_id")
    class_ids = distinct_ids(records, audit, "category_id")
    audit.stop_on_errors()
    check_image_names(own_lists.get("images"), catalogue, audit)
    class_ids = follow_class_names(class_ids, own_lists.get("categories"), catalogue, audit)
    images = _images(records, image_ids, catalogue, audit, ignore_unknown)
    classes = _classes(records, class_ids, catalogue, audit, ignore_unknown)
    regions = _regions(records, images, catalogue.image_sizes, audit, iou_type, size_by)
    return Detections(
        images=images,
        classes=classes,
        boxes=regions.boxes,
        masks=regions.masks,
        areas=regions.areas,
        findings=tuple(audit.findings),
        scores=records.columns["score"],
    )


def _check_scores(records: Records, audit: Audit) -> None:
    check_types(records, audit, "score")
    require(records, audit, "score", ", and AP needs one to rank the detections by")
    scores = records.columns["score"]
    audit.flag(
        "not-finite",
        "error",
        ~np.isfinite(scores),
        lambda row: f"has a score that is {'NaN or null' if np.isnan(scores[row]) else 'infinite'}",
    )


def _images(
    records: Records, ids: list[Id | None], catalogue: Catalogue, audit: Audit, lenient: bool
) -> I32:
    images = join(records, audit, "image_id", ids, catalogue.image_ids)
    advice = f"; to score the images that it has, pass {OPTION}"
    audit.flag(
        "unknown-image",
        "warning" if lenient else "error",
        images == UNLISTED,
        "is for an image that is not in the ground truth, whose image ids are "
        + listing(catalogue.image_ids)
        + ("; it is left out" if lenient else advice),
    )
    return images


def _classes(
    records: Records, ids: list[Id | None], catalogue: Catalogue, audit: Audit, lenient: bool
) -> I32:
    classes = join(records, audit, "category_id", ids, catalogue.class_ids)
    if (unknown := classes == UNLISTED).any():
        numbering = None if lenient else _other_numbering(ids, catalogue)
        advice = (
            f". The ids look like {numbering}: convert them, or if they are right pass {OPTION}"
        )
        audit.flag(
            "unknown-category",
            "error" if numbering else "warning",
            unknown,
            lambda row: (
                f"has category_id {excerpt(records.id_at('category_id', row))}, which is not in "
                f"the ground truth{advice if numbering else '; it is left out'}"
            ),
        )
    return classes


def _other_numbering(used: Sequence[Id | None], catalogue: Catalogue) -> str | None:
    """A common way to number the listed classes that accounts for every id in use."""
    count = len(catalogue.class_ids)
    numbers = [value for value in catalogue.class_ids if isinstance(value, int)]
    numberings: dict[str, Sequence[Id]] = {
        f"class indices 0..{count - 1}": range(count),
        f"class indices 1..{count}": range(1, count + 1),
        "the ground truth's ids plus 1": [value + 1 for value in numbers],
        "the ground truth's ids minus 1": [value - 1 for value in numbers],
        "class names": catalogue.class_names,
    }
    for name, ids in numberings.items():
        if UNLISTED not in locate(used, ids).indices:
            return name
    return None


def _regions(
    records: Records, images: I32, sizes: F64Grid, audit: Audit, iou_type: IouType, size_by: SizeBy
) -> Regions:
    if iou_type == "bbox":
        return box_regions(records, audit, images, sizes, np.zeros(len(records), bool))
    regions = mask_regions(records, audit, images, sizes, sized_by_box=size_by == "box")
    if size_by == "box" and records.has("bbox").any():
        audit.add(
            "sized-by-box",
            "note",
            'the results have a "bbox" key, so the size breakdown uses their box area, as the COCO '
            "server does; for mask area, as in Detectron2 and mmdetection, pass size_by='mask' "
            "(--size-by mask)",
        )
    return regions
