"""Regression: scores of the differences between true and predicted numbers."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from detmetrics.findings import Finding, bad_option
from detmetrics.general.inputs import check_lengths, column, numbers
from detmetrics.general.intervals import IntervalOptions, add_intervals, bootstrap_for
from detmetrics.general.result import GeneralResult, Metrics, undefined
from detmetrics.native import F64
from detmetrics.util.extras import import_extra
from detmetrics.util.options import Unpack, check_number, checked_options


class RegressionOptions(IntervalOptions, total=False):
    power: float
    quantile: float


@checked_options(bootstrap_for)
def regression(
    truth: Any,
    predicted: Any,
    *,
    power: float = 1.5,
    quantile: float = 0.5,
    **intervals: Unpack[IntervalOptions],
) -> GeneralResult:
    """Score predicted numbers. A score that is undefined for the data is NaN, with a note.

    Args:
        truth, predicted: A number for each row.
        power: Of the Tweedie deviance and its D²: 0 is squared error, 1 Poisson and 2 gamma.
        quantile: Of the pinball loss and its D².
        ci: Add `intervals` at this `confidence`, from `samples` resamples drawn with `seed`.

    Returns:
        MAE, RMSE, R2 and the other scores.

    >>> regression([3, -0.5, 2, 7], [2.5, 0, 2, 8]).metrics["MAE"]
    0.5
    """
    bootstrap = bootstrap_for(**intervals)
    check_number("quantile", quantile, 0, 1)
    check_number("power", power)
    if 0 < power < 1:
        raise bad_option(f"power is {power}; no Tweedie distribution has one between 0 and 1")
    true = numbers(column(truth, "truth"), "truth").astype(np.float64, copy=False)
    guessed = numbers(column(predicted, "predicted"), "predicted").astype(np.float64, copy=False)
    check_lengths(truth=true, predicted=guessed)
    score = partial(_scores, power=float(power), quantile=float(quantile))
    result = GeneralResult("regression", len(true), *score(true, guessed))
    if bootstrap:  # no resample has a larger maximum, so they cannot tell how large it might be
        add_intervals(
            result, bootstrap, lambda rows: score(true[rows], guessed[rows])[0], ["max_error"]
        )
    return result


def _scores(
    truth: F64, predicted: F64, power: float, quantile: float
) -> tuple[Metrics, list[Finding]]:
    sklearn = import_extra("sklearn.metrics")
    metrics: Metrics = {}
    lacking = defaultdict(list)

    def add(name: str, score: Callable[..., float], obstacle: str = "", **options: Any) -> None:
        value = math.nan
        if len(truth) and not obstacle:
            with np.errstate(all="ignore"):
                value = float(score(truth, predicted, **options))
        metrics[name] = value if math.isfinite(value) else math.nan
        if not math.isfinite(value):
            lacking[obstacle or "the calculation overflows or divides by zero"].append(name)

    constant = "the true values are all the same" if (truth == truth[:1]).all() else ""
    no_logarithm = "a value is -1 or less" if (np.minimum(truth, predicted) <= -1).any() else ""
    no_loss = (
        f"the best constant has no loss at quantile {quantile:g}" if quantile in (0, 1) else ""
    )
    outside = partial(_outside_tweedie, truth, predicted)
    mean_outside = "the true mean is not above 0" if power < 0 and truth.sum() <= 0 else ""

    add("MAE", sklearn.mean_absolute_error)
    add("RMSE", sklearn.root_mean_squared_error)
    add("R2", sklearn.r2_score, constant, force_finite=False)
    add("MSE", sklearn.mean_squared_error)
    add("bias", lambda true, guessed: (guessed - true).mean())
    add("median_error", sklearn.median_absolute_error)
    add("max_error", sklearn.max_error)
    # scikit-learn's own MAPE floors the divisor, and older versions of its MSLE refuse -0.5.
    add("MAPE", _mean_relative_error, "" if truth.all() else "a true value is 0")
    add("MAAPE", lambda true, guessed: np.arctan2(abs(guessed - true), abs(true)).mean())
    add("MSLE", _mean_squared_log_error, no_logarithm)
    add("RMSLE", lambda *_: math.sqrt(metrics["MSLE"]), no_logarithm)
    add("explained_variance", sklearn.explained_variance_score, constant, force_finite=False)
    add("pinball_loss", sklearn.mean_pinball_loss, alpha=quantile)
    add("poisson_deviance", sklearn.mean_poisson_deviance, outside(1))
    add("gamma_deviance", sklearn.mean_gamma_deviance, outside(2))
    add("tweedie_deviance", sklearn.mean_tweedie_deviance, outside(power), power=power)
    add("D2_absolute", sklearn.d2_absolute_error_score, constant)
    add("D2_pinball", sklearn.d2_pinball_score, constant or no_loss, alpha=quantile)
    no_baseline = constant or outside(power) or mean_outside
    add("D2_tweedie", sklearn.d2_tweedie_score, no_baseline, power=power)
    return metrics, [undefined(names, reason) for reason, names in lacking.items()]


def _mean_relative_error(truth: F64, predicted: F64) -> float:
    return np.abs((predicted - truth) / truth).mean()


def _mean_squared_log_error(truth: F64, predicted: F64) -> float:
    return np.square(np.log1p(predicted) - np.log1p(truth)).mean()


def _outside_tweedie(truth: F64, predicted: F64, power: float) -> str:
    """Why the deviance of this power does not exist, if it does not."""
    if power != 0 and (predicted <= 0).any():
        return "a prediction is not above 0"
    if power >= 1 and (truth < 0).any():
        return "a true value is negative"
    return "a true value is 0" if power >= 2 and not truth.all() else ""
