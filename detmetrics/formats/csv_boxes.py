"""Boxes in a table with a header: Open Images' ground truth, and tables of any other origin."""

from dataclasses import replace
from functools import partial

import numpy as np

from detmetrics.findings import input_error, listing
from detmetrics.formats.annotations import (
    NO_SCORES,
    IdColumn,
    class_column,
    id_column,
    whole_numbers,
)
from detmetrics.formats.csv_columns import LAYOUTS, image_names, read_box_table
from detmetrics.formats.csv_tables import CsvTable, plain_heading
from detmetrics.formats.data_sets import named_split
from detmetrics.formats.shapes.builder import flag
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.geometry.box_formats import look_relative
from detmetrics.native import Bools, F64Grid
from detmetrics.util.audit import name_line
from detmetrics.util.input_records import InputRecord, nonzero
from detmetrics.util.options import option_name

ANGLE_UNITS = {"degrees": np.pi / 180, "radians": 1}
EXPECTED = (
    "a header with columns for the image, the class and the box, such as xmin, ymin, xmax, ymax"
)


def read(source: LabelSource) -> list[ParsedShapes]:
    """A lone file with a header that names a box is a table, whatever it is called."""
    must_be = source.forced or source.files.suffix in (".csv", ".tsv")
    if not must_be and source.files.source == source.files.folder:
        return []
    path, scored = source.files.only_path(), source.scored
    whole = read_box_table(path, scored)
    if whole is None:
        if must_be:
            raise input_error("unknown-format", f"{path}: expected {EXPECTED}")
        return []
    if scored and "score" not in whole.cells:
        raise input_error("no-scores", f"{path}: it has no score or confidence column{NO_SCORES}")
    if "third corner" in whole.cells or not {"image", "class"} <= set(whole.cells):
        raise input_error("unknown-format", f"{path}: expected upright boxes under {EXPECTED}")
    layout = next(layout for layout in LAYOUTS if set(layout) <= set(whole.cells))
    if "" in whole.cells["image"]:
        raise whole.fault(whole.cells["image"].index(""), "image", "every row needs an image")

    whole, record = _one_split(whole, source)
    if scored and _divides_images(whole, "model"):
        models = listing(list(dict.fromkeys(whole.cells["model"])))
        problem = f"it has results of {models} for the same images; save each as a table"
        raise input_error("several-models", f"{path}: {problem}, or to pool them drop that column")

    # A row with neither box nor class stands for an image without objects.
    cells = zip(*(whole.cells[role] for role in ("class", *layout)), strict=True)
    rows = np.flatnonzero(list(map(any, cells)))
    table = whole if len(rows) == len(whole.lines) else whole.take(rows.tolist())
    if "" in table.cells["class"]:
        raise table.fault(table.cells["class"].index(""), "class", "every box needs a class")
    images, classes = id_column(image_names(whole)), class_column(table.cells["class"])
    boxes = np.column_stack([table.numbers(role) for role in layout])
    sizes, size_roles = _image_sizes(whole, images, layout)
    angle_roles = [role for role in (*ANGLE_UNITS, "angle") if role in table.cells][:1]
    used = ["folder", "image", "frame", "class", "score", *layout, *angle_roles, *size_roles]
    used += ["split"] if "split" in record else []
    used += [] if scored else ["difficult", "crowd", "ignore"]
    shapes = ParsedShapes(
        source=str(path),
        name_record=partial(name_line, table.lines),
        images=_with_ids(
            images._replace(codes=images.codes[rows]), table.headings["image"], "imageid"
        ),
        classes=_with_ids(classes, table.headings["class"], "categoryid"),
        image_sizes=sizes,
        scores=table.numbers("score") if scored else np.empty(0),
        relative=look_relative(boxes),
        folder=path.parent,
        boxes=boxes,
        record=table.record({r: table.headings[r] for r in used if r in table.cells}, record),
        difficult=_flags(table, "difficult"),
        crowd=_flags(table, "crowd"),
        ignore=_flags(table, "ignore"),
        omits_empty_images=True,
    )
    readings = shapes.in_formats(*LAYOUTS[layout])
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


def _turned(readings: list[ParsedShapes], table: CsvTable, role: str) -> list[ParsedShapes]:
    """Most tools turn boxes clockwise, and whole numbers or those beyond a turn are degrees."""
    angles = table.numbers(role, empty=0)
    if not np.isfinite(angles).all():
        raise table.fault(int(np.isfinite(angles).argmin()), role, "not a finite number")
    if not angles.any():
        return readings
    are_degrees = np.abs(angles).max() > 2 * np.pi + 0.01 or (angles == angles.round()).all()
    units = (
        [role] if role in ANGLE_UNITS else ["degrees"] if are_degrees else ["radians", "degrees"]
    )
    return [
        replace(
            shapes,
            layout=shapes.layout._replace(angle=f"{unit} {direction}"),
            angles=sign * ANGLE_UNITS[unit] * angles,
            usual=unit == units[0] and sign > 0,
        )
        for shapes in readings
        for unit in units
        for direction, sign in (("clockwise", 1), ("anticlockwise", -1))
    ]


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
