"""Whether two sides that agree on the regions call them by different labels."""

from typing import NamedTuple

import numpy as np

from detmetrics.native import F64, I64

FAIR_OVERLAP = 0.3  # between the regions of a predicted label and of a true one
FAR_BETTER = 4


class Reassignment(NamedTuple):
    moves: dict[int, int]  # the true label that each of some predicted ones stands for
    weight: float  # of the pairs that agree only after those moves
    kept: int  # how many labels agree as they are


def reassignment(truth: I64, predicted: I64, weights: F64 | I64) -> Reassignment:
    """From weighted pairs of labels: pixels, or detections beside the objects under them.

    A predicted label moves to a true one if each overlaps the other most, and fairly well, and
    both overlap their namesakes far less. Weakness spreads a label over many others, and
    confusion leaves part of it where it belongs, so neither makes a move.
    """
    labels, places = np.unique(np.append(truth, predicted), return_inverse=True)
    count = len(labels)
    cells, cell_of = np.unique(
        places[: len(truth)] * count + places[len(truth) :], return_inverse=True
    )
    rows, columns = np.divmod(cells, max(count, 1))
    shared = np.bincount(cell_of, weights, len(cells))
    true_totals, predicted_totals = (np.bincount(each, shared, count) for each in (rows, columns))
    overlaps = shared / (true_totals[rows] + predicted_totals[columns] - shared)

    as_written, best_of_true, best_of_predicted = np.zeros((3, count))
    as_written[rows[rows == columns]] = overlaps[rows == columns]
    np.maximum.at(best_of_true, rows, overlaps)
    np.maximum.at(best_of_predicted, columns, overlaps)
    is_mutual = (overlaps == best_of_true[rows]) & (overlaps == best_of_predicted[columns])
    needed = np.maximum(
        FAR_BETTER * np.maximum(as_written[rows], as_written[columns]), FAIR_OVERLAP
    )
    moved = is_mutual & (overlaps >= needed)
    moves = dict(zip(labels[columns[moved]].tolist(), labels[rows[moved]].tolist(), strict=True))
    kept = int(np.count_nonzero(as_written >= FAIR_OVERLAP))
    return Reassignment(moves, float(shared[moved].sum()), kept)


def is_systematic(found: Reassignment) -> bool:
    """A model may take one class for another throughout, but not most, and not two for each other."""
    return bool(exchanged(found.moves)) or len(found.moves) >= max(2, found.kept)


def exchanged(moves: dict[int, int]) -> dict[int, int]:
    """The moves that lead round in a circle."""
    while loose := set(moves.values()) - set(moves):
        moves = {start: end for start, end in moves.items() if end not in loose}
    return moves
