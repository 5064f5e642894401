"""YOLO's text files: a class number, a box or an outline in fractions, and perhaps a score."""

import numpy as np

from detmetrics.findings import finding
from detmetrics.formats.annotations import NO_SCORES, IdColumn
from detmetrics.formats.shapes.line_records import BOX, images_by_file
from detmetrics.formats.shapes.lines import LabelSource, Lines, is_number
from detmetrics.formats.shapes.parsed import Outlines, ParsedShapes
from detmetrics.geometry.box_formats import (
    LARGEST_FRACTION,
    plausible_score_places,
    sample_of,
    split_scores,
)
from detmetrics.native import I64
from detmetrics.util.arrays import starts_of

EXPECTED = (
    "a class number and then centre x, centre y, width, height, or the x, y of 3 or more points"
)
MAX_CLASS_NUMBER = 2**31 - 1


def _looks_like_yolo(sample: list[list[str]]) -> bool:
    """Whether most lines are a class number and fractions."""

    def fits(words: list[str]) -> bool:
        are_numbers = len(words) > BOX and all(map(is_number, words))
        return are_numbers and all(abs(float(n)) <= LARGEST_FRACTION for n in words[1 : 1 + BOX])

    return 2 * sum(map(fits, sample)) >= len(sample)


def read(source: LabelSource) -> ParsedShapes | None:
    """Unless the format is forced, the numbers may show the box or the score to be otherwise."""
    lines, scored, forced = source.lines, source.scored, source.forced
    if not (forced or _looks_like_yolo(lines.sample())):
        return None
    expected = f"{EXPECTED}, and last the score" if scored else EXPECTED
    word_counts = lines.word_counts()
    coordinates = word_counts - 1 - scored
    _check_lengths(lines, coordinates, scored, expected)

    point_counts = np.where(coordinates > BOX, coordinates // 2, 0)
    point_starts, count = starts_of(point_counts), len(word_counts)
    classes, scores = np.empty((2, count))
    boxes, points = np.zeros((count, BOX)), np.empty((point_starts[-1], 2))
    for length in np.flatnonzero(np.bincount(word_counts)).tolist():
        rows = word_counts == length
        numbers = lines.numbers(range(length), expected, rows)
        classes[rows], scores[rows] = numbers[:, 0], numbers[:, -1]
        region = numbers[:, 1 : length - scored]
        if region.shape[1] == BOX:
            boxes[rows] = region
        else:
            places = point_starts[:-1][rows, None] + np.arange(region.shape[1] // 2)
            points[places] = region.reshape(len(region), -1, 2)
    sound = (classes >= 0) & (classes <= MAX_CLASS_NUMBER) & (classes == np.floor(classes))
    if not sound.all():
        raise lines.fault(int(sound.argmin()), "a whole number for the class")

    findings = []
    score_first = False
    if scored and not forced and not len(points):
        sample = np.column_stack([boxes[sample_of(boxes)], scores[sample_of(boxes)]])
        score_first = plausible_score_places(sample, presumed=True) == ["first"]
    if score_first:
        scores, boxes = split_scores(np.column_stack([boxes, scores]), "first")
        message = f"{lines.files.source}: the boxes fit only with the score before them, not after"
        findings.append(finding("read-as", message))
    keys = np.unique(classes)
    outlines = Outlines((point_counts > 0).astype(np.int64), point_counts[point_counts > 0], points)
    return ParsedShapes(
        source=str(lines.files.source),
        name_record=lines.name,
        images=images_by_file(lines),
        classes=IdColumn(keys.astype(int).tolist(), keys.searchsorted(classes).astype(np.int32)),
        scores=scores if scored else np.empty(0),
        relative=True,
        folder=lines.files.folder,
        findings=findings,
        boxes=boxes,
        box_formats=("cxcywh",) if forced else ("cxcywh", "xywh", "xyxy"),
        first_is_usual=not score_first,
        outlines=outlines if len(points) else None,
        omits_empty_images=True,
    )


def _check_lengths(lines: Lines, coordinates: I64, scored: bool, expected: str) -> None:
    wrong = (coordinates < BOX) | (coordinates % 2 == 1)
    if not wrong.any():
        return
    row = int(wrong.argmax())
    if scored and coordinates[row] >= BOX - 1:
        advice = "; Ultralytics writes it with save_conf=True (YOLOv5: --save-conf)"
        raise lines.fault(row, f"a score at its end{NO_SCORES}{advice}", "no-scores")
    if wrong.all() and coordinates[row] > BOX:
        expected += ". Are these poses, or are ground truth and predictions swapped?"
    raise lines.fault(row, expected)
