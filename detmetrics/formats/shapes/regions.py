"""From the shapes of a file to validated regions of each kind, in pixels."""

from dataclasses import dataclass

import numpy as np

from detmetrics.findings import InputError, input_error
from detmetrics.formats.regions import RegionReader, with_own_areas
from detmetrics.formats.shapes.outlines import Outlines
from detmetrics.formats.shapes.parsed import ParsedShapes, turned_boxes
from detmetrics.geometry.box_kernels import MAX_BOX_COORDINATE
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import BODY_SHARE, Poses
from detmetrics.geometry.quads import UNIT_SQUARE, Quads, four_cornered
from detmetrics.geometry.shape_kernels import POLYGONS, Shapes
from detmetrics.native import I32, F64Cube, F64Grid
from detmetrics.tables import GroundTruth, Regions
from detmetrics.util.arrays import spans_of, starts_of
from detmetrics.util.audit import Audit
from detmetrics.util.options import option_name

SIZES_ADVICE = f"pass {option_name('images')}: their folder, or a CSV of their sizes"
PLAINLY_PIXELS = 10  # no box strays this many times the size of its image
LABELLED = 2  # COCO's flag for a visible keypoint


def regions_like(
    truth: GroundTruth, found: ParsedShapes, images: I32, audit: Audit, drops_inverted: bool
) -> Regions:
    """Of predictions: of the ground truth's kind, and in its units."""
    like, sizes = truth.geometry, truth.catalogue.image_sizes if truth.in_pixels else None
    point_count = like.points.shape[1] if isinstance(like, Poses) else 0
    reader = ShapeRegions(found, audit, images, sizes, point_count, drops_inverted=drops_inverted)
    return reader.read(type(like))


@dataclass
class ShapeRegions(RegionReader):
    shapes: ParsedShapes
    audit: Audit
    images: I32
    image_sizes: F64Grid | None  # without them, the regions stay in fractions
    point_count: int = 0  # of a pose
    are_objects: bool = False
    drops_inverted: bool = False  # a box of negative size becomes an empty one

    def boxes(self) -> Regions:
        boxes, outlines = self._scaled(self._extents(self.shapes.relative))
        if outlines.part_counts.any():
            advice = "to compare the shapes themselves, use the IoU type segm or obb"
            self.audit.add("read-as", f"each outline counts as its upright box; {advice}")
        return with_own_areas(Boxes(boxes))

    def masks(self) -> Regions:
        boxes, outlines = self._scaled(extents := self._extents(needed=True))
        polygons = self._polygons(boxes, outlines.traced(self._bad_bitmap))
        plain = outlines.part_counts == 0
        if plain.all():
            problem = "has no outline; without masks, use the IoU type bbox"
            self.audit.flag("missing-field", plain, problem)
        else:
            self.audit.flag("box-as-mask", plain, "is a box, and is drawn as a rectangle")
        return with_own_areas(Masks.build(polygons, extents[:, ::-1], self.audit))

    def poses(self) -> Regions:
        boxes, _ = self._scaled(extents := self._extents(needed=True))
        points, areas = self._points(self.are_objects), Boxes(boxes).areas
        points[..., :2] *= extents[:, None]
        if self.are_objects:
            areas = areas * BODY_SHARE
            reason = f"so {BODY_SHARE} of the box's scales OKS, as in Ultralytics"
            self.audit.add("read-as", f"its poses have no area, {reason}")
        poses = Poses.build(points, self.are_objects, self.audit)
        return Regions(poses._replace(boxes=boxes, areas=areas), areas)

    def quads(self) -> Regions:
        boxes, outlines = self._scaled(self._extents(self.shapes.relative))
        is_quad, corners = four_cornered(self._polygons(boxes, outlines))
        is_quad[outlines.owners[outlines.painted_parts]] = False
        advice = "for such shapes, use the IoU type segm"
        problem = f"has an outline of other than four corners; {advice}"
        self.audit.flag("unsupported-shape", ~is_quad, problem)
        self.audit.stop_on_errors()
        return with_own_areas(Quads.build(corners, self.audit))

    def _bad_bitmap(self, row: int, error: Exception) -> InputError:
        problem = f"{self.shapes.name_record(row)} has a painted mask that cannot be read: {error}"
        return input_error("bad-record", f"{self.shapes.source}: {problem}")

    def _points(self, with_flags: bool) -> F64Cube:
        """A copy. Where labels have no flags, a point with a negative coordinate is unlabelled."""
        numbers, count = self.shapes.keypoints, self.point_count
        if len(self.images) == 0:
            return np.empty((0, count, 2 + with_flags))
        if numbers is None:
            problem = "it has no keypoints, which are read from COCO JSON and from YOLO's poses"
            raise input_error("missing-field", f"{self.shapes.source}: {problem}")
        if numbers.shape[1] not in (2 * count, 3 * count):
            problem = f"its poses have {numbers.shape[1]} numbers, but there are {count} sigmas"
            advice = f"give one for each point with {option_name('sigmas')}"
            raise input_error("wrong-keypoint-count", f"{self.shapes.source}: {problem}; {advice}")
        points = numbers.reshape(len(numbers), count, -1)
        if with_flags and points.shape[2] == 2:
            return np.dstack([points, LABELLED * (points >= 0).all(axis=2)])
        return points[..., : 2 + with_flags].copy()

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
        shapes, boxes = self.shapes, self.shapes.upright
        if self.drops_inverted and not (inverted := boxes[:, 2:].min(axis=1) < 0).all():
            problem = "has a negative width or height; it is left out, as in Open Images' evaluator"
            self.audit.flag("negative-size", inverted, problem, "warning")
            boxes[:, 2:] = boxes[:, 2:].clip(0)
        Boxes.build(boxes, self.audit)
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
        return (boxes, outlines) if shapes.angles is None else turned_boxes(boxes, shapes.angles)

    def _polygons(self, boxes: F64Grid, outlines: Outlines) -> Shapes:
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
