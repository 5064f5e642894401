"""Which split of a data set the predictions were made on."""

from collections.abc import Callable, Sequence

import numpy as np

from detmetrics.findings import input_error, listing
from detmetrics.native import F64, I32, Bools
from detmetrics.stats.judge import hits, is_beyond_doubt, judge
from detmetrics.util.arrays import occurs
from detmetrics.util.options import option_name


def choose_split(
    source: str,
    splits: Sequence[str],
    is_stated: bool,
    places_in: Callable[[str], tuple[I32, int]],
    fit_of: Callable[[str, Bools], F64],
) -> str:
    """By the names of the images, and where several splits have those, by the boxes.

    The first split is the usual one, or the one that the run `is_stated` to be about. `places_in`
    gives each predicted image's index in a split, and the split's size. `fit_of` tries a split on
    some of the predicted images.
    """

    def holding(split: str) -> tuple[Bools, bool]:
        """Which predicted images it has, and whether that is most of those, or of its own."""
        places, size = places_in(split)
        shared = int(occurs(places, size).sum())
        return places >= 0, shared > 0 and 2 * shared >= min(size, len(places))

    usual, (held, suits) = splits[0], holding(splits[0])
    if suits and held.all() and is_beyond_doubt(fit_of(usual, held)):
        return usual
    holdings = {split: own for split in splits for own, suits in [holding(split)] if suits}
    if not holdings:  # the one with most, so that the message is about the images that it lacks
        return max(splits, key=lambda split: holding(split)[0].sum())
    first = usual if suits else max(holdings, key=lambda split: holdings[split].sum())
    contested = holdings[first]
    rivals = [
        split for split, own in holdings.items() if 2 * own[contested].sum() >= contested.sum()
    ]
    if len(rivals) == 1:
        return first
    fits = {split: fit_of(split, contested) for split in rivals}
    # Splits that share their labels leave no doubt about those: the one that has most is meant.
    for split in sorted(rivals, key=lambda split: -holdings[split].sum()):
        if split in fits and fits[split].any():
            fits = {
                k: fit
                for k, fit in fits.items()
                if k == split or not np.array_equal(fit, fits[split])
            }
    if len(rivals := list(fits)) == 1:
        return rivals[0]
    others_hits = max(hits(fit) for split, fit in fits.items() if split != usual)
    is_presumed = usual in fits and (is_stated or hits(fits[usual]) > 2 * others_hits)
    chosen, *others = judge(fits, [usual] if is_presumed else rivals)
    if others:
        problem = f"the splits {listing([chosen, *others])} all have the predicted images' names"
        advice = f"the boxes do not tell which is meant; say so with {option_name('split')}"
        raise input_error("unclear-split", f"{source}: {problem}, and {advice}")
    return chosen
