"""The "images" and "categories" lists of a COCO file."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detmetrics.arrays import occurs
from detmetrics.findings import Audit, Finding, excerpt, refusal
from detmetrics.formats.ids import as_id, as_ids, locate, sort_keys
from detmetrics.native import F64, F64Grid
from detmetrics.tables import FREQUENCIES, Catalogue, ClassesInImages, Federation, Id

_MAPPINGS = (dict, Mapping)  # the first is much quicker to test for


def read_catalogue(source: str, lists: dict[str, Any]) -> tuple[Catalogue, list[Finding]]:
    images = _Entries(source, "images", "image", lists.get("images", []))
    classes = _Entries(source, "categories", "category", lists.get("categories", []))
    file_names = [
        name.strip() if isinstance(name, str) else None for name in images.field("file_name")
    ]
    catalogue = Catalogue(
        image_ids=images.ids,
        image_names=images.by_id(file_names),
        image_sizes=sizes_of(images.entries).take(images.rows, axis=0),
        class_ids=classes.ids,
        class_names=_class_names(classes),
        federation=_federation(images, classes),
    )
    return catalogue, images.findings + classes.findings


def read_class_names(source: str, entries: Any) -> dict[Id, str]:
    classes = _Entries(source, "categories", "category", entries)
    return dict(zip(classes.ids, _class_names(classes), strict=True))


def entries_by_id(entries: Any) -> dict[Id | None, Mapping[str, Any]]:
    """The lists that results may bring along are taken as far as they make sense."""
    listed = entries if isinstance(entries, list | tuple) else []
    return {as_id(entry.get("id")): entry for entry in listed if isinstance(entry, _MAPPINGS)}


def sizes_of(images: Sequence[Mapping[str, Any]]) -> F64Grid:
    sides = [_sides([image.get(key) for image in images]) for key in ("height", "width")]
    return np.column_stack(sides)


class _Entries:
    """One of the lists. Of entries that share an id, the last one counts."""

    def __init__(self, source: str, key: str, noun: str, entries: Any) -> None:
        if not isinstance(entries, list | tuple) or not entries:
            raise refusal(
                "not-coco", f'{source}: it lists no "{key}", which COCO ground truth must'
            )
        audit = Audit(source, lambda row: f'{noun} {row + 1} of "{key}"')
        ids: list[Any] = as_ids(
            [e.get("id") if isinstance(e, _MAPPINGS) else None for e in entries]
        )
        if None in ids:
            audit.flag(
                "bad-id",
                "error",
                np.array([value is None for value in ids]),
                lambda row: (
                    f'needs an "id" that is an integer or a string: {excerpt(entries[row])}'
                ),
            )
            audit.stop_on_errors()
        keys = sort_keys(ids)
        order = np.argsort(keys, kind="stable")
        self.rows = order[np.append(np.diff(keys[order]) != 0, True)]  # in order of id
        audit.flag(
            {"images": "duplicate-image-id", "categories": "duplicate-category-id"}[key],
            "warning",
            ~occurs(self.rows.astype(np.int32), len(ids)),
            lambda row: f"shares its id, {excerpt(ids[row])}, with a later one; they count as one",
        )
        self.entries, self.ids, self.findings = entries, self.by_id(ids), audit.findings

    def field(self, key: str) -> list[Any]:
        return [entry.get(key) for entry in self.entries]

    def by_id(self, values: list[Any]) -> tuple[Any, ...]:
        return tuple(np.fromiter(values, object, len(values)).take(self.rows).tolist())


def _federation(images: _Entries, classes: _Entries) -> Federation | None:
    """LVIS's additions, if they are all there."""
    frequencies = classes.by_id(classes.field("frequency"))
    if not all(frequency in FREQUENCIES for frequency in frequencies):
        return None
    verdicts = []
    for key in ("neg_category_ids", "not_exhaustive_category_ids"):
        lists = images.by_id(images.field(key))
        if not all(isinstance(ids, list | tuple) for ids in lists):
            return None
        owners = np.arange(len(lists), dtype=np.int32).repeat(list(map(len, lists)))
        ids = as_ids(list(itertools.chain(*lists)))
        verdicts.append(ClassesInImages(owners, locate(ids, classes.ids).indices))
    return Federation(verdicts[0], verdicts[1], frequencies)


def _class_names(classes: _Entries) -> tuple[str, ...]:
    named = zip(classes.by_id(classes.field("name")), classes.ids, strict=True)
    return tuple(("" if name is None else str(name).strip()) or str(id_) for name, id_ in named)


def _sides(values: list[Any]) -> F64:
    """Heights or widths. Boxes do without them, so one that is unusable is merely unknown."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        sides = np.fromiter(values, np.float64, len(values))
        return np.where(sides == 0, np.nan, sides)
    if len(values) == 1:
        return np.full(1, np.nan)
    return np.concatenate([_sides([value]) for value in values])
