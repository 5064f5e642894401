"""Which detections and objects take part in the matching, and which are ignored.

Everything that a protocol asks beyond the match rule itself is settled here, as flags on rows.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detmetrics.detection.dropped import dropped_objects
from detmetrics.detection.federation_kernels import find_in_lists
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.ranking import sort_groups
from detmetrics.detection.scope import Scope
from detmetrics.findings import input_error
from detmetrics.geometry.poses import Poses
from detmetrics.native import F64, I32, I64, BoolGrid, Bools
from detmetrics.tables import ClassesInImages, Detections, GroundTruth
from detmetrics.util.arrays import group_rows, joined_columns
from detmetrics.util.ids import UNLISTED

LEFT_OUT = np.int32(UNLISTED)


class MatchFlags(NamedTuple):
    labels: I32  # by detection; UNLISTED for one that takes no part
    areas: F64  # by detection; NaN for one that is no false positive even when unmatched
    beyond_max_dets: int
    object_labels: I32
    gt_ignore: BoolGrid  # by area range and object: whether it need not be found
    crowd: Bools  # by object: whether overlap is measured against the detection alone
    reusable: Bools  # by object: whether any number of detections can take it
    groups: Bools  # by object: whether it absorbs detections, of which the best finds it


def match_flags(
    truth: GroundTruth, detections: Detections, protocol: Protocol, scope: Scope
) -> MatchFlags:
    groups = truth.crowd & (protocol.crowds == "groups")
    crowd = groups | truth.crowd & (protocol.crowds == "regions")
    flagged = (truth.ignore | truth.difficult) & bool(protocol.use_ignore_flag)
    ignored = flagged | truth.crowd & (protocol.crowds != "ordinary")
    reusable = crowd if protocol.second_choice else ignored
    if isinstance(truth.geometry, Poses) and protocol.overlap == "exact":
        ignored = ignored | truth.geometry.blank

    labels, object_labels = scope.labels_of(detections), scope.labels_of(truth)
    areas, beyond_max_dets = detections.areas, 0
    for dropped in dropped_objects(truth, protocol).values():
        object_labels = np.where(dropped, LEFT_OUT, object_labels)
    if protocol.max_dets_per_image or protocol.federated or protocol.verified_classes:
        rows, starts = group_rows(detections.images, len(scope.images))
    if protocol.max_dets_per_image:
        beyond = _beyond_max_dets(detections.scores, rows, starts, protocol.max_dets[-1])
        beyond_max_dets, labels = int(np.count_nonzero(labels[beyond] != UNLISTED)), labels.copy()
        labels[beyond] = UNLISTED
    if protocol.federated:
        checked, incomplete = _checked_classes(truth, detections.classes, rows, starts)
        labels = np.where(checked & (areas > 0), labels, LEFT_OUT)
        object_labels = np.where(truth.areas > 0, object_labels, LEFT_OUT)
        areas = np.where(incomplete, np.nan, areas)
    if protocol.verified_classes:
        lists = [(truth.images, truth.classes), *filter(None, [truth.verified])]
        verified = _among(truth, lists, detections.classes, rows, starts)
        labels = np.where(verified & (areas > 0), labels, LEFT_OUT)

    gt_ignore = np.array([~area.holds(truth.areas) for area in protocol.area_ranges])
    gt_ignore |= ignored | (object_labels == UNLISTED)
    gt_ignore[1:] |= not truth.sized
    groups &= ~flagged & (object_labels != UNLISTED)
    of_objects = object_labels, gt_ignore, crowd, reusable, groups
    return MatchFlags(labels, areas, beyond_max_dets, *of_objects)


def _beyond_max_dets(scores: F64, rows: I32, starts: I64, max_dets: int) -> I32:
    """The rows that are not among the best of their image."""
    counts = np.diff(starts)
    if counts.max() <= max_dets:
        return rows[:0]
    ranked = rows.copy()
    sort_groups(scores, ranked, starts)
    return ranked[np.arange(len(rows)) - starts[:-1].repeat(counts) >= max_dets]


def _checked_classes(
    truth: GroundTruth, classes: I32, rows: I32, starts: I64
) -> tuple[Bools, Bools]:
    """Whether each detection's class was looked for in its image, and whether only in part."""
    federation = truth.catalogue.federation
    if federation is None:
        raise input_error(
            "not-lvis",
            'the lvis protocol needs the lists "neg_category_ids" and '
            '"not_exhaustive_category_ids" in every image of the ground truth, and a "frequency" '
            "of r, c or f in every category",
        )
    real = truth.areas > 0
    checked = [(truth.images[real], truth.classes[real]), federation.absent]
    return (
        _among(truth, checked, classes, rows, starts),
        _among(truth, [federation.incomplete], classes, rows, starts),
    )


def _among(
    truth: GroundTruth, lists: Iterable[tuple[I32, I32]], classes: I32, rows: I32, starts: I64
) -> Bools:
    """Whether each detection's image and class are among these. `rows` go by image."""
    listed = ClassesInImages._make(joined_columns(lists))
    order, list_starts = group_rows(listed.images, len(starts) - 1)
    scratch = np.zeros(len(truth.catalogue.class_ids) + 1, bool)
    found = np.zeros(len(classes), bool)
    find_in_lists(rows, starts, classes, listed.classes[order], list_starts, scratch, found)
    return found
