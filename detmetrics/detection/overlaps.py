"""Overlaps between detections and objects, whatever their kind of region."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detmetrics import threads
from detmetrics.arrays import gather, group_rows
from detmetrics.detection.overlap_kernels import Cells, Pairs, fill_cells, find_pairs
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.scope import Scope
from detmetrics.geometry.masks import paired_ious
from detmetrics.geometry.pose_kernels import MOST_FROM_FAR, Poses
from detmetrics.geometry.poses import paired_oks, reach_of
from detmetrics.geometry.quads import Quads, paired_quad_ious
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.native import I32, Bools
from detmetrics.tables import Detections, GroundTruth, Instances

PAIRS_AT_A_TIME = 1 << 15


class Sides(NamedTuple):
    """What is compared with what, by row. An object labelled UNLISTED takes no part."""

    labels: I32
    object_labels: I32
    crowd: Bools  # whether overlap with an object is measured against the detection alone


class Overlaps:
    """Pairs each detection with the objects of its image and label."""

    def __init__(
        self,
        truth: GroundTruth,
        detections: Detections,
        sides: Sides,
        protocol: Protocol,
        scope: Scope,
    ) -> None:
        self._truth, self._detections, self._sides = truth, detections, sides
        self._sigmas = protocol.sigmas
        self._add_a_pixel = protocol.inclusive_pixels and truth.in_pixels and not truth.geometry
        rows, _ = group_rows(sides.object_labels, len(scope.label_ids), scope.rows_by_image(truth))
        rows, starts = group_rows(truth.images, len(scope.images), rows)
        self._objects = self._cells(truth, sides.object_labels, rows)
        self._crowd = sides.crowd.take(rows)
        self._room = PAIRS_AT_A_TIME + int(np.diff(starts).max())

    def at_least(self, lowest: float, rows: I32, places: I32) -> Iterator[Pairs]:
        """One or more batches of pairs, which include all those with IoU >= lowest.

        Each batch overwrites the last. The detections must go by image and then by label.
        """
        own = self._cells(self._detections, self._sides.labels, rows)
        indices, ious = np.empty((3, self._room), np.int32), np.empty(self._room)
        room = Pairs(indices[0], indices[1], indices[2], ious)
        cursors = np.zeros(2, np.int64)
        cursors[1] = self._objects.cells.searchsorted(own.cells[0]) if len(places) else 0
        by_box = lowest
        if isinstance(self._truth.geometry, Poses):  # boxes tell only whether any point is near
            by_box = sys.float_info.min if lowest > MOST_FROM_FAR else 0.0
        while True:
            threads.stop_if_abandoned()
            count = find_pairs(own, places, self._objects, self._crowd, by_box, room, cursors)
            pairs = Pairs._make(column[:count] for column in room)
            self._refine(pairs, lowest)
            yield pairs
            if cursors[0] == len(places):
                return

    def _refine(self, pairs: Pairs, lowest: float) -> None:
        """Unless the regions are plain boxes, replace each upper bound by the overlap itself."""
        rows, other_rows, crowd = pairs.detections, pairs.objects, self._sides.crowd
        match self._detections.geometry, self._truth.geometry:
            case Masks() as masks, Masks() as others:
                images = self._truth.images.take(other_rows).astype(np.int64)
                order = np.argsort(images << 32 | other_rows)  # an image's masks lie close together
                rows, other_rows = rows.take(order), other_rows.take(order)
                pairs.ious[order] = paired_ious(masks, rows, others, other_rows, crowd)
            case Quads() as quads, Quads() as other_quads:
                pairs.ious[:] = paired_quad_ious(quads, rows, other_quads, other_rows, crowd)
            case Poses() as poses, Poses() as objects:
                pairs.ious[:] = paired_oks(poses, rows, objects, other_rows, self._sigmas, lowest)

    def _cells(self, table: Instances, labels: I32, rows: I32) -> Cells:
        shapes = table.geometry
        areas = gather(shapes.areas, rows) if isinstance(shapes, Masks | Quads) else np.empty(0)
        cells = Cells(np.empty(len(rows), np.int64), rows, np.empty((len(rows), 4)), areas)
        boxes = shapes.extents if isinstance(shapes, Poses) else table.boxes
        fill_cells(table.images, labels, boxes, cells)
        if isinstance(shapes, Poses) and table is self._truth:
            cells.boxes[:] = reach_of(shapes, rows, self._sigmas)
        elif isinstance(shapes, Poses) or self._add_a_pixel:  # a pose's extent is then never flat
            cells.boxes[:, 2:] += 1
        return cells
