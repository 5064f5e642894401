"""Which split of a data set the predictions were made on."""

from collections.abc import Callable, Sequence

import numpy as np

from detmetrics.findings import input_error, listing
from detmetrics.native import F64, Bools
from detmetrics.stats.judge import hits, is_beyond_doubt, judge
from detmetrics.util.arrays import occurs
from detmetrics.util.ids import Id
from detmetrics.util.names import find_images
from detmetrics.util.options import option_name


def choose_split(
    source: str,
    splits: Sequence[str],
    is_stated: bool,
    predicted: Sequence[Id],
    images_of: Callable[[str], Sequence[Id]],
    fit_of: Callable[[str, Bools], F64],
) -> str:
    """By the names of the images, and where several splits have those, by the boxes.

    The first split is the usual one, or the one that the run `is_stated` to be about. `fit_of`
    tries a split on some of the predicted images.
    """

    def holding(split: str) -> tuple[Bools, bool]:
        """Which predicted images it has, and whether that is most of those, or of its own."""
        places = np.maximum(find_images(predicted, own := images_of(split)), -1)
        shared = int(occurs(places, len(own)).sum())
        return places >= 0, shared > 0 and 2 * shared >= min(len(own), len(predicted))

    usual, (held, suits) = splits[0], holding(splits[0])
    if suits and is_beyond_doubt(fit_of(usual, held)):
        return usual
    holdings = {split: own for split in splits for own, suits in [holding(split)] if suits}
    if not holdings:
        return usual
    first = usual if suits else max(holdings, key=lambda split: holdings[split].sum())
    contested = holdings[first]
    rivals = [
        split for split, own in holdings.items() if 2 * own[contested].sum() >= contested.sum()
    ]
    if len(rivals) == 1:
        return first
    fits = {split: fit_of(split, contested) for split in rivals}
    others_hits = max(hits(fit) for split, fit in fits.items() if split != usual)
    is_presumed = suits and (is_stated or hits(fits[usual]) > 2 * others_hits)
    chosen, *others = judge(fits, [usual] if is_presumed else rivals)
    if others:
        problem = f"the splits {listing([chosen, *others])} all have the predicted images' names"
        advice = f"the boxes do not tell which is meant; say so with {option_name('split')}"
        raise input_error("unclear-split", f"{source}: {problem}, and {advice}")
    return chosen
