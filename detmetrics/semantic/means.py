"""Which classes the means are over, and the means that the confusion matrix does not give."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from detmetrics.findings import bad_option, listing
from detmetrics.native import F64, I64Grid
from detmetrics.semantic.mapping import LabelMappings
from detmetrics.semantic.scores import ImageCells, ImageTallies, image_tallies
from detmetrics.semantic.settings import LabelSettings
from detmetrics.stats.confusion import ClassTotals
from detmetrics.util.arrays import defined_mean
from detmetrics.util.ids import Id
from detmetrics.util.names import select
from detmetrics.util.options import option_name

CATEGORY_MIOU, MEAN_BOUNDARY_IOU = "category_mIoU", "mean_boundary_IoU"


def chosen_classes(
    keys: Collection[Id] | None, names: Sequence[str], ignored: frozenset[int]
) -> list[int]:
    """The labels in the means, from their ids or names."""
    if keys is None:
        return list(range(len(names)))
    is_chosen = select("only_classes", sorted(keys, key=str), range(len(names)), names)
    chosen = np.flatnonzero(is_chosen).tolist()
    if unscored := [names[label] for label in chosen if label in ignored]:
        problem = f"has {listing(unscored)}, which {option_name('ignore')} leaves without a score"
        raise bad_option(f"{option_name('only_classes')} {problem}")
    return chosen


class MeanIou(NamedTuple):
    """A mean over categories, or over the classes' bands."""

    totals: ClassTotals
    by_image: ImageCells
    chosen: list[int]

    @property
    def ious(self) -> F64:
        return self.totals.per_class()["IoU"]

    def of(self, totals: ClassTotals) -> float:
        """Its own totals, or those of a resample."""
        return defined_mean(totals.per_class()["IoU"][self.chosen])


def further_means(
    rows: I64Grid,
    bands: I64Grid,
    by_image: ImageTallies,
    mappings: LabelMappings,
    settings: LabelSettings,
    classes: tuple[int, list[int]],
) -> dict[str, MeanIou]:
    """By the name of their metric. `classes` has the number of all, and the chosen ones."""
    if not (settings.categories or settings.boundary):
        return {}
    (count, chosen), means = classes, {}
    pooled = image_tallies([rows], [bands], mappings, settings)
    if categories := settings.categories:
        held = [at for at, each in enumerate(categories) if set(each.classes) & set(chosen)]
        totals = pooled.categories.totals(len(categories))
        means[CATEGORY_MIOU] = MeanIou(totals, by_image.categories, held)
    if settings.boundary:
        totals = pooled.bands.totals(count, mappings.ignored_classes)
        means[MEAN_BOUNDARY_IOU] = MeanIou(totals, by_image.bands, chosen)
    return means
