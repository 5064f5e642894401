"""The "images" and "categories" lists of a COCO file."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detmetrics.findings import Audit, Finding, excerpt, refusal
from detmetrics.formats.ids import as_id, as_ids, in_order, locate
from detmetrics.native import F64, F64Grid
from detmetrics.tables import FREQUENCIES, Catalogue, ClassesInImages, Federation, Id

_MAPPINGS = (dict, Mapping)  # the first is much quicker to test for


def read_catalogue(source: str, lists: dict[str, Any]) -> tuple[Catalogue, list[Finding]]:
    images, classes = lists.get("images", []), lists.get("categories", [])
    image_rows, about_images = _rows_by_id(source, "images", "image", images)
    class_rows, about_classes = _rows_by_id(source, "categories", "category", classes)

    file_names = _column(images, "file_name", image_rows)
    catalogue = Catalogue(
        image_ids=tuple(image_rows),
        image_names=tuple(name.strip() if isinstance(name, str) else None for name in file_names),
        image_sizes=sizes_of(images)[list(image_rows.values())],
        class_ids=tuple(class_rows),
        class_names=_class_names(classes, class_rows),
        federation=_federation(images, image_rows, classes, class_rows),
    )
    return catalogue, about_images + about_classes


def read_class_names(source: str, classes: Any) -> dict[Id, str]:
    rows, _ = _rows_by_id(source, "categories", "category", classes)
    return dict(zip(rows, _class_names(classes, rows), strict=True))


def entries_by_id(entries: Any) -> dict[Id | None, Mapping[str, Any]]:
    """The lists that results may bring along are taken as far as they make sense."""
    listed = entries if isinstance(entries, list | tuple) else []
    return {as_id(entry.get("id")): entry for entry in listed if isinstance(entry, _MAPPINGS)}


def sizes_of(images: Sequence[Mapping[str, Any]]) -> F64Grid:
    sides = [_sides([image.get(key) for image in images]) for key in ("height", "width")]
    return np.column_stack(sides)


def _column(entries: Any, key: str, rows: dict[Id, int]) -> list[Any]:
    values = [entry.get(key) for entry in entries]  # in their own order, which is quicker
    return [values[row] for row in rows.values()]


def _federation(
    images: Any, image_rows: dict[Id, int], classes: Any, class_rows: dict[Id, int]
) -> Federation | None:
    """LVIS's additions, if they are all there."""
    frequencies = tuple(_column(classes, "frequency", class_rows))
    if not all(frequency in FREQUENCIES for frequency in frequencies):
        return None
    verdicts = []
    for key in ("neg_category_ids", "not_exhaustive_category_ids"):
        lists = _column(images, key, image_rows)
        if not all(isinstance(ids, list | tuple) for ids in lists):
            return None
        owners = np.arange(len(lists), dtype=np.int32).repeat(list(map(len, lists)))
        ids = as_ids(list(itertools.chain(*lists)))
        verdicts.append(ClassesInImages(owners, locate(ids, list(class_rows)).indices))
    return Federation(verdicts[0], verdicts[1], frequencies)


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


def _class_names(classes: Any, rows: dict[Id, int]) -> tuple[str, ...]:
    named = zip(_column(classes, "name", rows), rows, strict=True)
    return tuple(("" if name is None else str(name).strip()) or str(id_) for name, id_ in named)


def _sides(values: list[Any]) -> F64:
    """Heights or widths. Boxes do without them, so one that is unusable is merely unknown."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        sides = np.fromiter(values, np.float64, len(values))
        return np.where(sides == 0, np.nan, sides)
    if len(values) == 1:
        return np.full(1, np.nan)
    return np.concatenate([_sides([value]) for value in values])
