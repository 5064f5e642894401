"""What a classification returns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from detmetrics.findings import Finding, about_names, bad_option, excerpt, listing
from detmetrics.general.answers import Answers
from detmetrics.general.class_scores import ScoreOptions, score_answers
from detmetrics.general.curves import CURVE_KINDS, Curve
from detmetrics.general.intervals import add_intervals, too_narrow
from detmetrics.general.result import GeneralResult, undefined_among
from detmetrics.results import MOST_CLASSES_IN_JSON
from detmetrics.stats.bootstrap import FEWEST_UNITS, Bootstrap
from detmetrics.util.export import rows_of
from detmetrics.util.ids import Id
from detmetrics.util.options import check_choice, checked_options

if TYPE_CHECKING:
    from detmetrics.util.figures import Plot


class ClassificationResult(GeneralResult):
    """What `classification` returns: the scores, with the confusion matrix and the curves.

    Attributes:
        classes, positive: The labels in order, and of two the one that is looked for.
        confusion: K x K, with true classes in rows. For a multi-label task K x 2 x 2, with
            [[TN, FP], [FN, TP]] for each class.

    >>> detmetrics.general.classification([0, 1, 1], [0, 1, 0]).confusion.tolist()
    [[1, 0], [1, 1]]
    """

    def __init__(
        self,
        answers: Answers,
        options: ScoreOptions,
        bootstrap: Bootstrap | None,
        findings: Sequence[Finding] = (),
        ids: Sequence[Id] | None = None,
    ) -> None:
        metrics, by_class, self.confusion = score_answers(answers, options)
        identity = {"name": map(str, answers.classes), "id": ids or range(len(answers.classes))}
        notes = undefined_among(metrics, "the truth or the predictions never vary")
        findings = [*findings, *notes, *_gaps(answers, by_class)]
        super().__init__(answers.task, len(answers.truth), metrics, findings)
        self.per_class, self.class_column = rows_of({**identity, **by_class}), options.f_name
        self.classes = answers.classes
        self.positive = None if answers.positive is None else self.classes[answers.positive]
        self._answers = answers
        if bootstrap:
            add_intervals(
                self, bootstrap, lambda rows: score_answers(answers.take(rows), options).metrics
            )
            rare = [row["name"] for row in self.per_class if 0 < row["support"] < FEWEST_UNITS]
            if rare and self.rows >= FEWEST_UNITS:
                reason = f"these classes have under {FEWEST_UNITS} rows: {listing(rare)}"
                self.findings.append(too_narrow(reason))

    @checked_options()
    def curve(self, kind: str = "roc", category: Id | None = None) -> Curve:
        """A `kind` of curve ("roc", "pr", "det", "ks", "cost") of the positive or a `category`."""
        check_choice("kind", kind, CURVE_KINDS)
        return self._answers.ranked(self._place(category)).curve(kind)

    @checked_options()
    def plot(self, kind: str = "roc", categories: Id | Sequence[Id] | None = None) -> "Plot":
        """A figure of this `kind` of curve for `categories`: the positive one or the commonest."""
        from detmetrics.general.plots import MOST_CURVES, plot_curves

        check_choice("kind", kind, CURVE_KINDS)
        title = None
        if categories is None and self.positive is None:
            by_size = np.argsort([-row["support"] for row in self.per_class], kind="stable")
            places = sorted(by_size[:MOST_CURVES].tolist())
            if len(places) < len(by_size):
                title = f"the commonest of {len(by_size):,} classes"
        else:
            places = list(map(self._place, np.array(categories, object, ndmin=1)))
        named = [(str(self.classes[place]), self._answers.ranked(place)) for place in places]
        return plot_curves(kind, named, title)

    def details(self) -> dict[str, Any]:
        matrix = self.confusion if self.confusion.size <= MOST_CLASSES_IN_JSON**2 else None
        return super().details() | {"positive": self.positive, "confusion": matrix}

    def _place(self, category: Id | None) -> int:
        wanted = self.positive if category is None else category
        if wanted is None or self.classes.count(wanted) != 1:
            raise bad_option(f"category is {excerpt(category)}; use one of {listing(self.classes)}")
        return self.classes.index(wanted)


def _gaps(answers: Answers, by_class: dict[str, Any]) -> list[Finding]:
    """The classes that some averages leave out."""
    causes = {
        "precision": "are never predicted, so the averages of precision leave them out (by "
        "default, scikit-learn counts them as 0)",
        "recall": "have no true rows, so the averages of recall and of the curves leave them out",
        "FPR": "are true in every row, so the averages of specificity, FPR and AUC leave them out",
    }
    return [
        about_names("undefined-score", f"these classes {cause}", names)
        for score, cause in causes.items()
        if (names := [answers.classes[at] for at in np.flatnonzero(np.isnan(by_class[score]))])
    ]
