"""Which score threshold to ship, and how well it will do on other images."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from detmetrics.analysis.fitting import Fit, JudgedDetections
from detmetrics.analysis.goals import Goal, make_goal
from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.detection.matching import Matching
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.findings import Finding, about_names, finding, warn_of
from detmetrics.results import Result, analysis
from detmetrics.stats.counts import Counts
from detmetrics.stats.operating_points import OperatingPoints, f_score
from detmetrics.util import threads
from detmetrics.util.options import check_number, option_name

MOST_FOLDS = 100
NEARLY_ALL = 0.98  # a threshold that keeps this share of the detections lies at the file's edge
UNCUT = 0.01  # detectors that are run for evaluation keep scores down to here, or lower


@dataclass(eq=False, repr=False)
class Thresholds(Result):
    """What `choose_threshold` returns.

    `metrics` are at the one threshold for all classes, and `per_class` at each class's own.

    Attributes:
        goal, met, iou, folds: What was asked for, and whether it can be had.
        held_out: The counts and scores of `metrics`, on images that were not fitted to.
        with_class_thresholds, held_out_with_class_thresholds: Both, with each class at its own.
        points: The counts, precision and recall at every distinct score.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> choose_threshold(result, precision=0.9).held_out["TP"]
    63
    """

    goal: str
    met: bool
    iou: float
    folds: int
    held_out: dict[str, float]
    with_class_thresholds: dict[str, float]
    held_out_with_class_thresholds: dict[str, float]
    points: OperatingPoints
    in_json = (
        "goal", "met", "iou", "folds", "held_out", "with_class_thresholds",
        "held_out_with_class_thresholds",
    )  # fmt: skip

    @property
    def threshold(self) -> float:
        """Keep the detections that score this or more. It is infinite if none is worth keeping."""
        return self.metrics["threshold"]


@analysis
def choose_threshold(
    result: DetectionResult,
    *,
    beta: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    fp_per_image: float | None = None,
    break_even: bool = False,
    costs: Sequence[float] | None = None,
    iou: float | None = None,
    folds: int = 5,
    seed: int = 0,
) -> Thresholds:
    """The score threshold that serves one goal best, by default F1: overall and for each class.

    Args:
        result: From `evaluate` or an `Evaluator`.
        beta: The best F-beta, in which recall counts beta times as much as precision.
        precision: The most recall at this precision or better.
        recall: The best precision at this recall or better.
        fp_per_image: The most recall with no more false positives than this.
        break_even: Precision and recall as close as they come.
        costs: The lowest total, given the cost of a miss and that of a false alarm.
        iou: One of the result's thresholds; by default 0.5, or else the first.
        folds: The held-out estimate fits on all folds of images but one, and counts on that one.
            0 goes without it.
        seed: Deals the images into folds.

    Returns:
        The thresholds, with what they keep on these images and on held-out ones.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> choose_threshold(result, precision=0.9).threshold
    0.521
    """
    goal = make_goal(beta, precision, recall, fp_per_image, break_even, costs)
    check_number("folds", folds, 2 if folds else 0, MOST_FOLDS, whole=True)
    check_number("seed", seed, 0, whole=True)
    matches = matches_at(result, iou)
    images, scored = matches.matching.scope.images, JudgedDetections.of(matches)
    folds = min(folds, result.image_count) if result.image_count > 1 else 0
    fold_of = np.full(len(images), -1)
    fold_of[images] = np.random.default_rng(seed).permutation(result.image_count) % max(folds, 1)

    fit = scored.fit(goal, images)
    shared, own = scored.kept_by(fit, images)

    def held_out_counts(fold: int) -> tuple[Counts, Counts]:
        return scored.kept_by(scored.fit(goal, images & (fold_of != fold)), fold_of == fold)

    by_fold = threads.run("holding out", held_out_counts, range(folds))
    held_out = np.sum(by_fold, axis=0) if folds else np.zeros_like([shared, own])
    held_shared, held_own = map(Counts._make, held_out)

    def summary(counts: Counts) -> dict[str, float]:
        numbers = counts.overall()
        numbers["fp_per_image"] = numbers["FP"] / result.image_count
        if beta is not None:
            tp, fp, missed = (numbers[key] for key in ("TP", "FP", "FN"))
            numbers[f"micro_F{beta:g}"] = float(f_score(tp, tp + fp, tp + missed, beta))
        if costs is not None:
            numbers["cost"] = costs[0] * numbers["FN"] + costs[1] * numbers["FP"]
        return numbers

    known = {each.code for each in result.findings if each.severity == "warning"}
    findings = [each for each in _warnings(goal, fit, matches) if each.code not in known]
    warn_of(findings)
    columns = {
        "threshold": np.array([each.threshold for each in fit.by_label]),
        "rounded_threshold": np.array([each.rounded for each in fit.by_label]),
        "met": np.array([each.met for each in fit.by_label]) & (matches.objects > 0),
        **own.columns(),
        **{f"held_out_{name}": values for name, values in held_own.scores().items()},
        **{f"shared_{name}": values for name, values in shared.scores().items()},
    }
    return Thresholds(
        {"threshold": fit.shared.threshold, **summary(shared)}
        | {"rounded_threshold": fit.shared.rounded},
        matches.class_rows(columns),
        [*result.findings, *findings],
        goal.description,
        fit.shared.met,
        matches.iou,
        folds,
        summary(held_shared) if folds else {},
        summary(own),
        summary(held_own) if folds else {},
        fit.points,
        class_column="threshold",
    )


def _warnings(goal: Goal, fit: Fit, matches: MatchesAtIou) -> Iterator[Finding]:
    points, shared = fit.points, fit.shared
    if not shared.met:
        keeps_none = math.isinf(shared.threshold)
        instead = "nothing can be found" if keeps_none else "this threshold comes closest"
        yield finding("goal-not-met", f"the goal, {goal.description}, cannot be met; {instead}")
    classes = zip(matches.matching.scope.label_names, fit.by_label, matches.objects, strict=True)
    if unmet := [name for name, cut, objects in classes if objects and not cut.met]:
        message = "classes for which the goal cannot be met"
        yield about_names("goal-not-met", message, unmet, "note")
    if shared.share_kept and points.recall[-1] < 1 and points.thresholds[-1] > UNCUT:
        recall = points.recall[points.thresholds >= shared.threshold][-1]
        finds_all_it_can = recall == points.recall[-1]
        if shared.share_kept >= NEARLY_ALL or (finds_all_it_can and not shared.met):
            yield _about_lowest_score(points.thresholds[-1], matches.matching)


def _about_lowest_score(lowest: float, matching: Matching) -> Finding:
    """The best threshold lies at the lowest score that was matched."""
    if matching.ranking.beyond_max_dets and matching.scores.min() < lowest:
        message = (
            f"the limit of {matching.protocol.max_dets[-1]} detections leaves out every score "
            f"below {lowest:.3g}, and the best threshold may lie there; "
            f"raise {option_name('max_dets')}"
        )
        return finding("cap-cuts-objects", message)
    message = (
        f"the predictions were already cut at a score of {lowest:.3g}, and the best threshold may "
        "lie below that; predict again with a cut of 0.001"
    )
    return finding("already-cut", message)
