"""The scores of label maps with weights on the images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detmetrics.analysis.amounts import image_amounts, totals
from detmetrics.findings import bad_option
from detmetrics.native import F64Grid, I64Grid
from detmetrics.semantic.result import SemanticResult
from detmetrics.stats.confusion import ClassTotals
from detmetrics.util.ids import Id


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
        self._amounts = [
            image_amounts(cells.classes, class_count, cells.images, pixels)
            for pixels in cells.pixels.T.astype(np.int64)
        ]
        actual = cells.pixels[:, 1]
        self.truth_sizes = np.bincount(cells.images, actual, result.image_count).astype(int)
        self.metric_images = np.full(len(result.metrics), np.count_nonzero(self.truth_sizes))
        self.class_images = np.bincount(cells.classes[actual > 0], minlength=class_count)

    def scores(self, weights: I64Grid) -> F64Grid:
        samples = zip(*(totals(amounts, weights) for amounts in self._amounts), strict=True)
        by_sample = (ClassTotals(*sample, ignored=self._ignored) for sample in samples)
        return np.array(
            [[*each.metrics().values(), *each.per_class()["IoU"]] for each in by_sample]
        )
