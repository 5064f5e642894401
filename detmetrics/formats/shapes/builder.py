"""Collecting the shapes that annotation tools save, one at a time, into `ParsedShapes`."""

import cmath
import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import Code, Finding, InputError, excerpt, input_error
from detmetrics.formats.annotations import IdColumn, id_column
from detmetrics.formats.shapes.parsed import Outlines, ParsedShapes, ShapeLayout
from detmetrics.util.arrays import occurs
from detmetrics.util.audit import Audit

Point = tuple[float, float]
Corners = Sequence[float]  # left, top, right, bottom

ELLIPSE_POINTS = 64
_NO_BOX = (0.0, 0.0, 0.0, 0.0)
_LEFT_OUT_AS: dict[Code, str] = {
    "unsupported-shape": "points_and_lines",
    "short-polygon": "short_polygons",
    "unlabelled-task": "unfinished_tasks",
    "several-annotations": "older_annotations",
}
_WORDS_FOR_FLAGS = {"0": 0, "": 0, "none": 0, "unspecified": 0, "false": 0, "no": 0}
_WORDS_FOR_FLAGS |= {"1": 1, "true": 1, "yes": 1}


class _Shape(NamedTuple):
    place: str
    image: int
    name: str
    box: Corners
    parts: list[Sequence[Point]]
    difficult: bool


class ShapeBuilder:
    """`place` says which part of the input is being read, for the messages about it."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.place = ""
        self._image_sizes: dict[str, tuple[float, float]] = {}
        self._groups: dict[tuple[str, Any], int] = {}  # the row of each
        self._shapes: list[_Shape] = []
        self._bitmaps: list[int] = []
        self._left_out: dict[Code, list[tuple[str, str]]] = {}

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Turns whatever goes wrong in taking a record apart into a refusal that names it."""
        try:
            yield
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            lacks = isinstance(error, KeyError)
            problem = f"has no {excerpt(error.args[0])}" if lacks else f"is malformed: {error}"
            code: Code = "missing-field" if lacks else "bad-record"
            raise input_error(code, f"{self.source}: {self.place} {problem}") from None

    def start_image(self, name: str, height: Any = None, width: Any = None) -> None:
        if name in self._image_sizes:
            problem = f"{self.place} labels the image {excerpt(name)} a second time"
            raise input_error("ambiguous-image", f"{self.source}: {problem}")
        self._image_sizes[name] = _side(height), _side(width)
        self._groups.clear()

    def add_box(
        self, label: Any, box: Corners, difficult: bool = False, degrees: float = 0
    ) -> None:
        """It is turned clockwise about its centre."""
        if degrees:
            centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            self.add_outline(label, rotated(rectangle(*box), degrees, centre), difficult)
        else:
            self._add(label, box, [], difficult)

    def add_bitmap(self, label: Any, box: Corners, difficult: bool, group: Any) -> None:
        self.add_outline(label, rectangle(*box), difficult, group)
        self._bitmaps.append(self._groups[label, group])

    def add_outline(
        self, label: Any, points: Sequence[Point], difficult: bool = False, group: Any = None
    ) -> None:
        """Outlines with the same label and group are the parts of one object."""
        if len(points) < 3:
            self.leave_out("short-polygon", "has fewer than 3 points")
        elif group is not None and (label, group) in self._groups:
            self._shapes[self._groups[label, group]].parts.append(points)
        else:
            self._groups[label, group] = len(self._shapes)
            self._add(label, _NO_BOX, [points], difficult)

    def leave_out(self, code: Code, reason: str) -> None:
        self._left_out.setdefault(code, []).append((self.place, f"{reason}; it is left out"))

    def unknown_shape(self, kind: str) -> InputError:
        """It may well be an object, so it cannot be left out."""
        problem = f"is a {excerpt(kind)}, which is not read; make it a box or a polygon"
        return input_error("unsupported-shape", f"{self.source}: {self.place} {problem}")

    def finish(
        self, declared_classes: Sequence[str] = (), regions_to_ignore: str | None = None
    ) -> ParsedShapes:
        """A shape with the label `regions_to_ignore` becomes a crowd of every class."""
        every_class = dict.fromkeys([*(shape.name for shape in self._shapes), *declared_classes])
        every_class.pop(regions_to_ignore or "", None)
        is_crowd = np.array([shape.name == regions_to_ignore for shape in self._shapes], bool)
        copies = np.where(is_crowd, len(every_class), 1)
        shapes = [
            own
            for shape, crowd in zip(self._shapes, is_crowd.tolist(), strict=True)
            for own in ([shape._replace(name=name) for name in every_class] if crowd else [shape])
        ]
        columns = list(zip(*shapes, strict=True)) or [()] * len(_Shape._fields)
        places, images, names, boxes, outlines, difficult = columns
        classes = id_column([*names, *declared_classes])
        parts = list(itertools.chain(*outlines))
        left_out = {_LEFT_OUT_AS[code]: len(cases) for code, cases in self._left_out.items()}
        return ParsedShapes(
            source=str(self.source),
            name_record=places.__getitem__,
            images=IdColumn(list(self._image_sizes), np.array(images, np.int32)),
            classes=IdColumn(classes.keys, classes.codes[: len(names)]),
            image_sizes=np.array(list(self._image_sizes.values())).reshape(-1, 2),
            findings=list(self._findings()),
            record={"left_out": left_out},
            folder=self.source if self.source.is_dir() else self.source.parent,
            boxes=np.array(boxes, np.float64).reshape(-1, 4),
            layout=ShapeLayout(regions="outlines" if parts else "boxes"),
            outlines=Outlines(
                np.array(list(map(len, outlines)), np.int64),
                np.array(list(map(len, parts)), np.int64),
                np.array(list(itertools.chain(*parts)), np.float64).reshape(-1, 2),
            ),
            bitmaps=occurs(np.array(self._bitmaps, np.int32), len(copies)).repeat(copies),
            difficult=np.array(difficult, bool),
            crowd=is_crowd.repeat(copies),
        )

    def _add(self, label: Any, box: Corners, parts: list[Sequence[Point]], difficult: bool) -> None:
        if not isinstance(label, str | int) or not (name := str(label).strip()):
            raise ValueError(f"its class is {excerpt(label)}")
        image = len(self._image_sizes) - 1
        self._shapes.append(_Shape(self.place, image, name, box, parts, difficult))

    def _findings(self) -> Iterator[Finding]:
        for code, cases in self._left_out.items():
            places, reasons = zip(*cases, strict=True)
            audit = Audit(str(self.source), places.__getitem__)
            audit.flag(code, np.ones(len(places), bool), reasons[0], "warning")
            yield from audit.findings


def number(value: Any) -> float:
    try:
        return float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise ValueError(f"{excerpt(value)} is not a number") from None


def numbers(values: Sequence[Any]) -> list[float]:
    try:
        return list(map(float, values))
    except (TypeError, ValueError):
        return list(map(number, values))


def flag(value: Any) -> bool:
    word = str(value).strip().lower()
    return (_WORDS_FOR_FLAGS[word] if word in _WORDS_FOR_FLAGS else number(word)) > 0


def rectangle(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def ellipse(x: float, y: float, x_radius: float, y_radius: float) -> list[Point]:
    angles = (math.tau * step / ELLIPSE_POINTS for step in range(ELLIPSE_POINTS))
    return [(x + x_radius * math.cos(angle), y + y_radius * math.sin(angle)) for angle in angles]


def rotated(points: Sequence[Point], degrees: float, pivot: Point) -> list[Point]:
    """Clockwise on the screen, where y points down."""
    turn, centre = cmath.rect(1, math.radians(degrees)), complex(*pivot)
    turned = (centre + turn * (complex(*point) - centre) for point in points)
    return [(point.real, point.imag) for point in turned]


def _side(value: Any) -> float:
    """Tools write 0 or nothing where they did not know an image's size."""
    try:
        side = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return side if 0 < side < math.inf else math.nan
