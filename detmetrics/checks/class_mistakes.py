"""Classes that were numbered otherwise than in the ground truth."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from detmetrics.detection.result import DetectionResult
from detmetrics.formats.joining.evidence import class_fits
from detmetrics.formats.joining.numberings import numberings_of_catalogue, standing_numberings
from detmetrics.formats.joining.sample import Sample, sample_beside
from detmetrics.native import I32, I64
from detmetrics.stats.assignment import (
    describe_moves,
    is_beyond_chance,
    is_systematic,
    reassignment,
)
from detmetrics.stats.judge import AGREEMENT
from detmetrics.tables import Catalogue
from detmetrics.util.arrays import ranges
from detmetrics.util.ids import UNLISTED, Id

WEAK_AP = 0.15  # of a class that may have another's label
MOST_ROWS_OF_A_CLASS, ROWS_OF_ALL_CLASSES = 30, 1500
FEW_PAIRS = 30  # among which two of a kind make a pattern, and not only three
FEWEST_MOVED = 4


class Renumbering(NamedTuple):
    name: str
    indices: I32  # in the catalogue, for each of the ids in use
    evidence: str
    repairable: bool = True

    @property
    def problem(self) -> str:
        return f"the category ids look like {self.name}"


def renumbering_by_labels(
    ids: Sequence[Id], codes: I32, true_classes: I32, catalogue: Catalogue
) -> Renumbering | None:
    """From detections that lie on objects: their indices into `ids`, and those objects' classes."""
    written, *others = numberings_of_catalogue(ids, catalogue)

    agreement = partial(class_fits, codes, true_classes)
    standing = standing_numberings([written, *others], [written], agreement)
    if standing[0] is written:
        return None
    before, *shares = (np.mean(n.indices[codes] == true_classes) for n in (written, *standing))
    if (after := max(shares)) < AGREEMENT:
        return None
    closest = [each for each, share in zip(standing, shares, strict=True) if share == after]
    best, *rivals = [each for each in closest if each.is_complete] or closest
    left_over = reassignment(true_classes, best.indices[codes], np.ones(len(codes)), least=2)
    evidence = (
        f"{before:.0%} of the boxes that lie on an object have its class, and {after:.0%} once "
        "renumbered"
    )
    return Renumbering(best.name, best.indices, evidence, not (rivals or is_systematic(left_over)))


def classes_in_other_order(result: DetectionResult, sample: Sample) -> str | None:
    """What to say if the boxes agree with the objects, but their classes only once reassigned.

    The sample is joined by the best detections of each weak class, so that rare ones are seen.
    """
    truth, detections, ranking = result.truth, result.detections, result.matching.ranking
    counts = result.matching.object_counts[0]
    weak = [
        label for label, row in enumerate(result.per_class) if row[result.class_column] < WEAK_AP
    ]
    if len(weak) < 2:
        return None
    quota = np.clip(ROWS_OF_ALL_CLASSES // len(weak), 3, MOST_ROWS_OF_A_CLASS)
    lengths = np.minimum(np.minimum(counts, np.diff(ranking.label_starts)), quota)[weak]
    own = ranking.rows[ranges(ranking.label_starts[weak], lengths)]
    rows: I64 = np.concatenate([sample.rows, own[~np.isin(own, sample.rows)]])
    wider = sample_beside(rows, detections.images[rows], truth)
    rows, objects = wider.on_objects(detections.boxes[wider.rows])
    true, predicted = truth.classes[objects], detections.classes[rows]
    listed = (true >= 0) & (predicted >= 0)
    least = 2 if len(rows) <= FEW_PAIRS else 3
    found = reassignment(true[listed], predicted[listed], np.ones(listed.sum()), least)
    if found.weight < FEWEST_MOVED or not is_systematic(found):
        return None
    moved = np.array([found.moves.get(label, label) for label in predicted[listed].tolist()])
    if not is_beyond_chance(true[listed], moved, len(found.moves)):
        return None
    names = truth.catalogue.class_names
    return (
        f"the classes look swapped or in another order: {describe_moves(found, names.__getitem__)}"
    )


def renumbering_by_ids(ids: Sequence[Id], catalogue: Catalogue) -> Renumbering | None:
    """Where some ids are unknown, the numberings that account for all of them."""
    written, *others = numberings_of_catalogue(ids, catalogue)
    unknown = np.count_nonzero(written.indices == UNLISTED)
    if not unknown or not (fitting := [each for each in others if each.is_complete]):
        return None
    evidence = f"that accounts for every id in use, {unknown:,} of which the ground truth lacks"
    name = " or ".join(each.name for each in fitting)
    return Renumbering(name, fitting[0].indices, evidence, len(fitting) == 1)
