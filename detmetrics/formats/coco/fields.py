"""The rules that annotations and results share: types, required fields and ids."""

import numpy as np

from detmetrics.findings import Severity, excerpt
from detmetrics.formats.coco.records import Records
from detmetrics.util.audit import Audit
from detmetrics.util.ids import Id, as_ids

EXPECTED = {
    "score": "a number",
    "area": "a number",
    "iscrowd": "0 or 1",
    "ignore": "0 or 1",
    "difficult": "0 or 1",
    "num_keypoints": "a number",
    "keypoints": "one flat list of numbers: x, y and visibility for each point",
    "poly": "one flat list of numbers: x and y for each of four corners",
    "bbox": "four numbers: x, y, width, height; a fifth is an angle only for the IoU type obb",
    "segmentation": 'a list of polygons, [[x, y, x, y, ...]], or an RLE with "size" and "counts"',
}


def check_types(records: Records, audit: Audit, *names: str, severity: Severity = "error") -> None:
    for name in names:
        if name in records.first_mistyped:
            problem = f'has "{name}": {excerpt(records.first_mistyped[name])}'
            problem += f"; expected {EXPECTED[name]}"
            audit.flag("wrong-type", records.mistyped(name), problem, severity)


def require(records: Records, audit: Audit, name: str, advice: str = "") -> None:
    lacking = ~(records.has(name) | records.mistyped(name))
    audit.flag("missing-field", lacking, f'has no "{name}"{advice}')


def distinct_ids(records: Records, audit: Audit, name: str) -> list[Id | None]:
    """The id that each code of a column stands for."""
    require(records, audit, name)
    ids = as_ids(records.ids[name])
    if None in ids:
        unfit = records.has(name) & np.array([id_ is None for id_ in ids])[records.columns[name]]
        id_at, advice = records.id_at, "expected an integer or a string"
        audit.flag("bad-id", unfit, lambda n: f'has "{name}": {excerpt(id_at(name, n))}; {advice}')
    return ids
