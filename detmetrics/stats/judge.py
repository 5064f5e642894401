"""Choosing among the ways in which inputs can be read, on the evidence of both sides.

A reading's *fit* is a number from 0 to 1 for each item of a sample, and says how well the two
sides agree on that item when they are read so: the IoU of a detection with the object under it,
whether it has that object's class, or the share of a true label's pixels that are predicted.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from detmetrics.native import F64

AGREEMENT = 0.5  # the fit from which the two sides agree on an item
CLOSE_AGREEMENT = 0.75  # which chance hardly gives, even where all objects are large and centred
CLEAR_CHANGE = 0.25
TINY_SAMPLE = 15  # items, too few for a sign test to tell
LEAST_SHARE = 0.05  # of a large sample, in which chance wins more than a few


class Margin(NamedTuple):
    items: int  # that a better reading must win
    odds: float  # how many it must win for each that it loses


TELLING, DECISIVE = Margin(items=2, odds=1.5), Margin(items=6, odds=4)
Reading = TypeVar("Reading")


def judge(fits: Mapping[Reading, F64], likely: Collection[Reading]) -> list[Reading]:
    """The readings that may be meant. Where there are several, the input must be refused.

    `likely` are those that each side suggests by itself: what its format prescribes, or else all
    that its numbers allow. They stand unless another fits far better. One that fits somewhat
    better does not replace them, but puts them in doubt.
    """
    best = max(fits, key=lambda reading: fits[reading].sum())

    # A misreading that makes boxes grow makes them overlap more, though not closely.
    is_suspect = best not in likely and not is_beyond_doubt(fits[best])

    def stands(reading: Reading) -> bool:
        is_fair = reading in likely and 2 * hits(fits[reading]) > hits(fits[best])
        return (is_fair and is_suspect) or not is_far_better(fits[best], fits[reading])

    def is_doubt(rival: Reading, reading: Reading) -> bool:
        own, theirs = hits(fits[reading]), hits(fits[rival])
        is_thin = len(fits[rival]) <= TINY_SAMPLE or (
            own == 0 and theirs >= LEAST_SHARE * len(fits[rival])
        )
        wins = theirs >= own and _wins(fits[rival], fits[reading], TELLING)
        return wins or (is_thin and theirs > own)

    standing = list(filter(stands, fits))
    favoured = [reading for reading in standing if reading in likely] or standing
    return favoured + [
        rival
        for rival in standing
        if rival not in favoured and all(is_doubt(rival, reading) for reading in favoured)
    ]


def hits(fit: F64) -> int:
    return int(np.count_nonzero(fit >= AGREEMENT))


def is_far_better(fit: F64, other: F64) -> bool:
    return _wins(fit, other, DECISIVE)


def agrees_mostly(fit: F64, least: float = AGREEMENT) -> bool:
    return bool(2 * np.count_nonzero(fit >= least) > len(fit))


def is_beyond_doubt(fit: F64) -> bool:
    """Whether no other reading is worth a try."""
    return agrees_mostly(fit, CLOSE_AGREEMENT)


def _wins(fit: F64, other: F64, margin: Margin) -> bool:
    """By a sign test. In a tiny sample, half of the items will do, but never a single one."""
    won, lost = (
        np.count_nonzero((first >= AGREEMENT) & (first - second > CLEAR_CHANGE))
        for first, second in ((fit, other), (other, fit))
    )
    needed = max(min(margin.items, len(fit) / 2), 2, LEAST_SHARE * len(fit))
    return bool(won >= needed and won >= margin.odds * lost)
