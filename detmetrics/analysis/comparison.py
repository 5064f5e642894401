"""How sure a number is, and whether one model beats another, by resampling the images."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from detmetrics import export
from detmetrics.analysis.base import Analysis, on_its_threads
from detmetrics.analysis.reweighting import Result, Reweighted, reweighted
from detmetrics.findings import Finding, listing, refusal
from detmetrics.native import F64, I64, F64Grid, I64Grid
from detmetrics.resampling import FEWEST_UNITS, Bootstrap
from detmetrics.tables import Id

Verdict = Literal["better", "worse", "unclear"]
MAY_BE_NEGATIVE = ("kappa", "MCC")
ROUNDING = 1e-12  # a difference of no more than this is none


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(Analysis):
    """A result's `metrics` with their `intervals`, and a score for each class with its own."""

    intervals: dict[str, tuple[float, float]]
    class_score: str  # AP or IoU
    bootstrap: Bootstrap


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Intervals):
    """`metrics` and `intervals` are of B minus A. The `verdict` is on B, by the first metric."""

    verdict: Verdict
    a: dict[str, float]
    b: dict[str, float]
    images: int

    @property
    def headline(self) -> str:
        """The metric that decides the verdict."""
        return next(iter(self.metrics))

    def __repr__(self) -> str:
        (low, high), change = self.intervals[self.headline], self.metrics[self.headline]
        numbers = f"{change:+.3f} ({low:+.3f} to {high:+.3f})"
        return f"<Comparison: {self.verdict}, {self.headline} {numbers}>"


@on_its_threads
def confidence_intervals(
    result: Result, *, samples: int = 1000, confidence: float = 0.95, seed: int = 0
) -> Intervals:
    """Where each metric, and each class's AP or IoU, would lie on other images of the same kind.

    `result` is from `evaluate` or `evaluate_semantic`. Each interval holds on its own.
    """
    bootstrap, model = Bootstrap(samples, confidence, seed), reweighted(result)
    scores = bootstrap.run(model.scores, len(model.image_ids))
    margins = bootstrap.margins(scores, np.append(model.metric_images, model.class_images))
    names, values = list(result.metrics), _numbers(result, model)
    floors = np.zeros(len(values))
    floors[: len(names)] = [-(name in MAY_BE_NEGATIVE) for name in names]
    lows, highs = np.maximum(values - margins, floors), np.minimum(values + margins, 1)
    columns = {model.class_score: values, "low": lows, "high": highs}
    return Intervals(
        result.metrics,
        _class_rows(result.per_class, model.class_images, columns),
        [*result.findings, *_about_size(model)],
        _by_name(names, lows, highs),
        model.class_score,
        bootstrap,
    )


@on_its_threads
def compare(
    a: Result, b: Result, *, samples: int = 1000, confidence: float = 0.95, seed: int = 0
) -> Comparison:
    """Whether B beats A, by scoring both on the same resamples of the images.

    They are two results of `evaluate`, or of `evaluate_semantic`, on one ground truth. The
    intervals of the classes are widened so that all of them hold at once.
    """
    bootstrap, first, second = Bootstrap(samples, confidence, seed), reweighted(a), reweighted(b)
    _check_comparable(first, second)
    # Where labels come as a folder, predictions can add images and classes without ground truth.
    image_count, partners = _align(first.image_ids, second.image_ids)
    names = list(a.metrics)
    classes = [_classes_with_truth(a, first), _classes_with_truth(b, second)]
    if list(classes[0].values()) != list(classes[1].values()):
        raise refusal("not-comparable", "the two results have different classes")
    of_a, of_b = ([*range(len(names)), *(len(names) + k for k in each)] for each in classes)

    def differences(weights: I64Grid) -> F64Grid:
        own = np.ascontiguousarray(weights[:, : len(first.image_ids)])
        return second.scores(weights.take(partners, axis=1))[:, of_b] - first.scores(own)[:, of_a]

    scores = bootstrap.run(differences, image_count)
    class_images = first.class_images[list(classes[0])]
    margins = np.append(
        bootstrap.margins(scores[:, : len(names)], first.metric_images),
        bootstrap.margins(scores[:, len(names) :], class_images, jointly=True),
    )
    before, after = _numbers(a, first)[of_a], _numbers(b, second)[of_b]
    changes = after - before
    lows, highs = np.maximum(changes - margins, -1), np.minimum(changes + margins, 1)
    verdicts = np.select([lows > ROUNDING, highs < -ROUNDING], ["better", "worse"], "unclear")
    columns = {"a": before, "b": after, "difference": changes, "low": lows, "high": highs}
    rows = [a.per_class[label] for label in classes[0]]
    return Comparison(
        dict(zip(names, changes.tolist(), strict=False)),
        _class_rows(rows, class_images, columns | {"verdict": verdicts}),
        [*_findings_of(a, b), *_about_size(first)],
        _by_name(names, lows, highs),
        first.class_score,
        bootstrap,
        verdicts[0].item(),
        a.metrics,
        b.metrics,
        image_count,
    )


def _numbers(result: Result, model: Reweighted) -> F64:
    """In the order of `Reweighted.scores`."""
    return np.array(
        [*result.metrics.values(), *(row[model.class_score] for row in result.per_class)]
    )


def _by_name(names: list[str], lows: F64, highs: F64) -> dict[str, tuple[float, float]]:
    return dict(zip(names, zip(lows.tolist(), highs.tolist(), strict=True), strict=False))


def _class_rows(
    per_class: list[dict[str, Any]], images: I64, columns: dict[str, Any]
) -> list[dict[str, Any]]:
    """The columns end in a value for each class."""
    identity = {key: [row[key] for row in per_class] for key in ("name", "id")}
    own = {name: values[len(values) - len(images) :].tolist() for name, values in columns.items()}
    return export.rows_of(identity | {"images": images.tolist()} | own)


def _classes_with_truth(result: Result, model: Reweighted) -> dict[int, str]:
    labels = np.flatnonzero(model.class_images).tolist()
    return {label: result.per_class[label]["name"] for label in labels}


def _align(first: Sequence[Id], second: Sequence[Id]) -> tuple[int, I64]:
    """The number of images that either has, and where the second's stand if the first's lead."""
    if first == second:
        return len(first), np.arange(len(first))
    if len(set(first)) < len(first) or len(set(second)) < len(second):
        raise refusal("not-comparable", "some images share a name, so give both in the same order")
    places = {id_: place for place, id_ in enumerate(dict.fromkeys([*first, *second]))}
    return len(places), np.array([places[id_] for id_ in second])


def _check_comparable(first: Reweighted, second: Reweighted) -> None:
    if first.rules != second.rules:
        raise refusal("not-comparable", "the two results were scored by different rules")
    own, other = (
        {(id_, size) for id_, size in zip(m.image_ids, m.truth_sizes.tolist(), strict=True) if size}
        for m in (first, second)
    )
    if differing := sorted({str(id_) for id_, _ in own ^ other}):
        problem = f"the two results differ in the ground truth of the images {listing(differing)}"
        raise refusal("not-comparable", f"{problem}; score both on the same images")
    if not own:
        raise refusal("no-objects", "the ground truth has nothing that counts")


def _findings_of(a: Result, b: Result) -> Iterator[Finding]:
    """Those that only one has say which."""
    yield from (finding for finding in a.findings if finding in b.findings)
    for name, own, other in (("A", a, b), ("B", b, a)):
        for finding in own.findings:
            if finding not in other.findings:
                yield dataclasses.replace(finding, message=f"{name}: {finding.message}")


def _about_size(model: Reweighted) -> Iterator[Finding]:
    images = model.class_images
    if scarce := np.count_nonzero((images > 0) & (images < FEWEST_UNITS)):
        subject = f"{scarce:,} of the classes have"
        if model.metric_images[0] < FEWEST_UNITS:
            subject = "the metrics have"
        message = (
            f"{subject} ground truth in fewer than {FEWEST_UNITS} images, too few for an interval"
        )
        yield Finding("few-images", "note", message, int(scarce))
