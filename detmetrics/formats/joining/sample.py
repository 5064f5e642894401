"""The best detections of some images, beside those images' objects: what judging works on."""

from typing import NamedTuple

import numpy as np

from detmetrics.geometry.box_kernels import best_overlaps
from detmetrics.native import F64, I32, I64, Bools, F64Grid, I64Grid
from detmetrics.stats.judge import AGREEMENT
from detmetrics.tables import GroundTruth
from detmetrics.util.arrays import gather, group_rows, lengths_of, occurs

IMAGES = 100
DETECTIONS = 300
COMPARISONS, FEWEST_DETECTIONS = 1 << 20, 30  # where images have thousands of objects


class Sample(NamedTuple):
    rows: I64
    spans: I64Grid  # of the objects that each row is compared with
    objects: I32  # their rows in the ground truth
    object_boxes: F64Grid

    def best(self, boxes: F64Grid) -> tuple[F64, I64]:
        """Each box's highest IoU with an object of its image, of any class, and its place."""
        ious, places = np.empty(len(boxes)), np.empty(len(boxes), np.int64)
        best_overlaps(np.ascontiguousarray(boxes), self.spans, self.object_boxes, ious, places)
        return ious, places

    def fit(self, boxes: F64Grid) -> F64:
        return self.best(boxes)[0]

    def on_objects(self, boxes: F64Grid) -> tuple[I64, I32]:
        """The rows whose boxes lie on an object, and the rows of those objects."""
        ious, places = self.best(boxes)
        return self.rows[ious >= AGREEMENT], self.objects[places[ious >= AGREEMENT]]

    def pairs(self, boxes: F64Grid) -> tuple[F64Grid, F64Grid]:
        """The boxes that lie on an object, and the boxes of those objects."""
        ious, places = self.best(boxes)
        return boxes[ious >= AGREEMENT], self.object_boxes[places[ious >= AGREEMENT]]


def objects_beside(images: I32, object_images: I32, image_count: int) -> tuple[I64Grid, I32]:
    """The rows of the objects in these images, and each image's span of them. -1 has none."""
    wanted = gather(np.append(occurs(images, image_count), False), object_images)
    rows = np.flatnonzero(wanted).astype(np.int32)
    objects, starts = group_rows(object_images, image_count, rows)
    return np.column_stack([starts[images], starts[images + 1]]) * (images >= 0)[:, None], objects


def sample_beside(rows: I64, images: I32, truth: GroundTruth) -> Sample:
    """Of these rows, as many as can be afforded. `images` has the image of each."""
    spans, objects = objects_beside(images, truth.images, len(truth.catalogue.image_ids))
    affordable = max(int(lengths_of(spans).cumsum().searchsorted(COMPARISONS)), FEWEST_DETECTIONS)
    return Sample(rows[:affordable], spans[:affordable], objects, truth.boxes[objects])


def rows_of_some_images(images: I32, preferred: Bools) -> I64:
    """All the rows of up to IMAGES images that are spread over the set, if possible `preferred`."""
    present = occurs(images[:: len(images) // (20 * IMAGES) + 1], len(preferred))
    if (present & preferred).sum() < min(IMAGES, int(preferred.sum())):
        present = occurs(images, len(preferred))
    candidates = np.flatnonzero(present & preferred if (present & preferred).any() else present)
    chosen = np.zeros(len(preferred) + 1, bool)
    chosen[candidates[:: len(candidates) // IMAGES + 1]] = True
    return np.flatnonzero(gather(chosen, images))


def best_rows(rows: I64, images: I32, scores: F64, quotas: I64) -> I64:
    """The best of these rows, by falling score, with no more of each image than its quota."""
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    by_image, starts = group_rows(images[rows], len(quotas))
    owners = images[rows[by_image]]
    is_leading = np.arange(len(by_image)) - starts[owners] < quotas[owners]
    return rows[np.sort(by_image[is_leading])[:DETECTIONS]]


def images_with_objects(truth: GroundTruth) -> Bools:
    return occurs(truth.images, len(truth.catalogue.image_ids))


def take_sample(rows: I64, images: I32, scores: F64, truth: GroundTruth) -> Sample:
    """Of these rows, the best of each image: no more than it has objects."""
    quotas = np.bincount(truth.images + 1, minlength=len(truth.catalogue.image_ids) + 1)[1:]
    rows = best_rows(rows, images, scores, quotas)
    return sample_beside(rows, images[rows], truth)


def leading_rows(images: I32, scores: F64, preferred: Bools) -> I64:
    """The same where the ground truth is in question, and so must have no say in the sample."""
    rows = rows_of_some_images(images, preferred)
    quota = -(-2 * IMAGES // max(int(occurs(images[rows], len(preferred)).sum()), 1))
    return best_rows(rows, images, scores, np.full(len(preferred), quota))
