"""Findings about how the inputs meet each other and the protocol."""

import itertools
from collections.abc import Iterator

from detmetrics.checks.symptoms import images_without_results
from detmetrics.detection.metrics import COCO_METRICS, USUAL_MAX_DETS
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import Finding, about_names, finding
from detmetrics.geometry.boxes import Boxes
from detmetrics.tables import GroundTruth
from detmetrics.util.arrays import occurs
from detmetrics.util.options import option_name


def about_rules(truth: GroundTruth, protocol: Protocol) -> Iterator[Finding]:
    option = option_name("use_ignore_flag")
    if not protocol.use_ignore_flag and (count := int((truth.ignore & ~truth.crowd).sum())):
        message = (
            f'{count:,} of the annotations have "ignore": 1, which has no effect, as in '
            f"pycocotools; to honour it, pass {option}"
        )
        yield finding("ignore-flag-unused", message, count)
    if not protocol.use_ignore_flag and (count := int(truth.difficult.sum())):
        message = (
            f"{count:,} of the objects are marked difficult, and {protocol.name} counts them "
            f"like any other; voc07 and voc12 ignore them, and so does {option}"
        )
        yield finding("difficult-counted", message, count)
    if truth.catalogue.federation and not protocol.federated:
        message = (
            f"the ground truth is labelled as LVIS is, not for every class in every image, which "
            f"{protocol.name} does not allow for; pass {option_name('protocol', 'lvis')}"
        )
        yield finding("federated-labels", message)
    if protocol.inclusive_pixels and not truth.in_pixels and isinstance(truth.geometry, Boxes):
        message = (
            "VOC makes each box a pixel larger, which cannot be done without the images' sizes, "
            f"so its AP is a little lower here; give them with {option_name('images')}"
        )
        yield finding("no-image-sizes", message, severity="warning")
    if protocol.metrics == COCO_METRICS:
        yield from _about_limits(protocol)


def _about_limits(protocol: Protocol) -> Iterator[Finding]:
    headline, other = (row.max_dets for row in protocol.summary[:2])
    if headline != USUAL_MAX_DETS:
        message = f"AP is at max_dets {headline}; pycocotools gives -1 unless max_dets includes 100"
        yield finding("cap-of-ap", message)
    elif not headline == other == protocol.max_dets[-1]:
        message = (
            f"as in pycocotools, AP is at max_dets {headline}, and AP50, AP75 and the size "
            f"breakdown are at {other}; for everything at the largest, give at most three "
            "values and leave out 100"
        )
        yield finding("cap-of-ap", message)


def about_unpaired(result: DetectionResult) -> Iterator[Finding]:
    """Where names join the two sides, what has no detections may merely be spelled otherwise."""
    truth, detections, scope = result.truth, result.detections, result.matching.scope
    if len(truth.images) and not result.matching.object_counts[0].any():
        message = (
            "no object counts, so every number is undefined: all are crowds, ignored or left out"
        )
        yield finding("no-objects", f"{truth.record['source']}: {message}")
    if len(detections.scores) == 0:
        return
    catalogue, scored = truth.catalogue, scope.labels_of(truth) >= 0
    labelled = occurs(truth.images[scored], len(scope.images))
    by_name = detections.paired_by_name
    yield from images_without_results(labelled, detections.images, catalogue, by_name)
    if not by_name or result.protocol.class_agnostic:
        return
    count = len(catalogue.class_ids)
    lonely = occurs(truth.classes[scored], count) & ~occurs(detections.classes, count)
    if names := list(itertools.compress(catalogue.class_names, lonely)):
        message = f"no detections for {len(names):,} of the classes, whose objects count as missed"
        if truth.origins is not None:
            message += " (the hierarchy copies no prediction to its parents)"
        yield about_names("classes-without-detections", message, names)
