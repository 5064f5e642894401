"""From two inputs to the result of a detection protocol."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from detmetrics.checks.label_mistakes import about_labels
from detmetrics.checks.max_dets import about_max_dets
from detmetrics.checks.quick import diagnose
from detmetrics.checks.references import about_reference, about_usual_protocol
from detmetrics.checks.rules import about_rules, about_unpaired
from detmetrics.detection.matching import match
from detmetrics.detection.protocol import Protocol, RuleOptions, choose_protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.scope import Scope
from detmetrics.findings import Finding, bad_option, warn_of
from detmetrics.formats.coco.inputs import Input
from detmetrics.formats.joining import pairing
from detmetrics.formats.joining.pairing import LoadedGroundTruth
from detmetrics.formats.options import GroundTruthOptions, PredictionOptions, ReadOptions
from detmetrics.geometry.iou_types import IouTypeName, geometry_of
from detmetrics.results import findings_of
from detmetrics.tables import Catalogue, Sides
from detmetrics.util.ids import Id
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.names import find_images, select
from detmetrics.util.options import FilePath, Unpack, checked_options, option_name, options_among
from detmetrics.util.reads import noting_reads
from detmetrics.util.threads import limited_to

SIDE_BY_SIDE = ("coco", "voc07", "voc12")


class EvaluateOptions(RuleOptions, GroundTruthOptions, PredictionOptions, total=False):
    only_images: Iterable[Id] | None
    only_classes: Iterable[Id] | None
    image_set: FilePath | None
    hierarchy: FilePath | None
    image_labels: FilePath | None
    threads: int | None


@checked_options()
def load_ground_truth(
    gt: Input,
    iou_type: IouTypeName = "bbox",
    *,
    threads: int | None = None,
    **options: Unpack[GroundTruthOptions],
) -> LoadedGroundTruth:
    """Read ground truth once, to pass to `evaluate` after every epoch.

    Args:
        gt, split, images, gt_classes, gt_format, gt_box_format, threads: As for `evaluate`.
        iou_type: COCO is validated for this one now, and for any other at its first use.

    Returns:
        Ground truth that serves every IoU type. Boxes with an angle need "obb" here.

    >>> gt = load_ground_truth("data/gt.json")
    >>> round(evaluate(gt, "data/results_a.json", "segm").metrics["AP"], 3)
    0.357
    """
    with limited_to(threads), noting_reads():
        return pairing.load(gt, geometry_of(iou_type), ReadOptions(**options))


@checked_options(ReadOptions)
def evaluate(
    gt: Input | LoadedGroundTruth,
    predictions: Input | Sequence[FilePath],
    iou_type: IouTypeName = "bbox",
    protocol: str | Protocol = "coco",
    **options: Unpack[EvaluateOptions],
) -> DetectionResult:
    """Score detections against ground truth. Neither input is changed.

    Args:
        gt: A file or folder in any of the formats, a COCO dict, or from `load_ground_truth`.
        predictions: A file or folder, or COCO results: a list of dicts, a dict with "annotations",
            or an N x 7 array of image_id, x, y, width, height, score, category_id.
        iou_type: What is compared: "bbox", "segm" (masks), "boundary" (their outlines),
            "keypoints" or "obb" (oriented boxes).
        protocol: "coco", "voc07", "voc12", "lvis", "ultralytics", "yolov5", "openimages" or a
            `Protocol`.
        iou_thresholds, max_dets, area_ranges, integrator, class_agnostic, use_ignore_flag, sigmas:
            Override these parts of the `Protocol`, which describes them.
        dilation_ratio: Likewise, for the IoU type "boundary".
        split: Which of a data set's splits; by default, the one that the predictions are about.
        images: The folder of images, or a CSV of image, width and height.
        classes: Names for the class numbers of the predictions, and of ground truth without any.
        gt_classes: Names for the class numbers of the ground truth.
        first_class_id: Whether predictions count their classes from 0 or from 1.
        gt_format, pred_format: The format, instead of recognising it.
        gt_box_format, pred_box_format: "xyxy", "xywh" or "cxcywh", where a file does not tell.
        score_place: Whether the score is the "first" or the "last" number on a line of text.
        size_by: Whether a mask result that also has a box is sized by its "box" or its "mask".
        ignore_unknown: Leave out results whose image or class the ground truth lacks.
        only_images, only_classes: Score only these, given by id or name.
        image_set: Score only the images that this file names, one on each line.
        hierarchy, image_labels: Open Images' JSON of classes, and its CSV of verified labels.
        executor: Reads the files, if the predictions are a list of COCO files.
        threads: How many to use; by default, one for each available core.

    Returns:
        The protocol's metrics, overall and for each class, with the matches behind them.

    Raises:
        InputError: The input cannot be scored. The message names the file and the record.

    >>> gt = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "cat"}]}
    >>> gt["annotations"] = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> evaluate(gt, [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 7], "score": 0.9}])
    <DetectionResult coco bbox: AP=0.500 AP50=1.000 AP75=0.000, images=1 classes=1 findings=0>
    """
    (result,) = evaluate_protocols(gt, predictions, iou_type, [protocol], **options).values()
    return result


@checked_options(ReadOptions)
def evaluate_protocols(
    gt: Input | LoadedGroundTruth,
    predictions: Input | Sequence[FilePath],
    iou_type: IouTypeName = "bbox",
    protocols: Sequence[str | Protocol] = SIDE_BY_SIDE,
    **options: Unpack[EvaluateOptions],
) -> dict[str, DetectionResult]:
    """`evaluate` under several `protocols`, reading `gt` and `predictions` once.

    `iou_type` and the `options` are those of `evaluate`.

    Returns:
        A result for the name of each protocol.

    >>> round(evaluate_protocols("data/labels", "data/predictions_a")["voc07"].metrics["mAP"], 3)
    0.671
    """
    geometry = geometry_of(iou_type)
    reading = ReadOptions(**options_among(options, ReadOptions))
    rules = pairing.with_declared_sigmas(gt, iou_type, options, reading)
    given = [] if isinstance(protocols, str) else protocols
    chosen = [choose_protocol(protocol, iou_type, rules) for protocol in given]
    if not chosen or len({protocol.name for protocol in chosen}) < len(chosen):
        raise bad_option("protocols must be a list of one or more, each with a name of its own")
    point_count = len(chosen[0].sigmas)
    if any(len(protocol.sigmas) != point_count for protocol in chosen):
        raise bad_option("the protocols must have equally many sigmas")
    if all(protocol.verified_classes for protocol in chosen) and iou_type == "bbox":
        reading = replace(reading, drops_inverted_boxes=True)
    elif reading.hierarchy is not None or reading.image_labels is not None:
        options_given = f"{option_name('hierarchy')} and {option_name('image_labels')}"
        raise bad_option(f"{options_given} are for the protocol openimages alone")
    keep_freed_arrays()
    with limited_to(options.get("threads")), noting_reads():
        truth, detections = pairing.read_pair(gt, predictions, geometry, point_count, reading)[:2]
        scope, findings = _choose_scope(truth.catalogue, options)
        results = score_sides(Sides(truth, detections, iou_type), chosen, scope, findings)
    warn_of(findings_of(results))
    return {result.protocol.name: result for result in results}


def score_sides(
    sides: Sides,
    protocols: Sequence[Protocol],
    scope: Scope,
    findings: Sequence[Finding] = (),
) -> list[DetectionResult]:
    truth, detections, _ = sides
    shared = [*truth.findings, *detections.findings, *findings]
    if all(len(protocol.area_ranges) == 1 for protocol in protocols):  # so nothing goes by size
        shared = [each for each in shared if each.code not in ("no-image-sizes", "sized-by-box")]
    results = [DetectionResult(sides, match(sides, each, scope), []) for each in protocols]
    shared += [*about_labels(truth, protocols[0].distinct_objects), *diagnose(results[0])]
    for result in results:
        own = [
            *about_unpaired(result),
            *about_rules(truth, result.protocol),
            *about_max_dets(result),
            *about_reference(result),
            *(about_usual_protocol(result) if len(results) == 1 else ()),
        ]
        result.findings = shared + own
    return results


def _choose_scope(catalogue: Catalogue, options: EvaluateOptions) -> tuple[Scope, list[Finding]]:
    keys, class_keys = options.get("only_images"), options.get("only_classes")
    images = select("only_images", keys, catalogue.image_ids, catalogue.image_names, find_images)
    classes = select("only_classes", class_keys, catalogue.class_ids, catalogue.class_names)
    if (image_set := options.get("image_set")) is None:
        return Scope.of(catalogue, images, classes), []
    from detmetrics.formats.data_sets.image_sets import read_image_set

    in_set, findings = read_image_set(image_set, catalogue)
    return Scope.of(catalogue, images & in_set, classes), findings
