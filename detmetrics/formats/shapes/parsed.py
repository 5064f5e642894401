"""Objects or detections as a file has them, and their regions of each kind."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detmetrics.findings import bad_option, input_error
from detmetrics.formats.annotations import RawAnnotations
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.regions import RegionReader, with_own_areas
from detmetrics.geometry.box_formats import MEANINGS, plausible_formats, sample_of
from detmetrics.geometry.box_kernels import MAX_BOX_COORDINATE
from detmetrics.geometry.boxes import Boxes, BoxFormat, as_xywh
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.quads import Quads, four_cornered
from detmetrics.geometry.shape_kernels import POLYGONS, Shapes
from detmetrics.native import I32, I64, Bools, F64Grid
from detmetrics.tables import GroundTruth, Regions
from detmetrics.util.arrays import spans_of, starts_of
from detmetrics.util.audit import Audit
from detmetrics.util.options import option_name

SIZES_ADVICE = f"pass {option_name('images')}: their folder, or a CSV of their sizes"
PLAINLY_PIXELS = 10  # no box strays this many times the size of its image
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Outlines(NamedTuple):
    """Polygons. Each record's parts follow those of the record before."""

    part_counts: I64  # by record; 0 for a plain box
    point_counts: I64 = np.empty(0, np.int64)  # by part
    points: F64Grid = np.empty((0, 2))


@dataclass(frozen=True, eq=False, kw_only=True)
class ParsedShapes(RawAnnotations):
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
        self, images: I32, truth: GroundTruth, options: ReadOptions, audit: Audit
    ) -> Regions:
        """Of predictions: of the ground truth's kind, and in its units."""
        sizes = truth.catalogue.image_sizes if truth.in_pixels else None
        reader = ShapeRegions(self, audit, images, sizes, "pred_box_format", options)
        return reader.read(type(truth.geometry))


@dataclass
class ShapeRegions(RegionReader):
    shapes: ParsedShapes
    audit: Audit
    images: I32
    image_sizes: F64Grid | None  # without them, the regions stay in fractions
    option: str  # the one that tells the box format
    options: ReadOptions

    def boxes(self) -> Regions:
        boxes, outlines = self._scaled(self._extents(self.shapes.relative))
        if outlines.part_counts.any():
            advice = "to compare the shapes themselves, use the IoU type segm or obb"
            self.audit.add("read-as", f"each outline counts as its upright box; {advice}")
        return with_own_areas(Boxes(boxes))

    def masks(self) -> Regions:
        boxes, outlines = self._scaled(extents := self._extents(needed=True))
        polygons, plain = self._polygons(boxes, outlines), outlines.part_counts == 0
        if plain.all():
            problem = "has no outline; without masks, use the IoU type bbox"
            self.audit.flag("missing-field", plain, problem)
        else:
            self.audit.flag("box-as-mask", plain, "is a box, and is drawn as a rectangle")
        return with_own_areas(Masks.build(polygons, extents[:, ::-1], self.audit))

    def poses(self) -> Regions:
        problem = "keypoints are read from COCO JSON only"
        raise input_error("missing-field", f"{self.shapes.source}: {problem}")

    def quads(self) -> Regions:
        polygons = self._polygons(*self._scaled(self._extents(self.shapes.relative)))
        is_quad, corners = four_cornered(polygons)
        advice = "for such shapes, use the IoU type segm"
        problem = f"has an outline of other than four corners; {advice}"
        self.audit.flag("unsupported-shape", ~is_quad, problem)
        self.audit.stop_on_errors()
        return with_own_areas(Quads.build(corners, self.audit))

    def _extents(self, needed: bool) -> F64Grid:
        """The width and height of each record's image."""
        if self.image_sizes is None:
            return np.ones((len(self.images), 2))
        unlisted = np.full(2, 1 if needed else np.nan)  # never scored, so any size will do
        extents = np.vstack([self.image_sizes[:, ::-1], unlisted]).take(self.images, axis=0)
        if needed:
            sound = (extents > 0) & (extents < MAX_BOX_COORDINATE)
            why = "is in fractions of" if self.shapes.relative else "is to be drawn on"
            problem = f"{why} an image of unknown size; {SIZES_ADVICE}"
            self.audit.flag("missing-image-size", ~(sound[:, 0] & sound[:, 1]), problem)
            self.audit.stop_on_errors()
        return extents

    def _scaled(self, extents: F64Grid) -> tuple[F64Grid, Outlines]:
        """Each record's validated box as x, y, width, height, and the outlines, in pixels."""
        boxes = as_xywh(self.shapes.boxes, self._box_format(extents))
        outlines = self.shapes.outlines or Outlines(np.zeros(len(boxes), np.int64))
        outlined = outlines.part_counts > 0
        starts = starts_of(outlines.point_counts)[starts_of(outlines.part_counts)]
        boxes[outlined] = _boxes_around(outlines.points, starts[:-1][outlined])
        Boxes.build(boxes, self.audit)
        if not self.shapes.relative:
            return boxes, outlines
        if np.abs(boxes).max(initial=0) > PLAINLY_PIXELS:
            problem = "seems to be in pixels, where the others are fractions of the image's size"
            self.audit.flag("bad-record", np.abs(boxes).max(axis=1) > PLAINLY_PIXELS, problem)
            self.audit.stop_on_errors()
        boxes *= np.tile(extents, 2)
        return boxes, outlines._replace(points=outlines.points * extents.repeat(np.diff(starts), 0))

    def _box_format(self, extents: F64Grid) -> BoxFormat:
        shapes, boxes, candidates = self.shapes, self.shapes.boxes, self.shapes.box_formats
        given: BoxFormat | None = getattr(self.options, self.option)
        if given and given not in candidates:
            problem = f"the boxes of {shapes.source} are {MEANINGS[candidates[0]]}"
            raise bad_option(f"{self.option} is {given}, but {problem}")
        if shapes.outlines:
            plain = shapes.outlines.part_counts == 0
            boxes, extents = boxes[plain], extents[plain]
        if given or len(candidates) == 1 or len(boxes) == 0:
            return given or candidates[0]
        boxes, extents = boxes[sample_of(boxes)], extents[sample_of(boxes)]
        extents = np.ones_like(extents) if shapes.relative else extents
        first, *others = plausible_formats(boxes, extents, candidates, shapes.first_is_usual)
        if others:
            choices = " or ".join(f"{each} ({MEANINGS[each]})" for each in (first, *others))
            problem = f"its boxes could be {choices}; say which with {option_name(self.option)}"
            raise input_error("unclear-boxes", f"{shapes.source}: {problem}")
        if not (shapes.first_is_usual and first == candidates[0]):
            self.audit.add("read-as", f"the boxes fit only as {MEANINGS[first]}")
        return first

    def _polygons(self, boxes: F64Grid, outlines: Outlines) -> Shapes:
        """Every record as polygons: a plain box gets its four corners."""
        if self.shapes.bitmaps is not None:
            problem = "is a painted mask, of which only the box is read; export it as COCO JSON"
            self.audit.flag("unsupported-shape", self.shapes.bitmaps, problem)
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


def _boxes_around(points: F64Grid, starts: I64) -> F64Grid:
    with np.errstate(invalid="ignore", over="ignore"):
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        return np.hstack([low, high - low])
