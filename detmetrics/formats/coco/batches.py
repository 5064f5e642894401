"""Running the record scanner on one piece of text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.formats.coco import record_kernels as kernels
from detmetrics.formats.coco.record_kernels import (
    FIELDS,
    ListColumns,
    Needs,
    RecordColumns,
    ShapeColumns,
)
from detmetrics.formats.json.columns import convert_deferred
from detmetrics.formats.json.failure_kernels import OUT_OF_ROOM, place_and_reason
from detmetrics.native import I64, U8, I64Grid
from detmetrics.util.memory import Recycler

SHORT_RECORD_BYTES = 56


@dataclass(frozen=True)
class ScannedRecords:
    text: U8
    outcome: int
    starts: I64
    image_spans: I64Grid
    class_spans: I64Grid
    name_spans: I64Grid
    columns: dict[str, NDArray[Any]]

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    @property
    def stop(self) -> int:
        return int(self.starts[-1])


def scan(needs: Needs, memory: Recycler, text: U8, at: int) -> ScannedRecords:
    length = len(text) - at
    room = length // SHORT_RECORD_BYTES + 2
    while True:
        batch = _empty_batch(memory, room, length)
        outcome = kernels.scan_records(text, at, needs, batch)
        if outcome >= 0 or place_and_reason(outcome)[1] != OUT_OF_ROOM:
            break
        room *= 4
    count = batch.used[kernels.RECORDS]
    columns = _filled_columns(batch, needs)
    for column in columns.values():
        if column.dtype == np.float64:
            convert_deferred(column.reshape(-1), text)
    spans = batch.image_spans[:count], batch.class_spans[:count], batch.name_spans[:count]
    return ScannedRecords(text, outcome, batch.starts[: count + 1], *spans, columns)


def _empty_batch(memory: Recycler, rows: int, length: int) -> RecordColumns:
    """Room for some records, and for all the masks and points that `length` bytes could hold."""
    counts = memory.empty((5, rows + 1), np.int64)
    starts, ids, character_counts, part_counts, number_counts = counts
    given, mistyped = memory.empty((2, rows), np.uint16)
    image_spans, class_spans, name_spans = memory.empty((3, rows, 2), np.int64)
    shapes = ShapeColumns(
        kinds=np.empty(rows, np.uint8),
        sizes=memory.empty((rows, 2), np.float64),
        character_counts=character_counts,
        part_counts=part_counts,
        number_counts=number_counts,
        text=memory.empty((length,), np.uint8),
        part_lengths=memory.empty((length // len("[],"),), np.int64),
        numbers=memory.empty((length // len("0,"),), np.float64),
    )
    lists = ListColumns(
        used=np.zeros(len(kernels.LISTS), np.int64),
        lengths=memory.empty((len(kernels.LISTS), rows), np.int64),
        numbers=memory.empty((len(kernels.LISTS), length // len("0,")), np.float64),
    )
    return RecordColumns(
        used=np.zeros(kernels.NUMBERS + 1, np.int64),
        starts=starts,
        given=given,
        mistyped=mistyped,
        scalars=memory.empty((kernels.NUM_KEYPOINTS + 1, rows), np.float64),
        image_spans=image_spans,
        class_spans=class_spans,
        name_spans=name_spans,
        boxes=memory.empty((rows, 4), np.float64),
        ids=ids,
        shapes=shapes,
        lists=lists,
    )


def _filled_columns(batch: RecordColumns, needs: Needs) -> dict[str, NDArray[Any]]:
    records, shapes, characters, parts, numbers = batch.used.tolist()
    fields = {f: column for f, column in enumerate(batch.scalars) if kernels.SCALARS & 1 << f}
    fields |= {kernels.BBOX: batch.boxes, kernels.ID: batch.ids}
    lists: dict[str, NDArray[Any]] = {}
    for field, used, lengths, listed in zip(kernels.LISTS, *batch.lists, strict=True):
        if needs.fields & 1 << field:
            given = batch.given[:records] & 1 << field != 0
            lists |= {
                FIELDS[field]: listed[:used],
                f"{FIELDS[field]}_lengths": lengths[:records][given],
            }
    return {
        **{FIELDS[f]: column[:records] for f, column in fields.items() if needs.fields & 1 << f},
        **lists,
        "given": batch.given[:records],
        "mistyped": batch.mistyped[:records],
        "kinds": batch.shapes.kinds[:shapes],
        "sizes": batch.shapes.sizes[:shapes],
        "character_counts": batch.shapes.character_counts[:shapes],
        "part_counts": batch.shapes.part_counts[:shapes],
        "text": batch.shapes.text[:characters],
        "part_lengths": batch.shapes.part_lengths[:parts],
        "numbers": batch.shapes.numbers[:numbers],
    }
