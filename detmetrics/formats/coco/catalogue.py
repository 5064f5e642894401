"""The "images" and "categories" lists of a COCO file."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detmetrics.findings import Audit, Finding, excerpt, refusal
from detmetrics.formats.ids import as_id, in_order
from detmetrics.native import F64
from detmetrics.tables import Catalogue, Id


def read_catalogue(source: str, lists: dict[str, Any]) -> tuple[Catalogue, list[Finding]]:
    images, about_images = _by_id(source, "images", "image", lists.get("images"))
    classes, about_classes = _by_id(source, "categories", "category", lists.get("categories"))
    sizes = [_sides([image.get(key) for image in images.values()]) for key in ("height", "width")]
    catalogue = Catalogue(
        image_ids=tuple(images),
        image_names=tuple(names_in(list(images.values()), "file_name")),
        image_sizes=np.column_stack(sizes),
        class_ids=tuple(classes),
        class_names=tuple(str(entry.get("name") or id_) for id_, entry in classes.items()),
    )
    return catalogue, about_images + about_classes


def names_in(entries: Sequence[Mapping[str, Any]], key: str) -> list[str | None]:
    return [name if isinstance(name := entry.get(key), str) else None for entry in entries]


def _by_id(
    source: str, key: str, noun: str, entries: Any
) -> tuple[dict[Id, Mapping[str, Any]], list[Finding]]:
    if not isinstance(entries, list | tuple) or not entries:
        raise refusal("not-coco", f'{source}: it lists no "{key}", which COCO ground truth must')
    audit = Audit(source, lambda row: f'{noun} {row + 1} of "{key}"')
    ids: list[Any] = [
        as_id(entry.get("id")) if isinstance(entry, dict | Mapping) else None for entry in entries
    ]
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
            f"duplicate-{noun}-id",
            "warning",
            np.array([last_row[value] != row for row, value in enumerate(ids)]),
            lambda row: f"shares its id, {excerpt(ids[row])}, with a later one; they count as one",
        )
    return {value: entries[last_row[value]] for value in in_order(list(last_row))}, audit.findings


def _sides(values: list[Any]) -> F64:
    """Heights or widths. Only masks need them, so one that is unusable is merely unknown."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        sides = np.fromiter(values, np.float64, len(values))
        return np.where(sides == 0, np.nan, sides)
    if len(values) == 1:
        return np.full(1, np.nan)
    return np.concatenate([_sides([value]) for value in values])
