"""A choice of thresholds as plain text."""

import math
from dataclasses import replace

from detmetrics.analysis.lrp import ERRORS, OptimalLrp
from detmetrics.analysis.thresholds import Thresholds
from detmetrics.report.tables import Table, class_table, metric_table
from detmetrics.report.text import text_of


def threshold_text(choice: Thresholds) -> str:
    columns = {"fitted": choice.metrics, "held out": choice.held_out}
    goal = f"{choice.goal} at {choice.similarity} {choice.iou:g}"
    parts: list[str | Table] = [f"For {goal}, {advice(choice)}."]
    several = sum(row["objects"] > 0 for row in choice.per_class) > 1
    if not choice.met:
        parts = [f"The goal, {goal}, cannot be met; {advice(choice)}."]
    if several:
        columns["by class: fitted"] = choice.with_class_thresholds
        columns["by class: held out"] = choice.held_out_with_class_thresholds
    columns = {heading: numbers for heading, numbers in columns.items() if numbers}
    rows = [[key, *(own[key] for own in columns.values())] for key in choice.with_class_thresholds]
    parts.append(Table(["metric", *columns], rows))
    if several:
        shown = [r | {"threshold": score_text(r["rounded_threshold"])} for r in choice.per_class]
        keys = ["threshold", "TP", "FP", "FN", "precision", "recall", "F1"]
        keys += ["held_out_F1"] if choice.folds else []
        rounded = replace(choice, per_class=shown)
        parts.append(class_table(rounded, ["objects"], keys, "without objects"))
    return text_of(*parts)


def lrp_text(lrp: OptimalLrp) -> str:
    shown = [row | {"threshold": score_text(row["threshold"])} for row in lrp.per_class]
    columns = [*ERRORS, "threshold"]
    return text_of(
        f"Optimal LRP at {lrp.similarity} {lrp.iou:g}, with each class at its own threshold. "
        "Lower is better.",
        metric_table(lrp),
        class_table(replace(lrp, per_class=shown), ["objects"], columns, "without objects"),
    )


def advice(choice: Thresholds) -> str:
    if math.isinf(choice.threshold):
        return "keep no detection"
    score = score_text(choice.metrics["rounded_threshold"])
    return f"keep scores of {score} or more" if choice.met else f"{score} comes closest"


def score_text(threshold: float) -> str:
    """With all its digits, as rounding would change what it keeps."""
    if not math.isfinite(threshold):
        return "none"
    return f"{threshold:.3f}" if round(threshold, 3) == threshold else repr(threshold)
