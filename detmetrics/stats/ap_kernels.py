"""The one integrator of precision-recall curves.

Precision only peaks at true positives, so a curve needs points only there. Point 0 is its start.
"""

from typing import NamedTuple

from detmetrics.native import F64, I64, helper, kernel


class IntegrationRule(NamedTuple):
    levels: F64  # of recall, at which precision is averaged; with none, AP is the exact area
    epsilon: float  # added to the denominator of precision
    interpolated: bool  # whether each precision is first raised to the best at or after it


class CurveBuffer(NamedTuple):
    """Room for one curve."""

    tp: I64  # by point: the true positives so far
    precision: F64  # by point
    weight_up_to: F64  # by number of true positives: the levels that it reaches, or else itself
    tp_to_reach: I64  # by level


@helper
def set_objects(curve: CurveBuffer, objects: int, rule: IntegrationRule) -> None:
    """Prepare for any number of curves of a class with this many objects."""
    level = 0
    for tp in range(objects + 1):
        while level < len(rule.levels) and rule.levels[level] <= tp / objects:
            curve.tp_to_reach[level] = tp
            level += 1
        curve.weight_up_to[tp] = level if len(rule.levels) else tp
    curve.tp[0] = curve.weight_up_to[0] = 0  # the level 0 goes to the first true positive


@helper
def set_point(curve: CurveBuffer, point: int, tp: int, fp: int, rule: IntegrationRule) -> None:
    curve.tp[point] = tp
    curve.precision[point] = tp / (max(tp + fp, 1) + rule.epsilon)


@helper
def integrate(curve: CurveBuffer, points: int, objects: int, rule: IntegrationRule) -> float:
    """Returns AP, and leaves the interpolated precision in the curve."""
    best = total = 0.0
    weight = curve.weight_up_to[min(curve.tp[points], objects)]
    for point in range(points, 0, -1):
        best = max(best, curve.precision[point]) if rule.interpolated else curve.precision[point]
        weight_before = curve.weight_up_to[min(curve.tp[point - 1], objects)]
        total += best * (weight - weight_before)
        curve.precision[point], weight = best, weight_before
    return total / curve.weight_up_to[objects]


@kernel
def integrate_curves(
    starts: I64, tp: I64, fp: I64, objects: I64, rule: IntegrationRule, curve: CurveBuffer, out: F64
) -> None:
    """For each class that has objects, from the running counts at each of its points."""
    for label in range(len(objects)):
        if objects[label]:
            first, points = starts[label], starts[label + 1] - starts[label]
            set_objects(curve, objects[label], rule)
            for point in range(points):
                set_point(curve, point + 1, tp[first + point], fp[first + point], rule)
            out[label] = integrate(curve, points, objects[label], rule)
