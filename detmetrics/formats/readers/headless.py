"""Tables without a header, such as RetinaNet's: an image, and then a box, a class and a score."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from detmetrics.findings import InputError, input_error, listing
from detmetrics.formats.annotations import NO_SCORES, whole_numbers
from detmetrics.formats.csv_tables import CsvTable, read_bare_columns
from detmetrics.formats.options import ScorePlace
from detmetrics.formats.readers.csv_boxes import EXPECTED, readings_of_table
from detmetrics.formats.shapes.line_records import BOX, QUAD
from detmetrics.formats.shapes.lines import LabelSource, is_number
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.table import TABLE
from detmetrics.geometry.box_formats import ANY_BOX_FORMAT
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.util.names import IMAGE_SUFFIXES

RETINANET = "image, box, class"
LABEL_ORDERS: dict[str, BoxFormat | None] = {  # with the box format of the tool that writes it
    RETINANET: "xyxy",
    "image, class, box": None,
    "image, box": None,
    "image, box, class, width, height": "xyxy",  # SKU-110K
    "image, width, height, class, box": "xyxy",  # TensorFlow
    "class, box, image, width, height": "xywh",  # makesense.ai
}
RESULT_ORDERS = tuple(
    ", ".join(["image", *order])
    for parts in (["box", "class", "score"], ["box", "score"])
    for order in itertools.permutations(parts)
)
DEVKIT_COLUMNS = (2 + BOX, 2 + QUAD)  # of a text file that is named after its class
SIDES = ("left", "top", "right", "bottom")


def read(source: LabelSource) -> list[ParsedShapes]:
    """A reading for each order of the columns that their cells allow."""

    if not (source.forced or source.files.are_one_table):
        return []
    is_table, above = source.forced or source.files.kind == TABLE, []

    def is_row(cells: list[str]) -> bool:
        """Even a faulty one, which must not pass for a title. pandas numbers unnamed columns."""
        is_cut_wrongly = "," in cells[0] if cells and not _is_image(cells[0]) else False
        if len(cells) <= BOX or is_cut_wrongly or cells == list(map(str, range(len(cells)))):
            return False
        numbers = sum(is_number(cell.strip().replace(",", ".")) for cell in cells[1:])
        above.append(cells)
        return any(map(_is_image, cells)) or (is_table and numbers > 1)

    if not (table := read_bare_columns(source.files.only_path(), is_row)):
        return []
    if source.scored and not is_table and len(table.cells) in DEVKIT_COLUMNS:
        return []
    if header := next(
        (cells for cells in above[:-1] if len(cells) == len(above[-1]) and all(cells[1:])), None
    ):
        problem = f"its headings {listing(header)} are not known; expected {EXPECTED}"
        raise input_error("unknown-format", f"{table.source}: {problem}")
    readings, faults = [], []
    for order, own in _orders(table, RESULT_ORDERS if source.scored else LABEL_ORDERS):
        try:
            found = readings_of_table(own, SIDES, ANY_BOX_FORMAT, source.scored, {})
            readings += [_described(shapes, order) for shapes in found]
        except InputError as error:
            faults.append(error)
    if not readings and source.scored and any(_orders(table, [RETINANET, "image, box"])):
        raise input_error("no-scores", f"{table.source}: its rows have no score{NO_SCORES}")
    if faults and not readings:
        raise faults[0]
    if source.scored or not readings:
        return readings
    # A column of classes has fewer values than one of coordinates.
    likely = min(readings, key=lambda each: len(each.classes.keys)).layout.columns
    usual = likely, LABEL_ORDERS[likely]
    return [
        replace(each, usual=(each.layout.columns, each.layout.box_format) == usual)
        for each in readings
    ]


def _orders(table: CsvTable, orders: Iterable[str]) -> Iterator[tuple[str, CsvTable]]:
    """A class is a name or a whole number, and scores are not all whole."""
    kinds = {place: _kind(cells) for place, cells in table.cells.items() if any(cells)}
    image_place = next((place for place in kinds if _is_image(table.cells[place][0])), "1")
    for order in orders:
        roles = order.replace("box", ", ".join(SIDES)).split(", ")
        if len(roles) != len(kinds):
            continue
        places = dict(zip(roles, kinds, strict=True))
        if places["image"] != image_place:
            continue
        own = {role: kinds[place] for role, place in places.items() if role != "image"}
        if (
            own.pop("class", str) is not float
            and own.get("score") is not int
            and str not in own.values()
        ):
            cells = {role: table.cells[place] for role, place in places.items()}
            headings = {role: table.headings[place] for role, place in places.items()}
            yield order, replace(table, cells=cells, headings=headings)


def _is_image(cell: str) -> bool:
    return cell.strip().lower().endswith(IMAGE_SUFFIXES)


def _kind(cells: list[str]) -> type:
    """By most of a sample, so that one faulty cell is reported as such."""
    sample = [cell.replace(",", ".") for cell in cells[:: len(cells) // 1000 + 1] if cell]
    if 2 * sum(map(is_number, sample)) < len(sample):
        return str
    return int if whole_numbers([cell for cell in sample if is_number(cell)]) else float


def _described(shapes: ParsedShapes, order: str) -> ParsedShapes:
    place: ScorePlace = "first" if order.find("score") < order.find("box") else "last"
    layout = shapes.layout._replace(columns=order, score=place if "score" in order else None)
    return replace(shapes, layout=layout, record={})
