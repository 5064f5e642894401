"""What a threshold is chosen for, and which operating point serves that best."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import bad_option, excerpt
from detmetrics.native import Bools
from detmetrics.stats.operating_points import OperatingPoints
from detmetrics.util.options import check_number

KEEP_NOTHING = -1  # in place of a point's index
LARGEST_WEIGHT = 10**9


class Choice(NamedTuple):
    point: int
    met: bool  # otherwise the point is the one that comes closest


class Goal(NamedTuple):
    description: str
    pick: Callable[[OperatingPoints, int], Choice]  # given the number of images

    def choose(self, points: OperatingPoints, images: int) -> Choice:
        """Of equally good points, the one with the highest threshold."""
        if not points.true_positives[-1:].any():
            return Choice(KEEP_NOTHING, False)
        return self.pick(points, images)


def make_goal(
    beta: float | None,
    precision: float | None,
    recall: float | None,
    fp_per_image: float | None,
    break_even: bool,
    costs: Sequence[float] | None,
) -> Goal:
    goals = []
    if beta is not None:
        check_number("beta", beta, 0, LARGEST_WEIGHT)
        goals.append(Goal(f"best F{beta:g}", partial(_best_f_score, beta)))
    if precision is not None:
        check_number("precision", precision, 0, 1)
        goals.append(Goal(f"a precision of {precision:g}", partial(_at_precision, precision)))
    if recall is not None:
        check_number("recall", recall, 0, 1)
        goals.append(Goal(f"a recall of {recall:g}", partial(_at_recall, recall)))
    if fp_per_image is not None:
        check_number("fp_per_image", fp_per_image, 0)
        description = f"at most {fp_per_image:g} false positives per image"
        goals.append(Goal(description, partial(_within_budget, fp_per_image)))
    if break_even:
        goals.append(Goal("equal precision and recall", _at_break_even))
    if costs is not None:
        if np.shape(costs) != (2,):
            raise bad_option(f"costs is {excerpt(costs)}; give those of a miss and a false alarm")
        for cost in costs:
            check_number("a cost", cost, 0, LARGEST_WEIGHT)
        description = "lowest cost, at {:g} for a miss and {:g} for a false alarm".format(*costs)
        goals.append(Goal(description, partial(_cheapest, costs[0], costs[1])))
    if len(goals) > 1:
        raise bad_option(f"give one goal, not {' and '.join(g.description for g in goals)}")
    return goals[0] if goals else Goal("best F1", partial(_best_f_score, 1))


def _best_f_score(beta: float, points: OperatingPoints, images: int) -> Choice:
    return Choice(int(points.f_score(beta).argmax()), True)


def _at_precision(target: float, points: OperatingPoints, images: int) -> Choice:
    precision = points.precision
    best = precision.max()
    return Choice(_best(points.true_positives, precision >= min(target, best)), best >= target)


def _at_recall(target: float, points: OperatingPoints, images: int) -> Choice:
    recall = points.recall
    return Choice(_best(points.precision, recall >= min(target, recall[-1])), recall[-1] >= target)


def _within_budget(budget: float, points: OperatingPoints, images: int) -> Choice:
    allowed = (points.false_positives / images <= budget) & (points.true_positives > 0)
    met = bool(allowed.any())
    return Choice(_best(points.true_positives, allowed) if met else KEEP_NOTHING, met)


def _at_break_even(points: OperatingPoints, images: int) -> Choice:
    """The two cross where as many detections are kept as there are objects."""
    detections = points.true_positives[-1] + points.false_positives[-1]
    return Choice(points.break_even(), detections >= points.positives)


def _cheapest(miss: float, false_alarm: float, points: OperatingPoints, images: int) -> Choice:
    savings = miss * points.true_positives - false_alarm * points.false_positives
    return Choice(int(savings.argmax()) if savings.max() > 0 else KEEP_NOTHING, True)


def _best(values: NDArray[Any], allowed: Bools) -> int:
    return int(np.where(allowed, values, -1).argmax())
