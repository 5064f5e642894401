"""Objects or detections as a file has them, and their regions of each kind."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from detmetrics.formats.annotations import IdColumn, RawAnnotations, class_column
from detmetrics.formats.options import ScorePlace
from detmetrics.formats.shapes.outlines import Outlines
from detmetrics.geometry.boxes import BoxFormat, as_xywh
from detmetrics.geometry.quads import turned_corners
from detmetrics.native import F64, I64, Bools, F64Grid
from detmetrics.util.arrays import ranges, starts_of

UNNAMED_CLASS = "object"
ANGLE_UNITS = {"degrees": np.pi / 180, "radians": 1}
DIAGONALS = np.array([[1, 1], [1, -1]])


class ShapeLayout(NamedTuple):
    """What the numbers of a record are."""

    box_format: BoxFormat = "xyxy"
    regions: Literal["boxes", "outlines", "poses"] = "boxes"
    angle: str = ""  # its unit and direction
    score: ScorePlace | None = None  # where the format leaves that open
    columns: str = ""  # their order, in a table without a header

    def allows(self, part: str, value: str) -> bool:
        """Outlines have no box format, nor a table's scores a place."""
        is_moot = part == "box_format" and self.regions == "outlines"
        return is_moot or getattr(self, part) in (value, None)

    def __str__(self) -> str:
        turned = f", turned in {self.angle}" if self.angle else ""
        scored = f", score {self.score}" if self.score else ""
        scored = f", as {self.columns}" if self.columns else scored
        return (self.box_format if self.regions == "boxes" else self.regions) + turned + scored


@dataclass(frozen=True, eq=False, kw_only=True)
class ParsedShapes(RawAnnotations):
    """One reading of some files. Where they allow several, their reader gives one for each."""

    folder: Path
    boxes: F64Grid  # as written; of no meaning for a record with an outline
    layout: ShapeLayout = field(default_factory=ShapeLayout)
    usual: bool = False  # whether the format prescribes this layout, though files may stray
    outlines: Outlines | None = None
    angles: F64 | None = None  # of the boxes about their centres, in radians clockwise
    keypoints: F64Grid | None = None  # of poses: the numbers after the box
    difficult: Bools | None = None
    crowd: Bools | None = None
    ignore: Bools | None = None
    omits_empty_images: bool = False
    # Where nothing is headed as the class: the columns that might be it, by heading.
    class_choices: Mapping[str, IdColumn] | None = None

    @property
    def plain(self) -> Bools:
        """Which records have no outline."""
        return self.outlines.part_counts == 0 if self.outlines else np.ones(len(self.boxes), bool)

    @cached_property
    def upright(self) -> F64Grid:
        """Each box before it is turned, or the box around the outline: x, y, width, height."""
        boxes = as_xywh(self.boxes, self.layout.box_format)
        if self.outlines:
            starts = self.outlines.point_starts[:-1][~self.plain]
            boxes[~self.plain] = _boxes_around(self.outlines.points, starts)
        return boxes

    def outer_boxes(self, rows: I64, extents: F64Grid) -> F64Grid:
        with np.errstate(invalid="ignore", over="ignore"):
            boxes = self.upright[rows] * (np.tile(extents, 2) if self.relative else 1)
            return boxes if self.angles is None else turned_boxes(boxes, self.angles[rows])[0]

    @property
    def is_oriented(self) -> bool:
        return self.angles is not None or not self.plain.any()

    def slanted_boxes(self, rows: I64, extents: F64Grid) -> F64Grid:
        """Of oriented shapes: see `slanted_boxes`."""
        scales = extents if self.relative else np.ones_like(extents)
        if self.outlines and self.angles is None:
            counts = np.diff(self.outlines.point_starts)[rows]
            points = self.outlines.points[ranges(self.outlines.point_starts[rows], counts)]
            return slanted_boxes(points * scales.repeat(counts, axis=0), counts)
        assert self.angles is not None
        turned = turned_boxes(self.upright[rows] * np.tile(scales, 2), self.angles[rows])[1]
        return slanted_boxes(turned.points, turned.point_counts)

    def in_formats(self, *formats: BoxFormat) -> list["ParsedShapes"]:
        """A reading for each. Only the first can be the usual one."""
        return [
            replace(self, layout=self.layout._replace(box_format=each), usual=self.usual and not n)
            for n, each in enumerate(formats)
        ]

    def in_angles(self, angles: F64, unit: str | None = None) -> list["ParsedShapes"]:
        """Most tools turn boxes clockwise, and whole numbers or those beyond a turn are degrees."""
        if not angles.any():
            return [self]
        are_degrees = np.abs(angles).max() > 2 * np.pi + 0.01 or (angles == angles.round()).all()
        units = [unit] if unit else ["degrees"] if are_degrees else ["radians", "degrees"]
        return [
            replace(
                self,
                layout=self.layout._replace(angle=f"{unit} {direction}"),
                angles=sign * ANGLE_UNITS[unit] * angles,
                usual=unit == units[0] and sign > 0,
            )
            for unit in units
            for direction, sign in (("clockwise", 1), ("anticlockwise", -1))
        ]

    def with_class_numbers(self) -> "ParsedShapes":
        """In place of names, if all of those are numbers."""
        own = class_column(list(map(str, self.classes.keys)))
        return replace(self, classes=own._replace(codes=own.codes[self.classes.codes]))

    def with_class_column(self, heading: str, classes: IdColumn) -> "ParsedShapes":
        columns = self.record.get("columns", {}) | {"class": heading}
        unused = [each for each in self.record.get("unused_columns", ()) if each != heading]
        record = self.record | {"columns": columns, "unused_columns": unused}
        return replace(self, classes=classes, class_choices=None, record=record)

    def take(self, rows: I64) -> "ParsedShapes":
        """Of ground truth. A record may be taken more than once."""
        names = ("boxes", "angles", "keypoints", "difficult", "crowd", "ignore")
        columns: dict[str, Any] = {
            name: own[rows] for name in names if (own := getattr(self, name)) is not None
        }
        return replace(
            self,
            name_record=partial(_name_taken, self.name_record, rows),
            images=self.images._replace(codes=self.images.codes[rows]),
            classes=self.classes._replace(codes=self.classes.codes[rows]),
            outlines=self.outlines.take(rows) if self.outlines else None,
            **columns,
        )


def _name_taken(name_record: Callable[[int], str], rows: I64, row: int) -> str:
    return name_record(int(rows[row]))


def slanted_boxes(points: F64Grid, counts: I64) -> F64Grid:
    """The boxes around outlines along the diagonals. Upright ones hide which way a shape leans."""
    return _boxes_around(points @ DIAGONALS, starts_of(counts)[:-1])


def _boxes_around(points: F64Grid, starts: I64) -> F64Grid:
    with np.errstate(invalid="ignore", over="ignore"):
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        return np.hstack([low, high - low])


def turned_boxes(boxes: F64Grid, angles: F64) -> tuple[F64Grid, Outlines]:
    """The upright boxes around boxes that are turned about their centres, and their outlines."""
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    outlines = Outlines.of_polygons(turned_corners(centres, boxes[:, 2:], angles))
    return _boxes_around(outlines.points, outlines.point_starts[:-1]), outlines
