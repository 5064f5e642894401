"""The rules that annotations and results share: types, required fields and ids."""

from collections.abc import Sequence

import numpy as np

from detmetrics.arrays import gather
from detmetrics.findings import Audit, excerpt
from detmetrics.formats.coco.records import Records
from detmetrics.formats.ids import as_ids, locate
from detmetrics.native import I32
from detmetrics.tables import Id

EXPECTED = {
    "score": "a number",
    "area": "a number",
    "iscrowd": "0 or 1",
    "ignore": "0 or 1",
    "bbox": "four numbers: x, y, width, height",
    "segmentation": 'a list of polygons, [[x, y, x, y, ...]], or an RLE with "size" and "counts"',
}


def check_types(records: Records, audit: Audit, *names: str) -> None:
    for name in names:
        if name in records.first_mistyped:
            problem = f'has "{name}": {excerpt(records.first_mistyped[name])}'
            problem += f"; expected {EXPECTED[name]}"
            audit.flag("wrong-type", "error", records.mistyped(name), problem)


def require(records: Records, audit: Audit, name: str, advice: str = "") -> None:
    lacking = ~(records.has(name) | records.mistyped(name))
    audit.flag("missing-field", "error", lacking, f'has no "{name}"{advice}')


def distinct_ids(records: Records, audit: Audit, name: str) -> list[Id | None]:
    """The id that each code of a column stands for."""
    require(records, audit, name)
    ids = as_ids(records.ids[name])
    if None in ids:
        audit.flag(
            "bad-id",
            "error",
            records.has(name) & np.array([value is None for value in ids])[records.columns[name]],
            lambda row: (
                f'has "{name}": {excerpt(records.id_at(name, row))}; '
                "expected an integer or a string"
            ),
        )
    return ids


def join(
    records: Records, audit: Audit, name: str, ids: Sequence[Id | None], listed: Sequence[Id]
) -> I32:
    """Each record's index among the listed images or classes, or UNLISTED."""
    indices, requoted = locate(ids, listed)
    codes = records.columns[name]
    if requoted.any():
        audit.flag(
            "quoted-id",
            "warning",
            requoted[codes],
            lambda row: (
                f"has {name} {excerpt(ids[codes[row]])} where the ground truth lists "
                f"{excerpt(listed[indices[codes[row]]])}: one is a string and the other an "
                "integer. They are taken as the same, which pycocotools does not do"
            ),
        )
    return gather(indices, codes)
