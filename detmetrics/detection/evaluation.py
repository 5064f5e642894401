"""From inputs to a result."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, get_args

from detmetrics.detection.matching import match
from detmetrics.detection.protocol import Integrator, Protocol, choose_protocol
from detmetrics.detection.remarks import about_cap, about_rules, about_unpaired
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.scope import Scope, choose_scope
from detmetrics.diagnosis.quick import diagnose
from detmetrics.findings import Finding, bad_option, check_choice, warn_of
from detmetrics.formats import pairing
from detmetrics.formats.coco.inputs import Input
from detmetrics.formats.options import ClassNames, FilePath, GtFormat, PredFormat, Reading, SizeBy
from detmetrics.formats.pairing import LoadedGroundTruth
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.memory import keep_freed_arrays
from detmetrics.tables import Detections, GroundTruth, Id, IouType
from detmetrics.threads import limited_to

SIDE_BY_SIDE = ("coco", "voc07", "voc12")


def load_ground_truth(
    gt: Input,
    iou_type: IouType = "bbox",
    *,
    images: FilePath | None = None,
    gt_classes: ClassNames | None = None,
    gt_format: GtFormat | None = None,
    gt_box_format: BoxFormat | None = None,
    threads: int | None = None,
) -> LoadedGroundTruth:
    """Read ground truth once, to pass to `evaluate` after every epoch. That describes the options.

    It serves every IoU type. COCO is validated for this one now, and for another when first used.
    """
    check_choice("iou_type", iou_type, get_args(IouType))
    options = Reading(
        images=images, gt_classes=gt_classes, gt_format=gt_format, gt_box_format=gt_box_format
    )
    with limited_to(threads):
        return pairing.load(gt, iou_type, options)


def evaluate(
    gt: Input | LoadedGroundTruth,
    predictions: Input | Sequence[FilePath],
    iou_type: IouType = "bbox",
    protocol: str | Protocol = "coco",
    *,
    iou_thresholds: float | Sequence[float] | None = None,
    max_dets: int | Sequence[int] | None = None,
    area_ranges: Mapping[str, tuple[float, float]] | None = None,
    integrator: str | Integrator | None = None,
    class_agnostic: bool | None = None,
    use_ignore_flag: bool | None = None,
    sigmas: Sequence[float] | None = None,
    size_by: SizeBy = "box",
    only_images: Iterable[Id] | None = None,
    only_classes: Iterable[Id] | None = None,
    image_set: FilePath | None = None,
    ignore_unknown: bool = False,
    images: FilePath | None = None,
    classes: ClassNames | None = None,
    gt_classes: ClassNames | None = None,
    first_class_id: int | None = None,
    gt_format: GtFormat | None = None,
    pred_format: PredFormat | None = None,
    gt_box_format: BoxFormat | None = None,
    pred_box_format: BoxFormat | None = None,
    executor: Executor | None = None,
    threads: int | None = None,
) -> DetectionResult:
    """Score detections against ground truth. Neither input is changed.

    Args:
        gt: A file or folder in any of the formats, a COCO dict, or from `load_ground_truth`.
        predictions: A file or folder, or COCO results: a list of dicts, a dict with "annotations",
            or an N x 7 array of image_id, x, y, width, height, score, category_id.
        iou_type: What is compared: "bbox", "segm" (masks), "keypoints" or "obb" (oriented boxes).
        protocol: "coco", "voc07", "voc12" or "lvis". The next seven arguments override parts of it.
        iou_thresholds: AP is the mean over these.
        max_dets: Caps on the number of detections for each image and class.
        area_ranges: Names and their (smallest, largest) areas in square pixels, ends included.
        integrator: "101-point", "11-point" or "all-point".
        class_agnostic: Let a detection match an object of any class.
        use_ignore_flag: Objects marked "ignore" or "difficult" need not be found.
        sigmas: How far each keypoint may stray; by default those of COCO's 17.
        size_by: Which area puts a mask result that also has a box into an area range.
        only_images: Score these images only, given by id or file name.
        only_classes: Score these classes only, given by id or name.
        image_set: Score only the images that this file names, one on each line.
        ignore_unknown: Leave out results whose image or class the ground truth lacks.
        images: The folder of images, or a CSV of image, width and height.
        classes: Names for the class numbers of the predictions, and of ground truth without any.
        gt_classes: Names for the class numbers of the ground truth.
        first_class_id: Whether predictions count their classes from 0 or from 1.
        gt_format: The format, instead of recognising it.
        pred_format: Likewise.
        gt_box_format: "xyxy", "xywh" or "cxcywh", for a text file or table that does not tell.
        pred_box_format: Likewise.
        executor: Reads the files, if the predictions are a list of COCO files.
        threads: How many to use; by default, one for each available core.

    Raises:
        InputError: The input cannot be scored. The message names the file and the record.

    >>> gt = {
    ...     "images": [{"id": 1}],
    ...     "categories": [{"id": 1, "name": "cat"}],
    ...     "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}],
    ... }
    >>> evaluate(gt, [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 7], "score": 0.9}])
    <DetectionResult coco bbox: AP=0.500 AP50=1.000 AP75=0.000, images=1 classes=1 findings=0>
    """
    options = dict(locals())
    (result,) = _evaluate(protocols=[options.pop("protocol")], **options)
    return result


def evaluate_protocols(
    gt: Input | LoadedGroundTruth,
    predictions: Input | Sequence[FilePath],
    iou_type: IouType = "bbox",
    protocols: Sequence[str | Protocol] = SIDE_BY_SIDE,
    **options: Any,
) -> dict[str, DetectionResult]:
    """`evaluate` under several protocols, reading the inputs once. The results go by name."""
    names = [each.name if isinstance(each, Protocol) else each for each in protocols]
    if isinstance(protocols, str) or not names or len(set(names)) < len(names):
        raise bad_option("protocols must be a list of one or more, each with a name of its own")
    return dict(zip(names, _evaluate(gt, predictions, iou_type, protocols, **options), strict=True))


def _evaluate(
    gt: Input | LoadedGroundTruth,
    predictions: Input | Sequence[FilePath],
    iou_type: IouType,
    protocols: Sequence[str | Protocol],
    only_images: Iterable[Id] | None = None,
    only_classes: Iterable[Id] | None = None,
    image_set: FilePath | None = None,
    threads: int | None = None,
    **options: Any,
) -> list[DetectionResult]:
    check_choice("iou_type", iou_type, get_args(IouType))
    rule_names = {field.name for field in dataclasses.fields(Protocol)}
    overrides = {name: options.pop(name) for name in rule_names.intersection(options)}
    all_rules = [choose_protocol(protocol, iou_type, overrides) for protocol in protocols]
    reading, point_count = Reading(**options), len(all_rules[0].sigmas)
    if any(len(rules.sigmas) != point_count for rules in all_rules):
        raise bad_option("the protocols must have equally many sigmas")
    keep_freed_arrays()
    with limited_to(threads):
        truth, detections = pairing.read_pair(gt, predictions, iou_type, point_count, reading)
        scope, about_scope = choose_scope(truth.catalogue, only_images, only_classes, image_set)
        results = score_tables(truth, detections, iou_type, all_rules, scope, about_scope)
    warn_of(findings_of(results), stacklevel=4)
    return results


def score_tables(
    truth: GroundTruth,
    detections: Detections,
    iou_type: IouType,
    protocols: Sequence[Protocol],
    scope: Scope,
    findings: Sequence[Finding],
) -> list[DetectionResult]:
    shared = [*truth.findings, *detections.findings, *findings]
    shared += [*diagnose(truth, detections), *about_unpaired(truth, detections, scope)]
    results = []
    for rules in protocols:
        matching = match(
            truth, detections, rules, scope.pooled() if rules.class_agnostic else scope
        )
        own = [*shared, *about_rules(truth, rules), *about_cap(truth, matching)]
        results.append(DetectionResult(truth, detections, matching, iou_type, own))
    return results


def findings_of(results: Iterable[DetectionResult]) -> list[Finding]:
    """The findings of several results, each of them once."""
    return list(dict.fromkeys(finding for result in results for finding in result.findings))
