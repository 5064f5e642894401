"""The named numbers of a protocol, overall and for each class."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.detection.best_f1 import BestF1, best_f1_cells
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
    at_best_f1 = best_f1_cells(summary)
    on_curves = [row for row in summary if row not in at_best_f1]
    is_plain_mean = matching.protocol.integrator.average == "mean"

    def score_curves(area: int, max_dets: int) -> dict[SummaryRow, Score]:
        rows = [row for row in on_curves if (row.area, row.max_dets) == (area, max_dets)]
        needs_levels = is_plain_mean and any(row.is_precision for row in rows)
        labels, samples = sample_curves(matching, area, max_dets, precision=needs_levels)
        precision = samples.precision if is_plain_mean else samples.average_precision

        def cells(row: SummaryRow) -> NDArray[np.float64]:
            own = precision if row.is_precision else samples.recall
            return own if row.metric.iou is None else own[list(row.thresholds)]

        return {row: _score(row, matching.scope, labels, cells(row)) for row in rows}

    def score_best_f1(cell: tuple[int, int, int]) -> dict[SummaryRow, Score]:
        objects, one_image = matching.object_counts[cell[1]], np.zeros_like(matching.ranking.rows)
        scores = BestF1(matching, one_image, *cell).scores(np.ones(1, np.int64), objects)
        labels = np.flatnonzero(objects)
        return {
            row: _score(row, matching.scope, labels, scores[row.metric.reducer][labels])
            for row, own in at_best_f1.items()
            if own == cell
        }

    selections = dict.fromkeys((row.area, row.max_dets) for row in on_curves)
    tasks = [partial(score_curves, *selection) for selection in selections]
    tasks += [partial(score_best_f1, cell) for cell in set(at_best_f1.values())]
    parts = threads.run("summarising", lambda task: task(), tasks)
    scores = {row: score for part in parts for row, score in part.items()}
    return {row: scores[row] for row in summary}


def _score(row: SummaryRow, scope: Scope, labels: I64, cells: NDArray[np.float64]) -> Score:
    """The last axis of the cells goes by label."""
    if row.metric.frequency:
        covered = row.covers(scope.label_frequencies)[labels]
        labels, cells = labels[covered], cells.compress(covered, axis=-1)
    by_label = np.full(len(scope.label_ids), np.nan)
    if not cells.size:
        return Score(np.nan, by_label)
    # Means over flat copies add in the same order as pycocotools, to the last bit.
    by_label[labels] = cells.reshape(-1, len(labels)).T.copy().mean(axis=1)
    return Score(float(cells.ravel().mean()), by_label)
