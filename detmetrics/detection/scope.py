"""Which images and classes an evaluation covers, and under which label each class is scored."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from detmetrics.findings import bad_option, excerpt
from detmetrics.native import I32, Bools
from detmetrics.tables import Catalogue, Instances
from detmetrics.util.arrays import gather, group_rows
from detmetrics.util.export import Row, rows_of
from detmetrics.util.ids import UNLISTED, Id
from detmetrics.util.names import select


@dataclass(frozen=True, eq=False)
class Scope:
    images: Bools  # for each image of the catalogue
    labels: I32  # for each class of the catalogue: its label in the result, or UNLISTED
    label_ids: tuple[Id, ...]
    label_names: tuple[str, ...]
    label_frequencies: tuple[str, ...]  # empty text where there is none

    @classmethod
    def of(
        cls, catalogue: Catalogue, images: Bools | None = None, classes: Bools | None = None
    ) -> "Scope":
        """By default, all of the catalogue's images and classes."""
        images = np.ones(len(catalogue.image_ids), bool) if images is None else images
        classes = np.ones(len(catalogue.class_ids), bool) if classes is None else classes
        labels = np.where(classes, classes.cumsum() - 1, UNLISTED).astype(np.int32)
        federation = catalogue.federation
        frequencies = federation.frequencies if federation else ("",) * len(classes)
        columns: Any = catalogue.class_ids, catalogue.class_names, frequencies
        return cls(images, labels, *(tuple(itertools.compress(each, classes)) for each in columns))

    def pooled(self) -> "Scope":
        """The same classes under a single label."""
        return Scope(self.images, np.minimum(self.labels, 0), ("all",), ("all classes",), ("",))

    def label_of(self, key: Id | None) -> int:
        """The label of the one class with this id or name, or of the only class."""
        (labels,) = select("category", key, self.label_ids, self.label_names).nonzero()
        if len(labels) > 1:
            raise bad_option(f"category is {excerpt(key)}; give the id or name of a single class")
        return int(labels[0])

    def class_rows(self, columns: Mapping[str, Iterable[Any]]) -> list[Row]:
        """From columns by label, after each class's name and id."""
        return rows_of({"name": self.label_names, "id": self.label_ids, **columns})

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
