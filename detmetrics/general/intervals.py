"""Bootstrap intervals over rows, for any of the tasks."""

from collections.abc import Callable, Collection
from math import inf, nan, pi

import numpy as np

from detmetrics.findings import Finding
from detmetrics.general.result import GeneralResult, Metrics, undefined
from detmetrics.native import I64, F64Grid, I64Grid
from detmetrics.resampling import FEWEST_UNITS, Bootstrap

# The values that a score can take. Others are errors in regression, and elsewhere fractions.
RANGES = {
    **dict.fromkeys(["kappa", "MCC", "Gini", "adjusted_Rand", "AMI"], (-1.0, 1.0)),
    **dict.fromkeys(["cost_sensitive_error", "coverage_error", "MI"], (0.0, inf)),
    **dict.fromkeys(
        ["explained_variance", "R2", "D2_absolute", "D2_pinball", "D2_tweedie"], (-inf, 1.0)
    ),
    "bias": (-inf, inf),
    "MAAPE": (0.0, pi / 2),
}


def add_intervals(
    result: GeneralResult,
    bootstrap: Bootstrap,
    score: Callable[[I64], Metrics],
    without: Collection[str] = (),
) -> None:
    """`score` gets the rows of one resample, some of them several times."""
    names = [name for name in result.metrics if name not in without]
    result.bootstrap = bootstrap
    result.intervals = dict.fromkeys(names, (nan, nan))
    if result.rows < FEWEST_UNITS:
        result.findings.append(undefined(["the intervals"], f"they need {FEWEST_UNITS} rows"))
        return

    def score_batch(weights: I64Grid) -> F64Grid:
        scored = (score(np.arange(result.rows).repeat(times)) for times in weights)
        return np.array([[metrics[name] for name in names] for metrics in scored])

    resampled = bootstrap.run(score_batch, result.rows)
    margins = bootstrap.margins(resampled, np.full(len(names), result.rows))
    usual = (0.0, inf if result.task == "regression" else 1.0)
    for name, margin in zip(names, margins, strict=True):
        ends = result.metrics[name] + np.array([-margin, margin])
        low, high = ends.clip(*RANGES.get(name.removesuffix("_macro"), usual)).tolist()
        result.intervals[name] = low, high
    if points := [name for name, (low, high) in result.intervals.items() if low == high]:
        result.findings.append(too_narrow(f"every resample has the same {', '.join(points)}"))


def too_narrow(reason: str) -> Finding:
    return Finding("narrow-interval", "note", f"some intervals are too narrow, as {reason}")
