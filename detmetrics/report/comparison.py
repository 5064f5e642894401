"""A comparison of two models as plain text."""

import math
from typing import Any

from detmetrics.analysis.comparison import Comparison
from detmetrics.report.tables import Table
from detmetrics.report.text import counted, text_of
from detmetrics.util.export import distinct_names


def comparison_text(comparison: Comparison) -> str:
    metrics = [
        [name, comparison.a[name], comparison.b[name], change, *comparison.intervals[name]]
        for name, change in comparison.metrics.items()
        if not math.isnan(change)
    ]
    keys = ["images", "a", "b", "difference", "low", "high", "verdict"]
    named = zip(distinct_names(comparison.per_class), comparison.per_class, strict=True)
    classes: list[list[Any]] = [[name, *(row[key] for key in keys)] for name, row in named]
    header = ["A", "B", "B - A", "low", "high"]
    return text_of(
        _verdict(comparison),
        Table(["metric", *header], metrics),
        f"{comparison.class_score} by class, with intervals that hold for all classes at once:",
        Table(["class", "images", *header, "verdict"], classes),
    )


def _verdict(comparison: Comparison) -> str:
    name, images = comparison.headline, counted(comparison.images, "image")
    change, (low, high) = comparison.metrics[name], comparison.intervals[name]
    verdict = f"B is {comparison.verdict} than A"
    if comparison.verdict == "unclear":
        verdict = "Neither is clearly better"
    interval = "too few for an interval"
    if comparison.bootstrap and not math.isnan(low):
        interval = f"{100 * comparison.bootstrap.confidence:g}% interval {low:+.4f} to {high:+.4f}"
    return f"{verdict}: {name} changes by {change:+.4f} on {images} ({interval})."
