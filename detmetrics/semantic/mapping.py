"""What the values in a label map stand for: the steps from a stored value to a class, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detmetrics.native import F64, I64, Bools, I64Grid
from detmetrics.semantic.presets import FROM_ZERO, NOT_A_LABEL, VOID, Numbering
from detmetrics.semantic.settings import MAX_CLASSES
from detmetrics.util.colours import COLOUR, palette_indices, without_index

WHITE = 255  # and the usual label to ignore


@dataclass(frozen=True)
class LabelMapping:
    """The steps from one side's stored values to its labels, in order."""

    by_palette: bool = False  # whether a palette's colour counts, and not its index
    colours: Mapping[int, int] | None = None  # without a table, greys are values
    grey_tolerance: int = 0
    remap: Mapping[int, int] = field(default_factory=dict)
    void: frozenset[int] = frozenset()
    cut: float | None = None  # values above it are 1, and the others 0
    shift: int = 0
    numbering: Numbering = FROM_ZERO
    void_classes: frozenset[int] = frozenset()

    def values(self, raw: I64) -> I64:
        """With colours turned into numbers, or NOT_A_LABEL."""
        if not (raw >= COLOUR).any():
            return raw
        raw = self._colours_or_indices(raw)
        if self.colours is not None:
            return np.where(raw >= COLOUR, looked_up(raw, self.colours, NOT_A_LABEL), raw)
        channels = np.array([raw >> bits & WHITE for bits in (0, 8, 16)])
        greys = np.where(np.ptp(channels, axis=0) <= self.grey_tolerance, channels[1], NOT_A_LABEL)
        return np.where(raw >= COLOUR, greys, raw)

    def remapped(self, raw: I64) -> I64:
        values = self.values(raw)
        return looked_up(values, self.remap, values) if self.remap else values

    def labels(self, raw: I64) -> I64:
        """A class, VOID, NOT_A_LABEL, or a number that is out of range."""
        labels = _voided(self.remapped(raw), self.void)
        if self.cut is not None:
            labels = np.where(labels <= VOID, labels, labels > self.cut)
        if self.colours is None or not self.numbering.classes:
            return _voided(self.renumbered(labels), self.void_classes)
        are_classes = self._colours_or_indices(raw) >= COLOUR  # as the table gave them
        return _voided(np.where(are_classes, labels, self.renumbered(labels)), self.void_classes)

    def renumbered(self, values: I64) -> I64:
        """After the shift and the numbering."""
        if self.shift:
            lowered = (values == 0) & (self.shift < 0)
            values = np.where(values <= VOID, values, np.where(lowered, VOID, values + self.shift))
        if self.numbering.classes:
            unnumbered = np.where(values <= VOID, values, np.abs(values) + MAX_CLASSES)
            values = looked_up(values, dict(enumerate(self.numbering.classes)), unnumbered)
        return values

    def _colours_or_indices(self, raw: I64) -> I64:
        if self.by_palette:
            return without_index(raw)
        return np.where((indices := palette_indices(raw)) >= 0, indices, raw)


def _voided(values: I64, void: frozenset[int]) -> I64:
    for value in void:
        values = np.where(values == value, VOID, values)
    return values


class LabelMappings(NamedTuple):
    truth: LabelMapping
    predicted: LabelMapping

    @property
    def ignore(self) -> frozenset[int]:
        return self.truth.void

    @property
    def binary(self) -> bool:
        return self.predicted.cut is not None

    @property
    def ignored_classes(self) -> frozenset[int]:
        """Those that have no scores."""
        by_value = self.truth.renumbered(np.array(list(self.ignore), np.int64))
        return self.truth.void_classes | {label for label in by_value.tolist() if label >= 0}

    def side(self, index: int) -> LabelMapping:
        return self.predicted if index else self.truth


class Labelled(NamedTuple):
    """The rows whose ground truth counts."""

    rows: Bools
    truth: I64
    predicted: I64
    pixels: I64


def labelled(rows: I64Grid, mappings: LabelMappings) -> Labelled:
    truth = mappings.truth.labels(rows[:, 0])
    scored = truth != VOID
    predicted = mappings.predicted.labels(rows[scored, 1])
    return Labelled(scored, truth[scored], predicted, rows[scored, 2])


def looked_up(values: I64, table: Mapping[int, int], default: I64 | int) -> I64:
    keys, entries = np.array(sorted(table.items()), np.int64).T
    places = np.minimum(keys.searchsorted(values), len(keys) - 1)
    return np.where(keys[places] == values, entries[places], default)


def recalls(rows: I64Grid, candidates: Sequence[LabelMappings]) -> list[F64]:
    """Their fits: for each true value that counts in all of them, the share that is predicted."""
    values, places = np.unique(rows[:, 0], return_inverse=True)
    guesses, guess_places = np.unique(rows[:, 1], return_inverse=True)
    pixels, counts, fits = np.bincount(places, rows[:, 2]), np.ones(len(values), bool), []
    for truth, predicted in candidates:
        labels = truth.labels(values)
        is_right = labels[places] == predicted.labels(guesses)[guess_places]
        counts &= labels != VOID
        fits.append(np.bincount(places, rows[:, 2] * is_right, len(values)) / pixels)
    return [fit[counts] for fit in fits]
