"""Scanning COCO annotations and results straight into columns.

Broken syntax stops the scan. A value of the wrong type does not: it is marked for Python to report.
As in `json.loads`, the last of two equal keys wins.
"""

from typing import NamedTuple

import numpy as np

from detmetrics.formats.json.failure_kernels import EXPECTED_RECORD, OUT_OF_ROOM, failure
from detmetrics.formats.json.number_kernels import read_digits
from detmetrics.formats.json.string_kernels import QUOTE, copy_string
from detmetrics.formats.json.syntax_kernels import (
    CLOSE_ARRAY,
    CLOSE_OBJECT,
    FALSE,
    NAN,
    NULL,
    OPEN_ARRAY,
    OPEN_OBJECT,
    TRUE,
    UNKNOWN_KEY,
    advance,
    enter,
    key_table,
    read_key,
    read_numeric,
    skip_number_or_value,
    skip_space,
    skip_value,
)
from detmetrics.geometry.shape_kernels import POLYGONS, RUN_LIST, STRING
from detmetrics.native import F64, I64, U8, U16, F64Grid, I64Grid, helper, kernel, subroutine
from detmetrics.util.word_kernels import peek

FIELDS = (
    "score", "area", "iscrowd", "ignore", "image_id", "category_id", "bbox", "segmentation", "id",
    "file_name", "difficult", "num_keypoints", "keypoints", "poly",
)  # fmt: skip
(
    SCORE, AREA, ISCROWD, IGNORE, IMAGE_ID, CATEGORY_ID, BBOX, SEGMENTATION, ID,
    FILE_NAME, DIFFICULT, NUM_KEYPOINTS, KEYPOINTS, POLY,
) = range(len(FIELDS))  # fmt: skip
SCALARS = 1 << SCORE | 1 << AREA | 1 << ISCROWD | 1 << IGNORE | 1 << DIFFICULT | 1 << NUM_KEYPOINTS
FLAGS = 1 << ISCROWD | 1 << IGNORE | 1 << DIFFICULT
LISTS = (KEYPOINTS, POLY)  # of any length
FIELD_KEYS = key_table(*FIELDS)
RLE_KEYS = key_table("size", "counts")
SIZE, COUNTS = range(2)

ABSENT, GIVEN, MISTYPED = range(3)
NO_ID = -1
RECORDS, SHAPES, CHARACTERS, PARTS, NUMBERS = range(5)  # what `RecordColumns.used` counts


class ShapeColumns(NamedTuple):
    """One entry for each record whose segmentation was read, and the pools that they draw on."""

    kinds: U8
    sizes: F64Grid
    character_counts: I64
    part_counts: I64
    number_counts: I64
    text: U8
    part_lengths: I64
    numbers: F64


class ListColumns(NamedTuple):
    """A row for each of the fields that list numbers."""

    used: I64
    lengths: I64Grid  # by record; set only where the field is given
    numbers: F64Grid


class RecordColumns(NamedTuple):
    used: I64
    starts: I64  # of each record in the text, and of the first unread one
    given: U16  # a bit for each field
    mistyped: U16
    scalars: F64Grid  # by field and record
    image_spans: I64Grid
    class_spans: I64Grid
    name_spans: I64Grid  # set only where the field is given
    boxes: F64Grid
    ids: I64
    shapes: ShapeColumns
    lists: ListColumns


class Needs(NamedTuple):
    """Sets of fields, a bit for each."""

    fields: int
    else_segmentation: int  # a record that lacks any of these needs its segmentation read
    visibility: bool = True  # whether to keep each keypoint's third number


@kernel
def scan_records(text: U8, at: int, needs: Needs, batch: RecordColumns) -> int:
    """Read records up to the end of their array. Returns the position after it, or a failure."""
    more, at = True, skip_space(text, at)
    for row in range(len(batch.given)):
        batch.starts[row] = at
        more, at = advance(text, _read_record(text, at, needs, batch, row), CLOSE_ARRAY)
        if at < 0:
            return at
        batch.used[RECORDS] = row + 1
        if batch.given[row] & 1 << SEGMENTATION:
            _keep_shape(batch.shapes, batch.used)
        for field in range(KEYPOINTS, POLY + 1):
            if batch.given[row] & 1 << field:
                _keep_list(batch.lists, field - KEYPOINTS, row, needs.visibility or field == POLY)
        if not more:
            batch.starts[row + 1] = at
            return at
    return failure(at, OUT_OF_ROOM)


@helper
def _read_record(text: U8, at: int, needs: Needs, batch: RecordColumns, row: int) -> int:
    if peek(text, at) != OPEN_OBJECT:
        return failure(at, EXPECTED_RECORD)
    _clear(batch, needs, row)
    segmentation_at = 0
    more, at = enter(text, at, CLOSE_OBJECT)
    while more:
        field, at = read_key(text, at, FIELD_KEYS)
        if at < 0:
            return at
        if field != UNKNOWN_KEY and needs.fields & 1 << field:
            state, at = _read_field(text, at, field, batch, row)
            _mark(batch, row, field, state)
        else:
            segmentation_at = at if field == SEGMENTATION else segmentation_at
            at = skip_value(text, at)
        more, at = advance(text, at, CLOSE_OBJECT)
    if segmentation_at and at >= 0 and needs.else_segmentation & ~np.int64(batch.given[row]):
        state, _ = _read_segmentation(text, segmentation_at, batch.shapes, batch.used)
        _mark(batch, row, SEGMENTATION, state)
    return at


@helper
def _clear(batch: RecordColumns, needs: Needs, row: int) -> None:
    batch.given[row] = batch.mistyped[row] = 0
    batch.image_spans[row, 0] = batch.image_spans[row, 1] = 0
    batch.class_spans[row, 0] = batch.class_spans[row, 1] = 0
    batch.ids[row] = NO_ID
    for field in range(NUM_KEYPOINTS + 1):
        if needs.fields & SCALARS & 1 << field:
            batch.scalars[field, row] = 0.0
    for side in range(4):
        batch.boxes[row, side] = 0.0


@helper
def _mark(batch: RecordColumns, row: int, field: int, state: int) -> None:
    bit = 1 << field
    batch.given[row] = batch.given[row] & ~bit | (bit if state == GIVEN else 0)
    batch.mistyped[row] = batch.mistyped[row] & ~bit | (bit if state == MISTYPED else 0)


@helper
def _read_field(text: U8, at: int, field: int, batch: RecordColumns, row: int) -> tuple[int, int]:
    """Returns the field's state and the position after its value."""
    if SCALARS & 1 << field:
        state, batch.scalars[field, row], end = _read_scalar(text, at, field)
        return state, end
    if field == BBOX:
        count, end = _read_numbers(text, at, batch.boxes[row])
        if count == 4:
            return GIVEN, end
        return ABSENT if count == 0 or peek(text, at) == NULL else MISTYPED, end
    if field == SEGMENTATION:
        return _read_segmentation(text, at, batch.shapes, batch.used)
    if field >= KEYPOINTS:
        return _read_list(text, at, batch.lists, field - KEYPOINTS, row)
    end = skip_number_or_value(text, at)
    if field == IMAGE_ID:
        batch.image_spans[row, 0], batch.image_spans[row, 1] = at, end
    elif field == CATEGORY_ID:
        batch.class_spans[row, 0], batch.class_spans[row, 1] = at, end
    elif field == FILE_NAME:
        batch.name_spans[row, 0], batch.name_spans[row, 1] = at, end
    else:
        digits, digits_end = read_digits(text, at, np.uint64(0))
        whole = digits_end == end and np.int64(digits) >= 0
        batch.ids[row] = np.int64(digits) if whole else NO_ID
    return GIVEN, end


@helper
def _read_scalar(text: U8, at: int, field: int) -> tuple[int, float, int]:
    numeric, value, end = read_numeric(text, at)
    first = peek(text, at)
    if numeric:  # a NaN score is a fault, whereas elsewhere NaN and null mean "not known"
        unknown = field != SCORE and (first == NULL or first == NAN)
        return (ABSENT, 0.0, end) if unknown else (GIVEN, value, end)
    if FLAGS & 1 << field and (first == TRUE or first == FALSE):
        return GIVEN, 1.0 if first == TRUE else 0.0, end
    return MISTYPED, 0.0, end


@helper
def _read_numbers(text: U8, start: int, out: F64) -> tuple[int, int]:
    """Read any value: how many numbers it lists (-1 unless they fit in `out`), and its end."""
    if peek(text, start) != OPEN_ARRAY:
        return -1, skip_value(text, start)
    count = 0
    more, at = enter(text, start, CLOSE_ARRAY)
    while more:
        numeric, value, at = read_numeric(text, at)
        if not numeric or count == len(out):
            return -1, skip_value(text, start)
        out[count] = value
        count += 1
        more, at = advance(text, at, CLOSE_ARRAY)
    return count, at


@subroutine
def _read_list(text: U8, at: int, lists: ListColumns, which: int, row: int) -> tuple[int, int]:
    length, end = _read_numbers(text, at, lists.numbers[which][lists.used[which] :])
    lists.lengths[which, row] = length
    if length > 0:
        return GIVEN, end
    return ABSENT if length == 0 or peek(text, at) == NULL else MISTYPED, end


@subroutine
def _keep_list(lists: ListColumns, which: int, row: int, whole: bool) -> None:
    """Claim the numbers that `_read_list` left: all, or the first two of every three."""
    numbers, length = lists.numbers[which][lists.used[which] :], lists.lengths[which, row]
    if not whole:
        for point in range(length // 3):
            numbers[2 * point], numbers[2 * point + 1] = numbers[3 * point], numbers[3 * point + 1]
    lists.used[which] += length if whole else 2 * (length // 3)


@subroutine
def _read_segmentation(text: U8, at: int, shapes: ShapeColumns, used: I64) -> tuple[int, int]:
    """Fill the next free entry of the shapes. `_keep_shape` claims it once the record is whole."""
    if peek(text, at) == OPEN_ARRAY:
        return _read_polygons(text, at, shapes, used)
    if peek(text, at) == OPEN_OBJECT:
        return _read_rle(text, at, shapes, used)
    return ABSENT if peek(text, at) == NULL else MISTYPED, skip_value(text, at)


@helper
def _read_polygons(text: U8, at: int, shapes: ShapeColumns, used: I64) -> tuple[int, int]:
    parts = numbers = 0
    sound = True
    more, at = enter(text, at, CLOSE_ARRAY)
    while more:
        count, at = _read_numbers(text, at, shapes.numbers[used[NUMBERS] + numbers :])
        sound = sound and count >= 0
        if sound:
            shapes.part_lengths[used[PARTS] + parts] = count
            parts, numbers = parts + 1, numbers + count
        more, at = advance(text, at, CLOSE_ARRAY)
    _describe_shape(shapes, used, POLYGONS, 0, parts, numbers)
    shapes.sizes[used[SHAPES], 0] = shapes.sizes[used[SHAPES], 1] = np.nan
    return (GIVEN if parts else ABSENT) if sound else MISTYPED, at


@helper
def _read_rle(text: U8, at: int, shapes: ShapeColumns, used: I64) -> tuple[int, int]:
    sides = length = -1
    more, at = enter(text, at, CLOSE_OBJECT)
    while more:
        key, at = read_key(text, at, RLE_KEYS)
        if at < 0:
            break
        if key == SIZE:
            sides, at = _read_numbers(text, at, shapes.sizes[used[SHAPES]])
        elif key == COUNTS and peek(text, at) == QUOTE:
            length, at = copy_string(text, at, shapes.text, used[CHARACTERS])
            _describe_shape(shapes, used, STRING, length, 0, 0)
        elif key == COUNTS:
            length, at = _read_numbers(text, at, shapes.numbers[used[NUMBERS] :])
            shapes.part_lengths[used[PARTS]] = length
            _describe_shape(shapes, used, RUN_LIST, 0, 1, length)
        else:
            at = skip_value(text, at)
        more, at = advance(text, at, CLOSE_OBJECT)
    return GIVEN if sides == 2 and length >= 0 else MISTYPED, at


@helper
def _describe_shape(
    shapes: ShapeColumns, used: I64, kind: int, characters: int, parts: int, numbers: int
) -> None:
    shapes.kinds[used[SHAPES]] = kind
    shapes.character_counts[used[SHAPES]] = characters
    shapes.part_counts[used[SHAPES]] = parts
    shapes.number_counts[used[SHAPES]] = numbers


@helper
def _keep_shape(shapes: ShapeColumns, used: I64) -> None:
    shape = used[SHAPES]
    used[SHAPES] += 1
    used[CHARACTERS] += shapes.character_counts[shape]
    used[PARTS] += shapes.part_counts[shape]
    used[NUMBERS] += shapes.number_counts[shape]
