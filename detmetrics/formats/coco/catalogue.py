"""The "images" and "categories" lists of a COCO file."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detmetrics.findings import Finding
from detmetrics.formats.coco.entries import LVIS_LISTS, MAPPINGS, Listed
from detmetrics.native import F64, F64Grid
from detmetrics.tables import FREQUENCIES, Catalogue, ClassesInImages, Federation
from detmetrics.util.ids import Id, as_id

SIDES = ("height", "width")


def read_catalogue(source: str, lists: dict[str, Any]) -> tuple[Catalogue, list[Finding]]:
    images = Listed(source, "images", lists.get("images"))
    classes = Listed(source, "categories", lists.get("categories"))
    file_names = [n.strip() if isinstance(n, str) else None for n in images.written["file_name"]]
    catalogue = Catalogue(
        image_ids=images.ids,
        image_names=images.in_order(file_names),
        image_sizes=np.column_stack([_sides(images.written[key]) for key in SIDES]).take(
            images.rows, axis=0
        ),
        class_ids=classes.ids,
        class_names=_class_names(classes),
        federation=_federation(images, classes),
    )
    return catalogue, images.findings + classes.findings


def read_class_names(source: str, entries: Any) -> dict[Id, str]:
    classes = Listed(source, "categories", entries)
    return dict(zip(classes.ids, _class_names(classes), strict=True))


def entries_by_id(entries: Any) -> dict[Id | None, Mapping[str, Any]]:
    """The lists that results may bring along are taken as far as they make sense."""
    listed = entries if isinstance(entries, list | tuple) else []
    return {as_id(entry.get("id")): entry for entry in listed if isinstance(entry, MAPPINGS)}


def sizes_of(images: Sequence[Mapping[str, Any]]) -> F64Grid:
    sides = [_sides([image.get(key) for image in images]) for key in SIDES]
    return np.column_stack(sides)


def _federation(images: Listed, classes: Listed) -> Federation | None:
    """LVIS's additions, if they are all there."""
    frequencies = classes.field("frequency")
    if not all(frequency in FREQUENCIES for frequency in frequencies):
        return None
    absent, incomplete = map(images.field, LVIS_LISTS)
    if not all(isinstance(ids, list | tuple) for ids in absent + incomplete):
        return None
    ids = classes.ids
    lists = ClassesInImages.of(absent, ids), ClassesInImages.of(incomplete, ids)
    return Federation(*lists, frequencies)


def _class_names(classes: Listed) -> tuple[str, ...]:
    named = zip(classes.field("name"), classes.ids, strict=True)
    return tuple(("" if name is None else str(name).strip()) or str(id_) for name, id_ in named)


def _sides(values: list[Any]) -> F64:
    """Heights or widths. Boxes do without them, so one that is unusable is merely unknown."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        sides = np.fromiter(values, np.float64, len(values))
        return np.where(sides == 0, np.nan, sides)
    if len(values) == 1:
        return np.full(1, np.nan)
    return np.concatenate([_sides([value]) for value in values])
