"""Checking a ground-truth file on its own."""

from typing import Any

import numpy as np

from detmetrics.checks.bad_rows import as_errors, skip_bad_rows
from detmetrics.checks.label_mistakes import box_mistakes
from detmetrics.findings import Finding, finding
from detmetrics.formats.coco.catalogue import read_catalogue
from detmetrics.formats.coco.ground_truth import check_own_ids, check_scalars, place_objects
from detmetrics.formats.coco.inputs import Contents
from detmetrics.formats.coco.record_kernels import NO_ID
from detmetrics.formats.coco.records import Records
from detmetrics.formats.coco.regions import CocoObjectRegions, boxes_as_written
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.shape_kernels import POLYGONS
from detmetrics.native import F64, I32, I64, Bools, F64Grid
from detmetrics.tables import GroundTruth, Regions
from detmetrics.util.arrays import lengths_of, ranges, repeats_among
from detmetrics.util.audit import Audit

RUINOUS = ("duplicate-annotation-id", "duplicate-image-id", "duplicate-category-id")
OVERHANG = 1.5  # pixels, which rounding and counting from 1 explain
RELATIVE_OVERHANG = 0.01  # beyond which Ultralytics drops the whole image
AREA_FACTOR, AREA_SLACK = 1.5, 50  # rasterising changes the area of a small shape a lot


def check_ground_truth(contents: Contents) -> list[Finding]:
    catalogue, findings = read_catalogue(contents.source, contents.lists or {})
    if not (records := contents.records):
        message = f"{contents.source}: it has no annotations, as in a test set"
        return [*findings, finding("no-objects", message, severity="note")]
    audit = Audit(records.source, records.name)
    check_scalars(records, audit)
    check_own_ids(records, audit)
    needed = {name: records.has(name) | records.mistyped(name) for name in ("area", "iscrowd")}
    for name, given in ({"id": records.columns["id"] != NO_ID} | needed).items():
        if name != "iscrowd" or not catalogue.federation:
            problem = f'has no proper "{name}", without which pycocotools fails'
            audit.flag("pycocotools-needs-field", ~given, problem)

    images, sizes = np.full(len(records), -1, np.int32), catalogue.image_sizes
    rows, placed = skip_bad_rows(
        records, lambda own, audit, _: place_objects(own, catalogue, audit), findings
    )
    classes = images.copy()
    images[rows], classes[rows] = placed
    rows, regions = skip_bad_rows(
        records, lambda own, audit, _: boxes_as_written(own, audit), findings
    )
    boxes = np.full((len(records), 4), np.nan)
    boxes[rows] = regions.geometry.boxes
    extents = np.vstack([sizes[:, ::-1], np.full(2, np.nan)])[images]
    _check_boxes(boxes, extents, audit, np.zeros(len(boxes), bool))
    _check_repeats(images, classes, boxes, audit)
    for code, problem in box_mistakes(boxes[rows], extents[rows]):
        audit.add(code, problem)

    def read(chosen: Bools, geometry: type[Geometry]) -> tuple[I64, Regions]:
        """The sound ones among the chosen rows, and their regions."""

        def rule(own: Records, audit: Audit, rows: I64) -> Regions:
            return CocoObjectRegions(own, audit, images[chosen][rows], sizes).read(geometry)

        rows, regions = skip_bad_rows(records.take(chosen), rule, findings)
        return np.flatnonzero(chosen)[rows], regions

    mask_areas = np.full(len(records), np.nan)
    if (outlined := records.has("segmentation") | records.mistyped("segmentation")).any():
        rows, (masks, _) = read(outlined, Masks)
        mask_areas[rows] = masks.areas
        problem = "has a polygon that crosses itself; what it encloses twice is left empty"
        crossed = _cross_themselves(records, ~np.isnan(mask_areas))
        audit.flag("self-intersecting-polygon", crossed, problem)
        problem = 'has no "segmentation", unlike others, so masks cannot be scored'
        audit.flag("pycocotools-needs-field", ~outlined, problem)
    _check_areas(records, boxes[:, 2] * boxes[:, 3], mask_areas, audit)
    if (posed := records.has("keypoints") | records.mistyped("keypoints")).any():
        read(posed & ~np.isnan(boxes[:, 0]), Poses)
    return as_errors(findings + audit.findings, RUINOUS)


def check_objects(truth: GroundTruth, audit: Audit) -> None:
    """Of labels in another format, once they are read."""
    extents = truth.catalogue.image_sizes[truth.images, ::-1]
    # The boxes on an image of unknown size have stayed fractions.
    _check_boxes(truth.boxes, extents, audit, (extents[:, 0] == 1) & (not truth.sized))
    _check_repeats(truth.images, np.where(truth.crowd, -1, truth.classes), truth.boxes, audit)


def _check_repeats(images: I32, classes: I32, boxes: F64Grid, audit: Audit) -> None:
    rows = np.flatnonzero((images >= 0) & (classes >= 0) & ~np.isnan(boxes[:, 0]))
    repeats = np.zeros(len(images), bool)
    repeats[rows[repeats_among(np.column_stack([images, classes, boxes])[rows])]] = True
    problem = "has the image, class and box of an earlier one, and each has to be found"
    audit.flag("duplicate-objects", repeats, problem)


def _check_boxes(boxes: F64Grid, extents: F64Grid, audit: Audit, is_relative: Bools) -> None:
    flat = boxes[:, 2] * boxes[:, 3] == 0
    problem = "has a box without area, which nothing can match"
    audit.flag("degenerate-box", flat, lambda row: f"{problem}: {boxes[row].tolist()}")
    overhang = np.fmax(-boxes[:, :2], boxes[:, :2] + boxes[:, 2:] - extents)
    most = np.maximum(*overhang.T)

    def outside(row: int) -> str:
        amount = f"{most[row]:.0%}" if is_relative[row] else f"{most[row]:g} pixels"
        return f"has the box {boxes[row].round(6).tolist()}, which leaves its image by {amount}"

    audit.flag(
        "box-outside-image", most > np.where(is_relative, RELATIVE_OVERHANG, OVERHANG), outside
    )


def _check_areas(records: Records, box_areas: F64, mask_areas: F64, audit: Audit) -> None:
    """COCO's `area` is the mask's. Without a mask it may be anything up to the box's."""
    stated, has_mask = records.columns["area"], mask_areas > 0
    actual = np.where(has_mask, mask_areas, box_areas)
    too_large = stated > AREA_FACTOR * actual + AREA_SLACK
    is_fraction = (stated < 1) & (actual > AREA_SLACK)
    too_small = np.where(has_mask, AREA_FACTOR * stated + AREA_SLACK < actual, is_fraction)
    audit.flag(
        "area-mismatch",
        records.has("area") & (too_large | too_small),
        lambda row: (
            f'has "area": {stated[row]:g}, but its {"mask" if has_mask[row] else "box"} covers '
            f"{actual[row]:g}; that decides whether it is small, medium or large"
        ),
    )


def _cross_themselves(records: Records, sound: Bools) -> Bools:
    """Outlines that merely touch themselves are common and harmless, so the area must change."""
    import shapely

    shapes, crossed = records.shapes(sound), np.zeros(len(records), bool)
    counts = lengths_of(shapes.part_spans) * (shapes.kinds == POLYGONS)
    owners, parts = np.flatnonzero(sound).repeat(counts), ranges(shapes.part_spans[:, 0], counts)
    starts, points = shapes.number_starts[parts], np.diff(shapes.number_starts)[parts] // 2
    owners, starts, points = owners[points >= 4], starts[points >= 4], points[points >= 4]
    if len(owners):
        coordinates = shapes.numbers[ranges(starts, 2 * points)].reshape(-1, 2)
        rings = shapely.linearrings(coordinates, indices=np.arange(len(points)).repeat(points))
        polygons: Any = shapely.polygons(rings)
        invalid = ~shapely.is_valid(polygons)
        change = shapely.area(shapely.make_valid(polygons[invalid]))
        change -= shapely.area(polygons[invalid])
        crossed[owners[invalid][np.abs(change) >= 1]] = True
    return crossed
