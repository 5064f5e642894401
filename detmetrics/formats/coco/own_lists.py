"""Results saved as a whole COCO dataset list their own images and classes, which may disagree."""

from collections.abc import Mapping, Sequence
from typing import Any

from detmetrics.findings import Audit, excerpt
from detmetrics.formats.ids import as_id, locate
from detmetrics.tables import Catalogue, Id


def _names_by_id(entries: Any, key: str) -> dict[Id | None, str]:
    """What the results' own list of images or categories, if they have one, calls each id."""
    named = [
        entry
        for entry in (entries if isinstance(entries, list | tuple) else [])
        if isinstance(entry, Mapping) and isinstance(entry.get(key), str)
    ]
    return {as_id(entry.get("id")): entry[key].strip() for entry in named}


def _renumbered(
    own: dict[Id | None, str], ids: Sequence[Id], names: Sequence[str | None]
) -> dict[Id | None, Id]:
    """The ground truth's id for each of the own ids whose name it lists under another."""
    if not own:
        return {}
    id_of = dict(zip(names, ids, strict=True))
    names_there = [names[index] if index >= 0 else None for index in locate(list(own), ids).indices]
    return {
        id_: id_of[name]
        for (id_, name), name_there in zip(own.items(), names_there, strict=True)
        if name != name_there and name in id_of
    }


def check_image_names(entries: Any, catalogue: Catalogue, audit: Audit) -> None:
    own = _names_by_id(entries, "file_name")
    for id_, theirs in _renumbered(own, catalogue.image_ids, catalogue.image_names).items():
        problem = f"{excerpt(own[id_])} has id {excerpt(id_)} here but {excerpt(theirs)}"
        advice = "in the ground truth; give each image the same id on both sides"
        audit.add("images-renumbered", "error", f"{problem} {advice}")
        audit.stop_on_errors()


def follow_class_names(
    ids: list[Id | None], entries: Any, catalogue: Catalogue, audit: Audit
) -> list[Id | None]:
    """The ids as the ground truth has them, where the results name and number classes otherwise."""
    own = _names_by_id(entries, "name")
    if not (moved := _renumbered(own, catalogue.class_ids, catalogue.class_names)):
        return ids
    message = "its categories are numbered unlike the ground truth's, so they are joined by name"
    audit.add("classes-joined-by-name", "warning", message)
    names = set(catalogue.class_names)
    return [moved.get(id_, id_) if id_ in own and own[id_] in names else None for id_ in ids]
