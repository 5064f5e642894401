"""The images in which a detector errs most."""

from typing import Any

import numpy as np

from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.results import analysis
from detmetrics.stats.counts import Counts
from detmetrics.util.export import rows_of


@analysis
def worst_images(
    result: DetectionResult,
    count: int | None = 10,
    *,
    threshold: float | None = None,
    iou: float | None = None,
) -> list[dict[str, Any]]:
    """The images with the most false positives and false negatives.

    Args:
        result, threshold, iou: As for `confusion_matrix`.
        count: How many, or None for all.

    Returns:
        A row for each: `name`, `id`, `objects`, `TP`, `FP`, `FN`, `precision`, `recall` and `F1`.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> [row["name"] for row in worst_images(result, 3)]
    ['014.png', '018.png', '002.png']
    """
    matches = matches_at(result, iou)
    tp, fp, _ = matches.kept(matches.threshold_or_best(threshold))
    catalogue, covered = matches.truth.catalogue, matches.matching.scope.images
    detected = matches.detections.images
    sides = detected.take(tp), detected.take(fp), matches.truth.images[matches.to_find]
    counts = Counts._make(np.bincount(images, minlength=len(covered)) for images in sides)
    errors = counts.false_positives + counts.objects - counts.true_positives
    order = np.lexsort([counts.true_positives, -errors])
    order, names = order[covered[order]][:count], catalogue.image_labels
    columns = {"objects": counts.objects, **counts.columns()}
    identity = {
        "name": [str(names[n]) for n in order],
        "id": [catalogue.image_ids[n] for n in order],
    }
    return rows_of({**identity, **{name: values[order] for name, values in columns.items()}})
