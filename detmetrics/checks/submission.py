"""A results file, judged record by record as the COCO server's pycocotools would take it."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from detmetrics.checks.reference import Reference
from detmetrics.checks.salvage import salvage
from detmetrics.findings import Audit, Finding, InputError, listing
from detmetrics.formats.class_joining import join_classes
from detmetrics.formats.coco.inputs import Contents
from detmetrics.formats.coco.keypoints import detected_poses
from detmetrics.formats.coco.records import Records
from detmetrics.formats.coco.regions import boxes_as_written, mask_regions
from detmetrics.formats.coco.results import Results, check_records, results_of
from detmetrics.formats.ids import UNLISTED
from detmetrics.formats.image_joining import IGNORE_ADVICE, join_images
from detmetrics.formats.options import Reading
from detmetrics.geometry.shape_kernels import STRING
from detmetrics.native import F64, I32, I64, F64Grid
from detmetrics.tables import IouType, Regions

FIELD_OF: dict[IouType, str] = {"bbox": "bbox", "segm": "segmentation", "keypoints": "keypoints"}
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
    parts: dict[IouType, Part]
    sideways: Part | None  # the masks whose size is their image's width x height, as they are


def iou_types_of(records: Records) -> list[IouType]:
    present = [
        kind
        for kind, name in FIELD_OF.items()
        if (records.has(name) | records.mistyped(name)).any()
    ]
    return present or ["bbox"]


def check_packaging(contents: Contents, audit: Audit) -> None:
    """What we read without complaint, and pycocotools does not."""
    if contents.has_byte_order_mark:
        audit.add(
            "byte-order-mark",
            "error",
            "it starts with a byte order mark, on which pycocotools fails",
        )
    if contents.lists is not None:
        audit.add(
            "not-a-list",
            "error",
            'it is a whole COCO dict, and the server takes only the list under "annotations"',
        )
    if contents.records is not None and len(contents.records) == 0:
        audit.add("no-detections", "error", "the results are empty, on which pycocotools fails")
    if len(contents.archived) > 1 or any(
        PurePosixPath(name).parent.name for name in contents.archived
    ):
        problem = (
            f"the archive holds {listing(contents.archived)}; it should hold the JSON "
            "file alone, in no folder"
        )
        audit.add("zip-layout", "error", problem)


def read_submission(
    contents: Contents,
    records: Records,
    reference: Reference,
    iou_types: list[IouType],
    point_count: int,
    findings: list[Finding],
) -> Submission:
    audit = Audit(records.source, records.name)
    images, classes = _join(
        results_of(contents, records, *check_records(records, audit)), reference, audit
    )
    scores = records.columns["score"]
    sound = records.has("score") & np.isfinite(scores)
    findings += [
        replace(f, severity="error") if f.code in FATAL_ON_THE_SERVER else f for f in audit.findings
    ]

    sizes, sideways = reference.any_table.catalogue.image_sizes, None
    parts: dict[IouType, Part] = {}
    if "segm" in iou_types:
        parts["segm"], sizes, sideways = _masks(
            records, images, sizes, reference.knows_images, findings
        )
    if "bbox" in iou_types or records.has("bbox").any():
        parts["bbox"] = Part(
            *salvage(records, lambda own, audit, _: boxes_as_written(own, audit), findings)
        )
    if "keypoints" in iou_types:

        def poses(own: Records, audit: Audit, rows: I64) -> Regions:
            return detected_poses(own, audit, images[rows], sizes, point_count)

        parts["keypoints"] = Part(*salvage(records, poses, findings))
    by_name = any(finding.code == "classes-joined-by-name" for finding in audit.findings)
    return Submission(
        records.source,
        records,
        images,
        classes,
        by_name,
        np.where(sound, scores, -np.inf),
        sizes,
        parts,
        sideways,
    )


def _join(results: Results, reference: Reference, audit: Audit) -> tuple[I32, I32]:
    """The joins of an evaluation, on the records whose ids are usable."""
    truth, joined = reference.any_table, []
    for side in ("images", "classes"):
        mentions = getattr(results, side)
        usable = np.array([*(key is not None for key in mentions.keys), False])[mentions.codes]
        own, indices = (
            Audit(audit.source, results.name_record).among(usable),
            np.full(len(usable), UNLISTED, np.int32),
        )
        mentions = mentions.without(None, usable)
        with contextlib.suppress(InputError):  # its findings are in the audit
            if side == "classes":
                indices[usable] = join_classes(
                    replace(results, classes=mentions),
                    truth,
                    Reading(ignore_unknown=True),
                    False,
                    own,
                )
            else:
                indices[usable], by_name = join_images(mentions, truth.catalogue, Reading(), own)
                if by_name:
                    own.add(
                        "images-renumbered",
                        "error",
                        "its image ids are file stems or numbers of its own, and the server knows "
                        "only the ground truth's",
                    )
        audit.findings += [
            replace(f, message=f.message.replace(IGNORE_ADVICE, "is it the right split?"))
            for f in own.findings
            if f.severity != "note"
        ]
        joined.append(indices)
    return joined[0], joined[1]


def _masks(
    records: Records, images: I32, sizes: F64Grid, knows_images: bool, findings: list[Finding]
) -> tuple[Part, F64Grid, Part | None]:
    audit, has_mask = Audit(records.source, records.name), records.has("segmentation")
    not_a_string = has_mask.copy()
    not_a_string[has_mask] = records.columns["kinds"] != STRING
    problem = (
        "has polygons or a list of runs, and pycocotools takes only the RLE string of mask.encode"
    )
    audit.flag("mask-not-a-string", "error", not_a_string, problem)

    def masks(sizes: F64Grid, own: Records, audit: Audit, rows: I64) -> tuple[Regions, F64Grid]:
        return mask_regions(own, audit, images[rows], sizes, sized_by_box=False)

    rows, (regions, known_sizes) = salvage(records, partial(masks, sizes), audit.findings)
    findings += [f for f in audit.findings if knows_images or f.code != "missing-image-size"]
    sideways = None
    if any(finding.code == "wrong-mask-size" for finding in audit.findings):
        turned_rows, (turned, _) = salvage(records, partial(masks, sizes[:, ::-1]), [])
        if knows_images and len(turned_rows) > len(rows):
            sideways = Part(turned_rows, turned)
    return Part(rows, regions), known_sizes, sideways
