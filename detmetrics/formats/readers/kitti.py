"""KITTI: a text file for each image. Of its 15 columns, the class and the 2D box are read."""

from dataclasses import replace

from detmetrics.formats.annotations import NO_SCORES, class_column
from detmetrics.formats.shapes.line_records import images_by_file, shapes_of_lines
from detmetrics.formats.shapes.lines import LabelSource, is_number
from detmetrics.formats.shapes.parsed import ParsedShapes

COLUMNS, BOX_COLUMNS = 15, range(4, 8)  # results have the score after them
EXPECTED = "a class, truncation, occlusion, alpha, the 4 numbers of a box, and 7 about 3D"


def read(source: LabelSource) -> list[ParsedShapes]:
    if not source.most_lines(_fits):
        return []
    lines, more = source.lines, {}
    if (wrong := (counts := lines.word_counts()) < COLUMNS).any() or (
        wrong := counts > COLUMNS + 1
    ).any():
        raise lines.fault(int(wrong.argmax()), EXPECTED)
    if source.scored:
        if (counts == COLUMNS).any():
            raise lines.fault(int(counts.argmin()), f"a score at its end{NO_SCORES}", "no-scores")
        more["scores"] = lines.numbers(range(COLUMNS, COLUMNS + 1), f"{EXPECTED}, and a score")[
            :, 0
        ]
    classes = class_column([text.split(None, 1)[0] for text in lines.texts])
    boxes = lines.numbers(BOX_COLUMNS, EXPECTED)
    shapes = shapes_of_lines(lines, images_by_file(lines), classes, boxes, None, **more)
    return [replace(shapes, omits_empty_images=True)]


def _fits(words: list[str]) -> bool:
    is_named = len(words) in (COLUMNS, COLUMNS + 1) and not is_number(words[0])
    return is_named and all(map(is_number, words[1:]))
