"""Classification: binary, multi-class and multi-label."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from detmetrics.findings import Finding, about_names, bad_option, excerpt, finding, warn_of
from detmetrics.general.answers import USUAL_THRESHOLD, Answers, read_answers
from detmetrics.general.class_scores import ScoreOptions
from detmetrics.general.classes_result import ClassificationResult
from detmetrics.general.inputs import look_alikes
from detmetrics.general.intervals import IntervalOptions, bootstrap_for
from detmetrics.native import F64
from detmetrics.util.ids import Id
from detmetrics.util.options import Unpack, check_number, checked_options, option_name

USUAL_TOP_K = (2, 5)


@checked_options(bootstrap_for)
def classification(
    truth: Any,
    predicted: Any = None,
    scores: Any = None,
    *,
    classes: Sequence[Id] | None = None,
    positive: Id | None = None,
    threshold: float | None = None,
    beta: float = 1.0,
    top_k: int | Sequence[int] | None = None,
    costs: Any = None,
    **intervals: Unpack[IntervalOptions],
) -> ClassificationResult:
    """Score predicted labels, scores or both. No input is changed.

    Args:
        truth: A label for each row, as a whole number or text. For a multi-label task, N x K
            of 0 and 1.
        predicted: Likewise. By default the class with the best score, or those that reach
            `threshold`.
        scores: Higher is likelier. N for the positive one of two classes, or N x K.
        classes: The labels in the order of the columns, or names for the labels 0, 1, 2...
        positive: Which of two classes is looked for. Of 0 and 1, or -1 and 1, it is 1.
        threshold: By default 0.5.
        beta: How many times as much recall counts as precision in the F score.
        top_k: By default 2 and 5, where there are more classes than that.
        costs: Of a miss and of a false alarm; or K x K, by true and predicted class.
        ci: Add `intervals` at this `confidence`, from `samples` resamples drawn with `seed`.

    Returns:
        The scores, overall and for each class, with the confusion matrix and the curves.

    >>> classification([0, 0, 1, 1], scores=[0.1, 0.4, 0.35, 0.8]).metrics["AUC"]
    0.75
    """
    bootstrap = bootstrap_for(**intervals)
    check_number("beta", beta, 0, 1000)
    answers = read_answers(truth, predicted, scores, classes, positive, threshold)
    options = ScoreOptions(float(beta), _top_k(top_k, answers), _costs(costs, answers))
    findings = list(_label_mistakes(answers, predicted is not None))
    if answers.scores is not None and len(answers.scores):
        was_cut = predicted is None and threshold is None and np.ndim(scores) == answers.truth.ndim
        findings += _score_mistakes(answers, answers.scores, was_cut)
        if np.ndim(scores) == 2 and answers.order_assumed:
            message = "the columns of the scores are taken as the classes in ascending order"
            findings.append(about_names("read-as", message, answers.classes))
    warn_of(findings)
    return ClassificationResult(answers, options, bootstrap, findings)


def _top_k(top_k: Any, answers: Answers) -> tuple[int, ...]:
    if top_k is None:
        return tuple(k for k in USUAL_TOP_K if k < len(answers.classes))
    if answers.task != "multiclass" or answers.scores is None:
        raise bad_option("top_k needs a multi-class task with a score for each class")
    values = np.array(top_k, object, ndmin=1)
    for k in values:
        check_number("top_k", k, 1, len(answers.classes), whole=True)
    return tuple(values)


def _costs(costs: Any, answers: Answers) -> F64 | None:
    if costs is None:
        return None
    size, values = len(answers.classes), np.array(costs, object)
    pair, matrix = "two numbers, for a miss and a false alarm", f"a {size} x {size} matrix"
    forms: dict[str, dict[tuple[int, ...], str]] = {
        "binary": {(2,): pair, (size, size): matrix},
        "multiclass": {(size, size): f"{matrix}, or of two classes name the positive one"},
        "multilabel": {(2,): pair},
    }
    if values.shape not in (allowed := forms[answers.task]):
        raise bad_option(f"costs is {excerpt(costs)}; give {', or '.join(allowed.values())}")
    for cost in values.flat:
        check_number("a cost", cost, 0)
    return values.astype(np.float64)


def _label_mistakes(answers: Answers, predictions_given: bool) -> Iterator[Finding]:
    yield from look_alikes(answers.classes)
    if predictions_given and answers.truth.ndim == 1 and len(answers.classes) > 2:
        true = np.bincount(answers.truth, minlength=len(answers.classes)) > 0
        if true.any() and not true[answers.predicted].any():
            message = "no predicted label is among the true ones; name both sides' classes alike"
            yield finding("labels-differ", message)


def _score_mistakes(answers: Answers, scores: F64, was_cut: bool) -> Iterator[Finding]:
    if was_cut and (scores.min() < 0 or scores.max() > 1):
        message = (
            f"the scores run from {scores.min():g} to {scores.max():g}, and were cut at "
            f"{USUAL_THRESHOLD} like probabilities; pass {option_name('threshold')}, for logits 0"
        )
        yield finding("unclear-scores", message)
    if answers.task == "binary":
        chosen = answers.predicted == answers.positive
        if scores[chosen].min(initial=np.inf) < scores[~chosen].max(initial=-np.inf):
            message = (
                "no threshold on the scores gives the predictions; give the positive class's "
                "probability, not the confidence in whichever class won, nor one of two logits"
            )
            yield finding("unclear-scores", message)
    elif answers.task == "multiclass":
        outscored = scores[np.arange(len(scores)), answers.predicted] < scores.max(axis=1)
        if outscored.mean() > 0.5:
            message = "most predictions are not the class with the best score; check the columns"
            yield finding("unclear-scores", message)
