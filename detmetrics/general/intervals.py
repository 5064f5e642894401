"""Bootstrap intervals over rows, for any of the tasks."""

from collections.abc import Callable, Collection
from math import inf, nan, pi
from typing import TypedDict

import numpy as np

from detmetrics.findings import Finding, finding
from detmetrics.general.result import GeneralResult, Metrics, undefined
from detmetrics.native import I64, F64Grid, I64Grid
from detmetrics.stats.bootstrap import FEWEST_UNITS, Bootstrap, interval_ends, named_intervals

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


class IntervalOptions(TypedDict, total=False):
    ci: bool
    samples: int
    confidence: float
    seed: int


def bootstrap_for(
    ci: bool = False, samples: int = 1000, confidence: float = 0.95, seed: int = 0
) -> Bootstrap | None:
    bootstrap = Bootstrap(samples, confidence, seed)  # which checks them, wanted or not
    return bootstrap if ci else None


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
    ranges = [RANGES.get(name.removesuffix("_macro"), usual) for name in names]
    values = np.array([result.metrics[name] for name in names])
    result.intervals = named_intervals(names, interval_ends(values, margins, ranges))
    if points := [name for name, (low, high) in result.intervals.items() if low == high]:
        result.findings.append(too_narrow(f"every resample has the same {', '.join(points)}"))


def too_narrow(reason: str) -> Finding:
    return finding("narrow-interval", f"some intervals are too narrow, as {reason}")
