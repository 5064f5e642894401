"""Naming what is wrong with two sides' label maps, from the counts of their pairs of values."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import Finding, finding, listing
from detmetrics.native import I64Grid
from detmetrics.semantic.mapping import WHITE, Labelled, LabelMappings, labelled
from detmetrics.semantic.presets import LABEL_IDS, NOT_A_LABEL, VOID
from detmetrics.semantic.scores import image_cells
from detmetrics.semantic.settings import MAX_CLASSES, LabelSettings
from detmetrics.util.arrays import defined_mean, distinct
from detmetrics.util.colours import colours_of, packed, unpacked
from detmetrics.util.names import loose_class
from detmetrics.util.options import option_name

SIDES = ("the true masks", "the predictions")
MANY_VALUES = 16
NEAR_AN_END = 16  # of the grey scale
RARE_SHARE = 0.05
WIDE_SPACING = 25  # between the greys of classes that are meant to be seen
FAIR_IOU = 0.25
VOID_NAMES = ("void", "ignore", "unlabeled", "unlabelled")
THRESHOLD = option_name("threshold", 0.5)


class Evidence(NamedTuple):
    rows: I64Grid
    mappings: LabelMappings
    settings: LabelSettings
    where: Callable[[int, int], str]  # names an image in which a side has a value
    ones_beside_white: bool  # false if it is known that no ground-truth image has both

    def histogram(self, side: int) -> dict[int, int]:
        """Pixels by value, for one side."""
        written = self.mappings.side(side).values(self.rows[:, side])
        values, places = np.unique(written, return_inverse=True)
        pixels = np.bincount(places, self.rows[:, 2])
        return dict(zip(values.tolist(), pixels.tolist(), strict=True))


def label_errors(evidence: Evidence) -> list[Finding]:
    """Each check assumes that those before it found nothing."""
    checks = (unknown_colours, _not_labels, out_of_range, _unclear_white)
    return next(filter(None, (list(check(evidence)) for check in checks)), [])


def label_warnings(evidence: Evidence) -> Iterator[Finding]:
    rows, mappings, settings = evidence.rows, evidence.mappings, evidence.settings
    own = labelled(rows, mappings)

    if len(own.pixels) == 0:
        yield finding("no-objects", "every pixel is ignored, so every number is undefined")
    is_picture = mappings.binary and (mappings.truth.cut or WHITE in evidence.histogram(1))
    if is_picture and settings.threshold is None:
        yield finding("read-as", "the masks are black and white, so white is class 1")
    if len(settings.numberings) > 1:
        both = f"the ground truth's labels are {mappings.truth.numbering.name}"
        both += f", and the predictions' {mappings.predicted.numbering.name}"
        yield finding("read-as", both)
    if repair := _repair(evidence):
        yield finding("labels-shifted", repair)
    elif _is_inverted(own):
        message = f"the predictions look inverted; see {option_name('pred_remap')}"
        yield finding("labels-shifted", message)
    elif blended := _blended_labels(own):
        yield finding(
            "blended-labels",
            f"{blended} have many rare labels that the other side never has; if those masks were "
            "resized or smoothed, do it again with nearest-neighbour sampling",
        )
    if void := int(own.pixels[own.predicted == VOID].sum()):
        message = f"{void:,} pixels that count are predicted as no class; each is a miss"
        yield finding("predicted-void", message)
    yield from _about_ignoring(evidence, own)


def _about_ignoring(evidence: Evidence, own: Labelled) -> Iterator[Finding]:
    mappings, settings, actual = evidence.mappings, evidence.settings, evidence.histogram(0)
    if WHITE in mappings.ignore and set(actual) == {0, WHITE} and (settings.num_classes or 2) <= 2:
        message = "the ground truth holds only 0 and 255, and 255 is ignored; for black and white"
        yield finding("white-ignored", f"{message} masks, leave out {option_name('ignore')}")
    if settings.ignore is None and WHITE in actual and max(actual) > WHITE and not mappings.binary:
        fate = "ignored" if WHITE in mappings.ignore else "a class"
        message = f"labels go beyond 255, which is {fate}; say so with {option_name('ignore')}"
        yield finding("white-ignored", message)
    for label, name in settings.names.items():
        if settings.ignore is None and loose_class(name) in VOID_NAMES and label in own.truth:
            message = f"{name!r} is scored as a class; see {option_name('ignore', label)}"
            yield finding("void-scored", message)


def unknown_colours(evidence: Evidence) -> Iterator[Finding]:
    for side, raw in enumerate(evidence.rows.T[:2]):
        unknown = evidence.mappings.side(side).values(raw) == NOT_A_LABEL
        if not unknown.any():
            continue
        colours, places = np.unique(raw[unknown], return_inverse=True)
        pixels = np.bincount(places, evidence.rows[unknown, 2])
        colours = colours[np.argsort(-pixels, kind="stable")].tolist()
        shown = listing(list(map(unpacked, colours)))
        advice = f"pass {option_name('colors')} or {option_name('preset')}"
        problem = f"it has colours such as {shown}; {advice}"
        if evidence.settings.colours:
            problem = f"the colour table lacks {shown}, on {int(pixels.sum()):,} pixels in all"
            if len(colours) >= MANY_VALUES:
                problem += "; so many colours come from anti-aliasing, smooth resizing or JPEG"
            elif {packed(unpacked(each)[::-1]) for each in colours} <= {*evidence.settings.colours}:
                problem += "; red and blue look swapped, as OpenCV leaves them"
        message = f"{evidence.where(side, colours[0])}: {problem}"
        yield finding("unknown-colour", message, len(colours))


def _not_labels(evidence: Evidence) -> Iterator[Finding]:
    """Grey levels that would pass for classes, since nobody said how many there are."""
    settings = evidence.settings
    if evidence.mappings.binary or (settings.num_classes or 2) > 2 or settings.renumbers:
        return
    histograms = [evidence.histogram(side) for side in range(2)]
    for side, pixels in enumerate(histograms):
        plain = {WHITE, *evidence.mappings.ignore}
        greys = [value for value in pixels if value > 1 and value not in plain]
        at_the_ends = sum(n for grey, n in pixels.items() if min(grey, WHITE - grey) < NEAR_AN_END)
        spans_scale = len(greys) >= MANY_VALUES and max(greys) > WHITE - NEAR_AN_END
        is_soft = spans_scale and max(pixels) <= WHITE and 2 * at_the_ends > sum(pixels.values())
        faces_a_picture = settings.ignore is None and set(histograms[1 - side]) == {0, WHITE}
        faces_two_classes = set(histograms[1 - side]) <= {0, 1} and len(greys) >= MANY_VALUES
        if greys and (is_soft or faces_a_picture or faces_two_classes):
            yield finding(
                "not-labels",
                f"{_where(evidence, side, greys[-1])}: {SIDES[side]} have "
                f"{len(pixels)} grey levels, as probability maps, anti-aliasing and JPEG give; "
                f"pass {THRESHOLD}, or if they are classes {option_name('num_classes')}",
            )


def out_of_range(evidence: Evidence) -> Iterator[Finding]:
    own, settings = labelled(evidence.rows, evidence.mappings), evidence.settings
    count = 2 if evidence.mappings.binary else settings.num_classes
    for side, labels in enumerate((own.truth, own.predicted)):
        outside = (labels != VOID) & ((labels < 0) | (labels >= (count or MAX_CLASSES)))
        if not outside.any():
            continue
        raw = distinct(evidence.rows[own.rows][outside, side])
        values = distinct(evidence.mappings.side(side).values(raw)).tolist()
        limit = f"the {count} classes" if count else f"the limit of {MAX_CLASSES:,} classes"
        options = f"{option_name('num_classes')} and {option_name('ignore')}"
        advice = _repair(evidence) or f"see {options}"
        problem = f"labels outside {limit}: {listing(values)}; {advice}"
        message = f"{evidence.where(side, int(raw[0]))}: {problem}"
        yield finding("label-out-of-range", message, len(values))


def _unclear_white(evidence: Evidence) -> Iterator[Finding]:
    """255 is ignored by default, but not where it may well be a class."""
    settings = evidence.settings
    if settings.ignore is not None or settings.renumbers or WHITE not in evidence.mappings.ignore:
        return
    actual, guessed = (sorted(evidence.histogram(side)) for side in range(2))
    if (settings.num_classes or 2) > 2 or WHITE not in actual:
        return
    if actual == [0, 1, WHITE] and not evidence.ones_beside_white:
        problem = "some masks are 0 and 1 and others 0 and 255"
        remedy = "gt_remap={255: 1} (--gt-remap 255:1)"
    elif len(actual) > 2 and WHITE in guessed and np.diff(actual).min() >= WIDE_SPACING:
        problem = f"the labels are {listing(actual)}, and 255 is predicted too"
        remedy = "ignore=None (--ignore none)"
    else:
        return
    advice = f"if 255 is a class pass {remedy}, and otherwise {option_name('ignore', WHITE)}"
    yield finding("unclear-classes", f"{_where(evidence, 0, WHITE)}: {problem}; {advice}")


def _where(evidence: Evidence, side: int, value: int) -> str:
    raw = evidence.rows[:, side]
    return evidence.where(side, int(raw[evidence.mappings.side(side).values(raw) == value][0]))


def _repair(evidence: Evidence) -> str | None:
    """A common renumbering under which the two sides agree far better."""
    mappings = evidence.mappings
    before = _mean_iou(evidence.rows, mappings)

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
    if before < 0.5 and not mappings.binary:
        after, advice = max((_mean_iou(evidence.rows, own), text) for text, own in repairs.items())
        if after > 2 * before + 0.1:
            return advice
    return None


def _mean_iou(rows: I64Grid, mappings: LabelMappings) -> float:
    """0 unless two classes agree fairly well, which one could by chance."""
    ious = image_cells([rows], mappings).ious(frozenset())
    return defined_mean(ious) if np.count_nonzero(ious > FAIR_IOU) >= 2 else 0.0


def _is_inverted(own: Labelled) -> bool:
    two_classes = set(own.truth.tolist()) == set(own.predicted.tolist()) == {0, 1}
    right = np.where(own.truth == own.predicted, own.pixels, 0)
    classes = (own.truth == label for label in (0, 1))
    return two_classes and all(right[of].sum() < FAIR_IOU * own.pixels[of].sum() for of in classes)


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


def about_palettes(palettes: dict[bytes, set[int]]) -> Iterator[Finding]:
    """Whether one colour has two indices, as it does when each file chose its own palette."""
    colours = {palette: colours_of(np.arange(256), palette) for palette in palettes}
    for first, second in itertools.permutations(palettes, 2):
        for index in palettes[first]:
            colour = colours[first][index]
            in_use = colours[second][list(palettes[second])]
            if colours[second][index] != colour and colour in in_use:
                message = (
                    "the files' palettes give one colour different indices, and the index is "
                    f"taken as the label; if the colours count, pass {option_name('colors')}"
                )
                yield finding("palettes-differ", message)
                return
