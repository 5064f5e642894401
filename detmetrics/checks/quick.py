"""One look at the outcome: the diagnoses that are cheap enough to accompany every evaluation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detmetrics.checks import symptoms
from detmetrics.checks.box_mistakes import (
    COCO_BOXES,
    FRACTIONS,
    BoxReading,
    Verdict,
    judge_by_labels,
)
from detmetrics.checks.class_mistakes import classes_in_other_order, renumbering_by_labels
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import Code, Finding, finding
from detmetrics.formats.joining.images import neighbours, shift_of_images
from detmetrics.formats.joining.sample import (
    Sample,
    images_with_objects,
    rows_of_some_images,
    sample_beside,
    take_sample,
)
from detmetrics.geometry.box_formats import look_relative
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.native import F64, F64Grid
from detmetrics.stats.judge import agrees_mostly
from detmetrics.tables import Detections, GroundTruth
from detmetrics.util.input_records import BATCHES
from detmetrics.util.options import option_name

UNRUINED_FIT = 0.6  # the mean IoU of the best boxes
FEW_TOUCHING = 0.05  # of the detections; even random boxes touch an object more often
FEWEST_ON_OBJECTS, FEWEST_FOR_CHANCE = 6, 20
CHANCE_AP, CHANCE_FIT = 0.005, 0.15
UNRELATED = (
    "Unless the model is untrained, the two sides differ in their images, as with another split, "
    "or in how they write their regions"
)


class Problem(NamedTuple):
    code: Code
    text: str
    is_repairable: bool = False  # by `check --fix`


def diagnose(result: DetectionResult) -> Iterator[Finding]:
    """The detections have been scored as written all the same."""
    truth, detections = result.truth, result.detections
    if len(detections.scores) == 0:
        return
    are_coco = truth.record["format"] == detections.record["format"] == "coco"
    for code, text, is_repairable in _problems(result):
        can_repair = is_repairable and are_coco and not detections.paired_by_name
        advice = "; `detmetrics check --fix` can repair that" if can_repair else ""
        yield finding(code, f"{detections.source}: {text}{advice}")
    yield from symptoms.about_scores(detections.scores, detections.source)


def _problems(result: DetectionResult) -> Iterator[Problem]:
    truth, detections = result.truth, result.detections
    rows = rows_of_some_images(detections.images, images_with_objects(truth))
    sample = take_sample(rows, detections.images, detections.scores, truth)
    boxes, misplaced = _about_regions(result, sample)
    yield from misplaced
    if not result.protocol.class_agnostic:
        misplaced += (about_classes := list(_about_classes(result, boxes, sample)))
        yield from about_classes
    if not misplaced and (problem := unmatched(result) or _as_good_elsewhere(result, sample)):
        yield Problem("nothing-matches", problem)
    if symptoms.are_copied_labels(detections, sample):
        problem = (
            "the best detections are exact copies of the labels with a score of 1, as save_hybrid "
            "makes them; predict again without the labels"
        )
        yield Problem("labels-in-predictions", problem)
    if problem := symptoms.repeats(len(symptoms.repeated_rows(detections, rows)), len(rows)):
        yield Problem("duplicate-results", problem, True)


def _about_regions(result: DetectionResult, sample: Sample) -> tuple[F64Grid, list[Problem]]:
    """Also the sample's boxes as they were meant."""
    truth, detections = result.truth, result.detections
    boxes, geometry = detections.boxes[sample.rows], detections.geometry
    if isinstance(geometry, Masks) and symptoms.masks_look_transposed(geometry, sample):
        return boxes, [Problem("masks-transposed", symptoms.TRANSPOSED, True)]
    if isinstance(geometry, Poses) and _only_fractions(geometry.extents[sample.rows], sample):
        return boxes, [Problem("keypoints-normalised", symptoms.NORMALISED_KEYPOINTS, True)]
    if isinstance(geometry, Boxes) and truth.in_pixels:
        extents = truth.catalogue.image_sizes[detections.images[sample.rows], ::-1]
        verdict = judge_by_labels(boxes, extents, sample, UNRUINED_FIT)
        if not verdict and _only_fractions(boxes, sample):
            verdict = Verdict(BoxReading(space=FRACTIONS), "their numbers stay within 2")
        if verdict:
            return np.nan_to_num(verdict.reading.undo(boxes, extents)), _worded(verdict, detections)
    shift = shifted_images(truth, detections, sample)
    return boxes, [Problem("images-shifted", shift)] if shift else []


def _worded(verdict: Verdict, detections: Detections) -> list[Problem]:
    problems = []
    for code, problem, _ in verdict.reading.mistakes():
        if detections.record["format"] == BATCHES and verdict.reading.box_format != "xywh":
            problem = "the boxes look to be in another format than the targets' box_format"
        elif detections.record["format"] == "coco":
            problem += f"; {COCO_BOXES}"
        else:
            problem += "; write them as the format has them, for the image at its own size"
        problems.append(Problem(code, f"{problem} ({verdict.evidence})", verdict.repairable))
    return problems


def _only_fractions(boxes: F64Grid, sample: Sample) -> bool:
    return look_relative(boxes) and not look_relative(sample.object_boxes)


def _about_classes(result: DetectionResult, boxes: F64Grid, sample: Sample) -> Iterator[Problem]:
    truth, detections = result.truth, result.detections
    rows, objects = sample.on_objects(boxes)
    codes, classes, catalogue = detections.classes[rows], truth.classes[objects], truth.catalogue
    if (codes != classes).any() and catalogue.keyed_by != "names":
        listed, ids = codes >= 0, catalogue.class_ids
        if found := renumbering_by_labels(ids, codes[listed], classes[listed], catalogue):
            advice = _class_advice(truth, detections) if detections.paired_by_name else ""
            problem = f"{found.problem} ({found.evidence}){advice}"
            yield Problem("classes-renumbered", problem, found.repairable)
            return
    if reordered := classes_in_other_order(result, sample):
        yield Problem("classes-renumbered", reordered + _class_advice(truth, detections))


def _class_advice(truth: GroundTruth, detections: Detections) -> str:
    """For each side whose classes are numbers."""
    lists = []
    if (
        "class_numbers" in detections.record
        or truth.record["format"] == detections.record["format"] == "coco"
    ):
        lists.append(f"the model's own names in its order with {option_name('classes')}")
    if truth.catalogue.keyed_by in ("bare numbers", "listed numbers"):
        lists.append(f"the names of the ground truth's numbers with {option_name('gt_classes')}")
    return f"; list {', and '.join(lists)}" if lists else ""


def shifted_images(truth: GroundTruth, detections: Detections, sample: Sample) -> str | None:
    if agrees_mostly(sample.fit(detections.boxes[sample.rows])):
        return None
    return shift_of_images(_neighbours_fits(truth, detections, sample))


def _neighbours_fits(truth: GroundTruth, detections: Detections, sample: Sample) -> list[F64]:
    boxes, images = detections.boxes[sample.rows], detections.images[sample.rows]
    ways = neighbours(images, len(truth.catalogue.image_ids))
    samples = [sample_beside(sample.rows, each, truth) for each in ways]
    count = min(len(each.rows) for each in samples)
    return [each.fit(boxes[: len(each.rows)])[:count] for each in samples]


def unmatched(result: DetectionResult) -> str | None:
    """What to say if no detection finds an object, and that cannot be put down to poor aim."""
    truth, detections = result.truth, result.detections
    if len(result.matching.pairs.ranks) or not result.matching.object_counts[0].any():
        return None
    rows = rows_of_some_images(detections.images, images_with_objects(truth))
    sample = sample_beside(rows, detections.images[rows], truth)
    boxes = detections.boxes[sample.rows]
    rows, objects = sample.on_objects(boxes)
    if (
        len(rows) >= FEWEST_ON_OBJECTS
        and (detections.classes[rows] != truth.classes[objects]).all()
    ):
        return "no detection on an object has its class; do both sides mean the same classes?"
    if np.count_nonzero(sample.fit(boxes)) > FEW_TOUCHING * len(boxes):
        return None
    return f"hardly a detection touches any object, and none matches. {UNRELATED}"


def _as_good_elsewhere(result: DetectionResult, sample: Sample) -> str | None:
    """What to say if the boxes suit other objects as well, as in a split with the same names."""
    is_ruined = result.detections.paired_by_name and result.stats[0] < CHANCE_AP
    if not is_ruined or len(sample.rows) < FEWEST_FOR_CHANCE:
        return None
    own, *others = (fit.mean() for fit in _neighbours_fits(result.truth, result.detections, sample))
    if own > min(CHANCE_FIT, 2 * np.mean(others)):
        return None
    return f"the boxes suit their own images' objects no better than other images'. {UNRELATED}"
