"""Tables without a header, such as RetinaNet's: an image, and then a box, a class and a score."""

from collections.abc import Iterator
from dataclasses import replace

from detmetrics.findings import InputError, input_error
from detmetrics.formats.annotations import NO_SCORES, whole_numbers
from detmetrics.formats.csv_tables import CsvTable, read_bare_columns
from detmetrics.formats.options import ScorePlace
from detmetrics.formats.readers.csv_boxes import readings_of_table
from detmetrics.formats.shapes.line_records import BOX
from detmetrics.formats.shapes.lines import LabelSource, is_number
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.table import TABLE
from detmetrics.geometry.box_formats import ANY_BOX_FORMAT
from detmetrics.util.names import IMAGE_SUFFIXES

RETINANET = "box, class"
LABEL_ORDERS = (
    RETINANET, "class, box", "box", "box, class, width, height", "width, height, class, box",
)  # fmt: skip
RESULT_ORDERS = (
    "box, class, score", "box, score, class", "class, box, score", "class, score, box",
    "score, box, class", "score, class, box", "box, score",
)  # fmt: skip
SIDES = ("left", "top", "right", "bottom")


def read(source: LabelSource) -> list[ParsedShapes]:
    """A reading for each order of the columns that their cells allow."""

    def is_row(cells: list[str]) -> bool:
        if len(cells) <= BOX:
            return False
        is_image = cells[0].strip().lower().endswith(IMAGE_SUFFIXES)
        is_named = is_image or source.forced or source.files.kind == TABLE
        numbers = sum(is_number(cell.strip().replace(",", ".")) for cell in cells[1:])
        return (is_named and numbers >= BOX) or (is_image and not any(cells[1:]))

    if not (source.forced or source.files.are_one_table):
        return []
    if not (table := read_bare_columns(source.files.only_path(), is_row)):
        return []
    readings, faults = [], []
    for order, own in _orders(table, RESULT_ORDERS if source.scored else LABEL_ORDERS):
        try:
            found = readings_of_table(own, SIDES, ANY_BOX_FORMAT, source.scored, {})
            readings += [_described(shapes, order) for shapes in found]
        except InputError as error:
            faults.append(error)
    if not readings and source.scored and any(_orders(table, [RETINANET, "box"])):
        raise input_error("no-scores", f"{table.source}: its rows have no score{NO_SCORES}")
    if faults and not readings:
        raise faults[0]
    if source.scored or not readings:
        return readings
    # Labels are corners as a rule, and a column of classes has fewer values than one of those.
    usual = min(readings, key=lambda each: len(each.classes.keys))
    return [replace(usual, usual=True), *(each for each in readings if each is not usual)]


def _orders(table: CsvTable, orders: tuple[str, ...] | list[str]) -> Iterator[tuple[str, CsvTable]]:
    """A class is a name or a whole number, and scores are not all whole."""
    kinds = {place: _kind(cells) for place, cells in table.cells.items()}
    for order in orders:
        roles = ["image", *order.replace("box", ", ".join(SIDES)).split(", ")]
        if len(roles) != len(kinds):
            continue
        places = dict(zip(roles, kinds, strict=True))
        own = {role: kinds[place] for role, place in places.items() if role != "image"}
        if (
            own.pop("class", str) is not float
            and own.get("score") is not int
            and str not in own.values()
        ):
            cells = {role: table.cells[place] for role, place in places.items()}
            headings = {role: table.headings[place] for role, place in places.items()}
            yield order, replace(table, cells=cells, headings=headings)


def _kind(cells: list[str]) -> type:
    """By most of a sample, so that one faulty cell is reported as such."""
    sample = [cell.replace(",", ".") for cell in cells[:: len(cells) // 1000 + 1] if cell]
    if 2 * sum(map(is_number, sample)) < len(sample):
        return str
    return int if whole_numbers([cell for cell in sample if is_number(cell)]) else float


def _described(shapes: ParsedShapes, order: str) -> ParsedShapes:
    place: ScorePlace = "first" if order.find("score") < order.find("box") else "last"
    layout = shapes.layout._replace(
        columns=f"image, {order}", score=place if "score" in order else None
    )
    return replace(shapes, layout=layout, record={})
