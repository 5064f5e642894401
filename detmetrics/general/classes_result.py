"""What a classification returns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from detmetrics import export
from detmetrics.findings import Finding, about_names, bad_option, check_choice, excerpt, listing
from detmetrics.general.answers import Answers
from detmetrics.general.class_scores import Choices, score_answers
from detmetrics.general.curves import KINDS, Curve
from detmetrics.general.inputs import Label
from detmetrics.general.intervals import add_intervals, too_narrow
from detmetrics.general.result import GeneralResult, undefined_among
from detmetrics.resampling import FEWEST_UNITS, Bootstrap

if TYPE_CHECKING:
    from detmetrics.figures import Plot


class ClassificationResult(GeneralResult):
    """The scores of a classifier, with its confusion matrix and its curves.

    `confusion` has true classes in rows and predicted ones in columns. For a multi-label task it
    holds such a 2 x 2 matrix for each class: [[TN, FP], [FN, TP]].
    """

    def __init__(
        self,
        answers: Answers,
        choices: Choices,
        bootstrap: Bootstrap | None,
        findings: Sequence[Finding] = (),
        ids: Sequence[Label] | None = None,
    ) -> None:
        metrics, by_class, self.confusion = score_answers(answers, choices)
        per_class = export.rows_of(
            {
                "name": map(str, answers.classes),
                "id": range(len(answers.classes)) if ids is None else ids,
                **{name: values.tolist() for name, values in by_class.items()},
            }
        )
        notes = undefined_among(metrics, "the truth or the predictions never vary")
        findings = [*findings, *notes, *_gaps(answers, by_class)]
        super().__init__(
            answers.task, len(answers.truth), metrics, findings, per_class, choices.f_name
        )
        self.classes = answers.classes
        self.positive = None if answers.positive is None else self.classes[answers.positive]
        self._answers = answers
        if bootstrap:
            add_intervals(
                self, bootstrap, lambda rows: score_answers(answers.take(rows), choices).metrics
            )
            rare = [row["name"] for row in per_class if 0 < row["support"] < FEWEST_UNITS]
            if rare and self.rows >= FEWEST_UNITS:
                reason = f"these classes have under {FEWEST_UNITS} rows: {listing(rare)}"
                self.findings.append(too_narrow(reason))

    def curve(self, kind: str = "roc", category: Label | None = None) -> Curve:
        """The "roc", "pr", "det", "ks" or "cost" curve of the positive class, or of a named one."""
        check_choice("kind", kind, KINDS)
        return self._answers.ranked(self._place(category)).curve(kind)

    def plot(self, kind: str = "roc", categories: Label | Sequence[Label] | None = None) -> "Plot":
        """A matplotlib figure of such curves; by default the positive class's, or the commonest."""
        from detmetrics.general.plots import MOST_CURVES, plot_curves

        check_choice("kind", kind, KINDS)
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

    def to_dict(self) -> dict[str, Any]:
        fits = self.confusion.size <= export.MOST_CLASSES_IN_JSON**2
        confusion = self.confusion.tolist() if fits else None
        return super().to_dict() | {"positive": self.positive, "confusion": confusion}

    def _place(self, category: Label | None) -> int:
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
        about_names("undefined-score", "note", f"these classes {cause}", names)
        for score, cause in causes.items()
        if (names := [answers.classes[at] for at in np.flatnonzero(np.isnan(by_class[score]))])
    ]
