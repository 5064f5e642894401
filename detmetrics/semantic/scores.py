"""From labelled pairs to a confusion matrix, and to the scores of single images."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.native import F64, I32, F64Grid, I64Grid
from detmetrics.semantic.mapping import LabelMappings, labelled
from detmetrics.semantic.presets import VOID
from detmetrics.semantic.settings import MAX_CLASSES, LabelSettings
from detmetrics.stats.confusion import ConfusionMatrix
from detmetrics.util.arrays import freeze, ratio


def confusion_of(
    rows: I64Grid, mappings: LabelMappings, settings: LabelSettings
) -> ConfusionMatrix:
    """Every label must be a class, or VOID."""
    own = labelled(rows, mappings)
    seen = int(max(own.truth.max(initial=0), own.predicted.max(initial=0))) + 1
    size = 2 if mappings.binary else settings.num_classes or seen
    counts, unassigned = np.zeros((size, size), np.int64), np.zeros(size, np.int64)
    void = own.predicted == VOID
    np.add.at(counts, (own.truth[~void], own.predicted[~void]), own.pixels[~void])
    np.add.at(unassigned, own.truth[void], own.pixels[void])
    freeze(counts)  # so that it need not be copied
    return ConfusionMatrix(counts, unassigned, mappings.ignored_classes)


class ImageCells(NamedTuple):
    """A row for each class that either side has in an image."""

    images: I32
    classes: I32
    pixels: NDArray[Any]  # right, true and predicted, in the smallest type that holds them

    def ious(self, ignored: frozenset[int]) -> F64:
        tp, actual, predicted = self.pixels.T.astype(np.float64)
        is_ignored = np.isin(self.classes, list(ignored))
        return np.where(is_ignored, np.nan, tp / (actual + predicted - tp))

    def scores(self, count: int, ignored: frozenset[int]) -> F64Grid:
        """The mIoU and the pixel accuracy of each image."""
        ious = self.ious(ignored)
        columns = np.nan_to_num(ious), ious >= 0, self.pixels[:, 0], self.pixels[:, 1]
        total, classes, tp, actual = (np.bincount(self.images, each, count) for each in columns)
        return np.column_stack([ratio(total, classes), ratio(tp, actual)])


def image_cells(
    counted: Sequence[I64Grid], mappings: LabelMappings, first_image: int = 0
) -> ImageCells:
    """From the pairs of values of each of some images. What is no class has no cell."""
    own = labelled(np.concatenate(counted), mappings)
    images = np.arange(len(counted)).repeat(list(map(len, counted)))[own.rows]
    truth, predicted = (
        np.where((side >= 0) & (side < MAX_CLASSES), side + 1, 0)
        for side in (own.truth, own.predicted)
    )
    width = int(max(truth.max(initial=0), predicted.max(initial=0))) + 1
    sides = (truth, own.pixels * (truth == predicted)), (truth, own.pixels), (predicted, own.pixels)
    size = len(counted) * width
    totals = [np.bincount(images * width + side, pixels, size) for side, pixels in sides]
    grid = np.stack(totals, axis=-1).reshape(len(counted), width, 3)[:, 1:]
    images, classes = np.nonzero(grid[..., 1] + grid[..., 2])
    pixels = grid[images, classes].astype(np.min_scalar_type(int(grid.max(initial=0))))
    return ImageCells(images.astype(np.int32) + first_image, classes.astype(np.int32), pixels)


def joined(parts: Iterable[ImageCells]) -> ImageCells:
    none = ImageCells(np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, 3), np.uint8))
    return ImageCells._make(map(np.concatenate, zip(none, *parts, strict=True)))
