"""The named numbers of a protocol, overall and for each class."""

from typing import NamedTuple

import numpy as np

from detmetrics.detection.curve_kernels import Samples
from detmetrics.detection.curves import sample_curves
from detmetrics.detection.matching import Matching
from detmetrics.detection.metrics import SummaryRow
from detmetrics.detection.scope import Scope
from detmetrics.native import F64, I64
from detmetrics.util import threads


class Score(NamedTuple):
    overall: float
    by_label: F64


def summarise(matching: Matching) -> dict[SummaryRow, Score]:
    summary = matching.protocol.summary

    def score_selection(selection: tuple[int, int]) -> dict[SummaryRow, Score]:
        rows = [row for row in summary if (row.area, row.max_dets) == selection]
        needs_precision = any(row.is_precision for row in rows)
        labels, samples = sample_curves(matching, *selection, precision=needs_precision)
        return {row: _score(row, matching.scope, labels, samples) for row in rows}

    selections = list(dict.fromkeys((row.area, row.max_dets) for row in summary))
    parts = threads.run("summarising", score_selection, selections)
    scores = {row: score for part in parts for row, score in part.items()}
    return {row: scores[row] for row in summary}


def _score(row: SummaryRow, scope: Scope, labels: I64, samples: Samples) -> Score:
    cells = samples.precision if row.is_precision else samples.recall
    if row.metric.iou is not None:
        cells = cells[list(row.thresholds)]
    if row.metric.frequency:
        covered = row.covers(scope.label_frequencies)[labels]
        labels, cells = labels[covered], cells.compress(covered, axis=-1)
    by_label = np.full(len(scope.label_ids), np.nan)
    if not cells.size:
        return Score(np.nan, by_label)
    # Means over flat copies add in the same order as pycocotools, to the last bit.
    by_label[labels] = cells.reshape(-1, len(labels)).T.copy().mean(axis=1)
    return Score(float(cells.ravel().mean()), by_label)
