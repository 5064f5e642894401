"""From inputs to a result."""

import dataclasses
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from detmetrics.detection.matching import match
from detmetrics.detection.protocol import PROTOCOLS, Integrator, Protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.scope import choose_scope
from detmetrics.detection.summary import STANDARD_CAP, metrics_of
from detmetrics.findings import Finding, InputWarning, check_choice
from detmetrics.formats.coco.ground_truth import BOXES_ONLY, EVERYTHING, LoadedGroundTruth
from detmetrics.formats.coco.inputs import Input
from detmetrics.formats.coco.results import SizeBy, read_results
from detmetrics.memory import keep_freed_arrays
from detmetrics.tables import GroundTruth, Id, IouType
from detmetrics.threads import limited_to


def load_ground_truth(
    gt: Input, iou_type: IouType = "bbox", *, threads: int | None = None
) -> LoadedGroundTruth:
    """Read COCO ground truth once, to pass to `evaluate` after every epoch.

    It serves every IoU type. It is validated for this one now, and for another when first used.
    """
    check_choice("iou_type", iou_type, get_args(IouType))
    with limited_to(threads):
        loaded = LoadedGroundTruth(gt)
        loaded.table(iou_type)
    return loaded


def evaluate(
    gt: Input | LoadedGroundTruth,
    predictions: Input,
    iou_type: IouType = "bbox",
    protocol: str | Protocol = "coco",
    *,
    iou_thresholds: float | Sequence[float] | None = None,
    max_dets: int | Sequence[int] | None = None,
    area_ranges: Mapping[str, tuple[float, float]] | None = None,
    integrator: str | Integrator | None = None,
    class_agnostic: bool | None = None,
    use_ignore_flag: bool | None = None,
    only_images: Iterable[Id] | None = None,
    only_classes: Iterable[Id] | None = None,
    size_by: SizeBy = "box",
    ignore_unknown: bool = False,
    threads: int | None = None,
) -> DetectionResult:
    """Score detections against ground truth. Neither input is changed.

    Args:
        gt: COCO ground truth: a path (.json, .gz or .zip), a dict, or from `load_ground_truth`.
        predictions: COCO results: a path, a list of dicts, a dict with "annotations", or an
            N x 7 array of image_id, x, y, width, height, score, category_id.
        iou_type: "bbox" compares boxes and "segm" compares masks.
        protocol: The rules. The next six arguments override parts of them.
        iou_thresholds: AP is the mean over these.
        max_dets: Caps on the number of detections for each image and class.
        area_ranges: Names and their (smallest, largest) areas in square pixels, ends included.
        integrator: "101-point", "11-point" or "all-point".
        class_agnostic: Let a detection match an object of any class.
        use_ignore_flag: Objects marked "ignore" need not be found.
        only_images: Score these images only, given by id or file name.
        only_classes: Score these classes only, given by id or name.
        size_by: Which area puts a mask result that also has a box into an area range.
        ignore_unknown: Leave out results whose image or class the ground truth lacks.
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
    check_choice("iou_type", iou_type, get_args(IouType))
    check_choice("size_by", size_by, get_args(SizeBy))
    rules = _customised(
        protocol,
        iou_thresholds=iou_thresholds,
        max_dets=max_dets,
        area_ranges=area_ranges,
        integrator=integrator,
        class_agnostic=class_agnostic,
        use_ignore_flag=use_ignore_flag,
    )
    keep_freed_arrays()
    with limited_to(threads):
        if not isinstance(gt, LoadedGroundTruth):
            gt = LoadedGroundTruth(gt, BOXES_ONLY if iou_type == "bbox" else EVERYTHING)
        truth = gt.table(iou_type)
        del gt  # frees the polygons, unless the caller keeps them
        scope = choose_scope(truth.catalogue, only_images, only_classes, rules.class_agnostic)
        detections = read_results(predictions, truth.catalogue, iou_type, size_by, ignore_unknown)
        findings = [*truth.findings, *detections.findings, *_about_rules(truth, rules)]
        result = DetectionResult(match(truth, detections, rules, scope), iou_type, findings)
    if messages := [finding.message for finding in findings if finding.severity == "warning"]:
        warnings.warn("\n".join(messages), InputWarning, stacklevel=2)
    return result


def _customised(protocol: str | Protocol, **overrides: Any) -> Protocol:
    if not isinstance(protocol, Protocol):
        check_choice("protocol", protocol, PROTOCOLS)
        protocol = PROTOCOLS[protocol]
    given = {name: value for name, value in overrides.items() if value is not None}
    return dataclasses.replace(protocol, **given)


def _about_rules(truth: GroundTruth, protocol: Protocol) -> Iterator[Finding]:
    flagged = int(np.count_nonzero(truth.ignore & ~truth.crowd))
    if flagged and not protocol.use_ignore_flag:
        message = (
            f'{flagged:,} of the annotations have "ignore": 1, which has no effect, as in '
            "pycocotools; to honour it, pass use_ignore_flag (--use-ignore-flag)"
        )
        yield Finding("ignore-flag-unused", "warning", message, flagged)
    headline, other = (metric.cap for metric in metrics_of(protocol)[:2])
    if headline != STANDARD_CAP:
        message = f"AP is at a cap of {headline}; pycocotools gives -1 unless one cap is 100"
        yield Finding("cap-of-ap", "note", message)
    elif not headline == other == protocol.max_dets[-1]:
        message = (
            f"as in pycocotools, AP is at a cap of {headline}, and AP50, AP75 and the size "
            f"breakdown are at {other}; for everything at the largest cap, give at most three "
            "caps and leave out 100"
        )
        yield Finding("cap-of-ap", "note", message)
