"""The record of how an input was read, which every result carries as its `inputs`."""

from collections.abc import Mapping
from typing import SupportsInt, TypedDict

GROUND_TRUTH, PREDICTIONS = "ground_truth", "predictions"
BATCHES = "batches"  # the format of what an evaluator was given


class InputRecord(TypedDict, total=False):
    """A key is there only where it applies. docs/reading.md describes each."""

    source: str
    format: str
    split: str
    labels: str
    layout: str
    paired_by: str
    class_names: str
    class_numbers: str
    hierarchy: str
    image_labels: str
    columns: dict[str, str]
    unused_columns: list[str]
    ignored: dict[str, int]
    left_out: dict[str, int]


def nonzero(**counts: SupportsInt) -> dict[str, int]:
    return {what: int(count) for what, count in counts.items() if int(count)}


def leaving_out(record: InputRecord, **counts: SupportsInt) -> InputRecord:
    """A copy, with these counts added to what it leaves out."""
    before: Mapping[str, int] = record.get("left_out", {})
    added = {what: before.get(what, 0) + count for what, count in nonzero(**counts).items()}
    return record | {"left_out": {**before, **added}}
