"""A result's numbers again, with each image counted some number of times and nothing matched anew.

Weights of 0 and 1 give a slice of the images, and the bootstrap's give a resample.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from detmetrics.analysis.amounts import image_amounts, totals
from detmetrics.analysis.reweighted_detection import ReweightedDetection
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import bad_option
from detmetrics.native import I64, F64Grid, I64Grid
from detmetrics.semantic.result import SemanticResult
from detmetrics.semantic.scores import ImageCells
from detmetrics.stats.confusion import MEANS_OVER_CLASSES, ClassTotals
from detmetrics.util.ids import Id

Reweightable = DetectionResult | SemanticResult


class Reweighted(Protocol):
    rules: Any  # equal for results that can be compared
    image_ids: Sequence[Id]
    image_names: Sequence[Id]
    truth_sizes: I64  # by image: its objects, or its pixels
    higher_is_better: bool  # of the first metric
    metric_images: I64  # how many images have ground truth for each metric
    class_images: I64

    def scores(self, weights: I64Grid) -> F64Grid:
        """For each row of weights, the metrics and then the score of each class."""


def reweighted(result: Reweightable) -> Reweighted:
    if isinstance(result, DetectionResult):
        return ReweightedDetection(result)
    if isinstance(result, SemanticResult):
        return ReweightedMaps(result)
    name = type(result).__name__
    raise bad_option(f"expected the result of evaluate or evaluate_semantic, not a {name}")


class ReweightedMaps:
    higher_is_better = True

    def __init__(self, result: SemanticResult) -> None:
        if len(result.images.names) < result.image_count:
            raise bad_option("this needs single images; give image_ids to every update")
        self._chosen = chosen = result.classes_in_means
        only_classes = None if result.settings.only_classes is None else chosen
        self.rules: Any = "label maps", list(result.metrics), only_classes
        self.image_ids: Sequence[Id] = result.images.names
        self.image_names: Sequence[Id] = result.images.names
        cells, means = result.by_image, result.further_means
        self._classes = _WeightedCells(cells, result.matrix)
        self._further = [
            (mean, _WeightedCells(mean.by_image, mean.totals)) for mean in means.values()
        ]
        actual = cells.pixels[:, 1]
        self.truth_sizes = np.bincount(cells.images, actual, result.image_count).astype(int)
        images = dict.fromkeys(result.metrics, int(np.count_nonzero(self.truth_sizes)))
        images |= dict.fromkeys(MEANS_OVER_CLASSES, _images_with(cells, chosen))
        images |= {name: _images_with(mean.by_image, mean.chosen) for name, mean in means.items()}
        self.metric_images = np.array(list(images.values()))
        self.class_images = np.bincount(cells.classes[actual > 0], minlength=len(result.per_class))

    def scores(self, weights: I64Grid) -> F64Grid:
        further = [map(mean.of, cells.totals(weights)) for mean, cells in self._further]
        rows = [
            [*each.metrics(self._chosen).values(), *means, *each.per_class()["IoU"]]
            for each, *means in zip(self._classes.totals(weights), *further, strict=True)
        ]
        return np.array(rows)


class _WeightedCells:
    def __init__(self, cells: ImageCells, whole: ClassTotals) -> None:
        self._ignored = whole.ignored
        self._amounts = [
            image_amounts(cells.classes, len(whole.tp), cells.images, column)
            for column in cells.pixels.T.astype(np.int64)
        ]

    def totals(self, weights: I64Grid) -> Iterator[ClassTotals]:
        samples = zip(*(totals(amounts, weights) for amounts in self._amounts), strict=True)
        return (ClassTotals(*sample, ignored=self._ignored) for sample in samples)


def _images_with(cells: ImageCells, classes: list[int]) -> int:
    """How many have ground truth of any of these."""
    has_truth = (cells.pixels[:, 1] > 0) & np.isin(cells.classes, classes)
    return int(np.count_nonzero(np.bincount(cells.images[has_truth])))
