"""Classes that were numbered otherwise than in the ground truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detmetrics.checks.sample import Sample, is_clearly_better
from detmetrics.formats.joining.numberings import other_numberings
from detmetrics.native import I32, F64Grid
from detmetrics.tables import Catalogue
from detmetrics.util.ids import UNLISTED, Id, locate


class Renumbering(NamedTuple):
    name: str
    indices: I32  # in the catalogue, for each of the ids in use
    evidence: str
    repairable: bool = True

    @property
    def problem(self) -> str:
        return f"the category ids look like {self.name}"


def renumbering_by_labels(
    ids: Sequence[Id], codes: I32, boxes: F64Grid, sample: Sample, catalogue: Catalogue
) -> Renumbering | None:
    """`codes` and `boxes` are those of the sample's rows, and the codes are indices into `ids`."""
    ious, objects = sample.best(boxes)
    codes, classes = codes[ious > 0.5], sample.object_classes[objects[ious > 0.5]]
    written = (locate(ids, catalogue.class_ids).indices[codes] == classes).astype(np.float64)
    if len(codes) == 0 or written.mean() > 0.9:
        return None
    candidates = dict(other_numberings(ids, catalogue))
    name = max(candidates, key=lambda name: np.mean(candidates[name][codes] == classes))
    agreeing = (candidates[name][codes] == classes).astype(np.float64)
    if agreeing.mean() < 0.5 or not is_clearly_better(agreeing, written):
        return None
    evidence = (
        f"{written.mean():.0%} of the boxes that lie on an object have its class, and "
        f"{agreeing.mean():.0%} once renumbered"
    )
    return Renumbering(name, candidates[name], evidence)


def renumbering_by_ids(ids: Sequence[Id], catalogue: Catalogue) -> Renumbering | None:
    """Where some ids are unknown, the numberings that account for all of them."""
    unknown = np.count_nonzero(locate(ids, catalogue.class_ids).indices == UNLISTED)
    fitting = {name: own for name, own in other_numberings(ids, catalogue) if UNLISTED not in own}
    if not unknown or not fitting:
        return None
    name, indices = next(iter(fitting.items()))
    agree = all((other == indices).all() for other in fitting.values())
    evidence = f"that accounts for every id in use, {unknown:,} of which the ground truth lacks"
    return Renumbering(name if agree else " or ".join(fitting), indices, evidence, agree)
