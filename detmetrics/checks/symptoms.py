"""Faults that show in the results as a whole: gaps, scores, repeats, and turned masks."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import Finding, Severity, about_names, finding
from detmetrics.formats.joining.sample import DETECTIONS, Sample
from detmetrics.geometry.box_formats import sample_of
from detmetrics.geometry.masks import Masks, reread_sideways
from detmetrics.native import F64, I32, I64, Bools
from detmetrics.stats.judge import agrees_mostly, is_far_better
from detmetrics.tables import Catalogue, Detections, Instances
from detmetrics.util.arrays import occurs, repeats_among

MANY_IMAGES, FEWEST_IMAGES = 0.25, 5
FEWEST_SCORES = 20
FEWEST_PIXELS, FEWEST_CASES = 100, 3
COPIED_IOU = 0.999
HIGH_CUT = 0.2
MANY_REPEATS = 0.05

NORMALISED_KEYPOINTS = "the keypoints look normalised to 0..1; COCO's are in pixels"
TRANSPOSED = "the masks look transposed: COCO's RLE runs down the columns of a height x width array"


def images_without_results(
    expected: Bools, images: I32, catalogue: Catalogue, always: bool = False
) -> Iterator[Finding]:
    """A warning if there are many, and otherwise a note on request."""
    lonely = expected & ~occurs(images, len(expected))
    count, total = int(lonely.sum()), int(expected.sum())
    many = count > MANY_IMAGES * total and (always or count >= FEWEST_IMAGES)
    if many or (always and count):
        message = f"no detections for {count:,} of {total:,} images"
        if many:
            message += (
                " (was the run cut short, or made on another split or on one worker's share?)"
            )
        names = list(itertools.compress(catalogue.image_ids, lonely))
        severity: Severity = "warning" if many else "note"
        yield about_names("images-without-detections", message, names, severity)


def about_scores(scores: F64, source: str) -> Iterator[Finding]:
    if len(scores) < FEWEST_SCORES:
        return
    lowest, highest = scores.min(), scores.max()
    if lowest == highest:
        message = f"every score is {lowest:g}, so nothing ranks the good detections first"
        yield finding("constant-scores", f"{source}: {message}", len(scores))
    elif lowest >= HIGH_CUT and highest <= 1:
        message = (
            f"no score is below {lowest:.3g}. Detections below such a cut can only raise "
            "AP, so keep them down to 0.001"
        )
        yield finding("score-cut", f"{source}: {message}")


def repeated_rows(table: Instances, rows: I64) -> I64:
    """Those of the rows that equal an earlier one in image, class, any score, box and area."""
    rows = rows[(table.images[rows] >= 0) & (table.classes[rows] >= 0)]
    scores = [table.scores] if isinstance(table, Detections) else []
    scalars: list[NDArray[Any]] = [table.images, table.classes, table.areas, *scores]
    return rows[
        repeats_among(np.column_stack([*(column[rows] for column in scalars), table.boxes[rows]]))
    ]


def repeats(count: int, total: int, tolerated: float = MANY_REPEATS) -> str | None:
    """What to say if many rows are repeats."""
    if count < 3 or count <= tolerated * total:
        return None
    return (
        f"about {count / total:.1%} of the results repeat another exactly, as when workers' shares "
        "overlap, and each repeat is a false positive"
    )


def are_copied_labels(detections: Detections, sample: Sample) -> bool:
    """Whether the objects themselves, with a score of 1, come before ordinary detections."""
    ious, scores = sample.fit(detections.boxes[sample.rows]), detections.scores[sample.rows]
    copies = np.count_nonzero((ious >= COPIED_IOU) & (scores == 1))
    return bool(copies >= max(FEWEST_CASES, 0.9 * len(ious)) and detections.scores.min() < 1)


def masks_look_transposed(masks: Masks, sample: Sample) -> bool:
    """Whether the sample's masks fit far better when their runs are taken to go along the rows."""
    written = sample.fit(masks.boxes[sample.rows])
    if len(written) == 0 or agrees_mostly(written):
        return False
    turned = reread_sideways(masks, sample.rows).boxes[:, [1, 0, 3, 2]]
    return is_far_better(sample.fit(turned), written)


def masks_are_stripes(masks: Masks) -> bool:
    """The same without labels: runs that are laid along the wrong side scatter over the image."""
    rows = np.flatnonzero(masks.areas >= FEWEST_PIXELS)
    if len(rows := rows[sample_of(rows, DETECTIONS)]) < FEWEST_CASES:
        return False
    written, turned = masks.boxes[rows], reread_sideways(masks, rows).boxes
    return bool(np.median(written[:, 2:].prod(axis=1) / turned[:, 2:].prod(axis=1)) > 2)
