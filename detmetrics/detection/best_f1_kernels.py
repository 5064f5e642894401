"""Precision and recall as functions of the score, with straight lines between the detections."""

from typing import NamedTuple

from detmetrics.native import F64, I32, I64, Bools, F64Grid, helper, kernel


class Outcomes(NamedTuple):
    """The true and the false positives, by label and falling score."""

    label_starts: I64
    scores: F64
    is_tp: Bools
    images: I32


@kernel
def sample_by_score(
    outcomes: Outcomes, weights: I64, levels: F64, precision: F64Grid, tp: F64Grid
) -> None:
    """By label and rising level of the score. Each image counts as often as its weight says."""
    for label in range(len(tp)):
        level, found, kept, last_score = len(levels) - 1, 0, 0, 0.0
        for rank in range(outcomes.label_starts[label], outcomes.label_starts[label + 1]):
            copies, score = weights[outcomes.images[rank]], outcomes.scores[rank]
            if copies == 0:
                continue
            is_tp = int(outcomes.is_tp[rank])
            while level >= 0 and levels[level] > score:
                if kept:
                    share = (last_score - levels[level]) / (last_score - score)
                    precision[label, level] = _between(
                        found / kept, (found + is_tp) / (kept + 1), share
                    )
                    tp[label, level] = found + is_tp * share
                else:  # above the best score
                    precision[label, level], tp[label, level] = 1.0, 0.0
                level -= 1
            found, kept, last_score = found + copies * is_tp, kept + copies, score
        for lower in range(level + 1):
            precision[label, lower], tp[label, lower] = found / max(kept, 1), found


@helper
def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share
