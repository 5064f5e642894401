"""A detector as a classifier of images, and as a counter of objects."""

from typing import Any

import numpy as np

from detmetrics import export
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import bad_option, check_number, excerpt, refusal
from detmetrics.general.answers import multi_label
from detmetrics.general.class_scores import Choices
from detmetrics.general.classes_result import ClassificationResult
from detmetrics.general.residuals import regression
from detmetrics.general.result import GeneralResult
from detmetrics.native import I64, Bools, I64Grid
from detmetrics.resampling import Bootstrap
from detmetrics.tables import Instances

MAX_CELLS = 1 << 25  # images times classes


def presence(
    result: DetectionResult,
    threshold: float = 0.5,
    *,
    beta: float = 1.0,
    ci: bool = False,
    samples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> ClassificationResult:
    """Is each class in each image? A multi-label classification in which a row is an image.

    A class is there if the image has any object of it, crowds and difficult ones included. Its
    score is that of its best detection, wherever that lies. The options are `classification`'s.
    """
    bootstrap = Bootstrap(samples, confidence, seed)
    check_number("beta", beta, 0, 1000)
    grid = _Grid(result, threshold)
    cells, scores = grid.cells(result._detections), result._detections.scores
    best = np.full(grid.shape, -np.inf)
    np.maximum.at(best.reshape(-1), cells[cells >= 0], scores[cells >= 0])
    predicted, lowest = best >= threshold, scores.min(initial=1)
    best[np.isinf(best)] = 0 if lowest > 0 else lowest - 1  # below every detection
    truth = grid.count(result._truth, True) > 0
    answers = multi_label(truth, predicted, best, grid.scope.label_names, None)
    return ClassificationResult(
        answers, Choices(beta), bootstrap if ci else None, result.findings, grid.scope.label_ids
    )


def object_counts(result: DetectionResult, threshold: float = 0.5, **options: Any) -> GeneralResult:
    """How far off is the number of objects? A regression in which a row is an image.

    The metrics are about all classes together, and `per_class` counts each by itself. Objects that
    need not be found, such as crowds, are left out, and so are the detections that match them.
    The options are `regression`'s.
    """
    grid, matches = _Grid(result, threshold), result.matches()
    kept = result._detections.scores >= threshold
    kept[matches.detections[~(matches.true_positive | matches.false_positive)]] = False
    objects = grid.count(result._truth, result._matching.counted[0])
    detections = grid.count(result._detections, kept)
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
    counts.per_class = export.rows_of(
        {"name": grid.scope.label_names, "id": grid.scope.label_ids}
        | {name: values.tolist() for name, values in per_class.items()}
    )
    counts.findings[:0] = result.findings
    return counts


class _Grid:
    """A cell for each evaluated image and class."""

    def __init__(self, result: DetectionResult, threshold: float) -> None:
        if not isinstance(result, DetectionResult):
            raise refusal("wrong-type", f"expected the result of `evaluate`, not {excerpt(result)}")
        check_number("threshold", threshold)
        if result.protocol.federated:
            problem = "labels only some classes in each image, so absences and counts are unknown"
            raise bad_option(f"the protocol {result.protocol.name} {problem}")
        self.scope = result._matching.scope
        self.shape = result.image_count, len(self.scope.label_ids)
        if self.shape[0] * self.shape[1] > MAX_CELLS:
            problem = f"images times classes is past the limit of {MAX_CELLS:,}"
            raise refusal("too-large", f"{problem}; evaluate with only_classes or only_images")

    def cells(self, table: Instances) -> I64:
        """For each row; -1 if it is out of scope."""
        labels, images = self.scope.labels_of(table), self.scope.images.cumsum() - 1
        return np.where(labels < 0, -1, images[table.images] * self.shape[1] + labels)

    def count(self, table: Instances, chosen: Bools | bool) -> I64Grid:
        cells = self.cells(table)
        size = self.shape[0] * self.shape[1]
        return np.bincount(cells[(cells >= 0) & chosen], minlength=size).reshape(self.shape)
