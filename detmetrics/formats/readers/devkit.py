"""The VOC and DOTA devkits' results: a file for each class, such as comp4_det_test_car.txt."""

import re
from collections.abc import Sequence

import numpy as np

from detmetrics.findings import input_error
from detmetrics.formats.annotations import class_column, id_column
from detmetrics.formats.shapes.line_records import QUAD, scored_lines, shapes_of_lines, split_scores
from detmetrics.formats.shapes.lines import LabelSource, Lines, trailing_numbers
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.util.ids import Id
from detmetrics.util.names import find_images, stem_of

_DEVKIT_PREFIX = re.compile(r"^((comp\d.*?_)?det_[a-z0-9]+|task[12])_", re.I)


def read(source: LabelSource) -> list[ParsedShapes]:
    lines = source.lines
    if not (source.forced or _looks_like_devkit(lines, source.expected.images)):
        return []
    heads, numbers = scored_lines(lines, "an image")
    classes = class_column([_DEVKIT_PREFIX.sub("", stem_of(stem)) for stem in lines.files.stems])
    if len(classes.keys) < len(classes.codes):
        twice = lines.files.names[np.flatnonzero(classes.codes != np.arange(len(classes.codes)))[0]]
        problem = f"{twice} is the second file for its class; keep each run in a folder of its own"
        raise input_error("unclear-classes", f"{lines.files.source}: {problem}")
    classes = classes._replace(codes=lines.file_of)
    scores, region = split_scores(numbers, "first")
    return [shapes_of_lines(lines, id_column(heads), classes, region, "first", scores=scores)]


def _looks_like_devkit(lines: Lines, known_images: Sequence[Id]) -> bool:
    """Whether the files are named after classes, and their lines after images."""
    stems = lines.files.stems
    if any(_DEVKIT_PREFIX.match(stem_of(stem)) for stem in stems):
        return set(map(stem_of, stems)).isdisjoint(map(stem_of, map(str, known_images)))
    if (find_images(stems, known_images) >= 0).any():
        return False
    sample = lines.sample()
    heads = [" ".join(words[: -min(trailing_numbers(words), 1 + QUAD) or None]) for words in sample]
    names_images = (find_images(heads, known_images) >= 0).any()
    return bool(names_images) and not any(map(str.isdecimal, stems))
