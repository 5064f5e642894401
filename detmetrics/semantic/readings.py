"""The ways in which two sides' values can be read, and which of them stand.

Nothing is refused here: a guess from a few images must be possible. `checks` judges the whole.
"""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detmetrics.native import I64, I64Grid
from detmetrics.semantic.mapping import WHITE, LabelMapping, LabelMappings, labelled, recalls
from detmetrics.semantic.presets import FROM_ZERO, LABEL_IDS, NOT_A_LABEL, VOID, Numbering
from detmetrics.semantic.settings import MAX_CLASSES, LabelSettings
from detmetrics.stats.judge import judge
from detmetrics.util.arrays import distinct
from detmetrics.util.colours import palette_indices, without_index

DEEP_WHITE = 65535
NEARLY_GREY = 32  # how far JPEG may move a grey's channels apart
MANY_VALUES, NEAR_AN_END = 16, 16  # of the grey scale
FEW_VOID, MOSTLY_VOID = 0.05, 0.5  # of the pixels that count, predicted as no class


class Hints(NamedTuple):
    """What the counts of all pixels together cannot tell."""

    one_beside_white: Sequence[bool] = (True, True)  # by side: whether an image may have both
    true_numbering: Numbering | None = None  # as the names of the files declare it


def standing_readings(rows: I64Grid, settings: LabelSettings, hints: Hints) -> list[LabelMappings]:
    """Where there are several, it cannot be told which is meant."""
    true_raw, raw = (distinct(side) for side in rows.T[:2])
    truths, likely_truths = _stored_values(true_raw, settings, settings.colours)
    guesses, likely_guesses = _stored_values(
        raw, settings, settings.colours or _rival_palette(true_raw, raw)
    )
    candidates: list[LabelMappings] = []
    likely = []
    for truth, predicted in itertools.product(truths, guesses):
        plain = _with_options(truth, predicted, true_raw, raw, settings, hints)
        numbered = _numbered(plain, settings)
        if truth in likely_truths and predicted in likely_guesses:
            likely.append(len(candidates) + _likeliest_numbering(rows, numbered, settings, hints))
        candidates += numbered
    if len(candidates) == 1:
        return candidates
    return [candidates[at] for at in judge(dict(enumerate(recalls(rows, candidates))), likely)]


def palettes_disagree(raw: I64) -> bool:
    """Whether a colour has two indices, one of which has two colours: each file chose its own."""
    entries = raw[palette_indices(raw) >= 0]
    is_shared = [
        counts[places] > 1
        for side in (palette_indices(entries), without_index(entries))
        for _, places, counts in [np.unique(side, return_inverse=True, return_counts=True)]
    ]
    return bool((is_shared[0] & is_shared[1]).any())


def _rival_palette(true_raw: I64, raw: I64) -> dict[int, int]:
    """The true indices by colour, unless the predictions' palette is the same."""
    entries = true_raw[palette_indices(true_raw) >= 0]
    if not np.isin(without_index(raw[~np.isin(raw, entries)]), without_index(entries)).any():
        return {}
    return dict(
        zip(without_index(entries).tolist(), palette_indices(entries).tolist(), strict=True)
    )


def _stored_values(
    raw: I64, settings: LabelSettings, table: Mapping[int, int]
) -> tuple[list[LabelMapping], list[LabelMapping]]:
    """The ways from one side's pixels to numbers, and the likely ones. A palette allows two."""
    by_index = _for_colours(raw, settings, settings.colours, by_palette=False)
    if (palette_indices(raw) < 0).all():
        return [by_index], [by_index]
    by_colour = _for_colours(raw, settings, table, by_palette=True)
    values = by_colour.values(raw)
    if NOT_A_LABEL in values or (values == by_index.values(raw)).all():
        return [by_index], [by_index]
    both = [by_index, by_colour]
    if palettes_disagree(raw) or (settings.colours and by_colour.colours):
        return both, [by_colour]
    return both, both if by_colour.colours else [by_index]


def _for_colours(
    raw: I64, settings: LabelSettings, table: Mapping[int, int], by_palette: bool
) -> LabelMapping:
    """The table, unless it fails on colours that are all grey: labels saved as RGB."""
    by_table = LabelMapping(by_palette, table)
    as_greys = LabelMapping(by_palette, None, NEARLY_GREY * (settings.threshold is not None))
    if not table or (
        NOT_A_LABEL in by_table.values(raw) and NOT_A_LABEL not in as_greys.values(raw)
    ):
        return as_greys
    return by_table


def _with_options(
    truth: LabelMapping,
    predicted: LabelMapping,
    true_raw: I64,
    raw: I64,
    settings: LabelSettings,
    hints: Hints,
) -> LabelMappings:
    truth, predicted = (
        replace(truth, remap=settings.gt_remap),
        replace(predicted, remap=settings.pred_remap),
    )
    actual = set(truth.remapped(true_raw).tolist()) - {VOID}
    guessed = set(predicted.remapped(raw).tolist()) - {VOID}
    true_cut, cut = _cuts(actual, guessed, settings, hints)
    ignore, named = settings.ignore, settings.ignored_by_name
    if ignore is None:
        white_is_a_class = true_cut is not None or (settings.num_classes or 0) > WHITE
        ignore = frozenset() if white_is_a_class else frozenset({WHITE})
    # An ignored label among the classes keeps its column.
    limit = settings.num_classes or max((actual | guessed) - ignore, default=0) + 1
    outside = frozenset(label for label in ignore | named if cut is None and not 0 <= label < limit)
    return LabelMappings(
        replace(
            truth, cut=true_cut, void=ignore, shift=-settings.reduce_zero_label, void_classes=named
        ),
        replace(predicted, cut=cut, void=outside, shift=settings.pred_offset),
    )


def white_of(values: Collection[int]) -> int:
    return DEEP_WHITE if max(values, default=0) > WHITE else WHITE


def _cuts(
    actual: set[int], guessed: set[int], settings: LabelSettings, hints: Hints
) -> tuple[float | None, float | None]:
    """Where each side's foreground starts, if it is no label map but a picture of one class."""
    true_white, white = white_of(actual), white_of(guessed)
    has_ones = 1 in actual and actual <= {0, 1, WHITE, *(settings.ignore or ())}
    truth_is_labels = actual <= {0, 1} or has_ones
    brightest = true_white - NEAR_AN_END if len(actual) >= MANY_VALUES else true_white / 2
    true_cut = None if truth_is_labels or max(actual) < brightest else true_white / 2
    if (threshold := settings.threshold) is not None:
        has_one_white = len(guessed - {0}) < 2 or not hints.one_beside_white[1]
        if guessed <= {0, 1, white} and has_one_white:
            return true_cut, 0
        return true_cut, threshold * white if 0 < threshold < 1 else threshold
    said_otherwise = (
        (settings.num_classes or 2) > 2
        or settings.reduce_zero_label
        or settings.pred_offset
        or (settings.colours and white not in guessed)
        or WHITE in settings.gt_remap.values()
    )
    truth_is_picture = actual <= {0, true_white} and true_white not in (settings.ignore or ())
    # Some files may have 1 and others white, unless white may stand for an ignored label.
    may_mix = (truth_is_picture and true_white in actual) or (
        white not in actual and not hints.one_beside_white[1]
    )
    is_binary = guessed <= {0, white} or guessed <= {0, 1} or (may_mix and guessed <= {0, 1, white})
    if said_otherwise or not (truth_is_picture or truth_is_labels) or not is_binary:
        return None, None
    return true_cut, 0


def _numbered(plain: LabelMappings, settings: LabelSettings) -> list[LabelMappings]:
    """Under each pair of a preset's numberings. With reduce_zero_label, the truth counts from 0."""
    true_numberings = [FROM_ZERO] if settings.reduce_zero_label else settings.numberings
    return [
        LabelMappings(
            replace(plain.truth, numbering=first), replace(plain.predicted, numbering=second)
        )
        for first in true_numberings
        for second in settings.numberings
    ]


def _likeliest_numbering(
    rows: I64Grid, candidates: list[LabelMappings], settings: LabelSettings, hints: Hints
) -> int:
    """The index of the one that each side suggests by itself."""
    if len(candidates) == 1:
        return 0
    count = settings.num_classes or MAX_CLASSES
    # A numbering with its own values for what is unlabelled has no use for 255.
    has_white = WHITE in candidates[0].truth.remapped(rows[:, 0]) and 0 not in candidates[0].ignore

    def objections(index: int) -> tuple[bool, ...]:
        """The weightiest first."""
        own, (truth, predicted) = labelled(rows, candidates[index]), candidates[index]
        void = own.pixels[own.predicted == VOID].sum() / max(own.pixels.sum(), 1)
        return (
            own.truth.max(initial=0) >= count,
            has_white and bool(truth.numbering.classes),
            truth.numbering != (hints.true_numbering or settings.numberings[0]),
            void > MOSTLY_VOID,
            own.predicted.max(initial=0) >= count,
            void > FEW_VOID,
            predicted.numbering != truth.numbering and truth.numbering != LABEL_IDS,
        )

    return min(range(len(candidates)), key=objections)
