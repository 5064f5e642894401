"""From two sides in COCO's panoptic format, or of instance label images, to a result."""

import os
from typing import Any

import numpy as np

from detmetrics.findings import bad_option, input_error, warn_of
from detmetrics.formats.images.instances import load_instances
from detmetrics.formats.images.label_maps import read_label_map
from detmetrics.formats.joining.instances import holds_label_images, pair_instances
from detmetrics.formats.panoptic import (
    annotations_by_image,
    common_images,
    read_document,
    read_panoptic_truth,
    read_segments,
)
from detmetrics.formats.source.files import read_head
from detmetrics.panoptic.instance_findings import instance_findings
from detmetrics.panoptic.instances import LOWEST_IOU, match_instances
from detmetrics.panoptic.matching import match_segments
from detmetrics.panoptic.result import PanopticResult
from detmetrics.tables import ImagePairs
from detmetrics.util.input_records import GROUND_TRUTH, PREDICTIONS, nonzero
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.options import FilePath, check_number, checked_options, option_name
from detmetrics.util.reads import note_read, noting_reads
from detmetrics.util.threads import limited_to


@checked_options()
@noting_reads()
def evaluate_panoptic(
    gt: Any,
    predictions: Any,
    *,
    iou: float | None = None,
    gt_folder: FilePath | None = None,
    pred_folder: FilePath | None = None,
    split: str | None = None,
    gt_suffix: str | None = None,
    pred_suffix: str | None = None,
    only_common: bool = False,
    threads: int | None = None,
) -> PanopticResult:
    """Score COCO's panoptic format as panopticapi does, or instance label images as StarDist does.

    Args:
        gt, predictions: COCO's JSON files. Or label images, in which 0 is background and every
            other value is one object: a folder, a file, an array, or a list of files or arrays.
        iou: For label images, the least IoU of a match: from 0.5, the default, to 1.
        gt_folder, pred_folder: COCO's PNG files; by default, in the folder named like the JSON.
        split: Which of a data set's splits; by default, the one that the predictions are about.
        gt_suffix, pred_suffix: Read only the label images whose names end so, and pair them
            without it. By default Cellpose's `_masks` and `_cp_masks`, where files have them.
        only_common: Leave out images that have no prediction.
        threads: How many to use; by default, one for each available core.

    Returns:
        PQ, SQ and RQ, overall and for each class. For label images also F1, TP, FP and FN.

    >>> evaluate_panoptic("data/panoptic/gt.json", "data/panoptic/pred.json")
    <PanopticResult: PQ=0.865 SQ=0.883 RQ=0.978, images=4 findings=0>
    >>> evaluate_panoptic([[1, 1, 0, 2]], [[7, 0, 0, 0]]).metrics["F1"]
    0.6666666666666666
    """
    keep_freed_arrays()
    with limited_to(threads):
        if _are_label_images(gt, predictions):
            _refuse_options("COCO's JSON files", gt_folder=gt_folder, pred_folder=pred_folder)
            threshold = _checked_iou(iou)
            images = pair_instances(gt, predictions, split, (gt_suffix, pred_suffix), only_common)
            return _evaluate_instances(images, threshold)
        _refuse_options("instance label images; COCO's format matches at an IoU above 0.5", iou=iou)
        _refuse_options("label images", split=split, gt_suffix=gt_suffix, pred_suffix=pred_suffix)
        return _evaluate_coco(gt, predictions, gt_folder, pred_folder, only_common)


def _are_label_images(gt: Any, predictions: Any) -> bool:
    if (are_images := holds_label_images(gt)) != holds_label_images(predictions):
        read_head(os.fspath(odd := predictions if are_images else gt))  # it may just be missing
        advice = "give two JSON files of COCO's panoptic format, or label images on both sides"
        raise input_error("unknown-format", f"{odd}: only the other input has images; {advice}")
    return are_images


def _refuse_options(purpose: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise bad_option(f"{option_name(name)} is for {purpose}")


def _checked_iou(iou: float | None) -> float:
    if iou is None:
        return LOWEST_IOU
    if isinstance(iou, int | float) and 0 <= iou < LOWEST_IOU:
        problem = f"thresholds below {LOWEST_IOU} need an optimal assignment, which is not offered"
        raise bad_option(f"{option_name('iou')} is {iou}; {problem}")
    check_number("iou", iou, LOWEST_IOU, 1)
    return float(iou)


def _evaluate_instances(images: ImagePairs, iou: float) -> PanopticResult:
    for path in (item for item in (*images.truth, *images.predicted) if isinstance(item, str)):
        note_read(path)  # which other threads cannot
    matched = match_instances(images, iou, load_instances)
    warn_of(findings := instance_findings(images, matched))
    by_image = np.array([image.totals for image in matched], np.float64).T
    result = PanopticResult.of_instances(images.names, by_image, iou, findings)
    for name, record in zip((GROUND_TRUTH, PREDICTIONS), images.records, strict=True):
        result.inputs[name] = record | {"layout": "instance labels"}
    return result


def _evaluate_coco(
    gt: FilePath,
    predictions: FilePath,
    gt_folder: FilePath | None,
    pred_folder: FilePath | None,
    only_common: bool,
) -> PanopticResult:
    names, things, true_images = read_panoptic_truth(gt)
    images = annotations_by_image(predictions, read_document(predictions, "annotations"))
    listed = len(true_images), len(images)
    true_images, images, findings = common_images(true_images, images, predictions, only_common)
    truth = read_segments(gt, gt_folder, "gt_folder", true_images, list(names))
    predicted = read_segments(predictions, pred_folder, "pred_folder", images, list(names))
    del true_images, images
    totals, about_segments = match_segments(truth, predicted, len(names), read_label_map)
    warn_of(findings := findings + about_segments)
    result = PanopticResult(names, things, totals, len(truth.paths), findings)
    for name, side, count in zip(
        (GROUND_TRUTH, PREDICTIONS), (truth, predicted), listed, strict=True
    ):
        left_out = nonzero(images=count - len(side.paths))
        result.inputs[name] = {
            "source": side.source,
            "format": "coco panoptic",
            "left_out": left_out,
        }
        for path in side.paths:  # they were read on other threads
            note_read(path)
    result.inputs[GROUND_TRUTH]["ignored"] = nonzero(crowds=truth.crowd.sum())
    return result
