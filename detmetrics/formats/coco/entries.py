"""The entries of "images" or "categories" as columns, which take a third of the dicts' memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from detmetrics.findings import Code, excerpt, input_error
from detmetrics.util.arrays import occurs
from detmetrics.util.audit import Audit
from detmetrics.util.ids import as_ids, sort_keys

MAPPINGS = (dict, Mapping)  # the first is much quicker to test for
LVIS_LISTS = ("neg_category_ids", "not_exhaustive_category_ids")
FIELDS = {
    "images": ("file_name", "height", "width", *LVIS_LISTS),
    "categories": ("name", "frequency"),
}
NOUNS = {"images": "image", "categories": "category"}
DUPLICATE: dict[str, Code] = {"images": "duplicate-image-id", "categories": "duplicate-category-id"}


class Entries:
    """As they were written. A field that an entry lacks is None."""

    def __init__(self, key: str, pieces: Iterable[Sequence[Any]]) -> None:
        self.ids: list[Any] = []
        self.fields: dict[str, list[Any]] = {name: [] for name in FIELDS[key]}
        self.first_without_id = ""
        for piece in pieces:
            entries = [entry if isinstance(entry, MAPPINGS) else {} for entry in piece]
            ids = as_ids([entry.get("id") for entry in entries])
            if None in ids and not self.first_without_id:
                self.first_without_id = excerpt(piece[ids.index(None)])
            self.ids += ids
            for name, column in self.fields.items():
                column += [entry.get(name) for entry in entries]


class Listed:
    """Checked entries, in order of id. Of those that share an id, the last one counts."""

    def __init__(self, source: str, key: str, entries: Any) -> None:
        if not isinstance(entries, Entries):
            entries = Entries(key, [entries] if isinstance(entries, list | tuple) else [])
        if not (ids := entries.ids):
            problem = f'it lists no "{key}", which COCO ground truth must'
            raise input_error("not-coco", f"{source}: {problem}")
        audit = Audit(source, lambda row: f'{NOUNS[key]} {row + 1} of "{key}"')
        if entries.first_without_id:
            problem = f'needs an "id" that is an integer or a string: {entries.first_without_id}'
            audit.flag("bad-id", np.array([id_ is None for id_ in ids]), problem)
            audit.stop_on_errors()
        keys = sort_keys(ids)
        order = np.argsort(keys, kind="stable")
        self.rows = order[np.append(np.diff(keys[order]) != 0, True)].astype(np.int32)
        audit.flag(
            DUPLICATE[key],
            ~occurs(self.rows, len(ids)),
            lambda row: f"shares its id, {excerpt(ids[row])}, with a later one; they count as one",
        )
        self.ids, self.findings = self.in_order(ids), audit.findings
        self.written: dict[str, list[Any]] = entries.fields

    def in_order(self, column: list[Any]) -> tuple[Any, ...]:
        return tuple(np.fromiter(column, object, len(column)).take(self.rows).tolist())

    def field(self, name: str) -> tuple[Any, ...]:
        return self.in_order(self.written[name])
