"""The keypoints of COCO records."""

import numpy as np

from detmetrics import threads
from detmetrics.findings import Audit
from detmetrics.formats.coco.fields import check_types, require
from detmetrics.formats.coco.records import Records
from detmetrics.formats.coco.regions import box_regions
from detmetrics.formats.options import spelled
from detmetrics.geometry.pose_kernels import Poses, measure_poses
from detmetrics.native import I32, I64, F64Cube, F64Grid
from detmetrics.tables import Regions

VALUES_PER_POINT = 3
POSES_PER_TASK = 1 << 15


def object_poses(
    records: Records, audit: Audit, images: I32, image_sizes: F64Grid, point_count: int | None
) -> Regions:
    """Without a `point_count`, the first pose decides it."""
    check_types(records, audit, "keypoints", "num_keypoints")
    has_points, has_area = records.has("keypoints"), records.has("area")
    if not has_points.any():
        require(records, audit, "keypoints", "; without poses, use the IoU type bbox")
    audit.flag(
        "no-keypoints", "warning", ~has_points, 'has no "keypoints", so it need not be found'
    )
    points = _points(records, audit, point_count)
    if not has_points.all():
        given, points = points, np.zeros((len(records), *points.shape[1:]))
        points[has_points] = given
    extents, labelled = _measure(points, False, audit)
    lacking = ~(records.has("bbox") | records.has("segmentation"))
    audit.flag("missing-field", "error", lacking & ~(has_area & (labelled > 0)), 'has no "bbox"')
    audit.flag(
        "missing-area",
        "warning",
        ~has_area,
        "has no \"area\", by which OKS scales distances; its mask's is used, or else its box's",
    )
    audit.stop_on_errors()
    boxes, _, areas = box_regions(records, audit, images, image_sizes, ~has_area, extents)
    areas = np.where(has_area, records.columns["area"], areas)
    stated = records.has("num_keypoints") & has_points
    blank = np.where(stated, records.columns["num_keypoints"], labelled) == 0
    return Regions(boxes, Poses(points, boxes, extents, areas, labelled == 0, blank), areas)


def detected_poses(
    records: Records, audit: Audit, images: I32, image_sizes: F64Grid, point_count: int
) -> Regions:
    """A pose is sized by its box, else by its mask, else by the extent of its points."""
    check_types(records, audit, "keypoints")
    require(records, audit, "keypoints")
    points, nobody = _points(records, audit, point_count), np.zeros(len(records), bool)
    extents, _ = _measure(points, True, audit)
    boxes, _, areas = box_regions(records, audit, images, image_sizes, nobody, extents)
    return Regions(boxes, Poses(points, boxes, extents, areas, nobody, nobody), areas)


def _points(records: Records, audit: Audit, count: int | None) -> F64Cube:
    """By pose and point: x, y, and visibility unless the scanner was told to drop it."""
    lengths, given = records.list_lengths("keypoints"), records.has("keypoints")
    expected = count or max(int(lengths[given][:1].sum()) // VALUES_PER_POINT, 1)

    def describe(row: int) -> str:
        points, rest = divmod(lengths[row], VALUES_PER_POINT)
        if rest:
            return f'has {lengths[row]} numbers in "keypoints"; expected x, y, visibility triples'
        if count is None:
            return f"has {points} keypoints, where the first pose has {expected}"
        advice = f"give one for each point with {spelled('sigmas')}"
        return f"has {points} keypoints, but there are {count} sigmas; {advice}"

    wrong = given & (lengths != VALUES_PER_POINT * expected)
    audit.flag("wrong-keypoint-count", "error", wrong, describe)
    audit.stop_on_errors()
    numbers = records.columns["keypoints"]
    return numbers.reshape(-1, expected, VALUES_PER_POINT if len(numbers) == lengths.sum() else 2)


def _measure(points: F64Cube, all_count: bool, audit: Audit) -> tuple[F64Grid, I64]:
    extents, labelled = np.empty((len(points), 4)), np.empty(len(points), np.int64)

    def measure(start: int) -> None:
        rows = slice(start, start + POSES_PER_TASK)
        measure_poses(points[rows], all_count, extents[rows], labelled[rows])

    threads.run("measuring poses", measure, range(0, len(points), POSES_PER_TASK))
    problem = "has a keypoint that is NaN, null or infinite"
    audit.flag("not-finite", "error", np.isnan(extents[:, 0]), problem)
    audit.stop_on_errors()
    return extents, labelled
