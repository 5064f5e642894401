"""The look that all plots share. Importing this imports matplotlib, but not pyplot."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, GRID = "#1f2933", "#7b8794", "#e4e7eb"
# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")
BLUE, GREEN, RED = COLOURS[0], COLOURS[2], COLOURS[3]
LONGEST_LABEL = 22


class Plot(Figure):
    """A matplotlib figure that shows itself in a notebook. `savefig` writes PNG, SVG or PDF."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_plot(
    x_label: str,
    y_label: str,
    *,
    size: tuple[float, float] = (5.4, 3.9),
    left: float = 0.7,
    bottom: float = 0.5,
) -> tuple[Plot, Axes]:
    """Sizes are in inches. The margins are fixed, as measuring text would double the time."""
    (width, height), rim = size, 0.2
    plot = Plot(figsize=size, dpi=120)
    box = left / width, bottom / height, 1 - (left + rim) / width, 1 - (bottom + rim) / height
    axes = plot.add_axes(box)
    axes.set_xlabel(x_label, color=INK)
    axes.set_ylabel(y_label, color=INK)
    axes.set_prop_cycle(color=COLOURS)
    axes.set_axisbelow(True)
    axes.grid(color=GRID)
    axes.tick_params(length=0, labelcolor=INK, labelsize=9)
    axes.spines[:].set_visible(False)
    return plot, axes


def label(name: str) -> str:
    """A user's text, cut short, and such that matplotlib neither typesets nor hides it."""
    name = "".join(char if char.isprintable() else "?" for char in name)
    name = name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…"
    return (f" {name}" if name.startswith("_") else name).replace("$", r"\$")
