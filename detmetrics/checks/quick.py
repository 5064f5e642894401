"""The diagnoses that are cheap enough to accompany every evaluation."""

from collections.abc import Iterator

from detmetrics.checks import symptoms
from detmetrics.checks.box_mistakes import FRACTIONS, BoxReading, judge_by_labels
from detmetrics.checks.class_mistakes import renumbering_by_labels
from detmetrics.checks.sample import Sample, rows_of_some_images, take_sample
from detmetrics.findings import Code, Finding, finding
from detmetrics.geometry.box_formats import look_relative
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.native import I32, F64Grid
from detmetrics.tables import Catalogue, Detections, GroundTruth

UNRUINED_FIT = 0.45

Problem = tuple[Code, str]


def diagnose(truth: GroundTruth, detections: Detections) -> Iterator[Finding]:
    """The detections are scored as written all the same."""
    if len(detections.scores) == 0:
        return
    can_repair = truth.catalogue.keyed_by == "ids" and not detections.paired_by_name
    advice = "; `detmetrics check --fix` can repair that" if can_repair else ""
    for code, problem in _problems(truth, detections):
        yield finding(code, f"{detections.source}: {problem}{advice}")
    yield from symptoms.about_scores(detections.scores, detections.source)


def _problems(truth: GroundTruth, detections: Detections) -> Iterator[Problem]:
    rows = rows_of_some_images(detections.images, truth)
    sample = take_sample(rows, detections.images, detections.scores, truth)
    boxes, geometry = detections.boxes[sample.rows], detections.geometry
    if isinstance(geometry, Masks) and symptoms.masks_look_transposed(geometry, sample):
        yield "masks-transposed", symptoms.TRANSPOSED
    elif isinstance(geometry, Poses) and _are_fractions(geometry.extents[sample.rows], sample):
        yield "keypoints-normalised", symptoms.NORMALISED_KEYPOINTS
    elif isinstance(geometry, Boxes) and truth.in_pixels:
        extents = truth.catalogue.image_sizes[detections.images[sample.rows], ::-1]
        if verdict := judge_by_labels(boxes, extents, sample, UNRUINED_FIT):
            boxes = verdict.reading.undo(boxes, extents)
            for mistake in verdict.reading.mistakes():
                yield mistake.code, f"{mistake.problem} ({verdict.evidence})"
        elif _are_fractions(boxes, sample):
            yield next(BoxReading(space=FRACTIONS).mistakes())[:2]
    yield from _about_classes(truth.catalogue, detections.classes[sample.rows], boxes, sample)
    if problem := symptoms.repeats(len(symptoms.repeated_rows(detections, rows)), len(rows)):
        yield "duplicate-results", problem


def _are_fractions(boxes: F64Grid, sample: Sample) -> bool:
    return look_relative(boxes) and not look_relative(sample.object_boxes)


def _about_classes(
    catalogue: Catalogue, codes: I32, boxes: F64Grid, sample: Sample
) -> Iterator[Problem]:
    if catalogue.keyed_by == "names":
        return
    listed = codes >= 0
    sample = sample._replace(spans=sample.spans[listed])
    ids = catalogue.class_ids
    if found := renumbering_by_labels(ids, codes[listed], boxes[listed], sample, catalogue):
        yield "classes-renumbered", f"{found.problem} ({found.evidence})"
