"""The arguments that the precision kernels share."""

import numpy as np

from detmetrics.analysis.precision_kernels import Curve, Rule, Tally, weighted_sums
from detmetrics.arrays import group_rows
from detmetrics.detection.protocol import Integrator
from detmetrics.native import I32, I64, I64Grid


def rule_of(integrator: Integrator) -> Rule:
    return Rule(np.array(integrator.recall_levels), integrator.epsilon)


def empty_curve(most_points: int) -> Curve:
    size = most_points + 1
    return Curve(np.zeros(size, np.int64), np.zeros(size), np.zeros(size))


def make_tally(groups: I32, group_count: int, images: I32, amounts: I64) -> Tally:
    order, starts = group_rows(groups, group_count)
    return Tally(starts, images.take(order), amounts.take(order))


def totals(tally: Tally, weights: I64Grid) -> I64Grid:
    """By sample and group, with each image counted as often as its weight says."""
    out = np.empty((len(weights), len(tally.starts) - 1), np.int64)
    weighted_sums(weights, tally, out)
    return out
