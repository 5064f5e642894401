"""How well the boxes of the two sides bear out a way of joining their images or their classes."""

from collections.abc import Callable, Sequence

import numpy as np

from detmetrics.formats.annotations import RawAnnotations
from detmetrics.formats.joining.sample import (
    Sample,
    images_with_objects,
    leading_rows,
    objects_beside,
    rows_of_some_images,
    take_sample,
)
from detmetrics.native import F64, I32, I64, F64Grid
from detmetrics.stats.assignment import is_beyond_chance
from detmetrics.tables import GroundTruth
from detmetrics.util.arrays import distinct

# Given ways of joining, each as an index in the catalogue for each key, the fit of each.
# Nothing is worked out until one is called, which on plain input none is.
JoinEvidence = Callable[[Sequence[I32]], list[F64]]


def no_evidence(joins: Sequence[I32]) -> list[F64]:
    return [np.empty(0)] * len(joins)


def image_evidence(found: RawAnnotations, truth: GroundTruth) -> JoinEvidence:
    def fits(joins: Sequence[I32]) -> list[F64]:
        codes = found.images.codes
        rows = leading_rows(codes, found.scores, np.max(joins, axis=0) >= 0)
        return [fit(rows, join[codes[rows]]) for join in joins]

    def fit(rows: I64, images: I32) -> F64:
        sizes = truth.catalogue.image_sizes[images, ::-1]
        boxes = found.outer_boxes(rows, sizes if truth.in_pixels else np.ones_like(sizes))
        spans, objects = objects_beside(images, truth.images, len(truth.catalogue.image_ids))
        return Sample(rows, spans, objects, truth.boxes[objects]).fit(boxes)

    return fits


def class_evidence(
    found: RawAnnotations, images: I32, boxes: F64Grid, truth: GroundTruth
) -> JoinEvidence:
    def fits(joins: Sequence[I32]) -> list[F64]:
        rows = rows_of_some_images(images, images_with_objects(truth))
        sample = take_sample(rows, images, found.scores, truth)
        rows, objects = sample.on_objects(boxes[sample.rows])
        codes, classes = found.classes.codes[rows], truth.classes[objects]
        return class_fits(codes[classes >= 0], classes[classes >= 0], joins)

    return fits


def class_fits(codes: I32, true_classes: I32, joins: Sequence[I32]) -> list[F64]:
    """Of detections on objects. Always saying one of several classes bears out no numbering."""
    is_single = len(distinct(true_classes)) == 1
    return [
        (own == true_classes) * float(is_single or is_beyond_chance(true_classes, own))
        for own in (join[codes] for join in joins)
    ]
