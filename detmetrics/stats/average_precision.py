"""The ways in which a precision-recall curve becomes AP."""

from dataclasses import dataclass

import numpy as np

from detmetrics.native import F64, I64
from detmetrics.stats.ap_kernels import CurveBuffer, IntegrationRule, integrate_curves
from detmetrics.util.options import checked_fractions


@dataclass(frozen=True)
class Integrator:
    """How a precision-recall curve becomes AP: the mean of its envelope at some recall levels.

    Args:
        name: What results call it.
        recall_levels: From 0 to 1. Without any, AP is the exact area under the envelope.
        epsilon: Added to the denominator of precision, as pycocotools adds 2**-52.

    >>> Integrator("5-point", [0, 0.25, 0.5, 0.75, 1])
    <Integrator 5-point>
    """

    name: str
    recall_levels: tuple[float, ...] = ()
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        levels = checked_fractions("recall_levels", self.recall_levels)
        object.__setattr__(self, "recall_levels", tuple(sorted(levels)))

    @property
    def rule(self) -> IntegrationRule:
        """The same, as the kernels take it."""
        return IntegrationRule(np.array(self.recall_levels), self.epsilon, interpolated=True)

    def __repr__(self) -> str:
        return f"<Integrator {self.name}>"


# The levels keep the references' rounding: i * 0.01 as in pycocotools, and i * 0.1 as in the Python
# versions of the VOC devkit, which most published figures come from.
INTEGRATORS = {
    integrator.name: integrator
    for integrator in (
        Integrator("101-point", tuple(np.linspace(0, 1, 101)), epsilon=2.0**-52),
        Integrator("11-point", tuple(i * 0.1 for i in range(11))),
        Integrator("all-point"),
    )
}


STEP_WISE = IntegrationRule(np.empty(0), 0.0, interpolated=False)  # scikit-learn's


def curve_buffer(most_points: int, most_objects: int, rule: IntegrationRule) -> CurveBuffer:
    tp, levels = np.empty(most_points + 1, np.int64), np.empty(len(rule.levels), np.int64)
    return CurveBuffer(tp, np.empty(len(tp)), np.empty(most_objects + 1), levels)


def average_precisions(starts: I64, tp: I64, fp: I64, objects: I64, rule: IntegrationRule) -> F64:
    """AP by class, or NaN. A class's points run from its start, and hold running counts."""
    curve = curve_buffer(np.diff(starts).max(), objects.max(), rule)
    integrate_curves(starts, tp, fp, objects, rule, curve, out := np.full(len(objects), np.nan))
    return out
