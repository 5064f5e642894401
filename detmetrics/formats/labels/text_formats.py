"""Text files other than YOLO's: one for each image, DOTA's, and the devkits' one for each class."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from detmetrics.findings import refusal
from detmetrics.formats.labels.labels import Labels, Outlines
from detmetrics.formats.labels.lines import Lines, is_number, trailing_numbers
from detmetrics.formats.names import find_images, stem_of
from detmetrics.formats.options import spelled
from detmetrics.formats.subjects import NO_SCORES, Mentions, class_mentions, mentions_of
from detmetrics.geometry.box_formats import (
    ANY_BOX_FORMAT,
    look_relative,
    plausible_score_places,
    split_scores,
)
from detmetrics.native import F64Grid
from detmetrics.tables import Id

BOX, QUAD = 4, 8  # numbers
_DEVKIT_PREFIX = re.compile(r"^((comp\d.*?_)?det_[a-z0-9]+|task[12])_", re.I)
_DIFFICULT = re.compile(r"\s+difficult$", re.I)


def looks_like_dota(sample: list[list[str]]) -> bool:
    def fits(words: list[str]) -> bool:
        return (
            len(words) > QUAD and all(map(is_number, words[:QUAD])) and not is_number(words[QUAD])
        )

    return 2 * sum(map(fits, sample)) > len(sample)


def looks_like_devkit(lines: Lines, known_images: Sequence[Id]) -> bool:
    """Whether the files are named after classes, and their lines after images."""
    stems = lines.files.stems
    if any(_DEVKIT_PREFIX.match(stem_of(stem)) for stem in stems):
        return set(map(stem_of, stems)).isdisjoint(map(stem_of, map(str, known_images)))
    if (find_images(stems, known_images) >= 0).any():
        return False
    heads = [
        " ".join(words[: -min(trailing_numbers(words), 1 + QUAD) or None])
        for words in lines.sample()
    ]
    return not any(map(str.isdecimal, stems)) and bool(
        (find_images(heads, known_images) >= 0).any()
    )


def read_dota(lines: Lines) -> Labels:
    expected = "the x, y of four corners, a class, and perhaps 0 or 1 for difficult"
    corners = lines.numbers(range(QUAD), expected)
    names, difficult = [], []
    for row, text in enumerate(lines.texts):
        if not (words := text.split()[QUAD:]):
            raise lines.fault(row, expected)
        difficult.append(len(words) > 1 and words[-1].isdecimal() and words.pop() != "0")
        names.append(" ".join(words))
    return _labels(
        lines, _by_file(lines), class_mentions(names), corners, difficult=np.array(difficult, bool)
    )


def read_text_objects(lines: Lines) -> Labels:
    expected = 'a class, the 4 numbers of a box, and perhaps "difficult"'
    difficult = [text[-1] in "tT" and bool(_DIFFICULT.search(text)) for text in lines.texts]
    for row in np.flatnonzero(difficult).tolist():
        lines.texts[row] = _DIFFICULT.sub("", lines.texts[row])
    boxes = lines.numbers(range(-BOX, 0), expected)
    classes = class_mentions(_heads(lines, BOX, expected))
    return _labels(
        lines,
        _by_file(lines),
        classes,
        boxes,
        box_formats=ANY_BOX_FORMAT,
        difficult=np.array(difficult, bool),
        omits_empty_images=True,
    )


def read_text_detections(lines: Lines, forced: bool) -> Labels:
    heads, numbers = _scored_lines(lines, "a class")
    places = ["first"] if forced or not heads else plausible_score_places(numbers, presumed=False)
    if len(places) > 1:
        problem = "the score could be the first number or the last; if it is the first, pass"
        raise refusal(
            "unclear-boxes", f"{lines.files.source}: {problem} {spelled('pred_format', 'txt')}"
        )
    scores, region = split_scores(numbers, places[0])
    return _labels(
        lines,
        _by_file(lines),
        class_mentions(heads),
        region,
        scores=scores,
        box_formats=ANY_BOX_FORMAT,
    )


def read_devkit(lines: Lines) -> Labels:
    """The results of the VOC and DOTA devkits, such as comp4_det_test_car.txt or Task1_ship.txt."""
    heads, numbers = _scored_lines(lines, "an image")
    classes = class_mentions([_DEVKIT_PREFIX.sub("", stem_of(stem)) for stem in lines.files.stems])
    if len(classes.keys) < len(classes.codes):
        twice = lines.files.names[np.flatnonzero(classes.codes != np.arange(len(classes.codes)))[0]]
        problem = f"{twice} is the second file for its class; keep each run in a folder of its own"
        raise refusal("unclear-classes", f"{lines.files.source}: {problem}")
    classes = classes._replace(codes=lines.file_of)
    scores, region = split_scores(numbers, "first")
    return _labels(lines, mentions_of(heads), classes, region, scores=scores)


def _scored_lines(lines: Lines, head: str) -> tuple[list[str], F64Grid]:
    """What each line is about, and its score with a box or with four corners."""
    counts = sorted(map(trailing_numbers, lines.sample())) or [1 + BOX]
    usual = counts[len(counts) // 2]
    if usual in (BOX, QUAD) or looks_like_dota(lines.sample()):
        raise lines.fault(0, f"a score as well{NO_SCORES}", "no-scores")
    length = 1 + (QUAD if usual > QUAD else BOX)
    expected = f"{head}, a score, and the {length - 1} numbers of a box"
    numbers = lines.numbers(range(-length, 0), expected)
    return _heads(lines, length, expected), numbers


def _heads(lines: Lines, length: int, expected: str) -> list[str]:
    """The name before each line's numbers. It may hold spaces, and end in a whole number."""
    try:
        heads = [text.rsplit(None, length)[-length - 1] for text in lines.texts]
    except IndexError:  # no name comes before the numbers
        raise lines.fault(int((lines.word_counts() <= length).argmax()), expected) from None
    for head in dict.fromkeys(heads):
        first, *others = head.split()
        one_number_too_many = (
            others and is_number(others[-1]) and (is_number(first) or not others[-1].isdecimal())
        )
        if one_number_too_many:
            raise lines.fault(heads.index(head), expected)
    return heads


def _by_file(lines: Lines) -> Mentions:
    return Mentions(lines.files.stems, lines.file_of)


def _labels(
    lines: Lines, images: Mentions, classes: Mentions, region: F64Grid, **more: Any
) -> Labels:
    count, outlines = len(region), None
    if region.shape[1] == QUAD:
        outlines = Outlines(np.ones(count, np.int64), np.full(count, 4), region.reshape(-1, 2))
    return Labels(
        source=str(lines.files.source),
        name_record=lines.name,
        images=images,
        classes=classes,
        relative=look_relative(region),
        folder=lines.files.folder,
        findings=lines.files.findings,
        boxes=region[:, :BOX],
        outlines=outlines,
        **more,
    )
