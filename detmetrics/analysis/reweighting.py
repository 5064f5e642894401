"""A result's numbers again, with each image counted some number of times and nothing matched anew.

Weights of 0 and 1 give a slice of the images, and the bootstrap's give a resample.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from detmetrics.analysis.amounts import image_amounts, totals
from detmetrics.analysis.reweighted_detection import ReweightedDetection
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import bad_option
from detmetrics.native import I64, F64Grid, I64Grid
from detmetrics.semantic.result import SemanticResult
from detmetrics.stats.confusion import ClassTotals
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
        self.rules: Any = "label maps"
        self.image_ids: Sequence[Id] = result.images.names
        self.image_names: Sequence[Id] = result.images.names
        self._ignored = result.matrix.ignored
        cells, class_count = result.by_image, len(result.class_names)
        amounts_of = partial(image_amounts, cells.classes, class_count, cells.images)
        self._amounts = list(map(amounts_of, cells.pixels.T.astype(np.int64)))
        actual = cells.pixels[:, 1]
        self.truth_sizes = np.bincount(cells.images, actual, result.image_count).astype(int)
        self.metric_images = np.full(len(result.metrics), np.count_nonzero(self.truth_sizes))
        self.class_images = np.bincount(cells.classes[actual > 0], minlength=class_count)

    def scores(self, weights: I64Grid) -> F64Grid:
        samples = zip(*(totals(amounts, weights) for amounts in self._amounts), strict=True)
        by_sample = (ClassTotals(*sample, ignored=self._ignored) for sample in samples)
        rows = [[*each.metrics().values(), *each.per_class()["IoU"]] for each in by_sample]
        return np.array(rows)
