"""From labelled pairs to a confusion matrix, and to the scores of single images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.arrays import freeze, ratio
from detmetrics.native import I64, F64Grid, I64Grid
from detmetrics.semantic.coding import Codings, Labelled, labelled
from detmetrics.semantic.confusion import ConfusionMatrix
from detmetrics.semantic.presets import VOID
from detmetrics.semantic.settings import MAX_CLASSES, Settings


def confusion_of(rows: I64Grid, codings: Codings, settings: Settings) -> ConfusionMatrix:
    """Every label must be a class, or VOID."""
    own = labelled(rows, codings)
    seen = int(max(own.truth.max(initial=0), own.predicted.max(initial=0))) + 1
    size = 2 if codings.binary else settings.num_classes or seen
    counts, unassigned = np.zeros((size, size), np.int64), np.zeros(size, np.int64)
    void = own.predicted == VOID
    np.add.at(counts, (own.truth[~void], own.predicted[~void]), own.pixels[~void])
    np.add.at(unassigned, own.truth[void], own.pixels[void])
    freeze(counts)  # so that it need not be copied
    return ConfusionMatrix(counts, unassigned, codings.ignored_classes)


def image_scores(rows: I64Grid, row_counts: list[int], codings: Codings) -> F64Grid:
    """The mIoU and the pixel accuracy of each of some images, whose rows follow each other."""
    own, count = labelled(rows, codings), len(row_counts)
    images = np.arange(count).repeat(row_counts)[own.rows]
    ious = ious_by_image(images, count, own, codings.ignored_classes)
    right = np.bincount(images, own.pixels * (own.truth == own.predicted), count)
    mean_ious = ratio(np.nansum(ious, axis=1), np.count_nonzero(ious >= 0, axis=1))
    return np.column_stack([mean_ious, ratio(right, np.bincount(images, own.pixels, count))])


def ious_by_image(images: I64, count: int, own: Labelled, ignored: frozenset[int]) -> F64Grid:
    """By image and class. What is no class has no IoU."""
    truth, predicted = (
        np.where((side >= 0) & (side < MAX_CLASSES), side + 1, 0)
        for side in (own.truth, own.predicted)
    )
    width = int(max(truth.max(initial=0), predicted.max(initial=0))) + 1

    def totals(labels: I64, pixels: I64) -> NDArray[Any]:
        return np.bincount(images * width + labels, pixels, count * width).reshape(count, width)[
            :, 1:
        ]

    hits = totals(truth, own.pixels * (truth == predicted))
    ious = ratio(hits, totals(truth, own.pixels) + totals(predicted, own.pixels) - hits)
    ious[:, [label for label in ignored if 0 <= label < width - 1]] = np.nan
    return ious
