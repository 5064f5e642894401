"""Objects or detections as a file has them, and their regions for each IoU type."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detmetrics.arrays import spans_of, starts_of
from detmetrics.findings import Audit, bad_option, refusal
from detmetrics.formats.options import Reading, spelled
from detmetrics.formats.subjects import Subjects
from detmetrics.geometry.box_formats import (
    MEANINGS,
    plausible_formats,
    sample_of,
)
from detmetrics.geometry.box_kernels import MAX_BOX_COORDINATE
from detmetrics.geometry.boxes import BoxFormat, as_xywh, check_boxes
from detmetrics.geometry.masks import build_masks
from detmetrics.geometry.quads import build_quads, four_cornered
from detmetrics.geometry.shape_kernels import POLYGONS, Shapes
from detmetrics.native import I32, I64, Bools, F64Grid
from detmetrics.tables import GroundTruth, IouType, Regions

SIZES_ADVICE = f"pass {spelled('images')}: their folder, or a CSV of their sizes"
PLAINLY_PIXELS = 10  # no box strays this many times the size of its image
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Outlines(NamedTuple):
    """Polygons. Each record's parts follow those of the record before."""

    part_counts: I64  # by record; 0 for a plain box
    point_counts: I64  # by part
    points: F64Grid


@dataclass(frozen=True, eq=False, kw_only=True)
class Labels(Subjects):
    folder: Path
    boxes: F64Grid  # as written; of no meaning for a record with an outline
    box_formats: tuple[BoxFormat, ...] = ("xyxy",)  # the ways in which they may be meant
    first_is_usual: bool = False
    outlines: Outlines | None = None
    bitmaps: Bools | None = None  # painted masks, of which only the box is read
    difficult: Bools | None = None
    crowd: Bools | None = None
    omits_empty_images: bool = False

    def regions(
        self, images: I32, truth: GroundTruth, iou_type: IouType, options: Reading, audit: Audit
    ) -> Regions:
        """The regions of predictions, in the ground truth's units."""
        sizes = truth.catalogue.image_sizes if truth.in_pixels else None
        return self.regions_on(images, sizes, iou_type, "pred_box_format", options, audit)

    def regions_on(
        self,
        images: I32,
        sizes: F64Grid | None,
        iou_type: IouType,
        option: str,
        options: Reading,
        audit: Audit,
    ) -> Regions:
        """In pixels; or without `sizes`, in fractions. `option` is the one for the box format."""
        if iou_type == "keypoints":
            raise refusal("missing-field", f"{self.source}: keypoints are read from COCO JSON only")
        extents = self._extents(images, sizes, self.relative or iou_type == "segm", audit)
        boxes = as_xywh(self.boxes, self._box_format(extents, option, options, audit))
        outlines = self.outlines or Outlines(np.zeros(len(boxes), np.int64), *_NO_PARTS)
        outlined = outlines.part_counts > 0
        starts = starts_of(outlines.point_counts)[starts_of(outlines.part_counts)]
        boxes[outlined] = _bounds(outlines.points, starts[:-1][outlined])
        check_boxes(boxes, audit)
        audit.stop_on_errors()
        if self.relative:
            _check_fractions(boxes, audit)
            boxes *= np.tile(extents, 2)
            outlines = outlines._replace(
                points=outlines.points * extents.repeat(np.diff(starts), 0)
            )
        if iou_type == "bbox":
            if outlined.any():
                advice = "to compare the shapes themselves, use the IoU type segm or obb"
                audit.add("read-as", "note", f"each outline counts as its upright box; {advice}")
            return Regions(boxes, None, boxes[:, 2] * boxes[:, 3])
        if self.bitmaps is not None:
            problem = "is a painted mask, of which only the box is read; export it as COCO JSON"
            audit.flag("unsupported-shape", "error", self.bitmaps, problem)
        shapes = _polygons(outlines, boxes)
        if iou_type == "obb":
            return _quads(shapes, audit)
        if outlined.any():
            audit.flag("box-as-mask", "warning", ~outlined, "is a box, and is drawn as a rectangle")
        else:
            problem = "has no outline; without masks, use the IoU type bbox"
            audit.flag("missing-field", "error", ~outlined, problem)
        masks = build_masks(shapes, extents[:, ::-1], audit)
        return Regions(masks.boxes, masks, masks.areas)

    def _extents(self, images: I32, sizes: F64Grid | None, needed: bool, audit: Audit) -> F64Grid:
        """The width and height of each record's image."""
        if sizes is None:
            return np.ones((len(images), 2))
        # A record on an unlisted image is never scored, so any size will do.
        extents = np.vstack([sizes[:, ::-1], np.full(2, 1 if needed else np.nan)]).take(
            images, axis=0
        )
        if needed:
            sound = (extents > 0) & (extents < MAX_BOX_COORDINATE)
            unknown = ~(sound[:, 0] & sound[:, 1])
            why = "is in fractions of" if self.relative else "is to be drawn on"
            audit.flag(
                "missing-image-size",
                "error",
                unknown,
                f"{why} an image of unknown size; {SIZES_ADVICE}",
            )
            audit.stop_on_errors()
        return extents

    def _box_format(
        self, extents: F64Grid, option: str, options: Reading, audit: Audit
    ) -> BoxFormat:
        given: BoxFormat | None = getattr(options, option)
        if given and given not in self.box_formats:
            fixed = MEANINGS[self.box_formats[0]]
            raise bad_option(f"{option} is {given}, but the boxes of {self.source} are {fixed}")
        boxes = self.boxes
        if self.outlines:
            plain = self.outlines.part_counts == 0
            boxes, extents = boxes[plain], extents[plain]
        if given or len(self.box_formats) == 1 or len(boxes) == 0:
            return given or self.box_formats[0]
        boxes, extents = boxes[sample_of(boxes)], extents[sample_of(boxes)]
        extents = np.ones_like(extents) if self.relative else extents
        first, *others = plausible_formats(boxes, extents, self.box_formats, self.first_is_usual)
        if others:
            choices = " or ".join(f"{each} ({MEANINGS[each]})" for each in (first, *others))
            problem = f"its boxes could be {choices}; say which with {spelled(option)}"
            raise refusal("unclear-boxes", f"{self.source}: {problem}")
        if not (self.first_is_usual and first == self.box_formats[0]):
            audit.add("read-as", "note", f"the boxes fit only as {MEANINGS[first]}")
        return first


_NO_PARTS = np.empty(0, np.int64), np.empty((0, 2))


def _bounds(points: F64Grid, starts: I64) -> F64Grid:
    with np.errstate(invalid="ignore", over="ignore"):
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        return np.hstack([low, high - low])


def _check_fractions(boxes: F64Grid, audit: Audit) -> None:
    if len(boxes) and np.abs(boxes).max() > PLAINLY_PIXELS:
        too_large = np.abs(boxes).max(axis=1) > PLAINLY_PIXELS
        problem = "seems to be in pixels, where the others are fractions of the image's size"
        audit.flag("bad-record", "error", too_large, problem)
        audit.stop_on_errors()


def _polygons(outlines: Outlines, boxes: F64Grid) -> Shapes:
    """Every record as polygons: a plain box gets its four corners."""
    plain, count = outlines.part_counts == 0, len(boxes)
    corners = boxes[plain, None, :2] + UNIT_SQUARE * boxes[plain, None, 2:]
    part_spans = spans_of(outlines.part_counts)
    part_spans[plain] = len(outlines.point_counts) + spans_of(np.ones(len(corners), np.int64))
    return Shapes(
        kinds=np.full(count, POLYGONS, np.uint8),
        sizes=np.full((count, 2), np.nan),
        text_spans=np.zeros((count, 2), np.int64),
        part_spans=part_spans,
        text=np.empty(0, np.uint8),
        number_starts=2 * starts_of(np.append(outlines.point_counts, np.full(len(corners), 4))),
        numbers=np.append(outlines.points, corners),
    )


def _quads(shapes: Shapes, audit: Audit) -> Regions:
    is_quad, corners = four_cornered(shapes)
    problem = "has an outline of other than four corners; for such shapes, use the IoU type segm"
    audit.flag("unsupported-shape", "error", ~is_quad, problem)
    audit.stop_on_errors()
    quads = build_quads(corners, audit)
    return Regions(quads.boxes, quads, quads.areas)
