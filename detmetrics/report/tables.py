"""A result's tables as they are shown. The text and the HTML page each render these once."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from detmetrics.native import I64Grid
from detmetrics.results import Result
from detmetrics.util.export import Row, distinct_names

HEADINGS = {"true": "most confused", "predicted": "taken for"}
METRICS_OF_A_SLICE = 3


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    searchable: bool = False


def metric_table(result: Result, about: Mapping[str, Row] | None = None) -> Table:
    """With any intervals. `about` picks the metrics, and gives each its own columns."""
    about = about or {name: {} for name in result.metrics}
    rows = [{"metric": name, **own, "value": result.metrics[name]} for name, own in about.items()]
    if not result.bootstrap:
        return row_table(rows)
    for row in rows:
        row["low"], row["high"] = result.intervals.get(row["metric"], (math.nan, math.nan))
    return row_table(rows, caption=f"(intervals at {100 * result.bootstrap.confidence:g}%)")


def class_table(
    result: Result, counts: Sequence[str], scores: Sequence[str], lacking: str
) -> Table:
    """The classes that have any of these counts, and the intervals of their main score."""
    ends = [f"{result.class_column}_{end}" for end in ("low", "high")] if result.bootstrap else []
    keys = [*counts, *scores[:1], *ends, *scores[1:]]
    named = zip(distinct_names(result.per_class), result.per_class, strict=True)
    rows = [[name, *map(row.get, keys)] for name, row in named if any(map(row.get, counts))]
    unused = len(result.per_class) - len(rows)
    return Table(["class", *keys], rows, f"(and {unused:,} more {lacking})" if unused else "")


def mix_up_table(rows: Sequence[Row], caption: str = "") -> Table:
    return row_table([{HEADINGS.get(k, k): v for k, v in row.items()} for row in rows], "", caption)


def matrix_table(names: Sequence[str], counts: I64Grid) -> Table:
    rows = [[name, *row] for name, row in zip(names, counts.tolist(), strict=True)]
    return Table(["true \\ predicted", *names], rows)


def slice_table(slices: Result, heading: str = "slice") -> Table:
    shown = ["name", "images", *list(slices.metrics)[:METRICS_OF_A_SLICE]]
    return row_table([{key: row[key] for key in shown} for row in slices.tables["rows"]], heading)


def row_table(rows: Sequence[Row], first_heading: str = "", caption: str = "") -> Table:
    """Any table of a result. Ids are left out, as the rows go by name."""
    keys = [key for key in rows[0] if key != "id"] if rows else []
    header = [first_heading, *keys[1:]] if first_heading else keys
    return Table(header, [[row[key] for key in keys] for row in rows], caption)
