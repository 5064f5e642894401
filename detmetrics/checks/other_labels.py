"""`check` with ground truth that is not a COCO file: by itself, or as the reference for results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from detmetrics.checks.ground_truth import check_ground_truth, check_objects
from detmetrics.checks.reference import Reference
from detmetrics.findings import Finding, InputError, finding
from detmetrics.formats.annotations import IdColumn
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.fields import distinct_ids
from detmetrics.formats.coco.records import EVERY_FIELD
from detmetrics.formats.coco.results import CocoResults, records_of, results_of
from detmetrics.formats.joining.classes import join_classes
from detmetrics.formats.joining.evidence import class_evidence, image_evidence
from detmetrics.formats.joining.images import join_images
from detmetrics.formats.joining.other_formats import LabelledSplits
from detmetrics.formats.options import ReadOptions
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.iou_types import IouTypeName, geometry_of
from detmetrics.native import I32
from detmetrics.tables import GroundTruth
from detmetrics.util.audit import Audit
from detmetrics.util.ids import Id
from detmetrics.util.input_records import GROUND_TRUTH, InputRecord

ABOUT_SCORING = ("no-image-sizes", "other-protocol", "read-as")


def check_labels(path: Path, options: ReadOptions) -> tuple[list[Finding], dict[str, InputRecord]]:
    """Of every split that has labels, and how each was read."""
    splits = LabelledSplits(path, Boxes, options)
    data_set, records = splits.data_set, {}
    names = [data_set.usual] if data_set.image_sets else list(data_set.splits)
    labelled = [name for name in names if len(names) == 1 or splits.has_labels(name)] or [
        data_set.usual
    ]
    findings = [
        finding(
            "not-checked",
            f'{path}: no labels are found for its "{name}" images',
            severity="note" if name.lower().startswith("test") else "warning",
        )
        for name in (*names, *data_set.absent)
        if name not in labelled
    ]
    for split in labelled:
        try:
            records[split] = _check_split(splits, split, findings)
        except InputError as error:
            findings += error.findings
    keys = [f"{GROUND_TRUTH}_{split}" if len(records) > 1 else GROUND_TRUTH for split in records]
    return findings, dict(zip(keys, records.values(), strict=True))


def _check_split(splits: LabelledSplits, split: str, findings: list[Finding]) -> InputRecord:
    if isinstance(coco_file := splits.find(split), Path):
        contents = inputs.read(coco_file, "ground truth", "annotation", EVERY_FIELD)
        findings += check_ground_truth(contents)
        return inputs.coco_record(contents) | ({"split": split} if split else {})
    truth, name_record = splits.alone(split, Boxes)
    audit = Audit(truth.record.get("labels", truth.record["source"]), name_record)
    check_objects(truth, audit)
    findings += [
        each for each in (*truth.findings, *audit.findings) if each.code not in ABOUT_SCORING
    ]
    return truth.record


def other_reference(
    path: Path,
    contents: inputs.Contents,
    iou_types: list[IouTypeName],
    point_count: int,
    options: ReadOptions,
    findings: list[Finding],
) -> Reference:
    """Such labels have no ids, so they take on those of the results that are joined to them."""
    records = records_of(contents)
    audit = Audit(records.source, records.name)
    ids = [distinct_ids(records, audit, name) for name in ("image_id", "category_id")]
    audit.stop_on_errors()
    found = results_of(contents, records, *ids)
    found = replace(found, scores=np.nan_to_num(found.scores))  # their faults are reported later
    splits, tables = LabelledSplits(path, geometry_of(iou_types[0]), options), {}
    for iou_type in iou_types:
        try:
            tables[iou_type], _ = splits.beside(
                found, geometry_of(iou_type), point_count, options, Path(contents.source)
            )
        except InputError as error:
            if not tables:
                raise
            findings.append(finding("not-checked", f"no {iou_type} AP, because of {error}"))
    truth = next(iter(tables.values()))
    findings += [each for each in truth.findings if each.code not in ABOUT_SCORING]
    if truth.catalogue.keyed_by != "ids":
        image_ids, class_ids = _ids_in(found, truth, options)
        catalogue = replace(
            truth.catalogue, image_ids=image_ids, class_ids=class_ids, keyed_by="ids"
        )
        tables = {iou_type: replace(own, catalogue=catalogue) for iou_type, own in tables.items()}
    return Reference(tables, True, True, truth.record)


def _ids_in(found: CocoResults, truth: GroundTruth, options: ReadOptions) -> list[tuple[Id, ...]]:
    """For each image and each class of the ground truth."""
    catalogue, audit = truth.catalogue, found.audit()
    images, _ = join_images(
        found.images, catalogue, options, audit, image_evidence(found, truth), may_ignore=False
    )
    audit.stop_on_errors()
    boxes = found.outer_boxes(np.arange(len(images)), catalogue.image_sizes[images, ::-1])
    classes, _ = join_classes(
        found, truth, options, True, audit, class_evidence(found, images, boxes, truth)
    )
    return [
        _ids(found.images, images, catalogue.image_labels),
        _ids(found.classes, classes, catalogue.class_names),
    ]


def _ids(column: IdColumn, indices: I32, names: Sequence[Id]) -> tuple[Id, ...]:
    """What has no results gets an id that none of them uses."""
    ids: list[Id] = [f"({name})" for name in names]
    codes, firsts = np.unique(column.codes, return_index=True)
    for code, index in zip(codes.tolist(), indices[firsts].tolist(), strict=True):
        if index >= 0:
            ids[index] = (column.ids or column.keys)[code]
    return tuple(ids)
