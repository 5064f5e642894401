"""Findings about how the inputs meet each other and the protocol."""

import itertools
from collections.abc import Iterator

import numpy as np

from detmetrics.arrays import occurs
from detmetrics.detection.matching import Matching
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.scope import Scope
from detmetrics.detection.summary import STANDARD_CAP, metrics_of
from detmetrics.diagnosis.symptoms import images_without_results
from detmetrics.findings import Finding, about_names
from detmetrics.formats.options import spelled
from detmetrics.tables import Detections, GroundTruth


def about_rules(truth: GroundTruth, protocol: Protocol) -> Iterator[Finding]:
    honour = spelled("use_ignore_flag")
    if not protocol.use_ignore_flag and (count := int((truth.ignore & ~truth.crowd).sum())):
        message = (
            f'{count:,} of the annotations have "ignore": 1, which has no effect, as in '
            f"pycocotools; to honour it, pass {honour}"
        )
        yield Finding("ignore-flag-unused", "warning", message, count)
    if not protocol.use_ignore_flag and (count := int(truth.difficult.sum())):
        message = (
            f"{count:,} of the objects are marked difficult, and {protocol.name} counts them "
            f"like any other; voc07 and voc12 excuse them, and so does {honour}"
        )
        yield Finding("difficult-counted", "note", message, count)
    if truth.catalogue.federation and not protocol.federated:
        message = (
            f"the ground truth is labelled as LVIS is, not for every class in every image, which "
            f"{protocol.name} does not allow for; pass {spelled('protocol', 'lvis')}"
        )
        yield Finding("federated-labels", "warning", message)
    if protocol.inclusive_pixels and not truth.in_pixels and not truth.geometry:
        message = (
            "VOC makes each box a pixel larger, which cannot be done without the images' sizes, "
            f"so its AP is a little lower here; give them with {spelled('images')}"
        )
        yield Finding("no-image-sizes", "warning", message)
    if protocol.summary == "coco":
        yield from _about_caps(protocol)


def _about_caps(protocol: Protocol) -> Iterator[Finding]:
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


def about_unpaired(truth: GroundTruth, detections: Detections, scope: Scope) -> Iterator[Finding]:
    """Where names join the two sides, what has no detections may merely be spelled otherwise."""
    if len(detections.scores) == 0:
        return
    catalogue, scored = truth.catalogue, scope.labels_of(truth) >= 0
    labelled = occurs(truth.images[scored], len(scope.images))
    yield from images_without_results(
        labelled, detections.images, catalogue, detections.paired_by_name
    )
    if not detections.paired_by_name:
        return
    count = len(catalogue.class_ids)
    lonely = occurs(truth.classes[scored], count) & ~occurs(detections.classes, count)
    if names := list(itertools.compress(catalogue.class_names, lonely)):
        message = f"no detections for {len(names):,} of the classes, whose objects count as missed"
        yield about_names("classes-without-detections", "warning", message, names)


def about_cap(truth: GroundTruth, matching: Matching) -> Iterator[Finding]:
    """Whether the cap left detections out where it is lower than the number of objects."""
    protocol = matching.protocol
    if not matching.ranking.beyond_cap:
        return
    rows = np.flatnonzero(matching.counted[0])
    labels = 0 if protocol.cap_spans_classes else matching.scope.labels_of(truth)[rows]
    cells, cap = np.sort(truth.images[rows].astype(np.int64) << 32 | labels), protocol.max_dets[-1]
    if surplus := int(np.count_nonzero(cells[cap:] == cells[: max(len(cells) - cap, 0)])):
        message = (
            f"{surplus:,} of the objects cannot be found under the cap of {cap} detections, which "
            f"left {matching.ranking.beyond_cap:,} out; see {spelled('max_dets')}"
        )
        yield Finding("cap-cuts-objects", "note", message, surplus)
