"""Choosing a detector's worst errors, and a card for each."""

import itertools
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detmetrics.analysis.breakdown import ERROR_KINDS
from detmetrics.analysis.error_kernels import MISSED
from detmetrics.analysis.errors import ErrorAnalysis
from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.native import F64, I32, Bools
from detmetrics.report.html.drawing import DETECTION, OBJECT, OTHER, close_up
from detmetrics.report.html.page import Card, Gallery
from detmetrics.report.html.pictures import Photographs, embedded
from detmetrics.util import threads
from detmetrics.util.arrays import group_rows
from detmetrics.util.export import distinct_names

MOST_OF_A_KIND = 16
NO_DETECTION = -1
LEGEND = (("object", OBJECT), ("detection", DETECTION), ("other objects", OTHER))


class _Error(NamedTuple):
    kind: int
    image: int
    detection: int
    object: int


def error_gallery(
    matches: MatchesAtIou, analysis: ErrorAnalysis, photographs: Photographs
) -> Gallery:
    detections, catalogue = matches.detections, matches.truth.catalogue
    image_names, names = catalogue.image_labels, distinct_names(analysis.breakdown.per_class)
    covered = np.flatnonzero(matches.matching.scope.images).tolist()
    paths: list[Path | None] = [None] * len(image_names)
    found = photographs.find([image_names[image] for image in covered])
    for image, path in zip(covered, found, strict=True):
        paths[image] = path
    errors = _worst(matches, analysis, np.array([path is not None for path in paths]))

    def card(error: _Error, picture: str) -> Card:
        true = [names[matches.object_labels[error.object]]] if error.object >= 0 else []
        said = [names[matches.labels[error.detection]]] if error.detection >= 0 else []
        detail = " ".join([*said, *(f"{detections.scores[error.detection]:.3f}" for _ in said)])
        detail += f", on {true[0]}" if true and said else "".join(true)
        kind, name = ERROR_KINDS[error.kind], str(image_names[error.image])
        return Card(f"{kind}: {detail}", name, (), [("", picture)], true + said, [kind])

    def draw(image: int) -> dict[_Error, Card]:
        size, path = catalogue.image_sizes[image].tolist(), paths[image]
        if not (path and (photograph := photographs.open(path, size))):
            return {}
        return {
            error: card(error, embedded(close_up(photograph, matches, *error[1:])))
            for error in errors
            if error.image == image
        }

    drawn = threads.run("drawing", draw, sorted({error.image for error in errors}))
    cards = {error: card for own in drawn for error, card in own.items()}
    return Gallery([cards[error] for error in errors if error in cards], LEGEND)


def _worst(matches: MatchesAtIou, analysis: ErrorAnalysis, has_photograph: Bools) -> list[_Error]:
    """The kinds take turns, the costliest first."""
    truth, detections, breakdown = matches.truth, matches.detections, analysis.breakdown
    _, fp, _ = matches.kept(analysis.confusion.threshold)
    fp = fp[has_photograph[detections.images[fp]]]
    by_kind = []
    for kind in range(MISSED):
        rows = _varied(fp[breakdown.kinds[fp] == kind], detections.scores, matches.labels)
        images, objects = detections.images[rows].tolist(), breakdown.objects[rows].tolist()
        by_kind.append(list(map(partial(_Error, kind), images, rows, objects)))
    missed = breakdown.missed[has_photograph[truth.images[breakdown.missed]]]
    rows = _varied(missed, truth.areas, matches.object_labels)
    by_kind.append([_Error(MISSED, int(truth.images[row]), NO_DETECTION, row) for row in rows])
    order = map(ERROR_KINDS.index, breakdown.costliest_first)
    turns = itertools.zip_longest(*(by_kind[kind] for kind in order))
    return [error for turn in turns for error in turn if error]


def _varied(rows: I32, badness: F64, labels: I32) -> list[int]:
    """The worst of each class, then the second worst of each, and so on."""
    rows = rows[np.argsort(-badness[rows], kind="stable")]
    rows, starts = group_rows(labels, labels.max(initial=0) + 1, rows)
    turns = np.arange(len(rows)) - starts[labels[rows]]
    return rows[np.lexsort([-badness[rows], turns])[:MOST_OF_A_KIND]].tolist()
