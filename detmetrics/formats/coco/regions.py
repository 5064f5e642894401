"""The regions of COCO records. Boxes and masks stand in for each other where the rules allow."""

import contextlib
from dataclasses import dataclass

import numpy as np

from detmetrics.findings import InputError
from detmetrics.formats.coco.fields import check_types, require
from detmetrics.formats.coco.records import Records
from detmetrics.formats.regions import RegionReader, with_own_areas
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.masks import Masks, size_text
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads, four_cornered
from detmetrics.geometry.shape_kernels import POLYGONS
from detmetrics.native import I32, I64, Bools, F64Cube, F64Grid
from detmetrics.tables import Regions
from detmetrics.util.arrays import occurs
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED
from detmetrics.util.options import option_name

VALUES_PER_POINT = 3


@dataclass
class CocoRegions(RegionReader):
    """Those of results. `image_sizes` learns from masks what the ground truth does not say."""

    records: Records
    audit: Audit
    images: I32
    image_sizes: F64Grid
    point_count: int | None = None  # by default, that of the first pose
    sized_by_box: bool = False  # whether a mask that comes with a box has the box's area

    def boxes(self, last_resort: F64Grid | None = None) -> Regions:
        """The boxes as written; for a record without one, the box around its mask."""
        records = self.records
        check_types(records, self.audit, "bbox")
        has_box, has_mask = records.has("bbox"), records.has("segmentation")
        lacking = ~(has_box | has_mask | records.mistyped("bbox"))
        boxes = records.columns["bbox"]
        if last_resort is None:
            self.audit.flag("missing-field", lacking, 'has no "bbox"')
        elif lacking.any():
            boxes = np.where(lacking[:, None], last_resort, boxes)
        areas = Boxes.build(boxes, self.audit).areas
        if (needed := has_mask & (self._sized_by_mask() | ~has_box)).any():
            masks, _ = self._masks(needed)
            boxes = boxes.copy()
            boxes[~has_box] = masks.boxes[~has_box[needed]]
            areas[needed] = np.where(masks.areas > 0, masks.areas, areas[needed])
        return Regions(Boxes(boxes), areas)

    def masks(self) -> Regions:
        records, audit = self.records, self.audit
        check_types(records, audit, "segmentation")
        require(records, audit, "segmentation", "; without masks, use the IoU type bbox")
        audit.stop_on_errors()
        masks, self.image_sizes = self._masks(records.has("segmentation"))
        if not self.sized_by_box:
            return with_own_areas(masks)
        check_types(records, audit, "bbox")
        boxes = Boxes.build(records.columns["bbox"], audit)
        if records.has("bbox").any():
            audit.add(
                "sized-by-box",
                'the results have a "bbox" key, so the size breakdown uses their box area, as the '
                "COCO server does; for mask area, as in Detectron2 and mmdetection, pass "
                + option_name("size_by", "mask"),
            )
        return Regions(masks, np.where(records.has("bbox"), boxes.areas, masks.areas))

    def poses(self) -> Regions:
        """A pose is sized by its box, else by its mask, else by the extent of its points."""
        check_types(self.records, self.audit, "keypoints")
        require(self.records, self.audit, "keypoints")
        poses = Poses.build(self._points(), False, self.audit)
        boxes, areas = self.boxes(poses.extents)
        return Regions(poses._replace(boxes=boxes.boxes, areas=areas), areas)

    def quads(self) -> Regions:
        """From "poly", as Ultralytics writes it, or else from a segmentation with four corners."""
        records, audit = self.records, self.audit
        check_types(records, audit, "poly", "segmentation")
        listed, outlined = records.has("poly"), records.has("segmentation") & ~records.has("poly")
        sound, corners = records.list_lengths("poly") == 8, np.empty((len(records), 4, 2))
        sound[outlined], outlines = four_cornered(records.shapes(outlined))
        problem = 'the 8 coordinates of four corners, in "poly" or "segmentation"'
        audit.flag("missing-field", ~sound, f"has no oriented box: {problem}")
        audit.stop_on_errors()
        corners[listed], corners[outlined] = records.columns["poly"].reshape(-1, 4, 2), outlines
        return with_own_areas(Quads.build(corners, audit))

    def _sized_by_mask(self) -> Bools | bool:
        return False

    def _masks(self, wanted: Bools) -> tuple[Masks, F64Grid]:
        """The wanted records' masks, each checked against its image's size, and those sizes."""
        shapes, images = self.records.shapes(wanted), self.images[wanted]
        audit, image_sizes = self.audit.among(wanted), self.image_sizes
        polygons, unlisted = shapes.kinds == POLYGONS, images == UNLISTED
        if (unknown := np.isnan(image_sizes.sum(axis=1))).any():
            rles = np.flatnonzero(unknown[images] & ~polygons & ~unlisted)[::-1]
            image_sizes = image_sizes.copy()
            image_sizes[images[rles]] = shapes.sizes[rles]  # an image's first RLE decides
        sizes = image_sizes.take(images, axis=0)
        # A mask on an unlisted image is never scored, so a polygon there may have any canvas.
        sizes[unlisted] = np.where(polygons[unlisted, None], 1.0, shapes.sizes[unlisted])

        def wrong_size(row: int) -> str:
            is_transposed = (shapes.sizes[row, ::-1] == sizes[row]).all()
            advice = (
                "is it transposed?" if is_transposed else "bring masks back to the image's size"
            )
            return (
                f"has mask size {size_text(shapes.sizes[row])}, which differs from the image size "
                f"{size_text(sizes[row])} (height x width); {advice}"
            )

        differs, is_unknown = sizes != shapes.sizes, np.isnan(sizes[:, 0]) | np.isnan(sizes[:, 1])
        problem = 'has a polygon, but its image has no "height" and "width" in the ground truth'
        audit.flag("missing-image-size", polygons & is_unknown, problem)
        audit.flag("wrong-mask-size", ~polygons & (differs[:, 0] | differs[:, 1]), wrong_size)
        audit.stop_on_errors()
        return Masks.build(shapes, sizes, audit), image_sizes

    def _points(self) -> F64Cube:
        """By pose and point: x, y, and visibility unless the scanner was told to drop it."""
        lengths, given = self.records.list_lengths("keypoints"), self.records.has("keypoints")
        count = self.point_count or max(int(lengths[given][:1].sum()) // VALUES_PER_POINT, 1)

        def describe(row: int) -> str:
            points, rest = divmod(lengths[row], VALUES_PER_POINT)
            if rest:
                expected = "x, y, visibility triples"
                return f'has {lengths[row]} numbers in "keypoints"; expected {expected}'
            if self.point_count is None:
                return f"has {points} keypoints, where the first pose has {count}"
            advice = f"give one for each point with {option_name('sigmas')}"
            return f"has {points} keypoints, but there are {count} sigmas; {advice}"

        wrong = given & (lengths != VALUES_PER_POINT * count)
        self.audit.flag("wrong-keypoint-count", wrong, describe)
        self.audit.stop_on_errors()
        numbers = self.records.columns["keypoints"]
        return numbers.reshape(-1, count, VALUES_PER_POINT if len(numbers) == lengths.sum() else 2)


class CocoObjectRegions(CocoRegions):
    """Those of annotations, which may state their area and may leave a pose unlabelled."""

    def poses(self) -> Regions:
        records, audit = self.records, self.audit
        check_types(records, audit, "keypoints", "num_keypoints")
        has_points, has_area = records.has("keypoints"), records.has("area")
        if not has_points.any():
            require(records, audit, "keypoints", "; without poses, use the IoU type bbox")
        audit.flag("no-keypoints", ~has_points, 'has no "keypoints", so it need not be found')
        points = self._points()
        if not has_points.all():
            given, points = points, np.zeros((len(records), *points.shape[1:]))
            points[has_points] = given
        poses = Poses.build(points, True, audit)
        lacking = ~(records.has("bbox") | records.has("segmentation"))
        audit.flag("missing-field", lacking & (~has_area | poses.unlabelled), 'has no "bbox"')
        problem = "by which OKS scales distances; its mask's is used, or else its box's"
        audit.flag("missing-area", ~has_area, f'has no "area", {problem}')
        audit.stop_on_errors()
        boxes, areas = self.boxes(poses.extents)
        areas = np.where(has_area, records.columns["area"], areas)
        stated = records.has("num_keypoints") & has_points
        blank = np.where(stated, records.columns["num_keypoints"] == 0, poses.unlabelled)
        return Regions(poses._replace(boxes=boxes.boxes, areas=areas, blank=blank), areas)

    def _sized_by_mask(self) -> Bools:
        return ~self.records.has("area")


def boxes_as_written(records: Records, audit: Audit) -> Regions:
    """With no mask to stand in, as pycocotools wants them."""
    check_types(records, audit, "bbox")
    require(records, audit, "bbox")
    return with_own_areas(Boxes.build(records.columns["bbox"], audit))


def outer_boxes(records: Records, rows: I64, sizes: F64Grid) -> F64Grid:
    """Of some results, whatever their regions, given their images' sizes. Zeros if unsound."""
    if records.has("bbox")[rows].all():
        return records.columns["bbox"][rows]
    own, order = records.take(occurs(rows.astype(np.int32), len(records))), rows.argsort()
    images = np.arange(len(rows), dtype=np.int32)
    reader = CocoRegions(own, Audit(own.source, own.name), images, sizes[order])
    kind: type[Geometry] = Boxes
    if "keypoints" in own.columns:
        kind = Poses
    elif "poly" in own.columns:
        kind = Quads
    with contextlib.suppress(InputError, KeyError):
        return reader.read(kind).geometry.boxes[order.argsort()]
    return np.zeros((len(rows), 4))
