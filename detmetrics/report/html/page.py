"""The parts that a page is made of, and how they become HTML."""

import base64
import hashlib
import io
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib

from detmetrics import __version__
from detmetrics.findings import Finding
from detmetrics.report.inputs import input_lines
from detmetrics.report.tables import Table
from detmetrics.report.text import cell_text, printable
from detmetrics.util.figures import Plot
from detmetrics.util.input_records import InputRecord

HERE = Path(__file__).parent


class Sparkline(NamedTuple):
    """A cell that shows a curve, of values from 0 to 1 at even steps."""

    values: Sequence[float]

    @property
    def points(self) -> str:
        last = len(self.values) - 1
        return " ".join(f"{100 * i // last},{100 - 100 * y:.0f}" for i, y in enumerate(self.values))


class Figure(NamedTuple):
    plot: Plot
    caption: str


class Card(NamedTuple):
    title: str
    detail: str
    legend: Sequence[tuple[str, str]]
    pictures: Sequence[tuple[str, str]]  # captions and data URLs
    classes: Sequence[str]
    kinds: Sequence[str]


class Gallery(NamedTuple):
    cards: Sequence[Card]
    legend: Sequence[tuple[str, str]]  # meanings and colours
    wide: bool = False


class Section(NamedTuple):
    title: str
    introduction: str
    blocks: Sequence[Table | Figure | Gallery]


class Page(NamedTuple):
    subtitle: str
    conclusions: list[str]
    tiles: dict[str, float]
    summary: Table
    findings: list[Finding]
    sections: list[Section]


def render(title: str, page: Page, inputs: Mapping[str, InputRecord]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters |= {"number": cell_text, "printable": printable, "svg": _svg}
    environment.tests["finite"] = math.isfinite
    html, style, script = ((HERE / f"page.{x}").read_text("utf-8") for x in ("html", "css", "js"))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    frame = {"version": __version__, "style": style, "script": script, "script_hash": script_hash}
    return environment.from_string(html).render(
        page._asdict(), title=title, inputs=list(input_lines(inputs)), **frame
    )


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _svg(plot: Plot) -> str:
    """The browser sets the text, so it does not matter which letters matplotlib's font lacks."""
    picture = io.BytesIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": ""}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        plot.savefig(picture, format="svg", metadata={"Date": None})
    return data_url("svg+xml", picture.getvalue())
