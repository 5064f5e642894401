"""The "images" and "categories" lists of a COCO file."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from detmetrics.findings import Audit, Finding, excerpt, refusal
from detmetrics.formats.ids import as_ids, in_order
from detmetrics.native import F64
from detmetrics.tables import Catalogue, Id

_MAPPINGS = (dict, Mapping)  # the first is much quicker to test for


def read_catalogue(source: str, lists: dict[str, Any]) -> tuple[Catalogue, list[Finding]]:
    images, classes = lists.get("images"), lists.get("categories")
    image_rows, about_images = _rows_by_id(source, "images", "image", images)
    class_rows, about_classes = _rows_by_id(source, "categories", "category", classes)

    def column(entries: Any, key: str, rows: dict[Id, int]) -> list[Any]:
        values = [entry.get(key) for entry in entries]  # in their own order, which is quicker
        return [values[row] for row in rows.values()]

    file_names = column(images, "file_name", image_rows)
    class_names = zip(column(classes, "name", class_rows), class_rows, strict=True)
    sizes = [_sides(column(images, key, image_rows)) for key in ("height", "width")]
    catalogue = Catalogue(
        image_ids=tuple(image_rows),
        image_names=tuple(name.strip() if isinstance(name, str) else None for name in file_names),
        image_sizes=np.column_stack(sizes),
        class_ids=tuple(class_rows),
        class_names=tuple(_class_name(name, id_) for name, id_ in class_names),
    )
    return catalogue, about_images + about_classes


def _rows_by_id(
    source: str, key: str, noun: str, entries: Any
) -> tuple[dict[Id, int], list[Finding]]:
    """Each id's position in the list, in order of id."""
    if not isinstance(entries, list | tuple) or not entries:
        raise refusal("not-coco", f'{source}: it lists no "{key}", which COCO ground truth must')
    audit = Audit(source, lambda row: f'{noun} {row + 1} of "{key}"')
    ids: list[Any] = as_ids([e.get("id") if isinstance(e, _MAPPINGS) else None for e in entries])
    if None in ids:
        audit.flag(
            "bad-id",
            "error",
            np.array([value is None for value in ids]),
            lambda row: f'needs an "id" that is an integer or a string: {excerpt(entries[row])}',
        )
        audit.stop_on_errors()
    last_row = dict(zip(ids, range(len(ids)), strict=True))
    if len(last_row) < len(ids):
        audit.flag(
            {"images": "duplicate-image-id", "categories": "duplicate-category-id"}[key],
            "warning",
            np.array([last_row[value] != row for row, value in enumerate(ids)]),
            lambda row: f"shares its id, {excerpt(ids[row])}, with a later one; they count as one",
        )
    return {value: last_row[value] for value in in_order(list(last_row))}, audit.findings


def _class_name(name: Any, id_: Id) -> str:
    return ("" if name is None else str(name).strip()) or str(id_)


def _sides(values: list[Any]) -> F64:
    """Heights or widths. Only masks need them, so one that is unusable is merely unknown."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        sides = np.fromiter(values, np.float64, len(values))
        return np.where(sides == 0, np.nan, sides)
    if len(values) == 1:
        return np.full(1, np.nan)
    return np.concatenate([_sides([value]) for value in values])
