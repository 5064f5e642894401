"""Boxes in a table with a header: Open Images' ground truth, and tables of any other origin."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from detmetrics.findings import input_error, listing
from detmetrics.formats.annotations import (
    NO_SCORES,
    IdColumn,
    class_column,
    id_column,
    whole_numbers,
)
from detmetrics.formats.csv_tables import CsvTable, plain_heading
from detmetrics.formats.readers.csv_columns import LAYOUTS, image_names, read_box_table
from detmetrics.formats.shapes.builder import flag
from detmetrics.formats.shapes.line_records import BOX
from detmetrics.formats.shapes.lines import LabelSource, is_number
from detmetrics.formats.shapes.parsed import ANGLE_UNITS, UNNAMED_CLASS, ParsedShapes
from detmetrics.formats.split_names import named_split
from detmetrics.geometry.box_formats import look_relative
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.native import Bools, F64Grid
from detmetrics.util.audit import name_line
from detmetrics.util.input_records import InputRecord, nonzero
from detmetrics.util.options import option_name

EXPECTED = "a header with columns for the image and the box, such as xmin, ymin, xmax, ymax"


def read(source: LabelSource) -> list[ParsedShapes]:
    """A lone file with a header that names a box is a table, whatever it is called."""
    if not (source.forced or source.files.are_one_table):
        return []
    path, scored = source.files.only_path(), source.scored
    whole = read_box_table(path, scored)
    if whole is None:
        if source.forced:
            raise input_error("unknown-format", f"{path}: expected {EXPECTED}")
        return []
    if scored and "score" not in whole.cells:
        raise input_error("no-scores", f"{path}: it has no score or confidence column{NO_SCORES}")
    if "third corner" in whole.cells or "image" not in whole.cells:
        raise input_error("unknown-format", f"{path}: expected upright boxes under {EXPECTED}")
    layout = next(layout for layout in LAYOUTS if set(layout) <= set(whole.cells))
    if "" in whole.cells["image"]:
        raise whole.fault(whole.cells["image"].index(""), "image", "every row needs an image")

    whole, record = _one_split(whole, source)
    if scored and _divides_images(whole, "model"):
        models = listing(list(dict.fromkeys(whole.cells["model"])))
        problem = f"it has results of {models} for the same images; save each as a table"
        raise input_error("several-models", f"{path}: {problem}, or to pool them drop that column")

    return readings_of_table(whole, layout, LAYOUTS[layout], scored, record)


def readings_of_table(
    whole: CsvTable,
    layout: tuple[str, ...],
    box_formats: Sequence[BoxFormat],
    scored: bool,
    record: InputRecord,
) -> list[ParsedShapes]:
    """Once each column has its role."""
    # A row with neither box nor class stands for an image without objects.
    is_named = "class" in whole.cells
    cells = zip(*(whole.cells[role] for role in (*["class"] * is_named, *layout)), strict=True)
    rows = np.flatnonzero(list(map(any, cells)))
    table = whole if len(rows) == len(whole.lines) else whole.take(rows.tolist())
    if "" in (names := table.cells["class"] if is_named else [UNNAMED_CLASS] * len(rows)):
        raise table.fault(names.index(""), "class", "every box needs a class")
    images, boxes = id_column(image_names(whole)), _boxes(table, layout)
    sizes, size_roles = _image_sizes(whole, images, layout)
    angle_roles = [role for role in (*ANGLE_UNITS, "angle") if role in table.cells][:1]
    used = ["folder", "image", "frame", "class", "score", *layout, *angle_roles, *size_roles]
    used += ["split"] if "split" in record else []
    used += [] if scored else ["difficult", "crowd", "ignore"]
    shapes = ParsedShapes(
        source=table.source,
        name_record=partial(name_line, table.lines),
        images=_with_ids(
            images._replace(codes=images.codes[rows]), table.headings["image"], "imageid"
        ),
        classes=_with_ids(class_column(names), table.headings.get("class", ""), "categoryid"),
        class_choices=None if is_named else _class_choices(table),
        image_sizes=sizes,
        scores=table.numbers("score") if scored else np.empty(0),
        relative=look_relative(boxes),
        folder=Path(table.source).parent,
        boxes=boxes,
        record=table.record({r: table.headings[r] for r in used if r in table.cells}, record),
        difficult=_flags(table, "difficult"),
        crowd=_flags(table, "crowd"),
        ignore=_flags(table, "ignore"),
        omits_empty_images=True,
    )
    readings = shapes.in_formats(*box_formats)
    return _turned(readings, table, *angle_roles) if angle_roles else readings


def _one_split(table: CsvTable, source: LabelSource) -> tuple[CsvTable, InputRecord]:
    """The rows of the split that was asked for. Without one, the splits must not share images."""
    splits = list(dict.fromkeys(table.cells.get("split", ())))
    if source.split is None or (source.scored and not splits):
        if _divides_images(table, "split"):
            problem = f"its splits {listing(splits)} share the names of images"
            advice = f"choose one with {option_name('split')}"
            raise input_error("unclear-split", f"{table.source}: {problem}; {advice}")
        return table, {}
    split = named_split(source.split, splits, table.source)
    rows = [row for row, own in enumerate(table.cells["split"]) if own == split]
    left_out = nonzero(rows_of_other_splits=len(table.lines) - len(rows))
    return table.take(rows), {"split": split, "left_out": left_out}


def _divides_images(table: CsvTable, role: str) -> bool:
    if role not in table.cells:
        return False
    names = image_names(table)
    return len(set(zip(names, table.cells[role], strict=True))) > len(set(names))


def _boxes(table: CsvTable, layout: tuple[str, ...]) -> F64Grid:
    if layout != ("box",):
        return np.column_stack([table.numbers(role) for role in layout])
    rows = [cell.strip("[]()").replace(",", " ").split() for cell in table.cells["box"]]
    for row, words in enumerate(rows):
        if len(words) != BOX or not all(map(is_number, words)):
            raise table.fault(row, "box", "expected the 4 numbers of a box")
    return np.array(rows, np.float64).reshape(-1, BOX)


def _class_choices(table: CsvTable) -> dict[str, IdColumn]:
    """The columns of text or of whole numbers, unless they number the rows."""
    columns = {
        role[1:]: class_column(cells) for role, cells in table.cells.items() if role[0] == "?"
    }
    return {
        heading: column
        for heading, column in columns.items()
        if not any(isinstance(key, str) and is_number(key) for key in column.keys)
        and not (
            isinstance(next(iter(column.keys), 0), int) and len(column.keys) == len(column.codes)
        )
    }


def _turned(readings: list[ParsedShapes], table: CsvTable, role: str) -> list[ParsedShapes]:
    angles, unit = table.numbers(role, empty=0), role if role in ANGLE_UNITS else None
    if not np.isfinite(angles).all():
        raise table.fault(int(np.isfinite(angles).argmin()), role, "not a finite number")
    return [each for shapes in readings for each in shapes.in_angles(angles, unit)]


def _with_ids(column: IdColumn, heading: str, coco_heading: str) -> IdColumn:
    """A table of COCO results keeps COCO's headings, and so its ids."""
    ids = whole_numbers(column.keys) if plain_heading(heading) == coco_heading else None
    if ids and list(map(str, ids)) == list(map(str, column.keys)):
        return IdColumn(ids, column.codes, ids)
    return column


def _image_sizes(
    table: CsvTable, images: IdColumn, layout: tuple[str, ...]
) -> tuple[F64Grid | None, tuple[str, ...]]:
    """Beside two corners, TensorFlow's and Roboflow's "width" and "height" are the image's."""
    for roles in (("image height", "image width"), ("height", "width")):
        if all(role in table.cells and role not in layout for role in roles):
            by_row = np.column_stack([table.numbers(role, empty=0) for role in roles])
            sizes = np.empty((len(images.keys), 2))
            sizes[images.codes] = by_row
            if (sizes[images.codes] == by_row).all() and not _are_box_sides(table, by_row, layout):
                return np.where(sizes > 0, sizes, np.nan), roles
    return None, ()


def _are_box_sides(table: CsvTable, sizes: F64Grid, layout: tuple[str, ...]) -> bool:
    if "right" not in layout:
        return False
    widths = table.numbers("right", empty=0) - table.numbers("left", empty=0)
    return bool(np.allclose(widths, sizes[:, 1], rtol=0.01, atol=1))


def _flags(table: CsvTable, role: str) -> Bools | None:
    if role not in table.cells:
        return None
    words, codes, _ = id_column(table.cells[role])
    values = []
    for word in words:
        try:
            values.append(flag(word))
        except ValueError:
            raise table.fault(table.cells[role].index(str(word)), role, "expected 0 or 1") from None
    return np.array(values, bool)[codes]
