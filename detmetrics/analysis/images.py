"""The images in which a detector errs most."""

from typing import Any

import numpy as np

from detmetrics import export
from detmetrics.analysis.base import on_its_threads
from detmetrics.analysis.counts import Counts
from detmetrics.analysis.outcomes import Outcomes
from detmetrics.detection.result import DetectionResult
from detmetrics.formats.names import image_labels


@on_its_threads
def worst_images(
    result: DetectionResult,
    count: int | None = 10,
    *,
    threshold: float | None = None,
    iou: float | None = None,
) -> list[dict[str, Any]]:
    """The images with the most false positives and misses, or with `count=None` all of them.

    `threshold` and `iou` are as for `confusion_matrix`.
    """
    outcomes = Outcomes(result, iou)
    hits, false, _ = outcomes.kept(outcomes.threshold_or_best(threshold))
    catalogue, covered = outcomes.truth.catalogue, outcomes.matching.scope.images
    sides = (
        outcomes.detections.images.take(hits),
        outcomes.detections.images.take(false),
        outcomes.truth.images[outcomes.matching.counted[0]],
    )
    counts = Counts._make(np.bincount(images, minlength=len(covered)) for images in sides)
    errors = counts.false_positives + counts.objects - counts.true_positives
    order = np.lexsort([counts.true_positives, -errors])
    order, names = order[covered[order]][:count], image_labels(catalogue)
    columns = {"objects": counts.objects, **counts.columns()}
    return export.rows_of(
        {
            "name": [str(names[image]) for image in order],
            "id": [catalogue.image_ids[image] for image in order],
            **{name: values[order].tolist() for name, values in columns.items()},
        }
    )
