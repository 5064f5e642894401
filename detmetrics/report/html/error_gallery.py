"""Choosing a detector's worst errors, and a card for each."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detmetrics import threads
from detmetrics.analysis.breakdown import KINDS
from detmetrics.analysis.error_kernels import MISSED
from detmetrics.analysis.outcomes import Outcomes
from detmetrics.analysis.survey import Survey
from detmetrics.arrays import group_rows
from detmetrics.export import distinct_names
from detmetrics.formats.names import image_labels
from detmetrics.native import F64, I32, Bools
from detmetrics.report.html.drawing import DETECTION, OBJECT, OTHER, close_up
from detmetrics.report.html.page import Card, Gallery
from detmetrics.report.html.pictures import Photographs, embedded

MOST_OF_A_KIND = 16
NO_DETECTION = -1
LEGEND = (("object", OBJECT), ("detection", DETECTION), ("other objects", OTHER))


class _Error(NamedTuple):
    kind: int
    image: int
    detection: int
    object: int


def error_gallery(outcomes: Outcomes, survey: Survey, photographs: Photographs) -> Gallery:
    truth, detections, catalogue = outcomes.truth, outcomes.detections, outcomes.truth.catalogue
    image_names, names = image_labels(catalogue), distinct_names(survey.breakdown.per_class)
    covered = np.flatnonzero(outcomes.matching.scope.images).tolist()
    paths: list[Path | None] = [None] * len(image_names)
    for image, path in zip(
        covered, photographs.find([image_names[i] for i in covered]), strict=True
    ):
        paths[image] = path
    errors = _worst(outcomes, survey, np.array([path is not None for path in paths]))

    def card(error: _Error, picture: str) -> Card:
        true = [names[outcomes.object_labels[error.object]]] if error.object >= 0 else []
        said = [names[outcomes.labels[error.detection]]] if error.detection >= 0 else []
        detail = " ".join([*said, *(f"{detections.scores[error.detection]:.3f}" for _ in said)])
        detail += f", on {true[0]}" if true and said else "".join(true)
        kind = KINDS[error.kind]
        return Card(
            f"{kind}: {detail}",
            str(image_names[error.image]),
            (),
            [("", picture)],
            true + said,
            [kind],
        )

    def draw(image: int) -> dict[_Error, Card]:
        size, path = catalogue.image_sizes[image].tolist(), paths[image]
        if not (path and (photograph := photographs.open(path, size))):
            return {}
        return {
            error: card(error, embedded(close_up(photograph, truth, detections, *error[1:])))
            for error in errors
            if error.image == image
        }

    drawn = threads.run("drawing", draw, sorted({error.image for error in errors}))
    cards = {error: card for own in drawn for error, card in own.items()}
    return Gallery([cards[error] for error in errors if error in cards], LEGEND)


def _worst(outcomes: Outcomes, survey: Survey, has_photograph: Bools) -> list[_Error]:
    """The kinds take turns, the dearest first."""
    truth, detections, breakdown = outcomes.truth, outcomes.detections, survey.breakdown
    _, false, _ = outcomes.kept(survey.confusion.threshold)
    false = false[has_photograph[detections.images[false]]]
    by_kind = [
        [
            _Error(kind, int(detections.images[row]), row, int(breakdown.objects[row]))
            for row in _varied(
                false[breakdown.kinds[false] == kind], detections.scores, outcomes.labels
            )
        ]
        for kind in range(MISSED)
    ]
    missed = breakdown.missed[has_photograph[truth.images[breakdown.missed]]]
    rows = _varied(missed, truth.areas, outcomes.object_labels)
    by_kind.append([_Error(MISSED, int(truth.images[row]), NO_DETECTION, row) for row in rows])
    turns = itertools.zip_longest(*(by_kind[KINDS.index(kind)] for kind in breakdown.dearest_first))
    return [error for turn in turns for error in turn if error]


def _varied(rows: I32, badness: F64, labels: I32) -> list[int]:
    """The worst of each class, then the second worst of each, and so on."""
    rows = rows[np.argsort(-badness[rows], kind="stable")]
    rows, starts = group_rows(labels, labels.max(initial=0) + 1, rows)
    turns = np.arange(len(rows)) - starts[labels[rows]]
    return rows[np.lexsort([-badness[rows], turns])[:MOST_OF_A_KIND]].tolist()
