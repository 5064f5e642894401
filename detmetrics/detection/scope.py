"""Which images and classes an evaluation covers, and under which label each class is scored."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from detmetrics.arrays import gather, group_rows
from detmetrics.findings import Finding, bad_option, excerpt, listing
from detmetrics.formats.ids import UNLISTED, as_ids, locate
from detmetrics.formats.names import find_classes, find_images
from detmetrics.formats.options import FilePath
from detmetrics.native import I32, Bools
from detmetrics.tables import Catalogue, Id, Instances


@dataclass(frozen=True, eq=False)
class Scope:
    images: Bools  # for each image of the catalogue
    labels: I32  # for each class of the catalogue: its place in the result, or UNLISTED
    label_ids: tuple[Id, ...]
    label_names: tuple[str, ...]
    label_frequencies: tuple[str, ...]  # empty text where there is none

    def pooled(self) -> "Scope":
        """The same classes under a single label."""
        return Scope(self.images, np.minimum(self.labels, 0), ("all",), ("all classes",), ("",))

    def label_of(self, key: Id | None) -> int:
        """The label of the one class with this id or name, or of the only class."""
        (labels,) = _chosen("category", key, self.label_ids, self.label_names).nonzero()
        if len(labels) > 1:
            raise bad_option(f"category is {excerpt(key)}; give the id or name of a single class")
        return int(labels[0])

    def labels_of(self, table: Instances) -> I32:
        """Each row's label, or UNLISTED if the row is out of scope."""
        labels = table.classes
        if not np.array_equal(self.labels, np.arange(len(self.labels))):
            labels = gather(np.append(self.labels, np.int32(UNLISTED)), labels)
        if not self.images.all() or table.images.min(initial=0) == UNLISTED:
            covered = gather(np.append(self.images, False), table.images)
            labels = np.where(covered, labels, np.int32(UNLISTED))
        return labels

    def rows_by_image(self, table: Instances) -> I32:
        """The rows by image and then in file order, which is how ties are broken.

        Classes that share a label are pooled one after the other, as in pycocotools.
        """
        pooled = np.count_nonzero(self.labels != UNLISTED) > len(self.label_ids)
        rows = group_rows(table.classes, len(self.labels))[0] if pooled else None
        return group_rows(table.images, len(self.images), rows)[0]


def choose_scope(
    catalogue: Catalogue,
    only_images: Iterable[Id] | None,
    only_classes: Iterable[Id] | None,
    image_set: FilePath | None,
) -> tuple[Scope, list[Finding]]:
    images = _chosen(
        "only_images", only_images, catalogue.image_ids, catalogue.image_names, find_images
    )
    classes = _chosen("only_classes", only_classes, catalogue.class_ids, catalogue.class_names)
    findings: list[Finding] = []
    if image_set is not None:
        from detmetrics.formats.image_lists import read_image_set

        in_set, findings = read_image_set(image_set, catalogue)
        images &= in_set
    indices, federation = np.flatnonzero(classes).tolist(), catalogue.federation
    scope = Scope(
        images,
        np.where(classes, classes.cumsum() - 1, UNLISTED).astype(np.int32),
        tuple(catalogue.class_ids[index] for index in indices),
        tuple(catalogue.class_names[index] for index in indices),
        tuple(federation.frequencies[index] if federation else "" for index in indices),
    )
    return scope, findings


def _chosen(
    option: str,
    keys: Any,
    ids: Sequence[Id],
    names: Sequence[str | None],
    find_loosely: Callable[[Sequence[Id], Sequence[Id]], I32] = find_classes,
) -> Bools:
    """Which entries the keys pick: by id, else by name, else by id with quotes added or lost.

    Last come other spellings of the names.
    """
    if keys is None:
        return np.ones(len(ids), bool)
    keys = [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)
    if not keys:
        raise bad_option(f"{option} is empty; leave it out to use all")
    wanted, known_names = as_ids(keys), set(names) - {None}
    indices, requoted = locate(wanted, ids)
    by_name = np.array([key in known_names for key in wanted]) & (requoted | (indices == UNLISTED))
    missed = np.flatnonzero(~by_name & (indices == UNLISTED))
    indices[missed] = find_loosely([str(keys[index]) for index in missed], [n or "" for n in names])
    if unknown := [keys[index] for index in missed if indices[index] < 0]:
        raise bad_option(f"{option}: the ground truth has no id or name {listing(unknown)}")
    wanted_names = set(itertools.compress(wanted, by_name))
    chosen = np.array([name in wanted_names for name in names])
    chosen[indices[~by_name]] = True
    return chosen
