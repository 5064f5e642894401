"""Every number of a classification, from the counts of each class and from the ranked rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.general.answers import Answers
from detmetrics.general.curves import SUMMARIES
from detmetrics.general.result import Metrics
from detmetrics.native import F64, I64, BoolGrid, F64Grid
from detmetrics.stats.confusion import ConfusionMatrix
from detmetrics.stats.operating_points import f_score
from detmetrics.util.arrays import defined_mean, freeze, ratio

CELLS_AT_A_TIME = 1 << 18


@dataclass(frozen=True, eq=False)
class ScoreOptions:
    beta: float = 1.0
    top_k: tuple[int, ...] = ()
    costs: F64 | None = None  # of a miss and a false alarm, or K x K like the confusion matrix

    @property
    def f_name(self) -> str:
        return f"F{self.beta:g}"


class ClassScores(NamedTuple):
    metrics: Metrics
    by_class: dict[str, NDArray[Any]]
    confusion: NDArray[np.int64]


def score_answers(answers: Answers, options: ScoreOptions) -> ClassScores:
    count = _count_cells if answers.truth.ndim == 2 else _count_rows
    metrics, counts, confusion = count(answers)
    tp, actual, predicted = (counts.pop(key) for key in ("tp", "support", "predicted"))
    rows, positive = len(answers.truth), answers.positive
    rates = _rates(tp, actual, predicted, rows, options)
    by_class = {"support": actual, "predicted": predicted, **rates, **counts}
    if positive is not None:
        metrics |= {name: float(values[positive]) for name, values in rates.items()}
    if options.costs is not None:
        errors = np.array([actual - tp, predicted - tp])
        errors = errors.sum(axis=1) if positive is None else errors[:, positive]
        cost = (options.costs * (confusion if options.costs.ndim == 2 else errors)).sum()
        metrics["cost_sensitive_error"] = float(cost / (rows or np.nan))
    if answers.scores is not None and positive is not None:
        ranked = answers.ranked(positive)
        metrics |= ranked.summaries() | {"cost_curve_area": ranked.cost_curve_area()}
    elif answers.scores is not None:
        summaries = [answers.ranked(place).summaries() for place in range(len(tp))]
        for name in SUMMARIES:
            by_class[name] = np.array([summary[name] for summary in summaries])
            metrics |= _averages(name, by_class[name], actual)
        if answers.truth.ndim == 2:
            metrics |= _label_ranking(answers.truth, answers.scores)
        else:
            metrics |= _top_k(answers.truth, answers.scores, options.top_k)
    pooled = _rates(tp.sum(), actual.sum(), predicted.sum(), rows * len(tp), options)
    for name, values in rates.items():
        metrics |= {f"{name}_micro": float(pooled[name]), **_averages(name, values, actual)}
    return ClassScores(metrics, by_class, confusion)


def _count_rows(answers: Answers) -> ClassScores:
    size = len(answers.classes)
    cells = np.bincount(answers.truth * size + answers.predicted, minlength=size**2)
    freeze(cells)  # which spares a copy
    matrix = ConfusionMatrix(cells.reshape(size, size))
    scores = matrix.metrics()
    accuracy, balanced = scores["pixel_accuracy"], scores["mean_accuracy"]
    metrics = {
        "accuracy": accuracy,
        "balanced_accuracy": balanced,
        "MCC": scores["MCC"],
        "kappa": scores["kappa"],
        "error_rate": 1 - accuracy,
        "balanced_error_rate": 1 - balanced,
        "hamming_loss": 1 - accuracy,
    }
    tp = matrix.counts.diagonal()
    counts = {"tp": tp, "support": matrix.actual, "predicted": matrix.predicted}
    return ClassScores(metrics, counts, matrix.counts)


def _count_cells(answers: Answers) -> ClassScores:
    """Each class is a question of yes or no, with a confusion matrix of its own."""
    truth, chosen, rows = answers.truth, answers.predicted, len(answers.truth)
    tp, actual, predicted = (side.sum(axis=0) for side in (truth & chosen, truth, chosen))
    cells = [rows - actual - predicted + tp, predicted - tp, actual - tp, tp]
    confusion = np.column_stack(cells).reshape(-1, 2, 2)
    scores = [ConfusionMatrix(matrix).metrics() for matrix in confusion]
    keys = {"balanced_accuracy": "mean_accuracy", "MCC": "MCC", "kappa": "kappa"}
    by_class = {name: np.array([own[key] for own in scores]) for name, key in keys.items()}
    wrong = truth != chosen
    error_rate = np.count_nonzero(wrong.any(axis=1)) / (rows or np.nan)
    metrics = {
        "accuracy": float(1 - error_rate),
        "hamming_loss": float(np.count_nonzero(wrong) / (wrong.size or np.nan)),
        **{f"{name}_macro": defined_mean(values) for name, values in by_class.items()},
        "error_rate": float(error_rate),
        "balanced_error_rate_macro": 1 - defined_mean(by_class["balanced_accuracy"]),
    }
    counts = {"tp": tp, "support": actual, "predicted": predicted}
    return ClassScores(metrics, counts | by_class, confusion)


def _rates(
    tp: Any, actual: Any, predicted: Any, rows: int, options: ScoreOptions
) -> dict[str, F64]:
    """From the counts of each class, or from their sums."""
    fpr = ratio(predicted - tp, rows - actual)
    return {
        "precision": ratio(tp, predicted),
        "recall": ratio(tp, actual),
        options.f_name: f_score(tp, predicted, actual, options.beta),
        "specificity": 1 - fpr,
        "FPR": fpr,
        "Jaccard": ratio(tp, actual + predicted - tp),
    }


def _averages(name: str, values: F64, support: I64) -> Metrics:
    """Over the classes for which the score is defined."""
    weighted = np.nansum(values * support) / (support[~np.isnan(values)].sum() or np.nan)
    return {f"{name}_macro": defined_mean(values), f"{name}_weighted": float(weighted)}


def _top_k(truth: I64, scores: F64Grid, top_k: tuple[int, ...]) -> Metrics:
    """Without sorting. Of equal scores the later class ranks higher, as in scikit-learn."""
    own, later = scores[np.arange(len(truth)), truth], np.zeros(len(truth), bool)
    ahead = np.zeros(len(truth), np.int32)
    for place, rival in enumerate(scores.T):
        ahead += (rival > own) | ((rival == own) & later)
        later |= truth == place
    return {f"top{k}_accuracy": defined_mean((ahead < k).astype(float)) for k in top_k}


def _label_ranking(truth: BoolGrid, scores: F64Grid) -> Metrics:
    """scikit-learn's definitions, but on blocks of rows: it loops over single ones."""
    depths, precisions = np.empty((2, len(truth)))
    step = CELLS_AT_A_TIME // truth.shape[1] + 1
    for block in (slice(start, start + step) for start in range(0, len(truth), step)):
        order = np.argsort(-scores[block], axis=1)
        ranked, tp = (np.take_along_axis(side[block], order, 1) for side in (scores, truth))
        ends_tie = np.diff(ranked, append=-np.inf) != 0
        places = np.where(ends_tie, np.arange(truth.shape[1]), truth.shape[1])
        last_tied = np.minimum.accumulate(places[:, ::-1], axis=1)[:, ::-1]
        precision = np.take_along_axis(tp.cumsum(axis=1), last_tied, 1) / (last_tied + 1)
        depths[block] = ((last_tied + 1) * tp).max(axis=1)
        precisions[block] = ratio((precision * tp).sum(axis=1), tp.sum(axis=1))
    return {
        "coverage_error": defined_mean(depths),
        "label_ranking_AP": defined_mean(np.nan_to_num(precisions, nan=1)),
    }
