"""Which of their readings the two sides mean, where a format leaves the layout of numbers open."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from detmetrics.findings import InputError, finding, input_error
from detmetrics.formats.annotations import RawAnnotations
from detmetrics.formats.joining.sample import Sample, leading_rows, objects_beside
from detmetrics.formats.options import ScorePlace
from detmetrics.formats.shapes.ground_truth import ImageFrame
from detmetrics.formats.shapes.parsed import ParsedShapes, ShapeLayout, slanted_boxes
from detmetrics.geometry.box_formats import (
    MEANINGS,
    bearable_misfits,
    count_misfits,
    must_be_corners,
    sample_of,
)
from detmetrics.geometry.quads import Quads
from detmetrics.native import F64, I32, I64, Bools, F64Grid
from detmetrics.stats.judge import is_beyond_doubt, judge
from detmetrics.tables import GroundTruth
from detmetrics.util.options import option_name

ENOUGH_MISFITS = 5  # to doubt the layout that a format prescribes

Pair = tuple[int, int]  # a reading of the ground truth, and one of the predictions
Found = TypeVar("Found", bound=RawAnnotations)


class Suggested(NamedTuple):
    """The readings that one side's own numbers allow."""

    possible: list[int]
    usual: list[int]  # those of them that its format or its numbers point to, or else all


class LayoutTrial:
    """The readings of both sides, tried against each other on the predictions' best boxes."""

    def __init__(
        self,
        truth: Sequence[ParsedShapes] | Sequence[GroundTruth],
        found: Sequence[RawAnnotations],
        frame: ImageFrame,
        preferred: Bools | None = None,
    ) -> None:
        """The sample is of the `preferred` images of the predictions; by default, known ones."""
        self._truth, self._found, self._frame = truth, found, frame
        self._preferred = frame.of_predicted >= 0 if preferred is None else preferred
        sizes = frame.sizes[:, ::-1] if frame.in_pixels else np.ones_like(frame.sizes)
        self._extents = np.vstack([sizes, np.full(2, np.nan)])  # the last is for UNLISTED
        self._fits: dict[Pair, F64] = {}

    def choose(self) -> Pair:
        """The only pair that stands."""
        first, *others = standing = self._standing()
        if others:
            raise self._unclear(standing)
        return first

    def best_fit(self) -> F64:
        return max(map(self._fit, self._standing()), key=np.sum)

    def _standing(self) -> list[Pair]:
        likely = self._likely
        if len(self._truth) == len(self._found) == 1 or self._lacks_sizes():
            return likely[:1]
        if len(likely) == 1 and is_beyond_doubt(self._fit(likely[0])):
            return likely
        # What a side's own numbers speak against takes more than a chance overlap to come back.
        possible = set(itertools.product(*(side.possible for side in self._suggested)))
        fits = self._all_fits()
        return judge(
            {k: fit for k, fit in fits.items() if k in possible or is_beyond_doubt(fit)}, likely
        )

    def _all_fits(self) -> dict[Pair, F64]:
        """Where both sides have one layout, agreement does not tell which.

        Misread in the same way, boxes still overlap, and if they grow then even more.
        """
        pairs = itertools.product(range(len(self._truth)), range(len(self._found)))
        fits = {pair: self._fit(pair) for pair in pairs}
        for place in "first", "last", None:
            alike = [pair for pair in fits if self._are_alike(pair, place)]
            fits |= dict.fromkeys(
                alike, max(map(self._fit, alike), key=np.sum, default=np.empty(0))
            )
        return fits

    def _are_alike(self, pair: Pair, place: ScorePlace | None) -> bool:
        """Whether both have one layout, but for the predictions' score in this place."""
        truth, found = self._truth[pair[0]], self._found[pair[1]]
        if not (isinstance(truth, ParsedShapes) and isinstance(found, ParsedShapes)):
            return False
        return truth.layout._replace(score=place, columns=found.layout.columns) == found.layout

    def _fit(self, pair: Pair) -> F64:
        if pair not in self._fits:
            truth, found, frame = self._truth[pair[0]], self._found[pair[1]], self._frame
            rows = leading_rows(found.images.codes, found.scores, self._preferred)
            images = frame.of_predicted[found.images.codes[rows]]
            spans, objects = objects_beside(images, frame.of_objects, len(frame.names))
            sides = (
                (truth, objects.astype(np.int64), self._extents[frame.of_objects[objects]]),
                (found, rows, self._extents[images]),
            )
            may_lean = any(
                isinstance(s, ParsedShapes) and s.angles is not None for s in (truth, found)
            )
            boxes_of = _slanted if may_lean and all(map(_is_oriented, (truth, found))) else _upright
            object_boxes, boxes = (boxes_of(*side) for side in sides)
            self._fits[pair] = Sample(rows, spans, objects, object_boxes).fit(boxes)
        return self._fits[pair]

    @cached_property
    def _suggested(self) -> tuple[Suggested, Suggested]:
        predicted = self._frame.of_predicted[self._found[0].images.codes]
        return (
            _by_own_numbers(self._truth, self._extents, self._frame.of_objects),
            _by_own_numbers(self._found, self._extents, predicted),
        )

    @cached_property
    def _likely(self) -> list[Pair]:
        """What a format prescribes counts only beside a side that is settled."""
        truth, found = self._suggested
        own = truth.usual if len(found.usual) == 1 else truth.possible
        theirs = found.usual if len(truth.usual) == 1 else found.possible
        return list(itertools.product(own, theirs))

    def _lacks_sizes(self) -> bool:
        """Then the sides cannot be compared, and reading their regions will say so."""
        sides = self._truth[self._likely[0][0]], self._found[self._likely[0][1]]
        truth_is_relative = isinstance(sides[0], ParsedShapes) and sides[0].relative
        unknown = np.isnan(self._extents[self._frame.of_predicted]).any(axis=1)
        return truth_is_relative != sides[1].relative and bool(unknown.all())

    def _unclear(self, standing: list[Pair]) -> InputError:
        problems = []
        for side, (readings, prefix) in enumerate([(self._truth, "gt"), (self._found, "pred")]):
            meant = [readings[index] for index in dict.fromkeys(pair[side] for pair in standing)]
            layouts = [each.layout for each in meant if isinstance(each, ParsedShapes)]
            if isinstance(first := meant[0], ParsedShapes) and len(layouts) > 1:
                problems.append(f"{first.source}: {_question(layouts, prefix)}")
        return input_error("unclear-boxes", ". ".join(problems))


def _upright(side: RawAnnotations | GroundTruth, rows: I64, extents: F64Grid) -> F64Grid:
    return side.boxes[rows] if isinstance(side, GroundTruth) else side.outer_boxes(rows, extents)


def _is_oriented(side: RawAnnotations | GroundTruth) -> bool:
    if isinstance(side, GroundTruth):
        return isinstance(side.geometry, Quads)
    return isinstance(side, ParsedShapes) and side.is_oriented


def _slanted(side: Any, rows: I64, extents: F64Grid) -> F64Grid:
    if isinstance(side, ParsedShapes):
        return side.slanted_boxes(rows, extents)
    return slanted_boxes(side.geometry.corners[rows].reshape(-1, 2), np.full(len(rows), 4))


def _by_own_numbers(
    readings: Sequence[RawAnnotations] | Sequence[GroundTruth], extents: F64Grid, images: I32
) -> Suggested:
    shapes = [each for each in readings if isinstance(each, ParsedShapes)]
    if len(shapes) < 2 or len(images) == 0:
        return Suggested([0], [0])
    rows = np.arange(len(images))[sample_of(images)]
    sizes = [np.ones((len(rows), 2)) if each.relative else extents[images[rows]] for each in shapes]
    misfits = [_count_misfits(each, rows, own) for each, own in zip(shapes, sizes, strict=True)]
    bearable = bearable_misfits(misfits, len(rows))
    possible = [
        index
        for index, (each, count) in enumerate(zip(shapes, misfits, strict=True))
        if count <= bearable or (each.usual and count < ENOUGH_MISFITS)
    ]
    boxes = {
        index: shapes[index].boxes[rows]
        for index in possible
        if shapes[index].layout[:2] == ("xyxy", "boxes")
    }
    corners = [index for index, own in boxes.items() if must_be_corners(own, sizes[index])]
    usual = [index for index in possible if shapes[index].usual]
    return Suggested(possible, corners or usual or possible)


def _count_misfits(shapes: ParsedShapes, rows: I64, extents: F64Grid) -> int:
    scores = shapes.scores[rows] if shapes.layout.score else np.empty(0)
    count = int(np.count_nonzero((scores < 0) | (scores > 1)))
    if shapes.layout.regions != "boxes":
        return count
    return count + count_misfits(shapes.boxes[rows], extents, shapes.layout.box_format)


def _question(layouts: list[ShapeLayout], prefix: str) -> str:
    """What is unclear about one side, and how to tell us. `prefix` starts its options."""
    formats, regions, angles, score_places, orders = (
        list(dict.fromkeys(each)) for each in zip(*layouts, strict=True)
    )
    questions = []
    if len(formats) > 1:
        choices = " or ".join(f"{each} ({MEANINGS[each]})" for each in formats)
        questions.append(
            f"its boxes could be {choices}; say which with {option_name(f'{prefix}_box_format')}"
        )
    if len(regions) > 1:
        forced = option_name(f"{prefix}_format", "yolo")
        lists = option_name("gt_classes" if prefix == "gt" else "classes")
        questions.append(
            f"its lines could be outlines or poses; for outlines pass {forced}, "
            f"and for poses a data YAML with their kpt_shape as {lists}"
        )
    if len(angles) > 1:
        questions.append(
            f"its angles could be {' or '.join(angles)}; "
            "write them clockwise, under the heading angle_deg or angle_rad"
        )
    if len(orders) > 1:
        questions.append(f"its columns could be {' or '.join(map(repr, orders))}; add a header")
    elif len(score_places) > 1:
        option = option_name("score_place")
        questions.append(
            f"the score could be the first number or the last; say which with {option}"
        )
    return ". Also, ".join(questions)


def with_note(found: Found, readings: Sequence[RawAnnotations]) -> Found:
    """A layout that had to be worked out is worth a note."""
    if not isinstance(found, ParsedShapes) or found.usual or len(readings) == 1:
        return found
    note = finding("read-as", f"{found.source}: its numbers fit only as {found.layout}")
    return replace(found, findings=[*found.findings, note])
