"""Counting what each side holds that the score does not."""

import numpy as np

from detmetrics.detection.dropped import dropped_objects
from detmetrics.detection.matching import Matching
from detmetrics.native import Bools
from detmetrics.tables import Instances, Sides
from detmetrics.util.ids import UNLISTED
from detmetrics.util.input_records import (
    BATCHES,
    GROUND_TRUTH,
    PREDICTIONS,
    InputRecord,
    leaving_out,
    nonzero,
)


def input_records(sides: Sides, matching: Matching) -> dict[str, InputRecord]:
    """The readers' records, with all that the scope and the protocol leave out or ignore."""
    truth, detections, _ = sides
    scope, count = matching.scope, np.count_nonzero
    in_scope = scope.labels_of(truth) >= 0
    ignored, left_out = in_scope & matching.gt_ignore[0], _unscored(truth, in_scope, "objects")
    for what, dropped in dropped_objects(truth, matching.protocol).items():
        left_out[what] = int(count(in_scope & dropped))
        ignored &= ~dropped
    truth_record = leaving_out(truth.record, images=count(~scope.images), **left_out)
    crowds = count(ignored & truth.crowd)
    counts = nonzero(crowds=crowds, other_objects=count(ignored) - crowds)
    truth_record["ignored"] = truth.record.get("ignored", {}) | counts

    ranked, beyond = len(matching.ranking.rows), matching.ranking.beyond_max_dets
    record = leaving_out(detections.record, detections_beyond_max_dets=beyond)
    if ranked + beyond < len(detections.scores):
        in_scope = scope.labels_of(detections) >= 0
        unchecked = count(in_scope) - ranked - beyond  # by LVIS's or Open Images' rules
        unscored = _unscored(detections, in_scope, "detections")
        record = leaving_out(record, **unscored, detections_of_unchecked_classes=unchecked)
    return {GROUND_TRUTH: truth_record, PREDICTIONS: record}


def _unscored(table: Instances, in_scope: Bools, noun: str) -> dict[str, int]:
    if table.record.get("format") == BATCHES:  # whose reader has counted its repeats and padding
        return {}
    images, classes = table.images[~in_scope], table.classes[~in_scope]
    counts = {
        "on_unknown_images": images == UNLISTED,
        "of_unknown_classes": (images >= 0) & (classes == UNLISTED),
        "not_selected": (images >= 0) & (classes >= 0),
    }
    return {f"{noun}_{reason}": int(rows.sum()) for reason, rows in counts.items()}
