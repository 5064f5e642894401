"""Collecting the shapes that annotation tools save, one at a time, into `ParsedShapes`."""

import cmath
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from detmetrics.findings import Code, Finding, InputError, excerpt, input_error
from detmetrics.formats.annotations import NO_SCORES, IdColumn, id_column
from detmetrics.formats.shapes.outlines import Bitmap, Outlines
from detmetrics.formats.shapes.parsed import ParsedShapes, ShapeLayout
from detmetrics.formats.source.places import is_folder
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.native import F64Grid
from detmetrics.util.audit import Audit

Point = tuple[float, float]
Corners = Sequence[float]  # left, top, right, bottom
_Part = tuple[Sequence[Point], Bitmap | None]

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


class ShapeBuilder:
    """`place` says which part of the input is being read, for the messages about it.

    The shapes that are added take on the `score`, `crowd` and `place` that were set last.
    """

    def __init__(self, source: Path, box_format: BoxFormat = "xyxy") -> None:
        self.source, self._box_format = source, box_format
        self.place = ""
        self.score: Any = None
        self.crowd = False
        self._image_sizes: dict[str, tuple[float, float]] = {}
        self._image = -1
        self._shapes: list[tuple[Any, ...]] = []  # unchecked until `finish`, which is quicker
        self._parts: dict[int, list[_Part]] = {}  # by row
        self._groups: dict[tuple[str, Any], int] = {}  # the row of each
        self._left_out: dict[Code, list[tuple[str, str]]] = {}

    def __len__(self) -> int:
        return len(self._shapes)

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
        self._image += 1
        self._groups.clear()

    def add_box(self, label: Any, box: Sequence[Any], difficult: bool = False) -> None:
        self._shapes.append(
            (self.place, self._image, label, box, difficult, self.crowd, self.score)
        )

    def add_turned_box(
        self, label: Any, box: Sequence[Any], difficult: bool, degrees: float
    ) -> None:
        """Of corners, before it is turned clockwise about its centre."""
        if not degrees:
            return self.add_box(label, box, difficult)
        left, top, right, bottom = corners = numbers(box)
        centre = (left + right) / 2, (top + bottom) / 2
        return self.add_outline(label, rotated(rectangle(*corners), degrees, centre), difficult)

    def add_bitmap(
        self, label: Any, box: Corners, bitmap: Bitmap, difficult: bool = False, group: Any = None
    ) -> None:
        self._add_part(label, (rectangle(*box), bitmap), difficult, group)

    def add_outline(
        self, label: Any, points: Sequence[Point], difficult: bool = False, group: Any = None
    ) -> None:
        if len(points) < 3:
            self.leave_out("short-polygon", "has fewer than 3 points")
        else:
            self._add_part(label, (points, None), difficult, group)

    def leave_out(self, code: Code, reason: str) -> None:
        self._left_out.setdefault(code, []).append((self.place, f"{reason}; it is left out"))

    def unknown_shape(self, kind: str) -> InputError:
        """It may well be an object, so it cannot be left out."""
        problem = f"is a {excerpt(kind)}, which is not read; make it a box or a polygon"
        return input_error("unsupported-shape", f"{self.source}: {self.place} {problem}")

    def finish(self, declared_classes: Sequence[str] = (), scored: bool = False) -> ParsedShapes:
        columns = [list(map(itemgetter(at), self._shapes)) for at in range(7)]
        places, images, labels, boxes, difficult, crowd, scores = columns
        if scored and None in scores:
            problem = f"{places[scores.index(None)]} has no score{NO_SCORES}"
            raise input_error("no-scores", f"{self.source}: {problem}")
        left_out = {_LEFT_OUT_AS[code]: len(cases) for code, cases in self._left_out.items()}
        return ParsedShapes(
            source=str(self.source),
            name_record=places.__getitem__,
            images=IdColumn(list(self._image_sizes), np.array(images, np.int32)),
            classes=self._classes(labels, declared_classes),
            image_sizes=np.array(list(self._image_sizes.values())).reshape(-1, 2),
            scores=self._numbers(list(zip(scores)), 1)[:, 0] if scored else np.empty(0),
            findings=list(self._findings()),
            record={"left_out": left_out},
            folder=self.source if is_folder(self.source) else self.source.parent,
            boxes=self._numbers(boxes, 4),
            layout=ShapeLayout(self._box_format, "outlines" if self._parts else "boxes"),
            outlines=self._outlines(),
            difficult=np.array(difficult, bool),
            crowd=np.array(crowd, bool),
        )

    def _add_part(self, label: Any, part: _Part, difficult: bool, group: Any) -> None:
        """Those with the same label and group are the parts of one object."""
        if group is None or (label, group) not in self._groups:
            self._groups[label, group] = len(self._shapes)
            self.add_box(label, _NO_BOX, difficult)
        self._parts.setdefault(self._groups[label, group], []).append(part)

    def _each(self, convert: Callable[[Any], Any], values: list[Any]) -> list[Any]:
        """One at a time, so that a refusal can name the shape."""
        converted = []
        with self.reading():
            for shape, value in zip(self._shapes, values, strict=True):
                self.place = shape[0]
                converted.append(convert(value))
        return converted

    def _numbers(self, rows: list[Any], length: int) -> F64Grid:
        def checked(row: Any) -> list[float]:
            if isinstance(row, str) or len(row) != length:
                raise ValueError(f"{excerpt(row)} is not {length} numbers")
            return numbers(row)

        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if set(map(len, rows)) <= {length} and set(map(type, rows)) <= {tuple, list}:
                flat = map(float, itertools.chain.from_iterable(rows))
                return np.fromiter(flat, np.float64, length * len(rows)).reshape(-1, length)
        return np.array(self._each(checked, rows))

    def _classes(self, labels: list[Any], declared: Sequence[str]) -> IdColumn:
        try:
            written = id_column(labels)
            names = list(map(_class_name, written.keys))
        except (TypeError, ValueError):
            self._each(_class_name, labels)
            raise
        classes = id_column([*names, *declared])
        return IdColumn(classes.keys, classes.codes[written.codes])

    def _outlines(self) -> Outlines:
        part_counts = np.zeros(len(self._shapes), np.int64)
        part_counts[list(self._parts)] = list(map(len, self._parts.values()))
        parts = list(itertools.chain(*self._parts.values()))
        rings = [points for points, _ in parts]
        coordinates = itertools.chain.from_iterable(itertools.chain.from_iterable(rings))
        return Outlines(
            part_counts,
            np.array(list(map(len, rings)), np.int64),
            np.fromiter(coordinates, np.float64).reshape(-1, 2),
            np.fromiter((bitmap for _, bitmap in parts), object, len(parts)),
        )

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
    if value is None or value == "0":
        return False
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


def pairs(points: Sequence[Any]) -> list[Point]:
    try:
        return [(float(x), float(y)) for x, y in points]
    except (TypeError, ValueError):
        return [(number(x), number(y)) for x, y in points]


def _class_name(label: Any) -> str:
    if not isinstance(label, str | int) or not (name := str(label).strip()):
        raise ValueError(f"its class is {excerpt(label)}")
    return name


def _side(value: Any) -> float:
    """Tools write 0 or nothing where they did not know an image's size."""
    try:
        side = math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return side if 0 < side < math.inf else math.nan
