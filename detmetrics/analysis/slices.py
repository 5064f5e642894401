"""The metrics for groups of images, such as those of one camera or of one weather."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from detmetrics.analysis.reweighting import Reweightable, reweighted
from detmetrics.findings import about_names, bad_option, excerpt, input_error
from detmetrics.formats.metadata import Field, read_field
from detmetrics.native import F64, I64, F64Grid
from detmetrics.results import Result, analysis
from detmetrics.stats.bootstrap import MOST_SAMPLES_PER_TASK
from detmetrics.util import threads
from detmetrics.util.export import Row, rows_of
from detmetrics.util.names import folded
from detmetrics.util.options import FilePath

MOST_SLICES = 1000
MOST_DISTINCT_NUMBERS = 20  # more are cut at their quartiles
NO_VALUE = "(none)"


SliceValues = str | Mapping[Any, Any]


@dataclass(eq=False, repr=False)
class Slices(Result):
    """What `slices` returns. `metrics` and `per_class` are of all images.

    Attributes:
        rows: Each slice's `name`, number of `images` and metrics. `to_csv` saves these.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> slices(result, {1: "day", 2: "night"}).to_csv()[:19]
    'name,images,AP,AP50'
    """

    rows: list[dict[str, Any]]

    @property
    def tables(self) -> dict[str, list[Row]]:
        return {"rows": self.rows, **super().tables}


@analysis
def slices(result: Reweightable, by: SliceValues, metadata: FilePath | None = None) -> Slices:
    """The metrics for each value that the images have, as if those images were scored alone.

    Args:
        result: From `evaluate` or `evaluate_semantic`.
        by: Values by image id or file name, or the name of a field in `metadata`.
        metadata: A COCO file whose images have that field, or a table with an image column.

    Returns:
        A row for each slice, in order of value.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> [(row["name"], row["images"]) for row in slices(result, "width", "data/gt.json").rows]
    [('320', 24)]
    """
    if isinstance(by, Mapping):
        field = Field("by", list(by), list(by.values()), not any(isinstance(k, str) for k in by))
    elif isinstance(by, str) and metadata is not None:
        field = read_field(metadata, by)
    else:
        raise bad_option("give values by image, or the name of a field and the metadata with it")
    model = reweighted(result)
    values = field.of_images(model.image_ids, model.image_names)
    names, groups = _groups(values, field.source)
    findings = list(result.findings)
    if lacking := [n for n, value in zip(model.image_names, values, strict=True) if value is None]:
        message = f"{field.source}: images without a value make the slice {NO_VALUE}"
        findings.append(about_names("no-metadata", message, lacking, "note"))

    def score(task: range) -> F64Grid:
        return model.scores((groups == np.array(task)[:, None]).astype(np.int64))

    tasks = threads.batches(len(names), MOST_SAMPLES_PER_TASK)
    scores = np.concatenate(threads.run("slicing", score, tasks)).tolist()
    metrics = dict(zip(result.metrics, zip(*scores, strict=True), strict=False))
    rows = rows_of({"name": names, "images": np.bincount(groups), **metrics})
    return Slices(
        result.metrics, result.per_class, findings, rows, class_column=result.class_column
    )


def _groups(values: Sequence[Any], source: str) -> tuple[list[str], I64]:
    """The names of the slices in order, and each image's index among them."""
    known = np.array([value is not None for value in values])
    given = [value for value in values if value is not None]
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in given):
        names, places = _number_groups(np.array(given, np.float64))
    else:
        spellings = [folded(str(value).strip()) for value in given]
        _, firsts, places = np.unique(spellings, return_index=True, return_inverse=True)
        names = [str(given[first]) for first in firsts]
    if len(names) > MOST_SLICES:
        problem = f"{len(names):,} values such as {excerpt(names[0])} are too many for slices"
        raise input_error("too-large", f"{source}: {problem}; the limit is {MOST_SLICES:,}")
    groups = np.full(len(values), len(names))
    groups[known] = places
    return names if known.all() else [*names, NO_VALUE], groups


def _number_groups(numbers: F64) -> tuple[list[str], I64]:
    keys, places = np.unique(numbers, return_inverse=True)
    if len(keys) <= MOST_DISTINCT_NUMBERS:
        return [f"{key:.15g}" for key in keys], places
    quartiles = np.quantile(numbers, [0.25, 0.5, 0.75, 1], method="lower")
    keys, places = np.unique(quartiles.searchsorted(numbers), return_inverse=True)
    members = [numbers[places == place] for place in range(len(keys))]
    return [f"{each.min():.6g} to {each.max():.6g}" for each in members], places
