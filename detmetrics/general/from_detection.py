"""A detector as a classifier of images, and as a counter of objects."""

import numpy as np

from detmetrics.detection.result import DetectionResult
from detmetrics.findings import bad_option, excerpt, input_error
from detmetrics.general.answers import multi_label
from detmetrics.general.class_scores import ScoreOptions
from detmetrics.general.classes_result import ClassificationResult
from detmetrics.general.intervals import IntervalOptions, bootstrap_for
from detmetrics.general.residuals import RegressionOptions, regression
from detmetrics.general.result import GeneralResult
from detmetrics.native import I64, Bools, I64Grid
from detmetrics.results import analysis
from detmetrics.tables import Instances
from detmetrics.util.options import Unpack, check_number, checked_options

MAX_CELLS = 1 << 25  # images times classes


@analysis
@checked_options(bootstrap_for)
def presence(
    result: DetectionResult,
    threshold: float = 0.5,
    *,
    beta: float = 1.0,
    **intervals: Unpack[IntervalOptions],
) -> ClassificationResult:
    """Is each class in each image? A class is there if any object of it is, even a crowd.

    Args:
        result: From `evaluate`. A class's score is that of its best detection, wherever that lies.
        threshold: The score from which a class is predicted.
        beta, ci, samples, confidence, seed: As for `classification`.

    Returns:
        A multi-label classification in which a row is an image.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> round(presence(result).per_class[0]["recall"], 2)
    0.76
    """
    bootstrap = bootstrap_for(**intervals)
    check_number("beta", beta, 0, 1000)
    grid = _Grid(result, threshold)
    cells, scores = grid.cells(result.detections), result.detections.scores
    best = np.full(grid.shape, -np.inf)
    np.maximum.at(best.reshape(-1), cells[cells >= 0], scores[cells >= 0])
    predicted, lowest = best >= threshold, scores.min(initial=1)
    best[np.isinf(best)] = 0 if lowest > 0 else lowest - 1  # below every detection
    truth = grid.count(result.truth, True) > 0
    answers = multi_label(truth, predicted, best, grid.scope.label_names, None)
    ids = grid.scope.label_ids
    return ClassificationResult(answers, ScoreOptions(beta), bootstrap, result.findings, ids)


@analysis
@checked_options(regression)
def object_counts(
    result: DetectionResult, threshold: float = 0.5, **options: Unpack[RegressionOptions]
) -> GeneralResult:
    """How far off is the number of objects? Ignored objects and detections are left out.

    Args:
        result: From `evaluate`.
        threshold: The score from which a detection counts.
        options: Those of `regression`.

    Returns:
        A regression in which a row is an image, of all classes together and of each.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> round(object_counts(result).metrics["MAE"], 3)
    1.292
    """
    grid, matches = _Grid(result, threshold), result.matches()
    kept = result.detections.scores >= threshold
    kept[matches.detections[~(matches.true_positive | matches.false_positive)]] = False
    objects = grid.count(result.truth, ~result.matching.gt_ignore[0])
    detections = grid.count(result.detections, kept)
    counts = regression(objects.sum(axis=1), detections.sum(axis=1), **options)
    errors = detections - objects
    per_class = {
        "objects": objects.sum(axis=0),
        "detections": detections.sum(axis=0),
        "MAE": np.abs(errors).mean(axis=0),
        "RMSE": np.sqrt(np.square(errors).mean(axis=0)),
        "bias": errors.mean(axis=0),
        "max_error": np.abs(errors).max(axis=0),
    }
    counts.per_class = grid.scope.class_rows(per_class)
    counts.findings[:0] = result.findings
    return counts


class _Grid:
    """A cell for each evaluated image and class."""

    def __init__(self, result: DetectionResult, threshold: float) -> None:
        if not isinstance(result, DetectionResult):
            problem = f"expected the result of `evaluate`, not {excerpt(result)}"
            raise input_error("wrong-type", problem)
        check_number("threshold", threshold)
        if result.protocol.federated:
            problem = "labels only some classes in each image, so absences and counts are unknown"
            raise bad_option(f"the protocol {result.protocol.name} {problem}")
        self.scope = result.matching.scope
        self.shape = result.image_count, len(self.scope.label_ids)
        if self.shape[0] * self.shape[1] > MAX_CELLS:
            problem = f"images times classes is past the limit of {MAX_CELLS:,}"
            raise input_error("too-large", f"{problem}; evaluate with only_classes or only_images")

    def cells(self, table: Instances) -> I64:
        """For each row; -1 if it is out of scope."""
        labels, images = self.scope.labels_of(table), self.scope.images.cumsum() - 1
        return np.where(labels < 0, -1, images[table.images] * self.shape[1] + labels)

    def count(self, table: Instances, chosen: Bools | bool) -> I64Grid:
        cells = self.cells(table)
        size = self.shape[0] * self.shape[1]
        return np.bincount(cells[(cells >= 0) & chosen], minlength=size).reshape(self.shape)
