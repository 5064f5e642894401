"""COCO ground truth, from its input to its table."""

import dataclasses

import numpy as np

from detmetrics.findings import Code, excerpt, input_error
from detmetrics.formats.annotations import join_by_id
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.catalogue import read_catalogue
from detmetrics.formats.coco.fields import check_types, distinct_ids
from detmetrics.formats.coco.record_kernels import NO_ID, Needs
from detmetrics.formats.coco.records import Records, bits
from detmetrics.formats.coco.regions import CocoObjectRegions
from detmetrics.formats.coco.rotated import with_corners
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.table import GT, what_is_read
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.native import I32
from detmetrics.tables import Catalogue, GroundTruth
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED, Id
from detmetrics.util.options import FilePath

_FIELDS = bits("id", "image_id", "category_id", "area", "iscrowd", "ignore", "difficult")
NEEDS: dict[type[Geometry] | None, Needs] = {
    Boxes: Needs(_FIELDS | bits("bbox"), else_segmentation=bits("bbox", "area")),
    Masks: Needs(_FIELDS | bits("segmentation"), else_segmentation=0),
    Poses: Needs(_FIELDS | bits("bbox", "keypoints", "num_keypoints"), bits("bbox", "area")),
    Quads: Needs(_FIELDS | bits("poly"), else_segmentation=bits("poly")),
    None: Needs(_FIELDS | bits("bbox", "segmentation", "keypoints", "num_keypoints", "poly"), 0),
}


class CocoTruth:
    """COCO ground truth as it was read, for one kind of region or for all."""

    def __init__(self, contents: inputs.Contents, images: FilePath | None = None) -> None:
        if contents.lists is None:
            raise input_error(
                "not-coco",
                f'{contents.source}: COCO ground truth is an object with "images", "annotations" '
                f'and "categories", and this is a list. {what_is_read(GT)}',
            )
        if contents.records is None:
            problem = 'it has no "annotations" list, so there is nothing to score against'
            raise input_error("not-coco", f"{contents.source}: {problem}")
        self._records, self.record = contents.records, inputs.coco_record(contents)
        self._catalogue, self._findings = read_catalogue(contents.source, contents.lists)
        self._tables: dict[tuple[type[Geometry], int | None], GroundTruth] = {}
        if images is not None:
            from detmetrics.formats.images.sizes import ImageList

            names, sizes = self._catalogue.image_labels, self._catalogue.image_sizes
            sizes = ImageList(images).complete(names, sizes)
            self._catalogue = dataclasses.replace(self._catalogue, image_sizes=sizes)

    def table(self, geometry: type[Geometry], point_count: int | None = None) -> GroundTruth:
        """The objects, validated as this kind of region at its first use."""
        key = geometry, point_count if geometry is Poses else None
        if key not in self._tables:
            audit = Audit(self._records.source, self._records.name)
            audit.findings += self._findings
            self._tables[key] = _table(self._records, self._catalogue, *key, audit)
        return dataclasses.replace(self._tables[key], record=self.record)

    @property
    def image_names(self) -> list[Id]:
        return self._catalogue.image_labels

    def counts(self) -> tuple[int, int, int]:
        return len(self._catalogue.image_ids), len(self._records), len(self._catalogue.class_ids)


def _table(
    records: Records,
    catalogue: Catalogue,
    geometry: type[Geometry],
    point_count: int | None,
    audit: Audit,
) -> GroundTruth:
    check_scalars(records, audit)
    stated, has_area = records.columns["area"], records.has("area")
    images, classes = place_objects(records, catalogue, audit)
    reader = CocoObjectRegions(records, audit, images, catalogue.image_sizes, point_count)
    regions = reader.read(geometry)
    areas = np.where(has_area, stated, regions.areas)

    if len(records) == 0:
        audit.add("no-objects", "it has no annotations, so every number is undefined")
    elif not areas.any():
        audit.add("zero-areas", 'every "area" is 0, so every object counts as small')
    check_own_ids(records, audit)
    return GroundTruth(
        images=images,
        classes=classes,
        geometry=regions.geometry,
        areas=areas,
        findings=tuple(audit.findings),
        catalogue=dataclasses.replace(catalogue, image_sizes=reader.image_sizes),
        crowd=records.columns["iscrowd"] != 0,
        ignore=records.columns["ignore"] != 0,
        difficult=records.columns["difficult"] != 0,
    )


def check_scalars(records: Records, audit: Audit) -> None:
    check_types(records, audit, "area", "iscrowd", "ignore")
    check_types(records, audit, "difficult", severity="warning")  # no part of the COCO format
    stated = records.columns["area"]
    unsound, expected = (stated < 0) | np.isinf(stated), "a finite number that is not negative"
    audit.flag("bad-area", unsound, lambda row: f'has "area": {stated[row]}; expected {expected}')


def place_objects(records: Records, catalogue: Catalogue, audit: Audit) -> list[I32]:
    """Each object's image and class."""
    lists = {"image_id": catalogue.image_ids, "category_id": catalogue.class_ids}
    ids = {name: distinct_ids(records, audit, name) for name in lists}
    audit.stop_on_errors()

    def place(name: str, code: Code, key: str) -> I32:
        indices = join_by_id(ids[name], records.columns[name], lists[name], name, audit)
        unlisted, id_at = indices == UNLISTED, records.id_at
        fate = f'which "{key}" does not list; it is left out'
        audit.flag(code, unlisted, lambda row: f"has {name} {excerpt(id_at(name, row))}, {fate}")
        return indices

    images = place("image_id", "unlisted-image", "images")
    return [images, place("category_id", "unlisted-category", "categories")]


def check_own_ids(records: Records, audit: Audit) -> None:
    """Annotation ids play no part here, but some of them lead pycocotools astray."""
    ids = records.columns["id"]
    theirs = "pycocotools counts a match to it as a false positive and so can report a lower score"
    problem = f"has id 0. It is scored like any other, whereas {theirs}"
    audit.flag("annotation-id-zero", ids == 0, problem)
    ordered = np.sort(ids[ids != NO_ID])
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        theirs = "pycocotools puts the last one with that id in place of the others"
        problem = f"has an id that is not unique. Every annotation is scored, whereas {theirs}"
        audit.flag("duplicate-annotation-id", np.isin(ids, repeated), problem)


def read_coco_truth(
    data: inputs.Input,
    only_for: type[Geometry] | None,
    options: ReadOptions,
    geometry: type[Geometry],
) -> CocoTruth:
    """`geometry` is what will be compared first."""
    inputs.require_xywh("gt_box_format", options.gt_box_format)
    contents = inputs.read(data, "ground truth", "annotation", NEEDS[only_for], lean=True)
    if contents.records is None and contents.lists and not options.needs_labels:
        nothing = inputs.from_dicts([], contents.source, "annotation", NEEDS[only_for])
        contents = dataclasses.replace(contents, records=nothing)
    if geometry is Quads:
        contents = with_corners(data, contents, NEEDS[only_for])
    return CocoTruth(contents, options.images)
