"""The report's plots. Each gives a matplotlib figure, which `savefig` writes and notebooks show."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.collections import LineCollection

from detmetrics.analysis.breakdown import Breakdown
from detmetrics.analysis.calibration import Calibration
from detmetrics.analysis.comparison import Comparison
from detmetrics.analysis.confusion import Confusion
from detmetrics.analysis.thresholds import Thresholds
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.native import I64, F64Grid, I64Grid
from detmetrics.results import analysis
from detmetrics.semantic.result import SemanticResult
from detmetrics.util.arrays import ratio
from detmetrics.util.export import Row, distinct_names
from detmetrics.util.figures import BLUE, COLOURS, GREEN, INK, MUTED, RED, Plot, label, new_plot
from detmetrics.util.ids import Id

MOST_FAINT_CURVES = 80
MOST_POINTS = 400
MOST_CLASSES_IN_MATRIX = 12
MOST_BARS = 20
UNIT = (0, 1.02)  # leaves room for a line that runs along 1
OTHERS = "(other classes)"
INCHES_PER_LETTER = 0.075


@analysis
def pr_curves(
    result: DetectionResult,
    categories: Id | Iterable[Id] | None = None,
    *,
    iou: float | None = None,
) -> Plot:
    """A figure of interpolated precision against recall at one `iou` of a `result`.

    It shows the mean, and these `categories` or all of them.

    >>> figure = pr_curves(detmetrics.evaluate("data/gt.json", "data/results_a.json"), "star")
    """
    matches = matches_at(result, iou)
    recall, curves = matches.envelopes
    chosen = list(curves)
    if categories is not None:
        keys = [categories] if isinstance(categories, int | str) else categories
        chosen = [each for each in map(matches.matching.scope.label_of, keys) if each in curves]
    plot, axes = new_plot("recall", f"precision at {result.similarity} {matches.iou:g}")
    if categories is not None or len(chosen) <= len(COLOURS):
        names = distinct_names(result.per_class)
        for each in chosen:
            axes.plot(recall, curves[each], label=label(names[each]), linewidth=1.4)
    else:
        by_area = sorted((curves[each] for each in chosen), key=np.sum)
        spread = by_area[:: math.ceil(len(chosen) / MOST_FAINT_CURVES)]
        some = f"{len(spread)} of {len(chosen):,} classes"
        name = "each class" if len(spread) == len(chosen) else some
        lines = [np.column_stack([recall, curve]) for curve in spread]
        axes.add_collection(LineCollection(lines, color=BLUE, alpha=0.2, linewidth=0.8, label=name))
    if len(curves) > 1:
        mean = np.mean(list(curves.values()), axis=0)
        axes.plot(recall, mean, color=INK, linewidth=2.4, label="mean")
    axes.set(xlim=(0, 1), ylim=UNIT)
    axes.legend(loc="lower left", fontsize=9, edgecolor="none")
    return plot


def threshold_curves(choice: Thresholds) -> Plot:
    """A figure of micro precision, recall and F1 against the threshold, with the `choice` marked.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> figure = threshold_curves(detmetrics.choose_threshold(result))
    """
    points = choice.points
    plot, axes = new_plot("score threshold", f"at {choice.similarity} {choice.iou:g}")
    shown = np.arange(len(points.thresholds))
    if len(shown) > MOST_POINTS:
        even = np.linspace(points.thresholds[0], points.thresholds[-1], MOST_POINTS)
        shown = np.unique(np.searchsorted(-points.thresholds, -even).clip(0, shown[-1]))
    curves = {"precision": points.precision, "recall": points.recall, "F1": points.f_score()}
    for name, values in curves.items():
        axes.step(points.thresholds[shown], values[shown], where="post", label=name)
    if math.isfinite(choice.threshold):
        axes.axvline(choice.threshold, color=MUTED, linestyle="--", linewidth=1, label="chosen")
    axes.set(ylim=UNIT)
    axes.legend(loc="lower left", fontsize=9, edgecolor="none")
    return plot


def error_costs(breakdown: Breakdown) -> Plot:
    """A figure of the AP that fixing each kind of error in a `breakdown` would gain.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> figure = error_costs(detmetrics.error_breakdown(result))
    """
    kinds = breakdown.costliest_first
    costs = [breakdown.metrics[kind] for kind in kinds]
    return _bars(
        kinds,
        costs,
        f"AP lost at {breakdown.similarity} {breakdown.iou:g}",
        max(*costs, 0.001) * 1.15,
    )


def class_ious(result: SemanticResult) -> Plot:
    """A figure of the IoU of each class of a `result`, or of the twenty weakest.

    >>> figure = class_ious(detmetrics.evaluate_semantic("data/masks/gt", "data/masks/pred_a"))
    """
    rows = sorted((row for row in result.per_class if row["IoU"] >= 0), key=lambda row: row["IoU"])
    shown = rows[:MOST_BARS]
    title = "IoU" if shown == rows else f"IoU of the {MOST_BARS} weakest of {len(rows):,} classes"
    return _bars([row["name"] for row in shown], [row["IoU"] for row in shown], title, 1.12)


def reliability(calibration: Calibration) -> Plot:
    """A figure of a `calibration`'s precision against mean score. Below the diagonal is too sure.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> figure = reliability(detmetrics.calibration(result))
    """
    bins = [each for each in calibration.bins if each["detections"]]
    plot, axes = new_plot(
        "mean score", f"precision at {calibration.similarity} {calibration.iou:g}"
    )
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1, label="calibrated")
    scores, precision = ([each[key] for each in bins] for key in ("score", "precision"))
    axes.plot(scores, precision, "o-", label=f"ECE {calibration.metrics['ECE']:.3f}", clip_on=False)
    axes.set(xlim=(0, 1), ylim=UNIT)
    axes.legend(loc="upper left", fontsize=9, edgecolor="none")
    return plot


def confusion(source: Confusion | SemanticResult) -> Plot:
    """A figure of a `source`'s confusion matrix: the most confused classes, and the rest as one.

    >>> figure = confusion(detmetrics.evaluate_semantic("data/masks/gt", "data/masks/pred_a"))
    """
    names, is_detection = distinct_names(source.per_class), isinstance(source, Confusion)
    cells = source.cells if isinstance(source, Confusion) else source.matrix.cells
    true, predicted, counts = cells[cells[:, 2] > 0].T
    shown = _most_confused(true, predicted, counts, len(names))
    places = np.full(len(names) + 1, len(shown))
    places[shown], places[-1] = range(len(shown)), len(shown) + 1
    cells = np.zeros((len(shown) + 2,) * 2, np.int64)
    np.add.at(cells, (places[true], places[predicted]), counts)
    used = np.flatnonzero(cells.sum(axis=0) + cells.sum(axis=1))
    cells, names = cells[np.ix_(used, used)], [*(names[k] for k in shown), OTHERS, "(background)"]
    shares = np.nan_to_num(ratio(cells, cells.sum(axis=1, keepdims=True)))
    texts = cells if is_detection else np.round(100 * shares).astype(int)
    title = "predicted" if is_detection else "predicted, in % of the true pixels"
    return _heat_map([names[place] for place in used], shares, texts, title)


def differences(comparison: Comparison) -> Plot:
    """A figure of a `comparison`: B minus A, overall and for the classes that differ most.

    >>> a, b = (detmetrics.evaluate("data/gt.json", f"data/results_{n}.json") for n in "ab")
    >>> figure = differences(detmetrics.compare(a, b, samples=50))
    """
    rows = zip(distinct_names(comparison.per_class), comparison.per_class, strict=True)
    largest = sorted(rows, key=lambda row: -abs(row[1]["difference"]))[:MOST_BARS]
    name = comparison.headline
    low, high = comparison.intervals[name]
    overall = {"difference": comparison.metrics[name], "low": low, "high": high}
    shown: list[tuple[str, Row]] = [("(all)", overall | {"verdict": comparison.verdict})]
    shown += sorted(largest, key=lambda row: -row[1]["difference"])
    plot = _listing([name for name, _ in shown], f"{comparison.class_score} of B minus that of A")
    (axes,) = plot.axes
    axes.axvline(0, color=INK, linewidth=1)
    for place, (_, row) in enumerate(shown):
        colour = {"better": GREEN, "worse": RED}.get(row["verdict"], MUTED)
        axes.plot([row["low"], row["high"]], [place, place], color=colour)
        axes.plot(row["difference"], place, "o", color=colour)
    return plot


def _most_confused(true: I64, predicted: I64, counts: I64, classes: int) -> I64:
    """Of the classes that occur. Mix-ups with the background do not count."""

    def by_class(amounts: I64) -> I64:
        return np.bincount(np.append(true, predicted), np.tile(amounts, 2), classes)[:classes]

    is_mix_up = (true != predicted) & (np.maximum(true, predicted) < classes)
    totals = by_class(counts)
    order = np.lexsort([-totals, -by_class(counts * is_mix_up)])
    return np.sort(order[totals[order] > 0][:MOST_CLASSES_IN_MATRIX])


def _heat_map(names: list[str], shares: F64Grid, numbers: I64Grid, title: str) -> Plot:
    margin, side = _room_for(names) + 0.25, max(0.3 * len(names), 3.2)
    size = margin + side + 0.2, 0.75 * margin + side + 0.3
    plot, axes = new_plot(title, "true", size=size, left=margin, bottom=0.75 * margin + 0.1)
    edges = np.arange(len(names) + 1) - 0.5
    axes.grid(False)
    axes.pcolormesh(edges, edges, shares**0.5, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    ticks, labels = range(len(names)), list(map(label, names))
    axes.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(ticks, labels)
    axes.invert_yaxis()
    for row, column in np.argwhere(numbers):
        number, colour = numbers[row, column], "white" if shares[row, column] > 0.4 else INK
        text = f"{number / 1000:.0f}k" if number >= 10_000 else str(number)
        axes.text(column, row, text, color=colour, fontsize=7.5, ha="center", va="center")
    return plot


def _bars(names: list[str], values: list[float], title: str, limit: float) -> Plot:
    plot = _listing(names, title)
    (axes,) = plot.axes
    bars = axes.barh(range(len(names)), values, height=0.62)
    axes.bar_label(bars, fmt="%.3f", padding=4, fontsize=9, color=INK)
    axes.set(xlim=(0, limit))
    return plot


def _listing(names: list[str], title: str) -> Plot:
    """An empty plot with a row for each name, from the top."""
    height = 0.8 + max(0.26 * len(names), 2.2)
    plot, axes = new_plot(title, "", size=(5.4, height), left=_room_for(names))
    axes.set_yticks(range(len(names)), list(map(label, names)))
    axes.set(ylim=(len(names) - 0.4, -0.6))
    axes.grid(False, axis="y")
    return plot


def _room_for(names: list[str]) -> float:
    return 0.2 + INCHES_PER_LETTER * max((len(label(name)) for name in names), default=0)
