"""Which split of a data set the predictions were made on."""

from collections.abc import Callable, Sequence

from detmetrics.findings import input_error, listing
from detmetrics.native import F64, I32, Bools
from detmetrics.stats.judge import hits, is_beyond_doubt, judge
from detmetrics.util.arrays import occurs
from detmetrics.util.options import option_name


def choose_split(
    source: str,
    splits: Sequence[str],
    is_stated: bool,
    is_lenient: bool,
    places_in: Callable[[str], tuple[I32, int]],
    fit_of: Callable[[str, Bools], F64],
) -> str:
    """By the names of the images, and where several splits have those, by the boxes.

    The first split is the usual one, or the one that the run `is_stated` to be about. `places_in`
    gives each predicted image's index in a split, and the split's size. `fit_of` tries a split on
    some of the predicted images. If it `is_lenient`, those of other splits will be left out.
    """

    def holding(split: str) -> tuple[Bools, bool]:
        """Which predicted images it has, and whether that is most of those, or of its own."""
        places, size = places_in(split)
        shared = int(occurs(places, size).sum())
        return places >= 0, shared > 0 and 2 * shared >= min(size, len(places))

    usual, (held, suits) = splits[0], holding(splits[0])
    if suits and held.all() and is_beyond_doubt(fit_of(usual, held)):
        return usual
    found = {split: holding(split) for split in splits}
    holdings = {split: own for split, (own, is_suited) in found.items() if is_suited}
    if not holdings:  # the one with most, so that the message is about the images that it lacks
        return max(splits, key=lambda split: found[split][0].sum())
    first = usual if suits else max(holdings, key=lambda split: holdings[split].sum())
    contested = holdings[first]
    apart = [split for split, own in holdings.items() if not own[contested].any()]
    if apart and not is_lenient:
        problem = f"the predictions are about the splits {listing([first, *apart])}"
        advice = f"score each with {option_name('split')} and {option_name('ignore_unknown')}"
        raise input_error("unclear-split", f"{source}: {problem}; {advice}")
    rivals = [
        split for split, own in holdings.items() if 2 * own[contested].sum() >= contested.sum()
    ]
    if len(rivals) == 1:
        return first
    by_size = sorted(rivals, key=lambda split: -holdings[split].sum())
    fits = _distinct_fits({split: fit_of(split, contested) for split in by_size})
    others_hits = max((hits(fit) for split, fit in fits.items() if split != usual), default=0)
    is_presumed = usual in fits and (is_stated or hits(fits[usual]) > 2 * others_hits)
    chosen, *others = judge(fits, [usual] if is_presumed else list(fits))
    if others:
        problem = f"the splits {listing([chosen, *others])} all have the predicted images' names"
        advice = f"the boxes do not tell which is meant; say so with {option_name('split')}"
        raise input_error("unclear-split", f"{source}: {problem}, and {advice}")
    return chosen


def _distinct_fits(fits: dict[str, F64]) -> dict[str, F64]:
    """Splits that overlap the predictions in the very same way share labels. The first counts."""
    firsts: dict[bytes | str, str] = {}
    for split, fit in fits.items():
        firsts.setdefault(fit.tobytes() if fit.any() else split, split)
    return {split: fits[split] for split in firsts.values()}
