"""The diagnoses that are cheap enough to accompany every evaluation."""

from collections.abc import Iterator

from detmetrics.diagnosis import symptoms
from detmetrics.diagnosis.box_mistakes import FRACTIONS, BoxReading, judge_by_labels
from detmetrics.diagnosis.class_mistakes import renumbering_by_labels
from detmetrics.diagnosis.sample import rows_of_some_images, take_sample
from detmetrics.findings import Finding
from detmetrics.geometry.box_formats import look_relative
from detmetrics.geometry.pose_kernels import Poses
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.tables import Detections, GroundTruth

UNRUINED_FIT = 0.45


def diagnose(truth: GroundTruth, detections: Detections) -> Iterator[Finding]:
    """The detections are scored as written all the same."""
    source, catalogue = detections.source, truth.catalogue

    def finding(code: str, problem: str) -> Finding:
        advice = "; `detmetrics check --fix` can repair that" * (
            catalogue.keyed_by == "ids" and not detections.paired_by_name
        )
        return Finding(code, "warning", f"{source}: {problem}{advice}")

    if len(detections.scores) == 0:
        return
    rows = rows_of_some_images(detections.images, truth)
    sample = take_sample(rows, detections.images, detections.scores, truth)
    boxes = detections.boxes[sample.rows]
    if isinstance(detections.geometry, Masks):
        if symptoms.masks_look_transposed(detections.geometry, sample):
            yield finding("masks-transposed", symptoms.TRANSPOSED)
    elif detections.geometry is None and truth.in_pixels:
        extents = catalogue.image_sizes[detections.images[sample.rows], ::-1]
        if verdict := judge_by_labels(boxes, extents, sample, UNRUINED_FIT):
            boxes = verdict.reading.undo(boxes, extents)
            for mistake in verdict.reading.mistakes():
                yield finding(mistake.code, f"{mistake.problem} ({verdict.evidence})")
        elif look_relative(boxes) and not look_relative(sample.object_boxes):
            yield finding(*next(BoxReading(space=FRACTIONS).mistakes())[:2])
    elif (
        isinstance(detections.geometry, Poses)
        and look_relative(detections.geometry.extents[sample.rows])
        and not look_relative(sample.object_boxes)
    ):
        yield finding("keypoints-normalised", symptoms.NORMALISED_KEYPOINTS)
    if catalogue.keyed_by != "names":
        codes = detections.classes[sample.rows]
        listed = sample._replace(spans=sample.spans[codes >= 0])
        if found := renumbering_by_labels(
            catalogue.class_ids, codes[codes >= 0], boxes[codes >= 0], listed, catalogue
        ):
            yield finding("classes-renumbered", f"{found.problem} ({found.evidence})")
    if problem := symptoms.repeats(len(symptoms.repeated_rows(detections, rows)), len(rows)):
        yield finding("duplicate-results", problem)
    yield from symptoms.about_scores(detections.scores, source)
