"""Which detections and objects enter the matching, and on what terms.

Everything that a protocol asks beyond the match rule itself is settled here, as flags on rows.
"""

from typing import NamedTuple

import numpy as np

from detmetrics.arrays import group_rows
from detmetrics.detection.federation_kernels import find_in_lists
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.ranking import sort_groups
from detmetrics.detection.scope import Scope
from detmetrics.findings import refusal
from detmetrics.formats.ids import UNLISTED
from detmetrics.geometry.pose_kernels import Poses
from detmetrics.native import F64, I32, I64, BoolGrid, Bools
from detmetrics.tables import ClassesInImages, Detections, GroundTruth

LEFT_OUT = np.int32(UNLISTED)


class Entry(NamedTuple):
    labels: I32  # by detection; UNLISTED for one that takes no part
    areas: F64  # by detection; NaN for one that is no false positive even when unmatched
    beyond_cap: int
    object_labels: I32
    counted: BoolGrid  # by area range and object: whether it must be found
    crowd: Bools  # by object: whether overlap is measured against the detection alone
    reusable: Bools  # by object: whether any number of detections can take it


def admit(truth: GroundTruth, detections: Detections, protocol: Protocol, scope: Scope) -> Entry:
    crowd = truth.crowd & (protocol.crowds == "regions")
    excused = truth.crowd & (protocol.crowds != "ordinary")
    if protocol.use_ignore_flag:
        excused |= truth.ignore | truth.difficult
    reusable = crowd if protocol.second_choice else excused
    if isinstance(truth.geometry, Poses):
        excused = excused | truth.geometry.blank

    labels, object_labels = scope.labels_of(detections), scope.labels_of(truth)
    areas, beyond_cap = detections.areas, 0
    if protocol.cap_spans_classes or protocol.federated:
        rows, starts = group_rows(detections.images, len(scope.images))
    if protocol.cap_spans_classes:
        surplus = _surplus(detections.scores, rows, starts, protocol.max_dets[-1])
        beyond_cap, labels = int(np.count_nonzero(labels[surplus] != UNLISTED)), labels.copy()
        labels[surplus] = UNLISTED
    if protocol.federated:
        checked, incomplete = _verdicts(truth, detections.classes, rows, starts)
        labels = np.where(checked & (areas > 0), labels, LEFT_OUT)
        object_labels = np.where(truth.areas > 0, object_labels, LEFT_OUT)
        areas = np.where(incomplete, np.nan, areas)

    counted = np.array([area.holds(truth.areas) for area in protocol.area_ranges])
    counted &= ~excused & (object_labels != UNLISTED)
    counted[1:] &= truth.sized
    return Entry(labels, areas, beyond_cap, object_labels, counted, crowd, reusable)


def _surplus(scores: F64, rows: I32, starts: I64, cap: int) -> I32:
    """The rows that are not among the best of their image."""
    counts = np.diff(starts)
    if counts.max() <= cap:
        return rows[:0]
    ranked = rows.copy()
    sort_groups(scores, ranked, starts)
    return ranked[np.arange(len(rows)) - starts[:-1].repeat(counts) >= cap]


def _verdicts(truth: GroundTruth, classes: I32, rows: I32, starts: I64) -> tuple[Bools, Bools]:
    """Whether each detection's class was looked for in its image, and whether only in part."""
    federation = truth.catalogue.federation
    if federation is None:
        raise refusal(
            "not-lvis",
            'the lvis protocol needs the lists "neg_category_ids" and '
            '"not_exhaustive_category_ids" in every image of the ground truth, and a "frequency" '
            "of r, c or f in every category",
        )

    def among(pairs: ClassesInImages) -> Bools:
        order, list_starts = group_rows(pairs.images, len(starts) - 1)
        scratch = np.zeros(len(truth.catalogue.class_ids) + 1, bool)
        found = np.zeros(len(classes), bool)
        find_in_lists(rows, starts, classes, pairs.classes[order], list_starts, scratch, found)
        return found

    real = truth.areas > 0
    checked = ClassesInImages(
        np.concatenate([truth.images[real], federation.absent.images]),
        np.concatenate([truth.classes[real], federation.absent.classes]),
    )
    return among(checked), among(federation.incomplete)
