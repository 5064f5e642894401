"""From labelled pairs to a confusion matrix, and to the scores of single images."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.native import F64, I32, I64, F64Grid, I64Grid
from detmetrics.semantic.mapping import LabelMappings, labelled
from detmetrics.semantic.presets import VOID
from detmetrics.semantic.settings import MAX_CLASSES, LabelSettings
from detmetrics.stats.confusion import ClassTotals, ConfusionMatrix
from detmetrics.util.arrays import freeze, joined_columns, ratio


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

    def totals(self, count: int, ignored: frozenset[int] = frozenset()) -> ClassTotals:
        """Over all images, for so many classes."""
        sums = np.zeros((count, 3), np.int64)
        np.add.at(sums, self.classes, self.pixels.astype(np.int64))
        return ClassTotals(*sums.T, ignored=ignored)

    def means_over_images(self, count: int, ignored: frozenset[int]) -> dict[str, F64]:
        """For each class, over the images in which either side has it, as nnU-Net does."""
        tp, actual, predicted = self.pixels.T.astype(np.float64)
        scores = {"image_dice": 2 * tp / (actual + predicted), "image_IoU": self.ious(frozenset())}
        images = np.bincount(self.classes, minlength=count) * ~np.isin(range(count), list(ignored))
        return {
            name: ratio(np.bincount(self.classes, values, count), images)
            for name, values in scores.items()
        }


NO_CELLS = ImageCells(np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, 3), np.uint8))


class ImageTallies(NamedTuple):
    """All that is kept of single images."""

    classes: ImageCells
    categories: ImageCells
    bands: ImageCells


def image_tallies(
    counted: Sequence[I64Grid],
    bands: Sequence[I64Grid],
    mappings: LabelMappings,
    settings: LabelSettings,
    first_image: int = 0,
) -> ImageTallies:
    """From the pairs of values of each of some images, and those of any bands."""
    own = labelled(np.concatenate(counted), mappings)
    images = _images_of(counted)[own.rows]
    of_classes = _cells(images, own.truth, own.predicted, own.pixels, first_image)
    of_categories = of_bands = NO_CELLS
    if settings.categories:
        truth, predicted = (_categories(side, mappings, settings) for side in own[1:3])
        of_categories = _cells(images, truth, predicted, own.pixels, first_image)
    if bands:
        truth, predicted, pixels = np.concatenate(bands).T
        of_bands = _cells(_images_of(bands), truth, predicted, pixels, first_image)
    return ImageTallies(of_classes, of_categories, of_bands)


def _images_of(counted: Sequence[I64Grid]) -> I64:
    return np.arange(len(counted)).repeat(list(map(len, counted)))


def _categories(labels: I64, mappings: LabelMappings, settings: LabelSettings) -> I64:
    """An ignored class is in none: predicting it is a miss even within its category."""
    table = np.full((settings.num_classes or 0) + 1, VOID)
    for index, category in enumerate(settings.categories):
        table[list(set(category.classes) - mappings.ignored_classes)] = index
    return table[labels.clip(-1, len(table) - 1)]


def _cells(images: I64, truth: I64, predicted: I64, pixels: I64, first_image: int) -> ImageCells:
    """What is no class has no cell."""
    truth, predicted = (
        np.where((side >= 0) & (side < MAX_CLASSES), side + 1, 0) for side in (truth, predicted)
    )
    count = int(images.max(initial=0)) + 1
    width = int(max(truth.max(initial=0), predicted.max(initial=0))) + 1
    sides = (truth, pixels * (truth == predicted)), (truth, pixels), (predicted, pixels)
    totals = [np.bincount(images * width + side, amounts, count * width) for side, amounts in sides]
    grid = np.stack(totals, axis=-1).reshape(count, width, 3)[:, 1:]
    images, classes = np.nonzero(grid[..., 1] + grid[..., 2])
    kept = grid[images, classes].astype(np.min_scalar_type(int(grid.max(initial=0))))
    return ImageCells(images.astype(np.int32) + first_image, classes.astype(np.int32), kept)


def joined(parts: Iterable[ImageTallies]) -> ImageTallies:
    kinds = zip(ImageTallies(NO_CELLS, NO_CELLS, NO_CELLS), *parts, strict=True)
    return ImageTallies._make(ImageCells._make(joined_columns(cells)) for cells in kinds)
