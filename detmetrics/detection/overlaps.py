"""Pairing detections with the objects that they could match, whatever their kind of region."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detmetrics.detection.overlap_kernels import CellRows, Pairs, fill_cells, find_pairs
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.scope import Scope
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.gaussians import Gaussians
from detmetrics.geometry.iou_types import IOU_TYPES, PROBIOU, Geometry, IouType, IouTypeName
from detmetrics.geometry.poses import BODY_SHARE, Poses
from detmetrics.geometry.quads import Quads
from detmetrics.geometry.terms import Terms
from detmetrics.native import I32, Bools
from detmetrics.tables import Instances, Sides
from detmetrics.util import threads
from detmetrics.util.arrays import group_rows
from detmetrics.util.ids import UNLISTED

PAIRS_AT_A_TIME = 1 << 15


class Participants(NamedTuple):
    """What is compared with what, by row. An object labelled UNLISTED takes no part."""

    labels: I32
    object_labels: I32
    crowd: Bools  # whether overlap with an object is measured against the detection alone


class Overlaps:
    """Pairs each detection with the objects of its image and label."""

    def __init__(self, sides: Sides, who: Participants, protocol: Protocol, scope: Scope) -> None:
        (truth, detections, iou_type), (labels, object_labels, crowd) = sides, who
        self._truth, self._detections, self._labels = truth, detections, labels
        self._iou_type = iou_type_under(protocol, iou_type)
        self._detected, self._labelled = _as_compared(sides, protocol)
        if protocol.overlap == "ultralytics" and isinstance(truth.geometry, Poses):
            object_labels = np.where(truth.geometry.unlabelled, np.int32(UNLISTED), object_labels)
        extra_pixel = protocol.inclusive_pixels and truth.in_pixels
        self._terms = Terms(
            crowd, truth.images, protocol.sigmas, extra_pixel, protocol.dilation_ratio
        )
        rows = scope.rows_by_image(truth)
        if protocol.first_of_equals and protocol.second_choice:  # where the matcher takes the last
            rows = rows[::-1].copy()
        rows, _ = group_rows(object_labels, len(scope.label_ids), rows)
        rows, starts = group_rows(truth.images, len(scope.images), rows)
        self._objects = self._cells(truth, object_labels, rows)
        self._crowd = crowd.take(rows)
        self._room = PAIRS_AT_A_TIME + int(np.diff(starts).max())

    def at_least(self, lowest: float, rows: I32, ranks: I32) -> Iterator[Pairs]:
        """One or more batches of pairs, which include all those with a similarity >= lowest.

        Each batch overwrites the last. The detections must go by image and then by label.
        """
        own = self._cells(self._detections, self._labels, rows)
        indices, ious = np.empty((3, self._room), np.int32), np.empty(self._room)
        room = Pairs(indices[0], indices[1], indices[2], ious)
        cursors = np.zeros(2, np.int64)
        cursors[1] = self._objects.cells.searchsorted(own.cells[0]) if len(ranks) else 0
        by_box, similarity = self._iou_type.least_box_iou(lowest), self._iou_type.similarity
        while True:
            threads.stop_if_abandoned()
            count = find_pairs(own, ranks, self._objects, self._crowd, by_box, room, cursors)
            pairs = Pairs._make(column[:count] for column in room)
            if similarity:  # it replaces the upper bounds
                compared = self._detected, pairs.detections, self._labelled, pairs.objects
                pairs.ious[:] = similarity(*compared, self._terms, lowest)
            yield pairs
            if cursors[0] == len(ranks):
                return

    def _cells(self, table: Instances, labels: I32, rows: I32) -> CellRows:
        """Gathering first is quicker than waiting for each row in the search."""
        fill_cells(table.images, labels, rows, cells := np.empty(len(rows), np.int64))
        are_objects = table is self._truth
        regions = self._labelled if are_objects else self._detected
        return CellRows(cells, rows, *regions.bounds(rows, self._terms, are_objects))


def iou_type_under(protocol: Protocol, name: IouTypeName) -> IouType:
    return PROBIOU if (protocol.overlap, name) == ("ultralytics", "obb") else IOU_TYPES[name]


def _as_compared(
    sides: Sides, protocol: Protocol
) -> tuple[Geometry | Gaussians, Geometry | Gaussians]:
    """The regions of the detections and of the objects."""
    detected, labelled = sides.detections.geometry, sides.truth.geometry
    if protocol.overlap == "ultralytics":
        if isinstance(labelled, Poses):
            return detected, labelled._replace(areas=Boxes(labelled.boxes).areas * BODY_SHARE)
        if isinstance(detected, Quads) and isinstance(labelled, Quads):
            in_pixels = sides.truth.in_pixels
            return Gaussians.of(detected, in_pixels), Gaussians.of(labelled, in_pixels)
    return detected, labelled
