"""The bootstrap: seeded resamples of images or rows, and intervals from the scores of those."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detmetrics.native import F64, I64, F64Grid, I64Grid
from detmetrics.util import threads
from detmetrics.util.arrays import ratio
from detmetrics.util.options import check_number

FEWEST_SAMPLES, MOST_SAMPLES = 20, 100_000
MOST_SAMPLES_PER_TASK = 16
WEIGHTS_PER_TASK = 1 << 20
FEWEST_UNITS = 10  # with fewer, the resamples understate the uncertainty by too much


@dataclass(frozen=True)
class Bootstrap:
    samples: int = 1000
    confidence: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("samples", self.samples, FEWEST_SAMPLES, MOST_SAMPLES, whole=True)
        check_number("confidence", self.confidence, 0.5, 0.9999)
        check_number("seed", self.seed, 0, whole=True)

    def weights(self, sample: int, units: int) -> I64:
        """How often each unit occurs in one resample."""
        generator = np.random.default_rng([operator.index(self.seed), sample])
        return np.bincount(generator.integers(units, size=units), minlength=units)

    def run(self, score: Callable[[I64Grid], F64Grid], units: int) -> F64Grid:
        """A row of scores for each resample. `score` gets the weights of several at a time."""

        def score_batch(samples: range) -> F64Grid:
            return score(np.array([self.weights(sample, units) for sample in samples]))

        largest = min(WEIGHTS_PER_TASK // max(units, 1) + 1, MOST_SAMPLES_PER_TASK)
        batches = threads.batches(self.samples, largest)
        return np.concatenate(threads.run("resampling", score_batch, batches))

    def margins(self, scores: F64Grid, units: I64, *, jointly: bool = False) -> F64:
        """Half the width of each column's interval: Student's t times its standard error.

        `units` tells how many each column rests on; one with too few gets NaN. `jointly` widens
        the intervals so that all of them hold at once, by Bonferroni's rule.
        """
        defined = np.count_nonzero(~np.isnan(scores), axis=0)
        deviations = scores - ratio(np.nansum(scores, axis=0), defined)
        variances = ratio(np.nansum(deviations**2, axis=0), np.maximum(defined - 1, 0))
        freedom = np.where((units >= FEWEST_UNITS) & (defined > 1), units - 1, np.nan)
        tests = max(int(np.count_nonzero(freedom > 0)), 1) if jointly else 1
        quantiles = student_quantile(1 - (1 - self.confidence) / (2 * tests), freedom)
        return quantiles * np.sqrt(variances * units / freedom)


def interval_ends(values: F64, margins: F64, ranges: ArrayLike) -> F64Grid:
    """N x 2: around each value, and cut to the (lowest, highest) that it can take."""
    lowest, highest = np.transpose(ranges)
    ends = np.maximum(values - margins, lowest), np.minimum(values + margins, highest)
    return np.column_stack(ends)


def named_intervals(names: Iterable[str], ends: F64Grid) -> dict[str, tuple[float, float]]:
    """Of the first rows, as many as there are names."""
    return {name: (low, high) for name, (low, high) in zip(names, ends.tolist(), strict=False)}


def student_quantile(probability: float, freedom: ArrayLike) -> NDArray[Any]:
    """Fisher's expansion about the normal quantile, in powers of 1 / freedom."""
    z = NormalDist().inv_cdf(probability)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
        (27 * z**11 + 339 * z**9 + 930 * z**7 - 1782 * z**5 - 765 * z**3 + 17955 * z) / 368640,
    )
    return np.polyval(terms[::-1], np.divide(1, freedom))
