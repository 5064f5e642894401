"""The curves of a classifier, drawn."""

from collections.abc import Sequence
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from detmetrics.general.curves import RankedRows
from detmetrics.util.figures import COLOURS, INK, MUTED, Plot, label, new_plot

MOST_CURVES = len(COLOURS)
LINE_STYLES = ("-", "--", ":", "-.")
DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95)
# For each kind: the two axes, the number in the legend, and the legend's place.
LOOKS: dict[str, tuple[str, str, str, Any]] = {
    "roc": ("false positive rate", "true positive rate", "AUC", "lower right"),
    "pr": ("recall", "precision", "AP", "lower left"),
    "det": ("false positive rate", "miss rate", "AUC", "upper right"),
    "ks": ("threshold", "TPR - FPR", "KS", "upper right"),
    "cost": ("probability cost of the positive class", "normalised cost", "area", "upper right"),
}
STEPS = {"pr": "pre", "ks": "post"}
BY_CHANCE = {"roc": ([0.0, 1], [0.0, 1]), "cost": ([0, 0.5, 1], [0, 0.5, 0])}


def plot_curves(kind: str, classes: Sequence[tuple[str, RankedRows]], title: str | None) -> Plot:
    x_label, y_label, summary, corner = LOOKS[kind]
    crowded = len(classes) > 1  # then the legend would hide curves, and goes beside them
    plot, axes = new_plot(x_label, y_label, size=(5.4 + 2.4 * crowded, 3.9))
    if crowded:
        axes.set_position(axes.get_position().shrunk(0.65, 1))
    for index, (name, ranked) in enumerate(classes):
        x, y, _ = ranked.curve(kind)
        value = ranked.cost_curve_area() if kind == "cost" else ranked.summaries()[summary]
        if kind == "pr" and len(x):  # so that the area under the steps is AP
            x, y = np.append(0, x), np.append(y[0], y)
        line = LINE_STYLES[index // MOST_CURVES % len(LINE_STYLES)]
        steps = f"steps-{STEPS[kind]}" if kind in STEPS else "default"
        text = f"{label(name)}: {summary} {'undefined' if np.isnan(value) else f'{value:.3f}'}"
        axes.plot(x, y, linestyle=line, drawstyle=steps, label=text)
    if kind in BY_CHANCE:
        axes.plot(*BY_CHANCE[kind], color=MUTED, linestyle=":", linewidth=1)
    if kind == "det":
        _use_normal_deviates(axes)
    elif kind != "ks":
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.01, 0.52) if kind == "cost" else (-0.02, 1.02))
    elif len(classes) == 1:
        fpr, tpr, thresholds = classes[0][1].curve("roc")
        for rate, name in ((tpr, "TPR"), (fpr, "FPR")):
            axes.step(thresholds[1:], rate[1:], where="post", linewidth=1, label=name)
        axes.set_ylabel("TPR, FPR and the gap between them")
    if classes:
        look: Any = {"fontsize": 8, "title_fontsize": 8, "labelcolor": INK, "edgecolor": "none"}
        look |= {"loc": "upper left", "bbox_to_anchor": (1, 1)} if crowded else {"loc": corner}
        axes.legend(title=title, **look)
    return plot


def _use_normal_deviates(axes: Axes) -> None:
    """On these axes, normally distributed scores give a straight line."""
    deviates = np.linspace(-5, 5, 1001)
    rates = np.array(list(map(NormalDist().cdf, deviates)))
    scale = partial(np.interp, xp=rates, fp=deviates), partial(np.interp, xp=deviates, fp=rates)
    axes.set_xscale("function", functions=scale)
    axes.set_yscale("function", functions=scale)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(DET_TICKS, [f"{100 * rate:g}%" for rate in DET_TICKS])
    axes.set(xlim=(0.0005, 0.98), ylim=(0.0005, 0.98))
