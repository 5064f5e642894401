"""Whether two sides that agree on the regions call them by different labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detmetrics.findings import MOST_EXAMPLES, excerpt
from detmetrics.native import F64, I32, I64

FAIR_OVERLAP = 0.3  # between the regions of a predicted label and of a true one
FAR_BETTER = 4
DEVIATIONS = 3.5  # standard ones, from the agreement that chance gives
NEARLY_ALL = 0.85  # of the pairs that chance leaves: all that a small sample can show


class Reassignment(NamedTuple):
    moves: dict[int, int]  # the true label that each of some predicted ones stands for
    weight: float  # of the pairs that agree only after those moves
    kept: int  # how many true labels agree with their namesakes
    true_labels: int


def reassignment(
    truth: I32 | I64, predicted: I32 | I64, weights: F64 | I64, least: float = 0
) -> Reassignment:
    """From weighted pairs of labels: pixels, or detections beside the objects under them.

    A predicted label moves to a true one if each overlaps the other most, and fairly well, and
    both overlap their namesakes far less. Weakness spreads a label over many others, and
    confusion leaves part of it where it belongs, so neither makes a move. Nor does a weight
    below the `least`.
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
    moved = is_mutual & (overlaps >= needed) & (shared >= least)
    moves = dict(zip(labels[columns[moved]].tolist(), labels[rows[moved]].tolist(), strict=True))
    kept = int(np.count_nonzero(as_written >= FAIR_OVERLAP))
    return Reassignment(moves, float(shared[moved].sum()), kept, len(set(rows.tolist())))


def is_beyond_chance(truth: I32 | I64, predicted: I32 | I64, chosen_moves: int = 0) -> bool:
    """Whether pairs of labels agree more than those of a model that ignores the image would.

    Each move that was chosen to suit these very pairs takes more evidence.
    """
    labels, places = np.unique(np.append(truth, predicted), return_inverse=True)
    true_counts, counts = (np.bincount(own, minlength=len(labels)) for own in np.split(places, 2))
    total = max(len(truth), 1)
    by_chance = true_counts @ counts / total
    gain, spread = (
        np.count_nonzero(truth == predicted) - by_chance,
        np.sqrt(by_chance * (1 - by_chance / total)),
    )
    needed = min(NEARLY_ALL * (total - by_chance), (DEVIATIONS + chosen_moves / 2) * spread)
    return bool(gain > 0 and gain >= needed)


def is_systematic(found: Reassignment) -> bool:
    """A model may take one class for another throughout, but not many, nor two for each other."""
    return _are_many(found) or bool(exchanged(found.moves))


def _are_many(found: Reassignment) -> bool:
    moved = len(found.moves)
    return moved > max(1, found.kept) and 3 * moved >= found.true_labels


def exchanged(moves: dict[int, int]) -> dict[int, int]:
    """The moves that lead round in a circle."""
    while loose := set(moves.values()) - set(moves):
        moves = {start: end for start, end in moves.items() if end not in loose}
    return moves


def describe_moves(found: Reassignment, name_of: Callable[[int], object]) -> str:
    """Of a systematic reassignment, without the moves that are mere confusion beside it."""
    moves = found.moves if _are_many(found) else exchanged(found.moves)
    shown = [
        f"{excerpt(name_of(predicted))} lies on {excerpt(name_of(true))}"
        for predicted, true in list(moves.items())[:MOST_EXAMPLES]
    ]
    more = f", and {len(moves) - len(shown):,} more" if len(moves) > len(shown) else ""
    return f"the predicted {', '.join(shown)}{more}"


def completed(
    found: Reassignment, truth: I64, predicted: I64, weights: F64 | I64
) -> dict[int, int]:
    """The moves that matter, with the likeliest free place for each label that they displace."""
    moves = dict(found.moves if _are_many(found) else exchanged(found.moves))
    for row in np.argsort(-weights, kind="stable").tolist() if _are_many(found) else ():
        start, end = int(predicted[row]), int(truth[row])
        if start >= 0 and start not in moves and end not in moves.values():
            moves[start] = end
    return {start: end for start, end in moves.items() if start != end}
