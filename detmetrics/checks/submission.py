"""A results file, judged record by record as the COCO server's pycocotools would take it."""

import contextlib
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from detmetrics.checks.bad_rows import as_errors, skip_bad_rows
from detmetrics.checks.reference import Reference
from detmetrics.findings import Finding, InputError, listing
from detmetrics.formats.coco.inputs import Contents
from detmetrics.formats.coco.records import Records
from detmetrics.formats.coco.regions import CocoRegions, boxes_as_written
from detmetrics.formats.coco.results import CocoResults, check_records, results_of
from detmetrics.formats.joining.classes import join_classes
from detmetrics.formats.joining.evidence import image_evidence, no_evidence
from detmetrics.formats.joining.images import join_images
from detmetrics.formats.options import ReadOptions
from detmetrics.geometry.iou_types import IouTypeName
from detmetrics.geometry.shape_kernels import STRING
from detmetrics.native import F64, I32, I64, F64Grid
from detmetrics.tables import Regions
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED

FIELD_OF: dict[IouTypeName, str] = {
    "bbox": "bbox",
    "segm": "segmentation",
    "keypoints": "keypoints",
}
FATAL_ON_THE_SERVER = ("quoted-id", "classes-joined-by-name")


class Part(NamedTuple):
    """The records that are sound for one IoU type."""

    rows: I64
    regions: Regions


@dataclass(frozen=True)
class Submission:
    source: str
    records: Records
    images: I32
    classes: I32
    joined_by_name: bool  # the classes, by a list that came with the results
    scores: F64  # an unusable one ranks last
    image_sizes: F64Grid
    parts: dict[IouTypeName, Part]
    sideways: Part | None  # the masks whose size is their image's width x height, as they are


def iou_types_of(records: Records) -> list[IouTypeName]:
    given = {kind: records.has(name) | records.mistyped(name) for kind, name in FIELD_OF.items()}
    return [kind for kind, rows in given.items() if rows.any()] or ["bbox"]


def check_packaging(contents: Contents, audit: Audit) -> None:
    """What we read without complaint, and pycocotools or the server does not."""
    if contents.is_gzip:
        audit.add("gzip-upload", "it is a gzip file, and the server takes a zip archive")
    if contents.has_byte_order_mark:
        audit.add("byte-order-mark", "it starts with a byte order mark, on which pycocotools fails")
    if contents.lists is not None:
        problem = 'it is a whole COCO dict, and the server takes only the list under "annotations"'
        audit.add("not-a-list", problem)
    if contents.records is not None and len(contents.records) == 0:
        audit.add("no-detections", "the results are empty, on which pycocotools fails", "error")
    has_folder = any(PurePosixPath(name).parent.name for name in contents.archived)
    if len(contents.archived) > 1 or has_folder:
        advice = "it should hold the JSON file alone, in no folder"
        problem = f"the archive holds {listing(contents.archived)}; {advice}"
        audit.add("zip-layout", problem)


def check_upload_name(contents: Contents, iou_types: list[IouTypeName], audit: Audit) -> None:
    """Of an archive of results on COCO itself. Other servers have other rules."""
    task = "person_keypoints" if "keypoints" in iou_types else "detections"
    stem = Path(contents.source).stem
    is_prescribed = re.fullmatch(rf"{task}_(val|test-dev|test-challenge)20\d\d_.+_results", stem)
    if contents.archived and not (is_prescribed and f"{stem}.json" in contents.archived):
        rule = f"{task}_test-dev2017_NAME_results.zip, holding a .json file with the same stem"
        audit.add("upload-name", f"the COCO server asks for a name such as {rule}")


def read_submission(
    contents: Contents,
    records: Records,
    reference: Reference,
    iou_types: list[IouTypeName],
    point_count: int,
    findings: list[Finding],
) -> Submission:
    audit = Audit(records.source, records.name)
    results = results_of(contents, records, *check_records(records, audit))
    images, classes = _join(results, reference, audit)
    scores = records.columns["score"]
    sound = records.has("score") & np.isfinite(scores)
    findings += as_errors(audit.findings, FATAL_ON_THE_SERVER)

    sizes, sideways = reference.any_table.catalogue.image_sizes, None
    parts: dict[IouTypeName, Part] = {}
    if "segm" in iou_types:
        knows_images = reference.knows_images
        parts["segm"], sizes, sideways = _masks(records, images, sizes, knows_images, findings)
    if "bbox" in iou_types or records.has("bbox").any():
        boxes = skip_bad_rows(records, lambda own, audit, _: boxes_as_written(own, audit), findings)
        parts["bbox"] = Part(*boxes)
    if "keypoints" in iou_types:

        def poses(own: Records, audit: Audit, rows: I64) -> Regions:
            return CocoRegions(own, audit, images[rows], sizes, point_count).poses()

        parts["keypoints"] = Part(*skip_bad_rows(records, poses, findings))
    by_name = any(finding.code == "classes-joined-by-name" for finding in audit.findings)
    scores = np.where(sound, scores, -np.inf)
    return Submission(
        records.source, records, images, classes, by_name, scores, sizes, parts, sideways
    )


def _join(results: CocoResults, reference: Reference, audit: Audit) -> tuple[I32, I32]:
    """The joins of an evaluation, on the records whose ids are usable."""
    truth, joined = reference.any_table, []
    for side in ("images", "classes"):
        column = getattr(results, side)
        usable = np.array([*(key is not None for key in column.keys), False])[column.codes]
        own = Audit(audit.source, results.name_record).among(usable)
        indices = np.full(len(usable), UNLISTED, np.int32)
        column = column.without(None, usable)
        with contextlib.suppress(InputError):  # its findings are in the audit
            if side == "classes":
                found, lenient = replace(results, classes=column), ReadOptions(ignore_unknown=True)
                indices[usable], _ = join_classes(found, truth, lenient, False, own, no_evidence)
            else:
                is_sound = usable.all() and np.isfinite(results.scores).all()
                evidence = image_evidence(results, truth) if is_sound else no_evidence
                indices[usable], by_name = join_images(
                    column, truth.catalogue, ReadOptions(), own, evidence, may_ignore=False
                )
                if by_name:
                    own.add(
                        "images-renumbered",
                        "its image ids are file stems or numbers of its own, and the server knows "
                        "only the ground truth's",
                    )
        audit.findings += [each for each in own.findings if each.severity != "note"]
        joined.append(indices)
    return joined[0], joined[1]


def _masks(
    records: Records, images: I32, sizes: F64Grid, knows_images: bool, findings: list[Finding]
) -> tuple[Part, F64Grid, Part | None]:
    audit, has_mask = Audit(records.source, records.name), records.has("segmentation")
    not_a_string = has_mask.copy()
    not_a_string[has_mask] = records.columns["kinds"] != STRING
    problem = (
        'has polygons or a list of runs, and without a "bbox" pycocotools takes only the RLE '
        "string of mask.encode"
    )
    if not records.has("bbox").all():
        audit.flag("mask-not-a-string", not_a_string, problem)

    def masks(sizes: F64Grid, own: Records, audit: Audit, rows: I64) -> tuple[Regions, F64Grid]:
        reader = CocoRegions(own, audit, images[rows], sizes)
        return reader.masks(), reader.image_sizes

    rows, (regions, known_sizes) = skip_bad_rows(records, partial(masks, sizes), audit.findings)
    findings += [f for f in audit.findings if knows_images or f.code != "missing-image-size"]
    sideways = None
    if any(finding.code == "wrong-mask-size" for finding in audit.findings):
        turned_rows, (turned, _) = skip_bad_rows(records, partial(masks, sizes[:, ::-1]), [])
        if knows_images and len(turned_rows) > len(rows):
            sideways = Part(turned_rows, turned)
    return Part(rows, regions), known_sizes, sideways
