"""The ways in which a precision-recall curve becomes AP."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from detmetrics.findings import bad_option
from detmetrics.native import F64
from detmetrics.stats.ap_kernels import (
    CountedCurves,
    CurveBuffer,
    IntegrationRule,
    integrate_curves,
)
from detmetrics.util.options import check_choice, checked_fractions

Average = Literal["mean", "trapezoids", "sloped trapezoids"]


@dataclass(frozen=True)
class Integrator:
    """How a precision-recall curve becomes AP: the mean of its envelope at some recall levels.

    Args:
        name: What results call it.
        recall_levels: From 0 to 1. Without any, AP is the exact area under the envelope.
        epsilon: Added to the denominator of precision, as pycocotools adds 2**-52.
        average: The plain "mean" of the levels, or Ultralytics' "trapezoids" between them, which
            take the precision just past each. YOLOv5's "sloped trapezoids" also cover a line from
            the curve's end down to full recall.

    >>> Integrator("5-point", [0, 0.25, 0.5, 0.75, 1])
    <Integrator 5-point>
    """

    name: str
    recall_levels: tuple[float, ...] = ()
    epsilon: float = 0.0
    average: Average = "mean"

    def __post_init__(self) -> None:
        levels = checked_fractions("recall_levels", self.recall_levels)
        object.__setattr__(self, "recall_levels", tuple(sorted(levels)))
        check_choice("average", self.average, get_args(Average))
        if self.average != "mean" and len(set(levels)) < 2:
            raise bad_option("trapezoids need at least two recall_levels")

    @property
    def rule(self) -> IntegrationRule:
        """The same, as the kernels take it."""
        levels = np.array(self.recall_levels)
        weights, sloped = np.ones(len(levels)), self.average == "sloped trapezoids"
        if self.average != "mean":
            widths = np.diff(levels, prepend=levels[0], append=levels[-1])
            levels, weights = np.nextafter(levels, 2), widths[:-1] + widths[1:]
        return IntegrationRule(levels, weights, self.epsilon, interpolated=True, sloped=sloped)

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
        Integrator("trapezoid", tuple(np.linspace(0, 1, 101)), average="trapezoids"),
        Integrator("sloped-trapezoid", tuple(np.linspace(0, 1, 101)), average="sloped trapezoids"),
    )
}


STEP_WISE = INTEGRATORS["all-point"].rule._replace(interpolated=False)  # scikit-learn's


def curve_buffer(most_points: int, most_objects: int, rule: IntegrationRule) -> CurveBuffer:
    tp, levels = np.empty(most_points + 1, np.int64), np.empty(len(rule.levels), np.int64)
    return CurveBuffer(tp, np.empty(len(tp)), np.empty(most_objects + 2), levels)


def average_precisions(counts: CountedCurves, rule: IntegrationRule) -> F64:
    """AP by class, or NaN."""
    curve = curve_buffer(np.diff(counts.starts).max(), counts.objects.max(), rule)
    integrate_curves(counts, rule, curve, out := np.full(len(counts.objects), np.nan))
    return out
