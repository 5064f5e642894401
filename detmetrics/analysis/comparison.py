"""How sure a number is, and whether one model beats another, by resampling the images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from detmetrics.analysis.reweighting import Reweightable, Reweighted, reweighted
from detmetrics.findings import Finding, finding, input_error, listing
from detmetrics.native import F64, I64, F64Grid, I64Grid
from detmetrics.results import Result, analysis
from detmetrics.stats.bootstrap import FEWEST_UNITS, Bootstrap, interval_ends, named_intervals
from detmetrics.util.export import Row, rows_of
from detmetrics.util.ids import Id
from detmetrics.util.input_records import GROUND_TRUTH, PREDICTIONS

Verdict = Literal["better", "worse", "unclear"]
MAY_BE_NEGATIVE = ("kappa", "MCC")
ROUNDING = 1e-12  # a difference of no more than this is none


class Intervals(Result):
    """What `confidence_intervals` returns: a result's `metrics`, and their `intervals`.

    A row of `per_class` has the class's `images`, its AP or IoU, and that one's `low` and `high`.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> list(confidence_intervals(result, samples=50).per_class[0])
    ['name', 'id', 'images', 'AP', 'low', 'high']
    """


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """What `compare` returns. `metrics`, `intervals` and `per_class` are of B minus A.

    Attributes:
        verdict: Whether B is "better" or "worse" by the first metric, or that is "unclear".
        a, b: The metrics of each.
        images: How many were resampled.
        class_score: What the classes are compared by: "AP" or "IoU".

    >>> a, b = (detmetrics.evaluate("data/gt.json", f"data/results_{n}.json") for n in "ab")
    >>> compare(a, b, samples=50).verdict
    'better'
    """

    verdict: Verdict
    a: dict[str, float]
    b: dict[str, float]
    images: int
    class_score: str
    in_json = ("verdict", "a", "b", "images", "class_score")

    @property
    def headline(self) -> str:
        """The metric that decides the verdict."""
        return next(iter(self.metrics))

    def __repr__(self) -> str:
        (low, high), change = self.intervals[self.headline], self.metrics[self.headline]
        numbers = f"{change:+.3f} ({low:+.3f} to {high:+.3f})"
        return f"<Comparison: {self.verdict}, {self.headline} {numbers}>"


@analysis
def confidence_intervals(
    result: Reweightable, *, samples: int = 1000, confidence: float = 0.95, seed: int = 0
) -> Intervals:
    """Where each metric, and each class's AP or IoU, would lie on other images of the same kind.

    Args:
        result: From `evaluate` or `evaluate_semantic`.
        samples, seed: How many resamples of the images to draw, and from which seed.
        confidence: With which each interval holds on its own.

    Returns:
        A (low, high) for each metric and each class.

    >>> result = detmetrics.evaluate_semantic("data/masks/gt", "data/masks/pred_b")
    >>> [round(end, 3) for end in confidence_intervals(result).intervals["mIoU"]]
    [0.731, 0.856]
    """
    bootstrap, model = Bootstrap(samples, confidence, seed), reweighted(result)
    scores = bootstrap.run(model.scores, len(model.image_ids))
    margins = bootstrap.margins(scores, np.append(model.metric_images, model.class_images))
    values, column = _numbers(result), result.class_column
    ranges = [(-1 if name in MAY_BE_NEGATIVE else 0, 1) for name in result.metrics]
    ends = interval_ends(values, margins, ranges + [(0, 1)] * len(result.per_class))
    columns = {column: values, "low": ends[:, 0], "high": ends[:, 1]}
    per_class = _class_rows(result.per_class, model.class_images, columns)
    found = Intervals(result.metrics, per_class, [*result.findings, *_about_size(model)])
    found.intervals, found.bootstrap = named_intervals(result.metrics, ends), bootstrap
    found.class_column = column
    return found


def add_confidence_intervals(result: Reweightable, found: Intervals) -> None:
    """Give a result its intervals, and its table of classes the columns AP_low and AP_high."""
    result.intervals, result.bootstrap = found.intervals, found.bootstrap
    result.findings = found.findings
    ends = [next(iter(found.intervals.values())), *((r["low"], r["high"]) for r in found.per_class)]
    for row, (low, high) in zip(result.tables["classes"], ends, strict=True):
        row |= {f"{result.class_column}_low": low, f"{result.class_column}_high": high}


@analysis
def compare(
    a: Reweightable,
    b: Reweightable,
    *,
    samples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Comparison:
    """Whether B beats A, by scoring both on the same resamples of the images.

    Args:
        a, b: Two results of `evaluate`, or of `evaluate_semantic`, on one ground truth.
        samples, confidence, seed: As for `confidence_intervals`.

    Returns:
        The verdict and the differences. The intervals of the classes hold all at once.

    >>> a, b = (detmetrics.evaluate("data/gt.json", f"data/results_{n}.json") for n in "ab")
    >>> compare(a, b)
    <Comparison: better, AP +0.278 (+0.177 to +0.380)>
    """
    bootstrap, first, second = Bootstrap(samples, confidence, seed), reweighted(a), reweighted(b)
    _check_comparable(first, second)
    # Where labels come as a folder, predictions can add images and classes without ground truth.
    image_count, partners = _align(first.image_ids, second.image_ids)
    names = list(a.metrics)
    classes = [_classes_with_truth(a, first), _classes_with_truth(b, second)]
    if list(classes[0].values()) != list(classes[1].values()):
        raise input_error("not-comparable", "the two results have different classes")
    of_a, of_b = ([*range(len(names)), *(len(names) + k for k in each)] for each in classes)

    def differences(weights: I64Grid) -> F64Grid:
        own = np.ascontiguousarray(weights[:, : len(first.image_ids)])
        return second.scores(weights.take(partners, axis=1))[:, of_b] - first.scores(own)[:, of_a]

    scores = bootstrap.run(differences, image_count)
    class_images = first.class_images[list(classes[0])]
    of_classes = bootstrap.margins(scores[:, len(names) :], class_images, jointly=True)
    margins = np.append(bootstrap.margins(scores[:, : len(names)], first.metric_images), of_classes)
    before, after = _numbers(a)[of_a], _numbers(b)[of_b]
    changes = after - before
    lows, highs = (ends := interval_ends(changes, margins, [(-1, 1)])).T
    of_rise_and_fall = ["better", "worse"] if first.higher_is_better else ["worse", "better"]
    verdicts = np.select([lows > ROUNDING, highs < -ROUNDING], of_rise_and_fall, "unclear")
    columns = {"a": before, "b": after, "difference": changes, "low": lows, "high": highs}
    rows = [a.per_class[label] for label in classes[0]]
    return Comparison(
        dict(zip(names, changes.tolist(), strict=False)),
        _class_rows(rows, class_images, columns | {"verdict": verdicts}),
        [*_findings_of(a, b), *_about_size(first)],
        verdicts[0].item(),
        a.metrics,
        b.metrics,
        image_count,
        a.class_column,
        inputs={
            GROUND_TRUTH: a.inputs[GROUND_TRUTH],
            "a": a.inputs[PREDICTIONS],
            "b": b.inputs[PREDICTIONS],
        },
        intervals=named_intervals(names, ends),
        bootstrap=bootstrap,
        class_column="difference",
    )


def _numbers(result: Result) -> F64:
    """In the order of `Reweighted.scores`."""
    by_class = (row[result.class_column] for row in result.per_class)
    return np.array([*result.metrics.values(), *by_class])


def _class_rows(per_class: list[Row], images: I64, columns: dict[str, Any]) -> list[Row]:
    """The columns end in a value for each class."""
    identity = {key: [row[key] for row in per_class] for key in ("name", "id")}
    own = {name: values[len(values) - len(images) :] for name, values in columns.items()}
    return rows_of({**identity, "images": images, **own})


def _classes_with_truth(result: Reweightable, model: Reweighted) -> dict[int, str]:
    labels = np.flatnonzero(model.class_images).tolist()
    return {label: result.per_class[label]["name"] for label in labels}


def _align(first: Sequence[Id], second: Sequence[Id]) -> tuple[int, I64]:
    """The number of images that either has, and where the second's stand if the first's lead."""
    if first == second:
        return len(first), np.arange(len(first))
    if len(set(first)) < len(first) or len(set(second)) < len(second):
        problem = "some images share a name, so give both in the same order"
        raise input_error("not-comparable", problem)
    places = {id_: place for place, id_ in enumerate(dict.fromkeys([*first, *second]))}
    return len(places), np.array([places[id_] for id_ in second])


def _check_comparable(first: Reweighted, second: Reweighted) -> None:
    if first.rules != second.rules:
        raise input_error("not-comparable", "the two results were scored by different rules")
    sizes = (zip(m.image_ids, m.truth_sizes.tolist(), strict=True) for m in (first, second))
    own, other = ({(id_, size) for id_, size in each if size} for each in sizes)
    if differing := sorted({str(id_) for id_, _ in own ^ other}):
        problem = f"the two results differ in the ground truth of the images {listing(differing)}"
        raise input_error("not-comparable", f"{problem}; score both on the same images")
    if not own:
        raise input_error("no-objects", "the ground truth has nothing that counts")


def _findings_of(a: Result, b: Result) -> Iterator[Finding]:
    """Those that only one has say which."""
    yield from (each for each in a.findings if each in b.findings)
    for name, own, other in (("A", a, b), ("B", b, a)):
        alone = (each for each in own.findings if each not in other.findings)
        yield from (replace(each, message=f"{name}: {each.message}") for each in alone)


def _about_size(model: Reweighted) -> Iterator[Finding]:
    images = model.class_images
    if scarce := np.count_nonzero((images > 0) & (images < FEWEST_UNITS)):
        subject = f"{scarce:,} of the classes have"
        if model.metric_images[0] < FEWEST_UNITS:
            subject = "the metrics have"
        message = (
            f"{subject} ground truth in fewer than {FEWEST_UNITS} images, too few for an interval"
        )
        yield finding("few-images", message, int(scarce))
