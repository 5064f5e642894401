"""What the counts of pairs of values say about two sides' label maps that can be scored."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import Finding, finding
from detmetrics.native import I64Grid
from detmetrics.semantic.mapping import WHITE, Labelled, LabelMappings, labelled, recalls
from detmetrics.semantic.presets import LABEL_IDS, VOID
from detmetrics.semantic.readings import Hints
from detmetrics.semantic.settings import LabelSettings
from detmetrics.stats.assignment import (
    completed,
    describe_moves,
    exchanged,
    is_systematic,
    reassignment,
)
from detmetrics.stats.judge import agrees_mostly, is_far_better
from detmetrics.util.arrays import distinct
from detmetrics.util.names import loose_class
from detmetrics.util.options import option_name

SIDES = ("the true masks", "the predictions")
RARE_SHARE = 0.05
VOID_NAMES = ("void", "ignore", "unlabeled", "unlabelled")


class CountedMaps(NamedTuple):
    rows: I64Grid
    mappings: LabelMappings
    settings: LabelSettings
    where: Callable[[int, int], str]  # names an image in which a side has a raw value
    rivals: Sequence[LabelMappings] = ()  # other readings that stand
    hints: Hints = Hints()
    sample: Sequence[I64Grid] = ()  # the rows of a few single images
    no_data: Sequence[Collection[int]] = ((), ())  # by side: the values that files declare so
    channels: Collection[int] = ()  # for how many classes the predictions had scores

    def histogram(self, side: int) -> dict[int, int]:
        """Pixels by value after remapping, for one side."""
        written = self.mappings.side(side).remapped(self.rows[:, side])
        values, places = np.unique(written, return_inverse=True)
        pixels = dict(
            zip(values.tolist(), np.bincount(places, self.rows[:, 2]).tolist(), strict=True)
        )
        return {value: count for value, count in pixels.items() if value != VOID}

    def image_with(self, side: int, value: int) -> str:
        raw = self.rows[:, side]
        return self.where(side, int(raw[self.mappings.side(side).remapped(raw) == value][0]))


def label_warnings(maps: CountedMaps) -> Iterator[Finding]:
    rows, mappings, settings = maps.rows, maps.mappings, maps.settings
    own = labelled(rows, mappings)

    if len(own.pixels) == 0:
        yield finding("no-objects", "every pixel is ignored, so every number is undefined")
    is_picture = mappings.binary and (mappings.truth.cut or WHITE in maps.histogram(1))
    if is_picture and settings.threshold is None:
        yield finding("read-as", "the masks are black and white, so white is class 1")
    if len(settings.numberings) > 1 and not mappings.predicted.by_palette:
        both = f"the ground truth's labels are {mappings.truth.numbering.name}"
        both += f", and the predictions' {mappings.predicted.numbering.name}"
        yield finding("read-as", both)
    if repair := renumbering_of(maps):
        yield finding("labels-shifted", repair)
    elif len(own.pixels) and not (own.truth == own.predicted).any():
        message = (
            "the two sides agree on no pixel. Unless the model is untrained, they differ in "
            "their images or in how they number the classes"
        )
        yield finding("nothing-matches", message)
    elif blended := _blended_labels(own):
        yield finding(
            "blended-labels",
            f"{blended} have many rare labels that the other side never has; if those masks were "
            "resized or smoothed, do it again with nearest-neighbour sampling",
        )
    if void := int(own.pixels[own.predicted == VOID].sum()):
        message = f"{void:,} pixels that count are predicted as no class; each is a miss"
        yield finding("predicted-void", message)
    yield from _about_ignoring(maps, own)


def _about_ignoring(maps: CountedMaps, own: Labelled) -> Iterator[Finding]:
    mappings, settings, actual = maps.mappings, maps.settings, maps.histogram(0)
    if WHITE in mappings.ignore and set(actual) == {0, WHITE} and (settings.num_classes or 2) <= 2:
        message = "the ground truth holds only 0 and 255, and 255 is ignored; for black and white"
        yield finding("white-ignored", f"{message} masks, leave out {option_name('ignore')}")
    if settings.ignore is None and WHITE in actual and (settings.num_classes or 0) > WHITE:
        message = "255 is scored as a class, as there are more; if it is none"
        yield finding("white-ignored", f"{message}, pass {option_name('ignore', WHITE)}")
    for label, name in settings.names.items():
        if settings.ignore is None and loose_class(name) in VOID_NAMES and label in own.truth:
            message = (
                f"{name!r} is scored as a class; if it is none, pass {option_name('ignore', name)}"
            )
            yield finding("void-scored", message)


def renumbering_of(maps: CountedMaps) -> str | None:
    """What to say if the regions agree, but their labels only under another assignment."""
    own = labelled(maps.rows, maps.mappings)
    found = reassignment(own.truth, own.predicted, own.pixels)
    if not exchanged(found.moves) and (known := known_renumbering(maps)):  # none has a circle
        return known
    if VOID in found.moves or not is_systematic(found):
        return None
    names, predicted = maps.settings.names, maps.mappings.predicted
    look = "inverted" if maps.mappings.binary else "numbered in another order"
    problem = f"the predictions look {look}: {describe_moves(found, lambda k: names.get(k, k))}"
    if predicted.shift or predicted.numbering.classes or maps.settings.threshold is not None:
        return problem
    raw = distinct(maps.rows[:, 1])
    labels = dict(zip(predicted.values(raw).tolist(), predicted.labels(raw).tolist(), strict=True))
    moves = completed(found, own.truth, own.predicted, own.pixels)
    remap = {value: moves[label] for value, label in labels.items() if label in moves}
    return f"{problem}; if so, pass {option_name('pred_remap', {**predicted.remap, **remap})}"


def known_renumbering(maps: CountedMaps) -> str | None:
    mappings = maps.mappings
    if mappings.binary or agrees_mostly(recalls(maps.rows, [mappings])[0]):
        return None

    def changed(side: str, **changes: Any) -> LabelMappings:
        return mappings._replace(**{side: dataclasses.replace(getattr(mappings, side), **changes)})

    shift, cityscapes = mappings.predicted.shift, option_name("preset", "cityscapes")
    too_low = option_name("pred_offset", shift + 1)
    if not mappings.truth.shift:
        too_low = f"{option_name('reduce_zero_label')} if 0 is unlabelled, or else {too_low}"
    too_high = option_name("pred_offset", shift - 1)
    ids = "{} look like Cityscapes' label ids, and {} like its train ids; pass " + cityscapes
    repairs = {
        f"the predictions look 1 too low; pass {too_low}": changed("predicted", shift=shift + 1),
        f"the predictions look 1 too high; pass {too_high}": changed("predicted", shift=shift - 1),
        ids.format(*SIDES): changed("truth", numbering=LABEL_IDS),
        ids.format(*SIDES[::-1]): changed("predicted", numbering=LABEL_IDS),
    }
    gains = {}
    for advice, repaired in repairs.items():
        before, after = recalls(maps.rows, [mappings, repaired])
        if is_far_better(after, before):
            gains[advice] = after.sum() - before.sum()
    return max(gains, key=gains.__getitem__, default=None)


def _blended_labels(own: Labelled) -> str | None:
    """Interpolation fills the gaps between the real labels with thin lines of others."""
    sides = own.truth, own.predicted
    for name, labels, others in zip(SIDES, sides, sides[::-1], strict=True):
        real = set(others[others >= 0].tolist())
        gaps = set(range(min(real, default=0), max(real, default=0))) - real
        filled = gaps.intersection(labels.tolist())
        if len(gaps) >= 3 and len(filled) > 0.8 * len(gaps):
            pixels = own.pixels[np.isin(labels, list(filled))].sum()
            if pixels < RARE_SHARE * own.pixels.sum():
                return name
    return None
