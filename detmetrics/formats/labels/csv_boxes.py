"""Boxes in a table with a header: Open Images' ground truth, and tables of any other origin."""

from pathlib import Path

import numpy as np

from detmetrics.findings import refusal
from detmetrics.formats.csv_tables import IMAGE_HEADINGS, Table, plain_heading, read_table
from detmetrics.formats.labels.builder import flag
from detmetrics.formats.labels.labels import Labels
from detmetrics.formats.subjects import (
    NO_SCORES,
    Mentions,
    class_mentions,
    mentions_of,
    whole_numbers,
)
from detmetrics.geometry.box_formats import look_relative
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.native import Bools, F64Grid

COLUMNS = {
    "image": IMAGE_HEADINGS,
    "class": (
        "labelname", "classname", "categoryname", "label", "name", "class", "category", "cls",
        "classid", "labelid", "categoryid",
    ),
    "score": ("score", "confidence", "conf", "probability", "prob"),
    "left": ("xmin", "x1", "left", "xtl", "minx"),
    "top": ("ymin", "y1", "top", "ytl", "miny"),
    "right": ("xmax", "x2", "right", "xbr", "maxx"),
    "bottom": ("ymax", "y2", "bottom", "ybr", "maxy"),
    "centre x": ("cx", "xc", "xcenter", "centerx", "xcentre", "centrex"),
    "centre y": ("cy", "yc", "ycenter", "centery", "ycentre", "centrey"),
    "x": ("x", "bboxx"),
    "y": ("y", "bboxy"),
    "width": ("bboxwidth", "bboxw", "boxwidth", "w", "width"),
    "height": ("bboxheight", "bboxh", "boxheight", "h", "height"),
    "image width": ("imagewidth", "imgwidth"),
    "image height": ("imageheight", "imgheight"),
    "difficult": ("difficult",),
    "crowd": ("isgroupof", "iscrowd"),
    "third corner": ("x3",),
}  # fmt: skip
LAYOUTS: dict[tuple[str, ...], tuple[BoxFormat, ...]] = {
    ("left", "top", "right", "bottom"): ("xyxy",),
    ("left", "top", "width", "height"): ("xywh",),
    ("centre x", "centre y", "width", "height"): ("cxcywh",),
    ("x", "y", "width", "height"): ("xywh", "cxcywh"),
}
EXPECTED = (
    "a header with columns for the image, the class and the box, such as xmin, ymin, xmax, ymax"
)


def read_csv(path: Path, scored: bool) -> Labels | None:
    """None if the file has no header that names a box."""
    whole = read_table(path, COLUMNS, lambda roles: any(map(roles.issuperset, LAYOUTS)))
    if whole is None:
        return None
    if scored and "score" not in whole.cells:
        raise refusal("no-scores", f"{path}: it has no score or confidence column{NO_SCORES}")
    if "third corner" in whole.cells or not {"image", "class"} <= set(whole.cells):
        raise refusal("unknown-format", f"{path}: expected upright boxes under {EXPECTED}")
    layout = next(layout for layout in LAYOUTS if set(layout) <= set(whole.cells))
    for row in (row for row, name in enumerate(whole.cells["image"]) if not name):
        raise whole.fault(row, "image", "every row needs an image")

    # A row with neither box nor class stands for an image without objects.
    cells = zip(*(whole.cells[role] for role in ("class", *layout)), strict=True)
    rows = np.flatnonzero(list(map(any, cells)))
    table = whole if len(rows) == len(whole.lines) else whole.take(rows.tolist())
    for row in (row for row, name in enumerate(table.cells["class"]) if not name):
        raise table.fault(row, "class", "every box needs a class")
    images, classes = mentions_of(whole.cells["image"]), class_mentions(table.cells["class"])
    boxes = np.column_stack([table.numbers(role) for role in layout])
    lines = table.lines
    return Labels(
        source=str(path),
        name_record=lambda row: f"line {lines[row]}",
        images=_with_ids(
            images._replace(codes=images.codes[rows]), table.headings["image"], "imageid"
        ),
        classes=_with_ids(classes, table.headings["class"], "categoryid"),
        image_sizes=_image_sizes(whole, images, layout),
        scores=table.numbers("score") if scored else np.empty(0),
        relative=look_relative(boxes),
        folder=path.parent,
        boxes=boxes,
        box_formats=LAYOUTS[layout],
        difficult=_flags(table, "difficult"),
        crowd=_flags(table, "crowd"),
        omits_empty_images=True,
    )


def _with_ids(mentions: Mentions, heading: str, coco_heading: str) -> Mentions:
    """A table of COCO results keeps COCO's headings, and so its ids."""
    if plain_heading(heading) == coco_heading and (ids := whole_numbers(mentions.keys)):
        return (
            Mentions(ids, mentions.codes, ids)
            if list(map(str, ids)) == list(map(str, mentions.keys))
            else mentions
        )
    return mentions


def _image_sizes(table: Table, images: Mentions, layout: tuple[str, ...]) -> F64Grid | None:
    """Beside two corners, TensorFlow's and Roboflow's "width" and "height" are the image's."""
    for roles in (("image height", "image width"), ("height", "width")):
        if all(role in table.cells and role not in layout for role in roles):
            by_row = np.column_stack([table.numbers(role, empty=0) for role in roles])
            sizes = np.empty((len(images.keys), 2))
            sizes[images.codes] = by_row
            if (sizes[images.codes] == by_row).all() and not _are_box_sides(table, by_row, layout):
                return np.where(sizes > 0, sizes, np.nan)
    return None


def _are_box_sides(table: Table, sizes: F64Grid, layout: tuple[str, ...]) -> bool:
    if "right" not in layout:
        return False
    widths = table.numbers("right", empty=0) - table.numbers("left", empty=0)
    return bool(np.allclose(widths, sizes[:, 1], rtol=0.01, atol=1))


def _flags(table: Table, role: str) -> Bools | None:
    if role not in table.cells:
        return None
    words, codes, _ = mentions_of(table.cells[role])
    values = []
    for word in words:
        try:
            values.append(flag(word))
        except ValueError:
            raise table.fault(table.cells[role].index(str(word)), role, "expected 0 or 1") from None
    return np.array(values, bool)[codes]
