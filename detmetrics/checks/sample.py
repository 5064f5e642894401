"""The best detections of some images, beside those images' objects."""

from typing import NamedTuple

import numpy as np

from detmetrics.geometry.box_kernels import best_overlaps
from detmetrics.native import F64, I32, I64, F64Grid, I64Grid
from detmetrics.tables import GroundTruth
from detmetrics.util.arrays import gather, group_rows, lengths_of, occurs

IMAGES = 100
DETECTIONS = 300
COMPARISONS, FEWEST_DETECTIONS = 1 << 20, 30  # where images have thousands of objects
FEWEST_IMPROVED = 3
CLEAR_CHANGE = 0.25  # in a detection's fit
LEAST_FIT = 0.2  # several times what a box gets by chance


class Sample(NamedTuple):
    rows: I64
    spans: I64Grid  # of the objects that each row is compared with
    object_boxes: F64Grid
    object_classes: I32

    def best(self, boxes: F64Grid) -> tuple[F64, I64]:
        """Each box's highest IoU with an object of its image, of any class, and that object."""
        ious, objects = np.empty(len(boxes)), np.empty(len(boxes), np.int64)
        best_overlaps(np.ascontiguousarray(boxes), self.spans, self.object_boxes, ious, objects)
        return ious, objects

    def fit(self, boxes: F64Grid) -> F64:
        """For each box, about the share of COCO's thresholds that it reaches."""
        return np.maximum(2 * self.best(boxes)[0] - 1, 0)


def rows_of_some_images(images: I32, truth: GroundTruth) -> I64:
    """All the rows of up to IMAGES images that are spread over the set."""
    count = len(truth.catalogue.image_ids)
    present = occurs(images[:: len(images) // (20 * IMAGES) + 1], count)
    if (with_objects := present & occurs(truth.images, count)).any():
        present = with_objects
    candidates, chosen = np.flatnonzero(present), np.zeros(count + 1, bool)
    chosen[candidates[:: len(candidates) // IMAGES + 1]] = True
    return np.flatnonzero(gather(chosen, images))


def take_sample(rows: I64, images: I32, scores: F64, truth: GroundTruth) -> Sample:
    """Of these rows, the best of each image: no more than it has objects."""
    count = len(truth.catalogue.image_ids)
    wanted = gather(np.append(occurs(images[rows], count), False), truth.images)
    objects, starts = group_rows(truth.images, count, np.flatnonzero(wanted).astype(np.int32))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    by_image, own_starts = group_rows(images[rows], count)
    owners = images[rows[by_image]]
    is_leading = np.arange(len(by_image)) - own_starts[owners] < np.diff(starts)[owners]
    rows = rows[np.sort(by_image[is_leading])[:DETECTIONS]]
    spans = np.column_stack([starts[images[rows]], starts[images[rows] + 1]])
    affordable = max(int(lengths_of(spans).cumsum().searchsorted(COMPARISONS)), FEWEST_DETECTIONS)
    return Sample(
        rows[:affordable], spans[:affordable], truth.boxes[objects], truth.classes[objects]
    )


def is_clearly_better(after: F64, before: F64) -> bool:
    """Whether a repair makes many detections fit, and spoils few."""
    improved = np.count_nonzero(after - before > CLEAR_CHANGE)
    spoiled = np.count_nonzero(before - after > CLEAR_CHANGE)
    enough = max(min(FEWEST_IMPROVED, len(after)), 2, 0.05 * len(after), 4 * int(spoiled))
    return bool(improved >= enough and after.mean() >= LEAST_FIT)
