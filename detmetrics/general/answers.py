"""A classifier's answers beside the truth: which classes there are, and what each row is."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import bad_option, excerpt, input_error, listing
from detmetrics.general import inputs
from detmetrics.general.curves import RankedRows
from detmetrics.general.inputs import Coded
from detmetrics.native import I64
from detmetrics.util.ids import Id
from detmetrics.util.options import check_number, option_name

MAX_CLASSES = 5_000  # the confusion matrix then takes 200 MB
USUAL_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Answers:
    classes: list[Id]
    truth: NDArray[Any]  # a place in `classes` for each row; if multi-label, N x K booleans
    predicted: NDArray[Any]
    scores: NDArray[Any] | None  # N x K; if binary, the positive class's alone
    positive: int | None = None  # its place, if binary
    order_assumed: bool = False  # the classes were not listed, and are not 0, 1, 2...

    @property
    def task(self) -> str:
        if self.truth.ndim == 2:
            return "multilabel"
        return "multiclass" if self.positive is None else "binary"

    def take(self, rows: I64) -> "Answers":
        scores = None if self.scores is None else self.scores[rows]
        return replace(self, truth=self.truth[rows], predicted=self.predicted[rows], scores=scores)

    def ranked(self, place: int) -> RankedRows:
        if self.scores is None:
            raise bad_option("curves need scores, and only predictions were given")
        if self.positive not in (None, place):
            raise bad_option("the scores are those of the positive class; leave out the category")
        is_positive = self.truth[:, place] if self.truth.ndim == 2 else self.truth == place
        scores = self.scores[:, place] if self.scores.ndim == 2 else self.scores
        return RankedRows(scores, is_positive)


def read_answers(
    truth: Any, predicted: Any, scores: Any, classes: Any, positive: Any, threshold: float | None
) -> Answers:
    if predicted is None and scores is None:
        raise bad_option("give predicted labels, scores or both")
    if threshold is not None:
        check_number("threshold", threshold)
        if predicted is not None:
            raise bad_option("threshold makes predictions of the scores; give it or predictions")
    headings = [list(getattr(side, "columns", ())) for side in (truth, predicted, scores)]
    truth = inputs.columns(truth, "truth")
    scores = None if scores is None else inputs.numbers(inputs.columns(scores, "scores"), "scores")
    predicted = None if predicted is None else inputs.columns(predicted, "predicted")
    inputs.check_lengths(truth=truth, predicted=predicted, scores=scores)
    classes = None if classes is None else _listed(classes, "classes")
    positive = None if positive is None else _listed([positive], "positive")[0]
    for one, other in itertools.combinations([classes or [], *headings], 2):
        if one != other and set(one) == set(other):
            problem = f"the classes come in two orders: {listing(one)}, and {listing(other)}"
            raise input_error("unclear-classes", problem)
    if truth.ndim == 1:
        sides = _coded_sides(truth, predicted)
        if not classes and len(headings[2]) > 1 and set(sides["truth"].labels) <= set(headings[2]):
            classes = _listed(headings[2], "scores.columns")
        return _single_label(sides, scores, classes, positive, threshold)
    if positive is not None:
        raise bad_option("positive is for two classes, and the truth has a column for each class")
    names = classes or list(map(str, headings[0])) or range(truth.shape[1])
    return multi_label(truth, predicted, scores, names, threshold)


def multi_label(
    truth: NDArray[Any],
    predicted: NDArray[Any] | None,
    scores: NDArray[Any] | None,
    classes: Sequence[Id],
    threshold: float | None,
) -> Answers:
    for name, array in (("truth", truth), ("predicted", predicted), ("scores", scores)):
        if array is not None and array.shape[1:] != (len(classes),):
            problem = f"its shape is {array.shape}, not a column for each of {len(classes)} classes"
            raise input_error("wrong-type", f"{name}: {problem}")
    chosen = _cut(scores, threshold) if predicted is None else predicted
    sides = inputs.indicators(truth, "truth"), inputs.indicators(chosen, "predicted")
    return Answers(list(classes), *sides, scores)


def _coded_sides(truth: NDArray[Any], predicted: NDArray[Any] | None) -> dict[str, Coded]:
    sides = {"truth": inputs.coded(truth, "truth")}
    if predicted is not None:
        if predicted.ndim == 2:
            problem = "it has several columns and the truth one; probabilities go in `scores`"
            raise input_error("wrong-type", f"predicted: {problem}")
        sides["predicted"] = inputs.coded(predicted, "predicted")
    if len({type(label) for side in sides.values() for label in side.labels[:1]}) > 1:
        found = " and ".join(f"{name} has {listing(side.labels)}" for name, side in sides.items())
        raise input_error("wrong-type", f"one side has numbers and the other text: {found}")
    return sides


def _single_label(
    sides: dict[str, Coded],
    scores: NDArray[Any] | None,
    listed: list[Id] | None,
    positive: Id | None,
    threshold: float | None,
) -> Answers:
    met = {label for side in sides.values() for label in side.labels}
    width = scores.shape[1] if scores is not None and scores.ndim == 2 else None
    classes = listed or _implied(sorted(met), width, positive)
    if len(classes) > MAX_CLASSES:
        problem = f"there are {len(classes):,} classes, past the limit of {MAX_CLASSES:,}"
        raise input_error("too-large", f"{problem}; are these ids or measurements, and not labels?")
    if width not in (None, len(classes)):
        problem = f"there are {width} columns, and the classes are {listing(classes)}"
        advice = "list the columns' classes in `classes`"
        raise input_error("unclear-classes", f"scores: {problem}; {advice}")
    places: dict[Id, int] = {label: place for place, label in enumerate(classes)}
    if all(isinstance(label, str) for label in classes):
        # Numbers are then places in the list, unless one is also the name of another place.
        places |= {at: at for at in range(len(classes)) if places.get(str(at), at) == at}
    placed = {name: _placed(side, name, places, classes) for name, side in sides.items()}
    chosen = _positive(positive, places, classes)
    if scores is not None and "predicted" not in sides:
        placed["predicted"] = _predictions(scores, chosen, threshold)
    if scores is not None and chosen is not None and width:
        scores = scores[:, chosen]
    if scores is not None and chosen is None and not width:
        advice = f"say which it is about with {option_name('positive')}"
        advice = advice if len(classes) <= 2 else "give a column for each"
        problem = f"there is one column, and the classes are {listing(classes)}"
        raise input_error("unclear-classes", f"scores: {problem}; {advice}")
    assumed = not listed and classes != list(range(len(classes)))
    return Answers(classes, placed["truth"], placed["predicted"], scores, chosen, assumed)


def _predictions(scores: NDArray[Any], positive: int | None, threshold: float | None) -> I64:
    if scores.ndim == 2:
        if threshold is None:
            return scores.argmax(axis=1)
        if positive is None:
            raise bad_option(f"threshold is for two classes, with {option_name('positive')}")
        scores = scores[:, positive]
    return (_cut(scores, threshold) == bool(positive)).astype(np.int64)


def _cut(scores: Any, threshold: float | None) -> NDArray[Any]:
    return scores >= (USUAL_THRESHOLD if threshold is None else threshold)


def _listed(classes: Any, name: str) -> list[Id]:
    labels, codes = inputs.coded(inputs.column(classes, name), name)
    if not 0 < len(labels) == len(codes):
        raise bad_option(f"{name} is {excerpt(classes)}; name each class once")
    return [labels[code] for code in codes]


def _implied(met: list[Id], width: int | None, positive: Id | None) -> list[Id]:
    """The labels met, and those that must exist though no row has them."""
    known = {*met, positive} - {None}
    for usual in [range(width)] if width else [(0, 1), (-1, 1)]:
        if known <= set(usual):
            return list(usual)
    if len(met) < 2 and positive is not None and not width:
        return [next((label for label in met if label != positive), "(other)"), positive]
    return met


def _placed(side: Coded, name: str, places: dict[Id, int], classes: list[Id]) -> I64:
    if unknown := [label for label in side.labels if label not in places]:
        problem = f"{listing(unknown)} is not among the classes {listing(classes)}"
        raise input_error("label-out-of-range", f"{name}: {problem}")
    return np.array([places[label] for label in side.labels], np.int64)[side.codes]


def _positive(positive: Id | None, places: dict[Id, int], classes: list[Id]) -> int | None:
    if positive is None:
        return places[1] if set(classes) in ({0, 1}, {-1, 1}) else None
    known = positive in places
    if len(classes) != 2 or not known:
        wanted = "it is for two classes, and these are" if known else "the classes are"
        raise bad_option(f"positive is {excerpt(positive)}; {wanted} {listing(classes)}")
    return places[positive]
