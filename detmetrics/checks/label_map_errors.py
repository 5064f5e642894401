"""Label maps whose values cannot be taken for classes, or could be in more than one way."""

import math
from collections.abc import Iterator

import numpy as np

from detmetrics.checks.label_maps import SIDES, CountedMaps, known_renumbering, renumbering_of
from detmetrics.findings import Finding, finding, listing
from detmetrics.semantic.mapping import WHITE, labelled
from detmetrics.semantic.presets import FROM_ZERO, NOT_A_LABEL, VOID
from detmetrics.semantic.readings import MANY_VALUES, NEAR_AN_END, palettes_disagree, white_of
from detmetrics.semantic.settings import MAX_CLASSES
from detmetrics.stats.assignment import reassignment
from detmetrics.util.arrays import distinct
from detmetrics.util.colours import packed, unpacked
from detmetrics.util.options import option_name

WIDE_SPACING = 25  # between the greys of classes that are meant to be seen
SPARSE_SPACING = 8  # between values that are no indices
DIM = 0.4  # of white; no prediction at all reaches it if they are in percent, or have 10 bits
PERCENT = 100
FEWEST_INSTANCES = 5
DENSE = 0.8  # the share of the numbers up to an image's highest that its instances use
NONE: list[int] = []  # for `ignore`
REMAPS = ("gt_remap", "pred_remap")
INSTANCE_ADVICE = "for the score of the foreground, save both sides as 0 and 1, such as mask > 0"


def label_errors(maps: CountedMaps) -> list[Finding]:
    """Each check assumes that those before it found nothing."""
    checks = (
        unknown_colours, _unclear_reading, _unclear_start, _unclear_no_data, _unclear_scale,
        _soft_masks, _greys_beside_indices, _instances, out_of_range, _unclear_white,
        _too_few_channels,
    )  # fmt: skip
    return next(filter(None, (list(check(maps)) for check in checks)), [])


def unknown_colours(maps: CountedMaps) -> Iterator[Finding]:
    for side, raw in enumerate(maps.rows.T[:2]):
        unknown = maps.mappings.side(side).values(raw) == NOT_A_LABEL
        if not unknown.any():
            continue
        colours, places = np.unique(raw[unknown], return_inverse=True)
        pixels = np.bincount(places, maps.rows[unknown, 2])
        colours = colours[np.argsort(-pixels, kind="stable")].tolist()
        shown = listing(list(map(unpacked, colours)))
        advice = f"pass {option_name('colors')} or {option_name('preset')}"
        problem = f"it has colours such as {shown}; {advice}"
        if maps.settings.colours:
            problem = f"the colour table lacks {shown}, on {int(pixels.sum()):,} pixels in all"
            if len(colours) >= MANY_VALUES:
                problem += "; so many colours come from anti-aliasing, smooth resizing or JPEG"
            elif {packed(unpacked(each)[::-1]) for each in colours} <= {*maps.settings.colours}:
                problem += "; red and blue look swapped, as OpenCV leaves them"
        message = f"{maps.where(side, colours[0])}: {problem}"
        yield finding("unknown-colour", message, len(colours))


def out_of_range(maps: CountedMaps) -> Iterator[Finding]:
    own, settings = labelled(maps.rows, maps.mappings), maps.settings
    count = 2 if maps.mappings.binary else settings.num_classes
    for side, labels in enumerate((own.truth, own.predicted)):
        outside = (labels != VOID) & ((labels < 0) | (labels >= (count or MAX_CLASSES)))
        if not outside.any():
            continue
        raw = distinct(maps.rows[own.rows][outside, side])
        values = distinct(maps.mappings.side(side).values(raw)).tolist()
        limit = f"the {count} classes" if count else f"the limit of {MAX_CLASSES:,} classes"
        options = f"{option_name('num_classes')} and {option_name('ignore')}"
        renumbering = renumbering_of(maps)
        advice = renumbering or f"see {options}"
        if side and values == [count] and not renumbering:
            voiding = option_name("pred_remap", {count: WHITE})
            advice = f"if {count} stands for no class, pass {voiding}, and else {advice}"
        problem = f"labels outside {limit}: {listing(values)}; {advice}"
        message = f"{maps.where(side, int(raw[0]))}: {problem}"
        yield finding("label-out-of-range", message, len(values))


def _unclear_reading(maps: CountedMaps) -> Iterator[Finding]:
    colours = f"if the colours are the classes pass {option_name('colors')}"
    colours += ", and else save the masks without a palette"
    for side, name in enumerate(SIDES):
        mapping, rivals = (
            maps.mappings.side(side),
            [each.side(side) for each in maps.rivals],
        )
        if not mapping.by_palette and palettes_disagree(distinct(maps.rows[:, side])):
            problem = f"the palettes of {name} give one colour different indices"
            yield finding("palettes-differ", f"{problem}; {colours}")
        elif any(each.by_palette != mapping.by_palette for each in rivals):
            problem = (
                f"the indices of {name} and their palette's colours stand for different classes"
            )
            yield finding("palettes-differ", f"{problem}; {colours}")
        elif others := {each.numbering.name for each in rivals} - {mapping.numbering.name}:
            problem = f"{name} could be {mapping.numbering.name} or {others.pop()}"
            options = (
                f"{option_name('reduce_zero_label')}, {option_name('pred_offset')} or a remapping"
            )
            advice = f"choose a preset for just one, or leave it out and use {options}"
            yield finding("unclear-classes", f"{problem}; {advice}")


def _unclear_no_data(maps: CountedMaps) -> Iterator[Finding]:
    """GIS tools often declare the background to be no data, which would hide false positives."""
    ignore, own = maps.settings.ignore or (), labelled(maps.rows, maps.mappings)
    for side, values in enumerate(maps.no_data):
        if VOID not in maps.rows[:, side] or not (values := set(values) - set(ignore)):
            continue
        value, others = min(values, key=abs), own.truth if side else own.predicted
        is_class = value in others and (value == 0 or side == 1)
        if is_class or (side == 0 and not ignore and len(maps.histogram(0)) == 1):
            problem = f"it declares {value} to be no data, but that looks like a class"
            as_class, as_void = f"pass {option_name('ignore', NONE)}", option_name("ignore", value)
            if WHITE in maps.histogram(0):  # which would then count
                as_class = "remove the tag, as gdal_edit -unsetnodata does"
            advice = f"if it is one, {as_class}, and otherwise pass {as_void}"
            yield finding("unclear-classes", f"{maps.where(side, VOID)}: {problem}; {advice}")
            return


def _unclear_start(maps: CountedMaps) -> Iterator[Finding]:
    """A preset takes 0 as unlabelled on both sides, but the model predicts it like a class."""
    (truth, predicted), settings = maps.mappings, maps.settings
    is_presumed = len(settings.numberings) > 1 and not maps.hints.true_numbering
    if not is_presumed or settings.ignore or settings.renumbers or truth.numbering == FROM_ZERO:
        return
    values = [maps.histogram(side) for side in range(2)]
    own = labelled(maps.rows, maps.mappings)
    all_are_classes = max(map(max, filter(None, values)), default=0) < (settings.num_classes or 0)
    if predicted.numbering == truth.numbering and all_are_classes and VOID in own.predicted:
        problem = f"both sides could be {truth.numbering.name} or {settings.numberings[1].name}"
        from_zero = option_name("num_classes", settings.num_classes)
        advice = f"if 0 is unlabelled pass {option_name('ignore', 0)}"
        advice += f", and else {from_zero} in place of the preset"
        yield finding("unclear-classes", f"{problem}; {advice}")


def _unclear_scale(maps: CountedMaps) -> Iterator[Finding]:
    """A threshold between 0 and 1 is a share of white, so the predictions must have one white."""
    threshold = maps.settings.threshold
    if threshold is None or not 0 < threshold < 1 or not maps.mappings.predicted.cut:
        return
    pixels = maps.histogram(1)
    lowest, highest, white = min(pixels), max(pixels), white_of(pixels)
    own = labelled(maps.rows, maps.mappings)
    ones = maps.mappings.predicted.remapped(maps.rows[own.rows, 1]) == 1
    found, objects = own.pixels[ones & (own.truth == 1)].sum(), own.pixels[own.truth == 1].sum()
    level = option_name("threshold", threshold * white)
    if lowest < 0:
        value, problem = lowest, "the predictions go below 0, as logits do and probabilities do not"
        advice = "apply the sigmoid"
        if threshold <= 0.5:
            logit = round(math.log(threshold / (1 - threshold)), 6)
            advice += f", or pass {option_name('threshold', logit)}"
    elif highest <= DIM * white:
        value, problem = highest, f"the predictions reach only {highest}, so their scale is unclear"
        advice = f"for grey levels up to {white} pass {level}"
        if highest <= PERCENT:
            advice += f", for percent {option_name('threshold', threshold * PERCENT)}"
            advice += ", and clip probabilities to 0..1"
    elif 2 * found > own.pixels[ones].sum() and found > objects / 100:
        value, problem = 1, f"some predictions seem to go up to 1, and others to {white}"
        advice = f"save them all on one scale, or if they are on one pass {level}"
    else:
        return
    yield finding("not-labels", f"{maps.image_with(1, value)}: {problem}; {advice}")


def _soft_masks(maps: CountedMaps) -> Iterator[Finding]:
    """Grey levels that would pass for classes, since nobody said how many there are."""
    settings = maps.settings
    if maps.mappings.binary or (settings.num_classes or 2) > 2 or settings.renumbers:
        return
    histograms = [maps.histogram(side) for side in range(2)]
    for side, pixels in enumerate(histograms):
        plain = {WHITE, *maps.mappings.ignore}
        greys = [value for value in pixels if value > 1 and value not in plain]
        at_the_ends = sum(n for grey, n in pixels.items() if min(grey, WHITE - grey) < NEAR_AN_END)
        reaches_white = max(pixels, default=0) > WHITE - NEAR_AN_END
        spans_scale = len(greys) >= MANY_VALUES and max(greys) > WHITE - NEAR_AN_END
        is_soft = spans_scale and max(pixels) <= WHITE and 2 * at_the_ends > sum(pixels.values())
        faces_a_picture = settings.ignore is None and set(histograms[1 - side]) == {0, WHITE}
        faces_two_classes = set(histograms[1 - side]) <= {0, 1} and len(greys) >= MANY_VALUES
        if not greys or not (is_soft or faces_a_picture or faces_two_classes):
            continue
        problem = f"{SIDES[side]} have {len(pixels)} grey levels"
        problem += ", as probability maps, anti-aliasing and JPEG give"
        advice = f"pass {option_name('threshold', 0.5)}"
        if not reaches_white and max(pixels) <= len(pixels) / DENSE:
            problem = f"{SIDES[side]} count up to {max(pixels)}, as instances do"
            problem += ", and the other side has two values"
            advice = INSTANCE_ADVICE
        advice += f", or if they are classes pass {option_name('num_classes')}"
        yield finding("not-labels", f"{maps.image_with(side, greys[-1])}: {problem}; {advice}")


def _greys_beside_indices(maps: CountedMaps) -> Iterator[Finding]:
    """One side numbers its classes 0, 1, 2, and the other paints them in far-apart greys."""
    settings, mappings = maps.settings, maps.mappings
    if mappings.binary or settings.renumbers or settings.colours:
        return
    values = [sorted(maps.histogram(side)) for side in range(2)]
    for side, greys in enumerate(values):
        indices = [value for value in values[1 - side] if value not in mappings.ignore]
        if settings.ignore or len(greys) > max(indices, default=0) + 1:
            greys = [grey for grey in greys if grey not in mappings.ignore]
        are_sparse = len(greys) > 1 and np.diff(greys).min() >= SPARSE_SPACING
        are_classes = max(greys, default=0) < (settings.num_classes or 0)
        if not are_sparse or are_classes or not 0 < max(indices, default=0) <= len(greys):
            continue
        pairs = [mappings.side(at).remapped(maps.rows[:, at]) for at in (1 - side, side)]
        moves = reassignment(pairs[0], pairs[1], maps.rows[:, 2]).moves
        free = iter(sorted(set(range(len(greys) + 1)) - set(moves.values()) - {0}))
        remap = {grey: moves[grey] if grey in moves else next(free) for grey in greys if grey}
        problem = f"{SIDES[side]} have the grey levels {listing(greys)}"
        problem += f", and {SIDES[1 - side]} the indices {listing(indices)}"
        advice = f"say which is which, as with {option_name(REMAPS[side], remap)}"
        advice += f", or if they are all classes pass {option_name('num_classes')}"
        yield finding("unclear-classes", f"{maps.image_with(side, greys[-1])}: {problem}; {advice}")


def _instances(maps: CountedMaps) -> Iterator[Finding]:
    """Each image numbers its regions from 1, and each in an order of its own."""
    if maps.mappings.binary or maps.settings.num_classes or maps.settings.renumbers:
        return
    moved = kept = 0
    for rows in maps.sample:
        own = labelled(rows, maps.mappings)
        if len(set(own.truth.tolist())) > DENSE * own.truth.max(initial=0):
            found = reassignment(own.truth, own.predicted, own.pixels)
            moved, kept = moved + len(found.moves), kept + max(found.kept - 1, 0)
    if moved < max(FEWEST_INSTANCES, kept):
        return
    own = labelled(maps.rows, maps.mappings)
    overall = reassignment(own.truth, own.predicted, own.pixels)
    is_one_order = len(maps.sample) > 1 and 2 * overall.weight > own.pixels[own.truth > 0].sum()
    if not is_one_order and not known_renumbering(maps):
        problem = "the regions agree, but each image numbers them in its own order, like instances"
        advice = f"{INSTANCE_ADVICE}, or if they are classes pass {option_name('num_classes')}"
        yield finding("not-labels", f"{problem}; {advice}")


def _too_few_channels(maps: CountedMaps) -> Iterator[Finding]:
    """An argmax means nothing without a score for each class, the background included."""
    settings, counts = maps.settings, sorted(maps.channels)
    highest = int(labelled(maps.rows, maps.mappings).truth.max(initial=0)) if counts else 0
    if len(counts) > 1:
        problem = f"the predictions have scores of different numbers of classes: {listing(counts)}"
        yield finding("not-labels", f"{problem}; take the argmax yourself")
    elif counts and highest >= counts[0] and not (settings.pred_remap or settings.pred_offset):
        problem = f"the predictions have scores of {counts[0]} classes"
        problem += f", but the true labels go up to {highest}"
        advice = f"if 0 is unlabelled pass {option_name('reduce_zero_label')}"
        advice += ", and if the background has no score, turn the scores into labels yourself"
        yield finding("not-labels", f"{problem}; {advice}")


def _unclear_white(maps: CountedMaps) -> Iterator[Finding]:
    """255 is ignored by default, but not where it may well be a class."""
    settings, actual = maps.settings, sorted(maps.histogram(0))
    if settings.ignore is not None or maps.mappings.truth.cut or WHITE not in actual:
        return
    as_class = option_name("ignore", NONE)
    is_plain = (settings.num_classes or 2) <= 2 and not settings.renumbers
    if actual[-1] > WHITE and not settings.num_classes:
        problem = "the labels go beyond 255"
    elif is_plain and actual == [0, 1, WHITE] and not maps.hints.one_beside_white[0]:
        problem = "some masks are 0 and 1 and others 0 and 255"
        as_class = option_name("gt_remap", {WHITE: 1})
    elif is_plain and len(actual) > 2 and np.diff(actual).min() >= WIDE_SPACING:
        problem = f"the labels are {listing(actual)}, as the greys of classes are"
    else:
        return
    advice = f"if 255 is a class pass {as_class}, and otherwise {option_name('ignore', WHITE)}"
    yield finding("unclear-classes", f"{maps.image_with(0, WHITE)}: {problem}; {advice}")
