"""Open Images' class hierarchy and image-level labels, added to the ground truth."""

import collections
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import Finding, about_names, finding, input_error, listing
from detmetrics.formats.annotations import IdColumn, id_column
from detmetrics.formats.csv_tables import CLASS_HEADINGS, IMAGE_HEADINGS, plain_heading, read_table
from detmetrics.formats.source.files import read_json
from detmetrics.geometry.boxes import Boxes
from detmetrics.native import I32, I64, Bools
from detmetrics.tables import Catalogue, ClassesInImages, GroundTruth
from detmetrics.util.arrays import (
    joined_columns,
    occurs,
    pair_keys,
    ranges,
    repeats_among,
    starts_of,
)
from detmetrics.util.ids import UNLISTED
from detmetrics.util.names import find_classes, find_images
from detmetrics.util.options import FilePath

MAX_HIERARCHY_DEPTH = 100
LEAST_LABELLED_SHARE = 0.5
LABEL_COLUMNS = {"image": IMAGE_HEADINGS, "class": CLASS_HEADINGS, "present": ("confidence",)}

Ancestors = Mapping[str, set[str]]  # of each class of a hierarchy


class ImageLabels(NamedTuple):
    source: str
    images: IdColumn
    classes: IdColumn
    present: Bools


class Relatives(NamedTuple):
    """For each class of the catalogue: itself, and then its ancestors or its descendants."""

    starts: I64
    classes: I32

    @classmethod
    def of(cls, pairs: Sequence[tuple[int, int]], count: int) -> "Relatives":
        lists = [[own] for own in range(count)]
        for own, other in sorted(pairs):
            lists[own].append(other)
        starts = starts_of(np.array([*map(len, lists), 1]))  # the last is for UNLISTED
        return cls(starts, np.concatenate([*lists, [UNLISTED]]).astype(np.int32))

    def expand(self, classes: I32) -> tuple[I64, I32]:
        """A row for each relative of each of these classes: whose it is, and its class."""
        firsts, counts = self.starts[:-1][classes], np.diff(self.starts)[classes]
        return np.arange(len(classes)).repeat(counts), self.classes[ranges(firsts, counts)]


def with_open_images(
    truth: GroundTruth, hierarchy: FilePath | None, image_labels: FilePath | None
) -> GroundTruth:
    """Boxes and positive labels are copied to ancestors, and negative labels to descendants."""
    ancestors = read_hierarchy(hierarchy) if hierarchy else {}
    labels = read_image_labels(image_labels) if image_labels else None
    source = os.fspath(hierarchy or "")
    findings = list(_about_strangers(truth, ancestors, source)) if hierarchy else []
    truth = _with_classes(
        truth, list(ancestors), list(map(str, labels.classes.keys if labels else ()))
    )
    names = truth.catalogue.class_names
    index_of = dict(zip(ancestors, find_classes(list(ancestors), names).tolist(), strict=True))
    pairs = [(index_of[name], index_of[above]) for name, own in ancestors.items() for above in own]
    used = set(truth.classes.tolist()) - {UNLISTED}
    needed = {above for name, own in ancestors.items() if index_of[name] in used for above in own}
    if lacking := sorted(name for name in needed if index_of[name] < 0):
        problem = f"it has the parents {listing(lacking)}, which the ground truth does not list"
        raise input_error("unknown-category", f"{source}: {problem}; add them to its classes")
    pairs = [pair for pair in pairs if min(pair) >= 0]
    upwards = Relatives.of(pairs, len(names))
    downwards = Relatives.of([(above, own) for own, above in pairs], len(names))

    if hierarchy:
        truth = _with_copies(replace(truth, record=truth.record | {"hierarchy": source}), upwards)
    if labels:
        truth = _with_labels(truth, labels, upwards, downwards)
    return replace(truth, findings=(*truth.findings, *findings))


def read_hierarchy(path: FilePath) -> Ancestors:
    """The root is no class, "Part" is not followed, and a class may stand in several places."""
    ancestors: dict[str, set[str]] = collections.defaultdict(set)

    def children(node: Any, depth: int) -> list[dict[str, Any]]:
        below = node.get("Subcategory", []) if isinstance(node, dict) else None
        if not isinstance(below, list) or not all(
            isinstance(each, dict) and isinstance(each.get("LabelName"), str) for each in below
        ):
            expected = 'nested objects with a "LabelName" and a list "Subcategory"'
            raise input_error("unknown-format", f"{path}: expected a hierarchy of {expected}")
        if depth > MAX_HIERARCHY_DEPTH:
            raise input_error("too-large", f"{path}: it has over {MAX_HIERARCHY_DEPTH} levels")
        return below

    def visit(node: Any, above: list[str]) -> None:
        for child in children(node, len(above)):
            ancestors[name := child["LabelName"]].update(set(above) - {name})
            visit(child, [*above, name])

    visit(read_json(path), [])
    if not ancestors:
        raise input_error("unknown-format", f'{path}: its root has no "Subcategory"')
    return ancestors


def read_image_labels(path: FilePath) -> ImageLabels:
    table = read_table(Path(path), LABEL_COLUMNS, set(LABEL_COLUMNS).issubset)
    if table is None or "xmin" in map(plain_heading, table.header):
        expected = "a table with the columns ImageID, LabelName and Confidence, and no boxes"
        raise input_error("unknown-format", f"{path}: expected image-level labels: {expected}")
    confidences = table.numbers("present")
    if not (is_flag := np.isin(confidences, (0, 1))).all():
        problem = "expected 1 or 0, as in the labels that people verified"
        raise table.fault(int(is_flag.argmin()), "present", problem)
    images, classes = (id_column(table.cells[role]) for role in ("image", "class"))
    return ImageLabels(table.source, images, classes, confidences == 1)


def _about_strangers(truth: GroundTruth, ancestors: Ancestors, source: str) -> Iterator[Finding]:
    names = np.array(truth.catalogue.class_names)
    used = names[occurs(truth.classes, len(names))].tolist()
    strangers = [used[at] for at in np.flatnonzero(find_classes(used, list(ancestors)) < 0)]
    if strangers and len(strangers) == len(used):
        problem = f"it has {listing(list(ancestors))}, and none of the classes {listing(used)}"
        raise input_error("unknown-category", f"{source}: {problem}")
    if strangers:
        message = f"{source}: it lacks {len(strangers):,} of the classes, which so have no parents"
        yield about_names("unlisted-category", message, strangers)


def _with_classes(truth: GroundTruth, *more: Sequence[str]) -> GroundTruth:
    """Ground truth that goes by names knows only the classes of its boxes."""
    catalogue = truth.catalogue
    if catalogue.keyed_by != "names":
        return truth
    names = catalogue.class_names
    for own in more:
        names = tuple(sorted({*names, *itertools.compress(own, find_classes(own, names) < 0)}))
    places = np.append(find_classes(catalogue.class_names, names), np.int32(UNLISTED))
    catalogue = replace(catalogue, class_ids=names, class_names=names)
    return replace(truth, catalogue=catalogue, classes=places[truth.classes])


def _with_copies(truth: GroundTruth, upwards: Relatives) -> GroundTruth:
    rows, classes = upwards.expand(truth.classes)
    is_copy = classes != truth.classes[rows]
    described = np.column_stack([truth.images[rows], classes, truth.boxes[rows]])
    repeats = repeats_among(described[np.argsort(is_copy, kind="stable")])
    if is_copy.any() and np.count_nonzero(repeats >= len(truth.classes)) == is_copy.sum():
        message = f"{truth.record['source']}: its boxes have their ancestors already"
        return replace(truth, findings=(*truth.findings, finding("read-as", message)))
    names = ("images", "areas", "crowd", "ignore", "difficult")
    columns: dict[str, Any] = {name: getattr(truth, name)[rows] for name in names}
    return replace(
        truth, classes=classes, geometry=Boxes(truth.boxes[rows]), origins=rows, **columns
    )


def _with_labels(
    truth: GroundTruth, labels: ImageLabels, upwards: Relatives, downwards: Relatives
) -> GroundTruth:
    images, classes = _located(labels, truth.catalogue)

    def expanded(chosen: Bools, relatives: Relatives) -> tuple[I32, I32]:
        rows, own = relatives.expand(classes[chosen])
        return images[chosen][rows], own

    parts = expanded(labels.present, upwards), expanded(~labels.present, downwards)
    findings, count = truth.findings, len(truth.catalogue.image_ids)
    if (occurs(images, count) | occurs(truth.images, count)).all():
        findings = tuple(each for each in findings if each.code != "images-without-labels")
    verified = ClassesInImages._make(joined_columns(parts))
    findings += tuple(_about_coverage(truth, verified, labels.source))
    record = truth.record | {"image_labels": labels.source}
    return replace(truth, verified=verified, findings=findings, record=record)


def _about_coverage(
    truth: GroundTruth, verified: ClassesInImages, source: str
) -> Iterator[Finding]:
    """Boxes are drawn where a label was verified, so nearly every box has one."""
    boxes, labels = (pair_keys(own.images, own.classes) for own in (truth, verified))
    if len(boxes) and (share := np.isin(boxes, labels).mean()) < LEAST_LABELLED_SHARE:
        problem = f"only {share:.0%} of the boxes have a label of their class in their image"
        yield finding("labels-differ", f"{source}: {problem}; is it of another split or release?")


def _located(labels: ImageLabels, catalogue: Catalogue) -> tuple[I32, I32]:
    """The catalogue has every image with a box or a detection, and no other can matter."""
    images = find_images(labels.images.keys, catalogue.image_labels).clip(UNLISTED)
    if (images == UNLISTED).all():
        images = find_images(labels.images.keys, catalogue.image_ids).clip(UNLISTED)
    classes = find_classes(labels.classes.keys, catalogue.class_names).clip(UNLISTED)
    for noun, found, own in ("images", images, labels.images), ("classes", classes, labels.classes):
        if len(found) and (found == UNLISTED).all():
            problem = f"the ground truth has none of its {noun}, such as {listing(own.keys)}"
            raise input_error("unknown-format", f"{labels.source}: {problem}")
    return images[labels.images.codes], classes[labels.classes.codes]
