"""Sums and AP with each image counted some number of times."""

from typing import NamedTuple

from detmetrics.native import I32, I64, F64Cube, I64Grid, helper, kernel
from detmetrics.stats.ap_kernels import (
    CurveBuffer,
    IntegrationRule,
    integrate,
    set_objects,
    set_point,
)


class ImageAmounts(NamedTuple):
    """Amounts that belong to images, in groups."""

    starts: I64
    images: I32
    amounts: I64


class TiedRuns(NamedTuple):
    """The runs of detections with one label, score and image, of which some took an object.

    Copies of an image follow each other, so a run is repeated as a whole.
    """

    starts: I64  # by threshold, and within that by label
    images: I32
    positions: I32  # how many of the label's listed detections come before the run
    matched: I32  # how many of its listed detections took an object
    fp: I32  # and how many did not
    tp_starts: I64
    fp_before: I32  # by true positive, within its run


@kernel
def weighted_sums(weights: I64Grid, amounts: ImageAmounts, out: I64Grid) -> None:
    """By sample and group."""
    for group in range(len(amounts.starts) - 1):
        for sample in range(len(weights)):
            total = 0
            for entry in range(amounts.starts[group], amounts.starts[group + 1]):
                total += weights[sample, amounts.images[entry]] * amounts.amounts[entry]
            out[sample, group] = total


@kernel
def weighted_precisions(
    weights: I64Grid,
    label_starts: I64,
    listed: I32,
    runs: TiedRuns,
    objects: I64Grid,
    rule: IntegrationRule,
    before: I64,
    curve: CurveBuffer,
    out: F64Cube,
) -> None:
    """AP by sample, threshold and label, wherever the sample has objects of the label.

    `listed` has the image of each detection that is a false positive unless it took an object.
    """
    label_count = len(label_starts) - 1
    for label in range(label_count):
        images = listed[label_starts[label] : label_starts[label + 1]]
        for sample in range(len(weights)):
            if objects[sample, label]:
                total = before[0] = 0
                for position, image in enumerate(images):
                    total += weights[sample, image]
                    before[position + 1] = total
                set_objects(curve, objects[sample, label], rule)
                for threshold in range(out.shape[1]):
                    group = threshold * label_count + label
                    points, matched = _weighted_curve(
                        weights[sample], runs, group, before, rule, curve
                    )
                    out[sample, threshold, label] = integrate(
                        curve, points, total - matched, objects[sample, label], rule
                    )


@helper
def _weighted_curve(
    weights: I64, runs: TiedRuns, group: int, before: I64, rule: IntegrationRule, curve: CurveBuffer
) -> tuple[int, int]:
    """Returns the number of points, and of listed detections that took an object."""
    points = tp = matched = 0
    for run in range(runs.starts[group], runs.starts[group + 1]):
        copies, fp = weights[runs.images[run]], before[runs.positions[run]] - matched
        first, stop = runs.tp_starts[run], runs.tp_starts[run + 1]
        matched += copies * runs.matched[run]
        if runs.fp[run] == 0:  # precision rises all the way, so only its end matters
            tp, points = tp + copies * (stop - first), points + 1
            set_point(curve, points, tp, fp, rule)
            continue
        for copy in range(copies):
            for index in range(first, stop):
                tp, points = tp + 1, points + 1
                own_fp = copy * runs.fp[run] + runs.fp_before[index]
                set_point(curve, points, tp, fp + own_fp, rule)
    return points, matched
