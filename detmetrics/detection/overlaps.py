"""Overlaps between detections and objects, whatever their kind of region."""

from collections.abc import Iterator

import numpy as np

from detmetrics import threads
from detmetrics.arrays import group_rows
from detmetrics.detection.overlap_kernels import Pairs, Regions, find_pairs
from detmetrics.detection.ranking import Ranking
from detmetrics.detection.scope import Scope
from detmetrics.geometry.masks import paired_ious
from detmetrics.native import I32
from detmetrics.tables import Detections, GroundTruth, Instances

PAIRS_AT_A_TIME = 1 << 15


class Overlaps:
    """Pairs each detection with the objects of its image and label."""

    def __init__(
        self,
        truth: GroundTruth,
        object_labels: I32,
        detections: Detections,
        labels: I32,
        scope: Scope,
    ) -> None:
        self._truth, self._detections, self._labels = truth, detections, labels
        rows, _ = group_rows(object_labels, len(scope.label_ids), scope.rows_by_image(truth))
        rows, starts = group_rows(truth.images, len(scope.images), rows)
        self._objects, self._crowd = _regions(truth, object_labels, rows), truth.crowd.take(rows)
        self._room = PAIRS_AT_A_TIME + int(np.diff(starts).max())

    def at_least(self, lowest: float, ranking: Ranking, places: I32) -> Iterator[Pairs]:
        """One or more batches of pairs, which include all those with IoU >= lowest.

        Each batch overwrites the last. The places must go by image and then by place.
        """
        regions = _regions(self._detections, self._labels, ranking.rows.take(places))
        indices, ious = np.empty((3, self._room), np.int32), np.empty(self._room)
        room = Pairs(indices[0], indices[1], indices[2], ious)
        cursors = np.zeros(2, np.int64)
        cursors[1] = self._objects.cells.searchsorted(regions.cells[0]) if len(places) else 0
        while True:
            threads.stop_if_abandoned()
            count = find_pairs(regions, places, self._objects, self._crowd, lowest, room, cursors)
            pairs = Pairs._make(column[:count] for column in room)
            self._refine(pairs)
            yield pairs
            if cursors[0] == len(places):
                return

    def _refine(self, pairs: Pairs) -> None:
        """With masks, replace each upper bound by the IoU itself."""
        masks, others = self._detections.masks, self._truth.masks
        if masks and others:
            images = self._truth.images.take(pairs.objects).astype(np.int64)
            order = np.argsort(images << 32 | pairs.objects)  # one image's masks lie close together
            rows, other_rows = pairs.detections.take(order), pairs.objects.take(order)
            pairs.ious[order] = paired_ious(masks, rows, others, other_rows, self._truth.crowd)


def _regions(table: Instances, labels: I32, rows: I32) -> Regions:
    """Gathering first is quicker than letting the kernel wait for each row in turn."""
    cells = table.images.take(rows).astype(np.int64) << 32 | labels.take(rows)
    pixels = table.masks.areas.take(rows) if table.masks else np.empty(0)
    return Regions(cells, rows, table.boxes.take(rows, axis=0), pixels)
