"""Lines of a name and numbers, as several text formats have them."""

from typing import Any

from detmetrics.formats.annotations import NO_SCORES, IdColumn
from detmetrics.formats.options import ScorePlace
from detmetrics.formats.shapes.lines import Lines, is_number, trailing_numbers
from detmetrics.formats.shapes.outlines import Outlines
from detmetrics.formats.shapes.parsed import ParsedShapes, ShapeLayout
from detmetrics.geometry.box_formats import look_relative
from detmetrics.native import F64, F64Grid

BOX, QUAD = 4, 8  # numbers


def starts_with_corners(words: list[str]) -> bool:
    return list(map(is_number, words[: QUAD + 1])) == [True] * QUAD + [False]


def scored_lines(lines: Lines, head: str) -> tuple[list[str], F64Grid]:
    """What each line is about, and its score with a box or with four corners."""
    counts = sorted(map(trailing_numbers, lines.sample())) or [1 + BOX]
    usual = counts[len(counts) // 2]
    if usual in (BOX, QUAD) or 2 * sum(map(starts_with_corners, lines.sample())) > len(counts):
        raise lines.fault(0, f"a score as well{NO_SCORES}", "no-scores")
    length = 1 + (QUAD if usual > QUAD else BOX)
    expected = f"{head}, a score, and the {length - 1} numbers of a box"
    numbers = lines.numbers(range(-length, 0), expected)
    return leading_names(lines, length, expected), numbers


def leading_names(lines: Lines, length: int, expected: str) -> list[str]:
    """The name before each line's numbers. It may hold spaces, and end in a whole number."""
    try:
        heads = [text.rsplit(None, length)[-length - 1] for text in lines.texts]
    except IndexError:  # no name comes before the numbers
        raise lines.fault(int((lines.word_counts() <= length).argmax()), expected) from None
    for head in dict.fromkeys(heads):
        first, *others = head.split()
        ends_in_number = others and is_number(others[-1])
        one_number_too_many = ends_in_number and (is_number(first) or not others[-1].isdecimal())
        if one_number_too_many:
            raise lines.fault(heads.index(head), expected)
    return heads


def images_by_file(lines: Lines) -> IdColumn:
    return IdColumn(lines.files.stems, lines.file_of)


def shapes_of_lines(
    lines: Lines,
    images: IdColumn,
    classes: IdColumn,
    region: F64Grid,
    score: ScorePlace | None = None,
    **more: Any,
) -> ParsedShapes:
    are_quads = region.shape[1] == QUAD
    return ParsedShapes(
        source=str(lines.files.source),
        name_record=lines.name,
        images=images,
        classes=classes,
        relative=look_relative(region),
        folder=lines.files.folder,
        boxes=region[:, :BOX],
        layout=ShapeLayout(regions="outlines" if are_quads else "boxes", score=score),
        outlines=Outlines.of_polygons(region.reshape(-1, 4, 2)) if are_quads else None,
        **more,
    )


def split_scores(numbers: F64Grid, place: ScorePlace) -> tuple[F64, F64Grid]:
    if place == "first":
        return numbers[:, 0].copy(), numbers[:, 1:]
    return numbers[:, -1].copy(), numbers[:, :-1]
