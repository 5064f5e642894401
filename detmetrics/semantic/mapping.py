"""What the values in two sides' label maps stand for, decided from the settings and the values.

Nothing is refused here: a guess from a few images must be possible. `checks` judges the whole.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from detmetrics.native import I64, Bools, I64Grid
from detmetrics.semantic.presets import FROM_ZERO, NOT_A_LABEL, VOID, Numbering
from detmetrics.semantic.settings import MAX_CLASSES, LabelSettings
from detmetrics.util.arrays import distinct
from detmetrics.util.colours import COLOUR

WHITE = 255  # and the usual label to ignore
DEEP_WHITE = 65535
NEARLY_GREY = 32  # how far JPEG may move a grey's channels apart
CLEARLY_BETTER = 0.2  # in pixel accuracy


@dataclass(frozen=True)
class LabelMapping:
    """The steps from one side's values to its labels, in order."""

    colours: Mapping[int, int] | None = None  # without a table, greys are values
    grey_tolerance: int = 0
    cut: float | None = None  # values above it are 1, and the others 0
    remap: Mapping[int, int] = field(default_factory=dict)
    void: frozenset[int] = frozenset()
    numbering: Numbering = FROM_ZERO
    shift: int = 0

    def values(self, raw: I64) -> I64:
        """With colours turned into numbers, or NOT_A_LABEL."""
        if not (coloured := raw >= COLOUR).any():
            return raw
        if self.colours is not None:
            return np.where(coloured, looked_up(raw, self.colours, NOT_A_LABEL), raw)
        channels = np.array([raw >> bits & WHITE for bits in (0, 8, 16)])
        greys = np.where(np.ptp(channels, axis=0) <= self.grey_tolerance, channels[1], NOT_A_LABEL)
        return np.where(coloured, greys, raw)

    def labels(self, raw: I64) -> I64:
        """A class, VOID, NOT_A_LABEL, or a number that is out of range."""
        values = self.values(raw)
        if self.remap:
            values = looked_up(values, self.remap, values)
        settled = values <= VOID
        for label in self.void:
            values, settled = np.where(values == label, VOID, values), settled | (values == label)
        labels = values if self.cut is None else (values > self.cut).astype(np.int64)
        if self.numbering.classes:
            by_value = dict(enumerate(self.numbering.classes))
            numbered = looked_up(labels, by_value, labels + MAX_CLASSES)
            labels = numbered if self.colours is None else np.where(raw >= COLOUR, labels, numbered)
        if self.shift:
            labels = np.where((labels == 0) & (self.shift < 0), VOID, labels + self.shift)
        return np.where(settled, values, labels)


class LabelMappings(NamedTuple):
    truth: LabelMapping
    predicted: LabelMapping
    ignore: frozenset[int]
    binary: bool

    @property
    def ignored_classes(self) -> frozenset[int]:
        """Those that have no scores. A label that is ignored before renumbering is no class."""
        return frozenset() if self.truth.shift or self.truth.numbering.classes else self.ignore

    def side(self, index: int) -> LabelMapping:
        return self.predicted if index else self.truth


class Labelled(NamedTuple):
    """The rows whose ground truth counts."""

    rows: Bools
    truth: I64
    predicted: I64
    pixels: I64

    @property
    def accuracy(self) -> float:
        return float(self.pixels[self.truth == self.predicted].sum() / max(self.pixels.sum(), 1))


def labelled(rows: I64Grid, mappings: LabelMappings) -> Labelled:
    truth = mappings.truth.labels(rows[:, 0])
    scored = truth != VOID
    predicted = mappings.predicted.labels(rows[scored, 1])
    return Labelled(scored, truth[scored], predicted, rows[scored, 2])


def decide(rows: I64Grid, settings: LabelSettings) -> LabelMappings:
    truth, predicted = (_for_colours(distinct(raw), settings) for raw in rows.T[:2])
    actual = set(truth.values(distinct(rows[:, 0])).tolist())
    guessed = set(predicted.values(distinct(rows[:, 1])).tolist())
    true_cut, cut = _cuts(actual, guessed, settings)
    ignore = settings.ignore
    if ignore is None:
        white_is_a_class = true_cut is not None or (settings.num_classes or 0) > WHITE
        ignore = frozenset() if white_is_a_class else frozenset({WHITE})
    # An ignored label among the classes keeps its column.
    limit = settings.num_classes or max((actual | guessed) - ignore, default=0) + 1
    outside = frozenset(label for label in ignore if cut is None and not 0 <= label < limit)
    truth = dataclasses.replace(
        truth, cut=true_cut, remap=settings.gt_remap, void=ignore, shift=-settings.reduce_zero_label
    )
    predicted = dataclasses.replace(
        predicted, cut=cut, remap=settings.pred_remap, void=outside, shift=settings.pred_offset
    )
    candidates = []
    for first, second in settings.numberings:
        sides = replace(truth, numbering=first), replace(predicted, numbering=second)
        candidates.append(LabelMappings(*sides, ignore, binary=cut is not None))
    return candidates[0] if len(candidates) == 1 else _best_fit(rows, candidates, settings)


def _for_colours(raw: I64, settings: LabelSettings) -> LabelMapping:
    """The table, unless it fails on colours that are all grey: labels saved as RGB."""
    by_table = LabelMapping(settings.colours)
    as_greys = LabelMapping(None, NEARLY_GREY * (settings.threshold is not None))
    if not settings.colours or (
        NOT_A_LABEL in by_table.values(raw) and NOT_A_LABEL not in as_greys.values(raw)
    ):
        return as_greys
    return by_table


def _cuts(
    actual: set[int], guessed: set[int], settings: LabelSettings
) -> tuple[float | None, float | None]:
    """Where each side's foreground starts, if it is no label map but a picture of one class."""
    whites = [DEEP_WHITE if max(side, default=0) > WHITE else WHITE for side in (actual, guessed)]
    has_ones = 1 in actual and actual <= {0, 1, WHITE, *(settings.ignore or ())}
    truth_is_labels = actual <= {0, 1} or has_ones
    true_cut = None if truth_is_labels or max(actual) < WHITE / 2 else whites[0] / 2
    if (threshold := settings.threshold) is not None:
        return true_cut, 0 if guessed <= {0, 1} else threshold * (whites[1] if threshold < 1 else 1)
    said_otherwise = (settings.num_classes or 2) > 2 or settings.renumbers or settings.colours
    truth_is_picture = actual <= {0, whites[0]} and whites[0] not in (settings.ignore or ())
    is_binary = guessed <= {0, whites[1]} or guessed <= {0, 1}
    if said_otherwise or not (truth_is_picture or truth_is_labels) or not is_binary:
        return None, None
    return true_cut, 0


def _best_fit(
    rows: I64Grid, candidates: list[LabelMappings], settings: LabelSettings
) -> LabelMappings:
    """The likeliest numbering that makes every label a class, unless another fits far better."""
    accuracies = []
    for candidate in candidates:
        own = labelled(rows, candidate)
        highest = max(own.truth.max(initial=0), own.predicted.max(initial=0))
        fits = highest < (settings.num_classes or 0)
        accuracies.append(own.accuracy if fits else -1)
    good_enough = max(accuracies) - CLEARLY_BETTER
    return candidates[int(np.argmax(np.array(accuracies) >= good_enough))]


def looked_up(values: I64, table: Mapping[int, int], default: I64 | int) -> I64:
    keys, entries = np.array(sorted(table.items()), np.int64).T
    places = np.minimum(keys.searchsorted(values), len(keys) - 1)
    return np.where(keys[places] == values, entries[places], default)
