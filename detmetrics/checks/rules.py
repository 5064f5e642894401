"""Findings about how the inputs meet each other and the protocol."""

import itertools
from collections.abc import Iterator

import numpy as np

from detmetrics.checks.symptoms import images_without_results
from detmetrics.detection.matching import Matching
from detmetrics.detection.metrics import COCO_METRICS, USUAL_MAX_DETS
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.scope import Scope
from detmetrics.findings import Finding, about_names, finding
from detmetrics.geometry.boxes import Boxes
from detmetrics.tables import Detections, GroundTruth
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


def about_unpaired(truth: GroundTruth, detections: Detections, scope: Scope) -> Iterator[Finding]:
    """Where names join the two sides, what has no detections may merely be spelled otherwise."""
    if len(detections.scores) == 0:
        return
    catalogue, scored = truth.catalogue, scope.labels_of(truth) >= 0
    labelled = occurs(truth.images[scored], len(scope.images))
    by_name = detections.paired_by_name
    yield from images_without_results(labelled, detections.images, catalogue, by_name)
    if not detections.paired_by_name:
        return
    count = len(catalogue.class_ids)
    lonely = occurs(truth.classes[scored], count) & ~occurs(detections.classes, count)
    if names := list(itertools.compress(catalogue.class_names, lonely)):
        message = f"no detections for {len(names):,} of the classes, whose objects count as missed"
        yield about_names("classes-without-detections", message, names)


def about_max_dets(truth: GroundTruth, matching: Matching) -> Iterator[Finding]:
    """Whether max_dets left detections out where it is lower than the number of objects."""
    protocol = matching.protocol
    if not matching.ranking.beyond_max_dets:
        return
    rows = np.flatnonzero(~matching.gt_ignore[0])
    labels = 0 if protocol.max_dets_per_image else matching.scope.labels_of(truth)[rows]
    cells = np.sort(truth.images[rows].astype(np.int64) << 32 | labels)
    limit = protocol.max_dets[-1]
    if surplus := int(np.count_nonzero(cells[limit:] == cells[: max(len(cells) - limit, 0)])):
        message = (
            f"{surplus:,} of the objects cannot be found under the limit of {limit} detections, "
            f"which left {matching.ranking.beyond_max_dets:,} out; see {option_name('max_dets')}"
        )
        yield finding("cap-cuts-objects", message, surplus)
