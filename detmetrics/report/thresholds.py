"""A choice of thresholds as plain text."""

import math

from detmetrics.analysis.thresholds import Thresholds
from detmetrics.report.text import class_table, table


def threshold_text(choice: Thresholds) -> str:
    columns = {"fitted": choice.metrics, "held out": choice.held_out}
    parts = [f"For {choice.goal} at IoU {choice.iou:g}, {advice(choice)}."]
    several = sum(row["objects"] > 0 for row in choice.per_class) > 1
    if not choice.met:
        parts = [f"The goal, {choice.goal} at IoU {choice.iou:g}, cannot be met; {advice(choice)}."]
    if several:
        columns["by class: fitted"] = choice.with_class_thresholds
        columns["by class: held out"] = choice.held_out_with_class_thresholds
    columns = {heading: numbers for heading, numbers in columns.items() if numbers}
    rows = [
        [key, *(each[key] for each in columns.values())] for key in choice.with_class_thresholds
    ]
    parts.append(table(["metric", *columns], rows))
    if several:
        shown = [
            row | {"threshold": score_text(row["rounded_threshold"])} for row in choice.per_class
        ]
        keys = ["objects", "threshold", "TP", "FP", "FN", "precision", "recall", "F1"]
        keys += ["held_out_F1"] * bool(choice.folds)
        parts.append(class_table(shown, {key: key for key in keys}, 1, "without objects"))
    return "\n\n".join(parts)


def advice(choice: Thresholds) -> str:
    if math.isinf(choice.threshold):
        return "keep no detection"
    score = score_text(choice.metrics["rounded_threshold"])
    return f"keep scores of {score} or more" if choice.met else f"{score} comes closest"


def score_text(threshold: float) -> str:
    """With all its digits, as rounding would change what it keeps."""
    if math.isinf(threshold):
        return "none"
    return f"{threshold:.3f}" if round(threshold, 3) == threshold else repr(threshold)
