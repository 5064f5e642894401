"""Boxes that were written in another convention or space than COCO's."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detmetrics.findings import Code
from detmetrics.formats.joining.sample import Sample
from detmetrics.geometry.box_formats import (
    ANY_BOX_FORMAT,
    CLEAR_FACTOR,
    STRAY_SHARE,
    look_relative,
    must_be_centres,
    must_be_corners,
)
from detmetrics.geometry.boxes import BoxFormat, as_xywh
from detmetrics.native import F64, F64Grid
from detmetrics.stats.judge import AGREEMENT, judge

NETWORK_SIZES = sorted([*range(224, 1025, 32), 300, 1280, 1536, 1920, 2048])
STRIDE = 32
SHORT_SIDE, LONGEST_SIDE = 800, 1333  # as Detectron2, torchvision and DETR resize
GOOD_FIT = 0.87  # the mean IoU of boxes that are not looked into
LEAST_ON_OBJECTS = 0.25  # after a repair: of so many readings, some fit a few boxes by chance
NEARLY_AS_GOOD, CLEARLY_BETTER = 0.01, 0.05  # in mean IoU
SCALE_SLACK, STANDARD_ERRORS = 0.003, 3  # by which a repair's scale may miss the objects'
OVERHANG = 0.02  # of the image, which rounding and unclipped boxes may have
MISFIT_COST = 10  # against the logarithm of the area that boxes are spread over
MISTAKE_COST = 0.4  # for each mistake that a reading assumes
DECISIVE, TOO_CLOSE = 0.3, 0.15  # differences in that cost
MOST_MISFITS, FEW_MISFITS = 0.1, 0.002
FEWEST_BOXES = 20
SAME_PLACE = 0.5  # in pixels

COCO_BOXES = "COCO's are x, y, width, height in the image's own pixels"
PIXELS, FRACTIONS, SHORT_SIDE_FIXED = "pixels", "fractions", "short side"
STRETCHED, LETTERBOXED, TRIMMED, SCALED = "stretched", "letterboxed", "trimmed", "scaled"
PARTS = {100: "percent", 1000: "thousandths"}  # of the image, as stretching to that size gives
SPACES = {
    SHORT_SIDE_FIXED: f"resized to a short side of {SHORT_SIDE}",
    STRETCHED: "stretched to {0}x{0}",
    LETTERBOXED: "letterboxed to {0}x{0}",
    TRIMMED: f"letterboxed to a long side of {{0}} and a stride of {STRIDE}",
    SCALED: "resized to a long side of {0}",
}


class Mistake(NamedTuple):
    code: Code
    problem: str
    repair: str  # follows "AP 0.5"


class BoxReading(NamedTuple):
    """A way in which boxes may have been written."""

    box_format: BoxFormat = "xywh"
    swapped: bool = False
    space: str = PIXELS
    size: int = 0  # of the network's input

    def undo(self, boxes: F64Grid, extents: F64Grid) -> F64Grid:
        """As COCO has them. `extents` are the width and height of each box's image."""
        boxes = self.unscaled(boxes)
        if self.space != PIXELS:
            offsets, sides = self.canvas(extents)
            boxes[:, :2] -= offsets
            boxes *= np.tile(extents / sides, 2)
        return boxes

    def unscaled(self, boxes: F64Grid) -> F64Grid:
        return as_xywh(boxes[:, [1, 0, 3, 2]] if self.swapped else boxes, self.box_format)

    def canvas(self, extents: F64Grid) -> tuple[F64Grid | float, F64Grid]:
        """Where each image lies in this space, and its width and height there."""
        if self.space in (PIXELS, FRACTIONS, STRETCHED):
            return 0, extents if self.space == PIXELS else np.full_like(extents, self.size or 1)
        longest, shortest = np.maximum(*extents.T)[:, None], np.minimum(*extents.T)[:, None]
        if self.space == SHORT_SIDE_FIXED:
            return 0, extents * np.minimum(SHORT_SIDE / shortest, LONGEST_SIDE / longest)
        sides = extents * (self.size / longest)
        padding = {LETTERBOXED: self.size - sides, TRIMMED: (self.size - sides.round()) % STRIDE}
        return padding.get(self.space, 0) / 2, sides

    def mistakes(self) -> Iterator[Mistake]:
        if self.box_format == "xyxy":
            problem = "the boxes look like x1, y1, x2, y2"
            yield Mistake("boxes-xyxy", problem, "read as xyxy")
        if self.box_format == "cxcywh":
            problem = "the boxes look centre-based"
            yield Mistake("boxes-centred", problem, "read as centres")
        if self.swapped:
            problem = "the boxes look like y before x"
            yield Mistake("boxes-swapped", problem, "with x first")
        if self.space == FRACTIONS:
            problem = "the boxes look normalised to 0..1"
            yield Mistake("boxes-normalised", problem, "in pixels")
        elif self.size in PARTS:
            problem = f"the boxes look like {PARTS[self.size]} of the image's size"
            yield Mistake("boxes-normalised", problem, "in pixels")
        elif self.space != PIXELS:
            problem = f"the boxes look like those of images {SPACES[self.space].format(self.size)}"
            yield Mistake("boxes-resized", problem, "scaled back")


AS_WRITTEN = BoxReading()


class Verdict(NamedTuple):
    reading: BoxReading
    evidence: str
    repairable: bool = True
    is_grave: bool = True  # centres, without sizes or labels to try them on, are only a hunch


def judge_by_labels(
    boxes: F64Grid, extents: F64Grid, sample: Sample, good_fit: float = GOOD_FIT
) -> Verdict | None:
    """The arrays are those of the sample's rows. Boxes that fit well are not looked into."""
    if len(boxes) == 0:
        return None
    written, outside = sample.fit(boxes), _share_outside(boxes, extents)
    leave = outside > MOST_MISFITS
    if written.mean() >= good_fit and not leave:
        return None
    readings = _readings(boxes, extents, touching=False)
    repaired = {reading: reading.undo(boxes, extents) for reading in readings}
    fits = {AS_WRITTEN: written} | {each: sample.fit(own) for each, own in repaired.items()}
    if AS_WRITTEN in (standing := judge(fits, [AS_WRITTEN])):
        # Large boxes overlap however they are read, but they leave their images if it is wrongly.
        standing = [
            each
            for each, own in repaired.items()
            if leave
            and not each.size
            and fits[each].mean() > written.mean() + CLEARLY_BETTER
            and CLEAR_FACTOR * _share_outside(own, extents) < outside
        ]
    if not standing:
        return None
    highest = max(fits[each].mean() for each in standing)
    close = [each for each in standing if fits[each].mean() >= highest - NEARLY_AS_GOOD]
    exact = [each for each in close if not each.size or _is_to_scale(repaired[each], sample)]
    best, *rivals = exact or close
    before, after = (np.mean(fits[each] >= AGREEMENT) for each in (AS_WRITTEN, best))
    if after < LEAST_ON_OBJECTS:
        return None
    shares = f"{before:.0%} of the best boxes lie on an object, and {after:.0%} once repaired"
    if leave:
        shares += f"; {outside:.0%} leave their image"
    is_settled = bool(exact) and all(_agree(repaired[each], repaired[best]) for each in rivals)
    return Verdict(best, shares, is_settled)


def _is_to_scale(boxes: F64Grid, sample: Sample) -> bool:
    """Whether no other input size nearby would put them closer to the objects."""
    own, theirs = (each[:, :2] + each[:, 2:] / 2 for each in sample.pairs(boxes))
    if not own.any():
        return False
    error = np.sum(own * (theirs - own)) / np.sum(own**2)
    standard_error = np.std(theirs - own * (1 + error)) / np.sqrt(np.sum(own**2))
    return bool(abs(error) <= max(SCALE_SLACK, STANDARD_ERRORS * standard_error))


def _agree(boxes: F64Grid, others: F64Grid) -> bool:
    return bool(np.abs(boxes - others).mean() < SAME_PLACE)


def judge_by_geometry(boxes: F64Grid, extents: F64Grid) -> Verdict | None:
    """The reading under which the boxes stay inside their images, and fill them best."""
    if len(boxes) == 0:
        return None
    if np.isnan(extents).any() or len(boxes) < FEWEST_BOXES:
        return _judge_by_numbers(boxes, extents)
    outside, costs, centres = {}, {}, must_be_centres(boxes)
    for reading in _readings(boxes, extents, touching=True):
        if reading.box_format == "cxcywh" and not centres:
            continue
        repaired, sides = reading.undo(boxes, extents), reading.canvas(extents)[1]
        outside[reading] = _share_outside(repaired, extents)
        costs[reading] = MISFIT_COST * outside[reading] + np.log(sides).sum(axis=1).mean()
        costs[reading] += MISTAKE_COST * len(list(reading.mistakes()))
    best = min(costs, key=costs.__getitem__)
    written = _share_outside(boxes, extents)
    written_cost = MISFIT_COST * written + np.log(extents).sum(axis=1).mean()
    if outside[best] > MOST_MISFITS or costs[best] > written_cost - DECISIVE:
        return (
            _judge_by_numbers(boxes, extents)
            if written > MOST_MISFITS or look_relative(boxes)
            else None
        )
    rivals = [reading for reading, cost in costs.items() if cost <= costs[best] + TOO_CLOSE]
    repaired = best.undo(boxes, extents)
    agree = all(_agree(each.undo(boxes, extents), repaired) for each in rivals)
    evidence = f"{written:.0%} of them leave their image, and {outside[best]:.0%} once repaired"
    if written < MOST_MISFITS and best.space != FRACTIONS:  # so they may be right as written
        return Verdict(best, "they keep to that space, and do not fill their images", False)
    is_sure = best.space in (PIXELS, FRACTIONS) or outside[best] <= FEW_MISFITS
    if not is_sure:  # boxes that merely stick out must not be taken for resized ones
        plain = min((each for each in costs if each.space == PIXELS), key=costs.__getitem__)
        if plain != AS_WRITTEN and outside[plain] <= MOST_MISFITS:
            return Verdict(plain, evidence, _has_one_format(plain, boxes, extents))
    return Verdict(best, evidence, agree and is_sure and _has_one_format(best, boxes, extents))


def _has_one_format(reading: BoxReading, boxes: F64Grid, extents: F64Grid) -> bool:
    """Whether the boxes can be in no other format, in the reading's space."""
    sides = reading.canvas(extents)[1][:, :: -1 if reading.swapped else 1]
    if reading.box_format == "xyxy" and must_be_corners(boxes, sides):
        return True
    shares = {
        each: _share_outside(reading._replace(box_format=each).undo(boxes, extents), extents)
        for each in ANY_BOX_FORMAT
    }
    own = shares.pop(reading.box_format)
    return min(shares.values()) > CLEAR_FACTOR * own + STRAY_SHARE


def _judge_by_numbers(boxes: F64Grid, extents: F64Grid) -> Verdict | None:
    """Without the images' sizes only the numbers can be compared with each other."""
    box_format: BoxFormat = "cxcywh" if must_be_centres(boxes) else "xywh"
    box_format = "xyxy" if must_be_corners(boxes, extents) else box_format
    reading = BoxReading(box_format, space=FRACTIONS if look_relative(boxes) else PIXELS)
    signs = {
        "the last two numbers are never less than the first two": box_format == "xyxy",
        "the first two numbers are never less than half the last two": box_format == "cxcywh",
        "their numbers stay within 2": reading.space == FRACTIONS,
    }
    evidence = ", and ".join(sign for sign, seen in signs.items() if seen)
    are_corners, may_be_right = reading == BoxReading("xyxy"), reading == BoxReading("cxcywh")
    return Verdict(reading, evidence, are_corners, not may_be_right) if evidence else None


def _readings(boxes: F64Grid, extents: F64Grid, touching: bool) -> Iterator[BoxReading]:
    """The candidates, simplest first. With `touching`, boxes must reach a network input's edge."""
    layouts = [BoxReading(each, swapped) for swapped in (False, True) for each in ANY_BOX_FORMAT]
    if np.isnan(extents).any():
        yield from layouts
        return
    if look_relative(boxes):
        yield from (layout._replace(space=FRACTIONS) for layout in layouts)
        return
    yield from layouts
    for layout in layouts:
        unscaled = layout.unscaled(boxes)
        if np.mean(unscaled[:, 2:] < 0) > MOST_MISFITS:
            continue
        edges = np.sort(np.maximum(*(unscaled[:, :2] + unscaled[:, 2:]).T))
        far = edges[-1 - len(edges) // 50]
        for size in PARTS:
            if 0.97 * far <= size and (not touching or _touch(edges, size)):
                yield layout._replace(space=STRETCHED, size=size)
        spaces = SCALED, LETTERBOXED, STRETCHED, TRIMMED
        for size, space in itertools.product(NETWORK_SIZES, spaces):
            if 0.97 * far <= size <= 1.35 * far and (not touching or _touch(edges, size)):
                yield layout._replace(space=space, size=size)
        if not touching or _share_outside(boxes, extents) > MOST_MISFITS:
            yield layout._replace(space=SHORT_SIDE_FIXED)


def _touch(edges: F64, size: int) -> bool:
    return bool(np.count_nonzero(np.abs(edges / size - 1) < 0.01) >= max(3, len(edges) / 200))


def _share_outside(boxes: F64Grid, extents: F64Grid) -> float:
    starts, sides = boxes[:, :2], boxes[:, 2:]
    beyond = np.maximum(-starts, starts + sides - extents) > OVERHANG * extents
    return float((beyond | (sides < 0)).any(axis=1).mean())
