"""The objects that a protocol treats as if they were not there."""

import zlib

import numpy as np

from detmetrics.detection.protocol import Protocol
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.native import Bools
from detmetrics.tables import GroundTruth
from detmetrics.util.arrays import occurs, repeats_among


def dropped_objects(truth: GroundTruth, protocol: Protocol) -> dict[str, Bools]:
    """By what they are."""
    dropped = {"crowds": truth.crowd} if protocol.crowds == "dropped" else {}
    if protocol.distinct_objects and len(truth.images):
        dropped["repeated_objects"] = _repeats(truth) & ~truth.crowd
    return dropped


def _repeats(truth: GroundTruth) -> Bools:
    """Those that equal an earlier one in image, class and region."""
    geometry, count = truth.geometry, len(truth.images)
    rows = np.column_stack([truth.images, truth.classes, truth.crowd, truth.boxes])
    if len(repeats := repeats_among(rows)) and isinstance(geometry, Masks):
        checksums = [
            zlib.crc32(geometry.text[start:stop].data) for start, stop in geometry.spans.tolist()
        ]
        repeats = repeats_among(np.column_stack([rows, checksums]))
    elif len(repeats) and isinstance(geometry, Poses | Quads):
        points = geometry.points if isinstance(geometry, Poses) else geometry.corners
        repeats = repeats_among(np.column_stack([rows, points.reshape(count, -1)]))
    return occurs(repeats.astype(np.int32), count)
