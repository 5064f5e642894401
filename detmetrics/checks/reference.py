"""What results are checked against: labels, a list of images, or nothing."""

from dataclasses import dataclass
from typing import Any

from detmetrics.findings import Finding, InputError, finding
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.ground_truth import NEEDS, CocoTruth
from detmetrics.formats.coco.records import Records
from detmetrics.formats.coco_classes import COCO_IDS
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.iou_types import IouTypeName, geometry_of
from detmetrics.tables import GroundTruth
from detmetrics.util.ids import as_ids
from detmetrics.util.input_records import InputRecord


@dataclass(frozen=True)
class Reference:
    """What it does not know, it takes from the results, which then cannot disagree with it."""

    tables: dict[IouTypeName, GroundTruth]
    knows_images: bool
    knows_classes: bool
    record: InputRecord | None = None

    @property
    def any_table(self) -> GroundTruth:
        return next(iter(self.tables.values()))

    @property
    def has_labels(self) -> bool:
        return len(self.any_table.images) > 0

    @property
    def is_cocos_test_set(self) -> bool:
        """So that the results are meant for its server."""
        are_cocos = self.any_table.catalogue.class_ids == COCO_IDS
        return self.knows_classes and are_cocos and not self.has_labels


def read_reference(
    gt: inputs.Input | None,
    results: Records,
    iou_types: list[IouTypeName],
    point_count: int,
    findings: list[Finding],
) -> Reference:
    """Ground truth that is itself faulty is reported, and used as far as it can be."""
    lists: dict[str, Any] = {}
    source, tables = "ground truth", {}
    if gt is not None:
        try:
            needs = NEEDS[geometry_of(iou_types[0]) if len(iou_types) == 1 else None]
            contents = inputs.read(gt, source, "annotation", needs)
            source, lists = contents.source, contents.lists or {}
            if contents.records or not lists.get("images"):
                tables = _tables(CocoTruth(contents), iou_types, point_count, findings)
        except InputError as error:
            findings += error.findings
            lists = {}
    knows = [bool(lists.get(key)) for key in ("images", "categories")]
    if not tables:
        own = {
            key: [{"id": id_} for id_ in as_ids(results.ids[name]) if id_ is not None]
            or [{"id": 0}]
            for key, name in (("images", "image_id"), ("categories", "category_id"))
        }
        given = {key: entries for key, entries in lists.items() if entries}
        stand_in: dict[str, Any] = own | given | {"annotations": []}
        try:
            contents = inputs.read(stand_in, source, "annotation", NEEDS[Boxes])
            tables = {"bbox": CocoTruth(contents).table(Boxes)}
        except InputError as error:
            findings += error.findings
            return read_reference(None, results, iou_types, point_count, findings)
    record: InputRecord = {"source": source, "format": "coco"}
    return Reference(tables, knows[0], knows[1], record if any(knows) else None)


def _tables(
    truth: CocoTruth, iou_types: list[IouTypeName], point_count: int, findings: list[Finding]
) -> dict[IouTypeName, GroundTruth]:
    tables, errors = {}, {}
    for iou_type in iou_types:
        try:
            tables[iou_type] = truth.table(geometry_of(iou_type), point_count)
        except InputError as error:
            errors[iou_type] = error.findings
    for iou_type, own in errors.items():
        if tables:  # labels need not have every kind of region that the results have
            message = f"no {iou_type} AP, because of {own[0].message}"
            findings.append(finding("not-checked", message))
        else:
            findings += own
    return tables
