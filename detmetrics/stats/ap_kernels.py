"""The one integrator of precision-recall curves.

Precision only peaks at true positives, so a curve needs points only there. Point 0 is its start.
"""

from typing import NamedTuple

from detmetrics.native import F64, I64, helper, kernel


class IntegrationRule(NamedTuple):
    levels: F64  # of recall, at which precision is averaged; with none, AP is the exact area
    weights: F64  # of the levels in that average
    epsilon: float  # added to the denominator of precision
    interpolated: bool  # whether each precision is first raised to the best at or after it
    sloped: bool  # whether the curve goes on from its last detection, down to 0 at full recall


class CurveBuffer(NamedTuple):
    """Room for one curve."""

    tp: I64  # by point: the true positives so far
    precision: F64  # by point
    weight_up_to: F64  # by number of true positives: that of the levels it reaches, or else itself
    tp_to_reach: I64  # by level


@helper
def set_objects(curve: CurveBuffer, objects: int, rule: IntegrationRule) -> None:
    """Prepare for any number of curves of a class with this many objects."""
    level, weight = 0, 0.0
    for tp in range(objects + 2):  # the last takes the levels that are out of reach
        while level < len(rule.levels) and rule.levels[level] <= tp / objects:
            curve.tp_to_reach[level] = tp
            level, weight = level + 1, weight + rule.weights[level]
        curve.weight_up_to[tp] = weight if len(rule.levels) else min(tp, objects)
    curve.tp[0] = curve.weight_up_to[0] = 0  # the level 0 goes to the first true positive


@helper
def set_point(curve: CurveBuffer, point: int, tp: int, fp: int, rule: IntegrationRule) -> None:
    curve.tp[point] = tp
    curve.precision[point] = tp / (max(tp + fp, 1) + rule.epsilon)


@helper
def integrate(
    curve: CurveBuffer, points: int, fp: int, objects: int, rule: IntegrationRule
) -> float:
    """Returns AP, and leaves the interpolated precision in the curve. `fp` counts all of them."""
    best = total = 0.0
    weight = curve.weight_up_to[min(curve.tp[points], objects)]
    for point in range(points, 0, -1):
        best = max(best, curve.precision[point]) if rule.interpolated else curve.precision[point]
        weight_before = curve.weight_up_to[min(curve.tp[point - 1], objects)]
        total += best * (weight - weight_before)
        curve.precision[point], weight = best, weight_before
    for level in range(len(rule.levels) if rule.sloped else 0):
        if curve.tp_to_reach[level] > curve.tp[points]:
            total += rule.weights[level] * past_the_end(rule, level, curve.tp[points], fp, objects)
    return total / curve.weight_up_to[objects + 1]


@helper
def past_the_end(rule: IntegrationRule, level: int, tp: int, fp: int, objects: int) -> float:
    """The precision at a level of recall that is never reached."""
    if not rule.sloped or tp == 0 or tp >= objects:
        return 0.0
    return tp / (tp + fp) * max(1 - rule.levels[level], 0.0) / (1 - tp / objects)


class CountedCurves(NamedTuple):
    """A class's points run from its start, and hold running counts."""

    starts: I64
    tp: I64
    fp: I64
    all_fp: I64  # by class, with those after the last point
    objects: I64


@kernel
def integrate_curves(
    counts: CountedCurves, rule: IntegrationRule, curve: CurveBuffer, out: F64
) -> None:
    """For each class that has objects."""
    for label, objects in enumerate(counts.objects):
        if objects:
            first, points = counts.starts[label], counts.starts[label + 1] - counts.starts[label]
            set_objects(curve, objects, rule)
            for point in range(points):
                set_point(
                    curve, point + 1, counts.tp[first + point], counts.fp[first + point], rule
                )
            out[label] = integrate(curve, points, counts.all_fp[label], objects, rule)
