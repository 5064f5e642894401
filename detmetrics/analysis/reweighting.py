"""A result's numbers again, with each image counted some number of times and nothing matched anew.

Weights of 0 and 1 give a slice of the images, and the bootstrap's give a resample.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from detmetrics.analysis.reweighted_detection import ReweightedDetection
from detmetrics.analysis.reweighted_maps import ReweightedMaps
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import bad_option
from detmetrics.native import I64, F64Grid, I64Grid
from detmetrics.semantic.result import SemanticResult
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
