"""Objects or detections as a file has them, and their regions of each kind."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from detmetrics.findings import input_error
from detmetrics.formats.annotations import RawAnnotations
from detmetrics.formats.options import ReadOptions, ScorePlace
from detmetrics.formats.regions import RegionReader, with_own_areas
from detmetrics.geometry.box_kernels import MAX_BOX_COORDINATE
from detmetrics.geometry.boxes import Boxes, BoxFormat, as_xywh
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.quads import Quads, four_cornered
from detmetrics.geometry.shape_kernels import POLYGONS, Shapes
from detmetrics.native import F64, I32, I64, Bools, F64Cube, F64Grid
from detmetrics.tables import GroundTruth, Regions
from detmetrics.util.arrays import ranges, spans_of, starts_of
from detmetrics.util.audit import Audit
from detmetrics.util.options import option_name

SIZES_ADVICE = f"pass {option_name('images')}: their folder, or a CSV of their sizes"
PLAINLY_PIXELS = 10  # no box strays this many times the size of its image
DIAGONALS = np.array([[1, 1], [1, -1]])
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Outlines(NamedTuple):
    """Polygons. Each record's parts follow those of the record before."""

    part_counts: I64  # by record; 0 for a plain box
    point_counts: I64 = np.empty(0, np.int64)  # by part
    points: F64Grid = np.empty((0, 2))

    @classmethod
    def of_polygons(cls, corners: F64Cube) -> "Outlines":
        """One for each record, all with equally many points."""
        count, points, _ = corners.shape
        return cls(np.ones(count, np.int64), np.full(count, points), corners.reshape(-1, 2))

    @property
    def point_starts(self) -> I64:
        """By record."""
        return starts_of(self.point_counts)[starts_of(self.part_counts)]


class ShapeLayout(NamedTuple):
    """What the numbers of a record are."""

    box_format: BoxFormat = "xyxy"
    regions: Literal["boxes", "outlines", "poses"] = "boxes"  # of a pose, only the box is read
    angle: str = ""  # its unit and direction
    score: ScorePlace | None = None  # where the format leaves that open

    def allows(self, part: str, value: str) -> bool:
        """Outlines have no box format, nor a table's scores a place."""
        is_moot = part == "box_format" and self.regions == "outlines"
        return is_moot or getattr(self, part) in (value, None)

    def __str__(self) -> str:
        regions = {"boxes": self.box_format, "poses": "the boxes of poses"}
        turned = f", turned in {self.angle}" if self.angle else ""
        scored = f", score {self.score}" if self.score else ""
        return regions.get(self.regions, self.regions) + turned + scored


@dataclass(frozen=True, eq=False, kw_only=True)
class ParsedShapes(RawAnnotations):
    """One reading of some files. Where they allow several, their reader gives one for each."""

    folder: Path
    boxes: F64Grid  # as written; of no meaning for a record with an outline
    layout: ShapeLayout = field(default_factory=ShapeLayout)
    usual: bool = False  # whether the format prescribes this layout, though files may stray
    outlines: Outlines | None = None
    angles: F64 | None = None  # of the boxes about their centres, in radians clockwise
    bitmaps: Bools | None = None  # painted masks, of which only the box is read
    difficult: Bools | None = None
    crowd: Bools | None = None
    ignore: Bools | None = None
    omits_empty_images: bool = False

    @property
    def plain(self) -> Bools:
        """Which records have no outline."""
        return self.outlines.part_counts == 0 if self.outlines else np.ones(len(self.boxes), bool)

    @cached_property
    def upright(self) -> F64Grid:
        """Each box before it is turned, or the box around the outline: x, y, width, height."""
        boxes = as_xywh(self.boxes, self.layout.box_format)
        if self.outlines:
            starts = self.outlines.point_starts[:-1][~self.plain]
            boxes[~self.plain] = _boxes_around(self.outlines.points, starts)
        return boxes

    def outer_boxes(self, rows: I64, extents: F64Grid) -> F64Grid:
        with np.errstate(invalid="ignore", over="ignore"):
            boxes = self.upright[rows] * (np.tile(extents, 2) if self.relative else 1)
            return boxes if self.angles is None else _turned(boxes, self.angles[rows])[0]

    @property
    def is_oriented(self) -> bool:
        return self.angles is not None or not self.plain.any()

    def slanted_boxes(self, rows: I64, extents: F64Grid) -> F64Grid:
        """Of oriented shapes: see `slanted_boxes`."""
        scales = extents if self.relative else np.ones_like(extents)
        if self.outlines and self.angles is None:
            counts = np.diff(self.outlines.point_starts)[rows]
            points = self.outlines.points[ranges(self.outlines.point_starts[rows], counts)]
            return slanted_boxes(points * scales.repeat(counts, axis=0), counts)
        assert self.angles is not None
        turned = _turned(self.upright[rows] * np.tile(scales, 2), self.angles[rows])[1]
        return slanted_boxes(turned.points, turned.point_counts)

    def regions(
        self, images: I32, truth: GroundTruth, options: ReadOptions, audit: Audit
    ) -> Regions:
        """Of predictions: of the ground truth's kind, and in its units."""
        sizes = truth.catalogue.image_sizes if truth.in_pixels else None
        return ShapeRegions(self, audit, images, sizes).read(type(truth.geometry))

    def in_formats(self, *formats: BoxFormat) -> list["ParsedShapes"]:
        """A reading for each. Only the first can be the usual one."""
        return [
            replace(self, layout=self.layout._replace(box_format=each), usual=self.usual and not n)
            for n, each in enumerate(formats)
        ]


@dataclass
class ShapeRegions(RegionReader):
    shapes: ParsedShapes
    audit: Audit
    images: I32
    image_sizes: F64Grid | None  # without them, the regions stay in fractions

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
        shapes, boxes = self.shapes, Boxes.build(self.shapes.upright, self.audit).boxes
        outlines = shapes.outlines or Outlines(np.zeros(len(boxes), np.int64))
        if shapes.relative:
            if np.abs(boxes).max(initial=0) > PLAINLY_PIXELS:
                problem = (
                    "seems to be in pixels, where the others are fractions of the image's size"
                )
                self.audit.flag("bad-record", np.abs(boxes).max(axis=1) > PLAINLY_PIXELS, problem)
            if shapes.angles is not None and self.image_sizes is None:
                problem = f"is turned, and in fractions of an image of unknown size; {SIZES_ADVICE}"
                self.audit.flag("missing-image-size", shapes.angles != 0, problem)
            self.audit.stop_on_errors()
            boxes = boxes * np.tile(extents, 2)
            scales = extents.repeat(np.diff(outlines.point_starts), axis=0)
            outlines = outlines._replace(points=outlines.points * scales)
        return (boxes, outlines) if shapes.angles is None else _turned(boxes, shapes.angles)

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


def slanted_boxes(points: F64Grid, counts: I64) -> F64Grid:
    """The boxes around outlines along the diagonals. Upright ones hide which way a shape leans."""
    return _boxes_around(points @ DIAGONALS, starts_of(counts)[:-1])


def _boxes_around(points: F64Grid, starts: I64) -> F64Grid:
    with np.errstate(invalid="ignore", over="ignore"):
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        return np.hstack([low, high - low])


def _turned(boxes: F64Grid, angles: F64) -> tuple[F64Grid, Outlines]:
    """The upright boxes around boxes that are turned about their centres, and their outlines."""
    across, down = np.moveaxis((UNIT_SQUARE - 0.5) * boxes[:, None, 2:], 2, 0)
    offsets = (across + 1j * down) * np.exp(1j * angles)[:, None]
    centres = boxes[:, None, :2] + boxes[:, None, 2:] / 2
    outlines = Outlines.of_polygons(centres + np.stack([offsets.real, offsets.imag], axis=2))
    return _boxes_around(outlines.points, outlines.point_starts[:-1]), outlines
