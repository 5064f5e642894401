"""Batches as torchvision and torchmetrics have them: a dict of arrays for each image."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import Code, InputError, excerpt, input_error, listing
from detmetrics.formats.annotations import check_scores
from detmetrics.formats.coco.entries import LVIS_LISTS
from detmetrics.formats.regions import RegionReader, with_own_areas
from detmetrics.formats.repeats import ImageRows, repeated_id, same_but_for_rounding
from detmetrics.geometry.box_formats import are_fractions, look_relative, sample_of
from detmetrics.geometry.boxes import Boxes, BoxFormat, as_xywh
from detmetrics.geometry.iou_types import Geometry, joined_regions
from detmetrics.geometry.masks import Masks, size_text
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.geometry.rle import Rle, masks_of_rles, string_of_pixels
from detmetrics.native import F64, I32, I64, Bools
from detmetrics.tables import (
    Catalogue,
    ClassesInImages,
    Detections,
    Federation,
    GroundTruth,
    Regions,
)
from detmetrics.util.arrays import as_array, distinct, joined_columns, starts_of
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED, Id, as_id, in_order
from detmetrics.util.input_records import BATCHES, InputRecord, nonzero

PAD = -1  # which fills the boxes of padded batches, if 0 does not
MASK_CUT = 0.5  # for soft masks, as torchvision's references cut them
Dicts = Sequence[Mapping[str, Any]]


class BatchRules(NamedTuple):
    geometry: type[Geometry]
    box_format: BoxFormat | None
    point_count: int
    names: dict[Id, str]  # by label; empty if any label will do
    frequencies: dict[Id, str]  # likewise
    federated: bool


class Side(NamedTuple):
    """The objects or the detections of some images. It shares no memory with its input."""

    geometry: Geometry
    areas: F64
    counts: I64  # by image
    labels: I64
    scores: F64 = np.empty(0)
    crowd: Bools = np.empty(0, bool)
    difficult: Bools = np.empty(0, bool)
    padding: Bools = np.empty(0, bool)  # the rows that only make all images equally long

    @classmethod
    def join(cls, sides: Sequence["Side"]) -> "Side":
        geometry = joined_regions([side.geometry for side in sides])
        return cls._make([geometry, *joined_columns(side[1:] for side in sides)])

    def image(self, starts: I64, index: int) -> ImageRows:
        rows = np.arange(starts[index], starts[index + 1])
        rows = rows[~self.padding[rows]]
        scores = self.scores[rows] if len(self.scores) else np.ones(len(rows))
        kinds = 2 * self.labels[rows] + (self.crowd[rows] if len(self.crowd) else 0)
        return ImageRows(kinds, self.geometry.boxes[rows], self.areas[rows], scores)

    @property
    def labels_in_use(self) -> I64:
        return self.labels[~self.padding]


class Batch(NamedTuple):
    image_ids: list[Id | None]
    objects: Side
    detections: Side
    checked: list[list[Any]]  # by image, if federated: the labels that are absent, and incomplete


def read_batch(predictions: Dicts, targets: Dicts, rules: BatchRules) -> Batch:
    if len(predictions) != len(targets):
        problem = f"{len(targets)} targets have {len(predictions)} predictions"
        raise input_error("missing-prediction", problem)
    objects = _SideReader(targets, rules, are_objects=True).objects()
    detections = _SideReader(predictions, rules, are_objects=False).detections()
    known = rules.frequencies or rules.names
    if known and (
        unknown := {*objects.labels_in_use.tolist(), *detections.labels_in_use.tolist()}
        - set(known)
    ):
        problem = f"labels that are not among the classes: {listing(sorted(unknown))}"
        raise input_error("unknown-category", problem)
    _check_mask_sizes(objects, detections)
    checked = list(map(_checked_labels, targets)) if rules.federated else []
    return Batch(list(map(_shared_id, predictions, targets)), objects, detections, checked)


def tables_of_batches(
    batches: Sequence[Batch], rules: BatchRules
) -> tuple[GroundTruth, Detections]:
    """Images go by id, and those without one last, as they came. A repeat counts once."""
    ids = [id_ for batch in batches for id_ in batch.image_ids]
    first_with = {id_: index for index, id_ in reversed(list(enumerate(ids))) if id_ is not None}
    image_ids = in_order(list(first_with))
    order = [*map(first_with.__getitem__, image_ids), *(n for n, i in enumerate(ids) if i is None)]
    image_ids += [f"image {index}" for index in range(len(image_ids), len(order))]
    images = np.full(len(ids), UNLISTED, np.int32)
    images[order] = np.arange(len(order))

    objects = Side.join([batch.objects for batch in batches])
    found = Side.join([batch.detections for batch in batches])
    _check_repeats(ids, first_with, objects, found)
    _check_units(objects, found)
    in_use = distinct(np.concatenate([objects.labels_in_use, found.labels_in_use])).tolist()
    labels = tuple(in_order(list(rules.frequencies or rules.names or in_use or [0])))
    names = tuple(rules.names.get(label) or str(label) for label in labels)
    federation = None
    if rules.federated:
        checked = [lists for batch in batches for lists in batch.checked]
        by_kind = zip(*(checked[index] for index in order), strict=True)
        absent, incomplete = (ClassesInImages.of(lists, labels) for lists in by_kind)
        federation = Federation(absent, incomplete, tuple(rules.frequencies[k] for k in labels))
    no_names, no_sizes = (None,) * len(order), np.full((len(order), 2), np.nan)
    catalogue = Catalogue(tuple(image_ids), no_names, no_sizes, labels, names, "ids", federation)

    def columns(side: Side) -> tuple[I32, I32, Geometry, F64, tuple[()]]:
        classes = np.searchsorted(np.array(labels), side.labels).astype(np.int32)
        classes = np.where(side.padding, np.int32(UNLISTED), classes)
        return (
            np.where(side.padding, classes, images.repeat(side.counts)),
            classes,
            side.geometry,
            side.areas,
            (),
        )

    def record(side: Side, source: str) -> InputRecord:
        repeats = np.count_nonzero(images == UNLISTED)
        left_out = nonzero(repeated_images=repeats, padding_rows=side.padding.sum())
        own: InputRecord = {"source": source, "format": BATCHES, "left_out": left_out}
        return own | {"layout": rules.box_format} if rules.box_format else own

    nobody = np.zeros_like(objects.crowd)
    flags = objects.crowd, nobody, objects.difficult
    truth = GroundTruth(*columns(objects), catalogue, *flags, record=record(objects, "targets"))
    return truth, Detections(
        *columns(found),
        found.scores,
        "predictions",
        ordered=False,
        record=record(found, "predictions"),
    )


def _check_repeats(
    ids: list[Id | None], first_with: dict[Id, int], objects: Side, found: Side
) -> None:
    """An id that comes again must be the same image, with the same outcome."""
    sides = [(side, starts_of(side.counts)) for side in (objects, found)]
    for index, id_ in enumerate(ids):
        if id_ is not None and (first := first_with[id_]) != index:
            same_targets, same_outcome = (
                same_but_for_rounding(side.image(starts, first), side.image(starts, index))
                for side, starts in sides
            )
            if not (same_targets and same_outcome):
                raise repeated_id(id_, same_targets)


def _check_units(objects: Side, found: Side) -> None:
    boxes = [
        side.geometry.boxes[sample_of(side.labels)][~side.padding[sample_of(side.labels)]]
        for side in (objects, found)
    ]
    if all(map(len, boxes)) and are_fractions(boxes[0]) and not look_relative(boxes[1]):
        problem = "they are normalised to fractions of the image, and the predictions are in pixels"
        raise input_error(
            "unclear-boxes", f"targets: {problem}; multiply them by the image's width and height"
        )


class _SideReader(RegionReader):
    def __init__(self, images: Dicts, rules: BatchRules, *, are_objects: bool) -> None:
        source = "targets" if are_objects else "predictions"
        if not all(issubclass(kind, Mapping) for kind in set(map(type, images))):
            raise input_error("wrong-type", f"{source}: expected a list with a dict for each image")
        self.images, self.source, self.rules, self._are_objects = images, source, rules, are_objects
        labels = [self._array(index, "labels").reshape(-1) for index in range(len(images))]
        self.counts = np.array(list(map(len, labels)), np.int64)
        self.audit = Audit(source, partial(_name_entry, self.counts))
        given = np.concatenate([np.empty(0, np.int64), *(own for own in labels if len(own))])
        with np.errstate(invalid="ignore"):
            self.labels = given.astype(np.int64)
        self.audit.flag("bad-id", self.labels != given, "has a label that is no integer")
        self.audit.stop_on_errors()

    def objects(self) -> Side:
        geometry, areas = self.read(self.rules.geometry)
        stated = self._column("area", default=0)
        problem = "has an area that is negative or infinite"
        self.audit.flag("bad-area", (stated < 0) | np.isinf(stated), problem)
        self.audit.stop_on_errors()
        areas = np.where(stated > 0, stated, areas)
        if isinstance(geometry, Poses):  # OKS scales distances by the area
            geometry = geometry._replace(areas=areas)
        crowd, difficult = (self._column(key, default=0) != 0 for key in ("iscrowd", "difficult"))
        return Side(
            geometry,
            areas,
            self.counts,
            self.labels,
            crowd=crowd,
            difficult=difficult,
            padding=self._padding(geometry),
        )

    def detections(self) -> Side:
        regions = self.read(self.rules.geometry)
        check_scores(scores := self._column("scores"), self.audit)
        self.audit.stop_on_errors()
        return Side(
            *regions, self.counts, self.labels, scores, padding=self._padding(regions.geometry)
        )

    def boxes(self) -> Regions:
        written = self._column("boxes", (4,))
        if written.min(initial=0) < 0:
            written[(written == PAD).all(axis=1)] = 0
        boxes = as_xywh(written, self.rules.box_format or "xywh")
        inverted = (boxes[:, 2] < 0) | (boxes[:, 3] < 0)
        if self.rules.box_format == "xyxy" and inverted.any():
            problem = "has the box {}, whose corners are out of order; is box_format right?"
            self.audit.flag(
                "negative-size",
                inverted,
                lambda row: problem.format(written[row].tolist()),
            )
            self.audit.stop_on_errors()
        return with_own_areas(Boxes.build(boxes, self.audit))

    def masks(self) -> Regions:
        rles = (self._rles(index, count) for index, count in enumerate(self.counts.tolist()))
        return with_own_areas(masks_of_rles(itertools.chain.from_iterable(rles), self.source))

    def poses(self) -> Regions:
        points = self._column("keypoints", (self.rules.point_count, 3))
        poses = Poses.build(points, self._are_objects, self.audit)
        boxes, areas = self.boxes() if self._are_objects else with_own_areas(poses)
        return Regions(poses._replace(boxes=boxes.boxes), areas)

    def quads(self) -> Regions:
        return with_own_areas(Quads.build(self._column("corners", (4, 2)), self.audit))

    def _padding(self, geometry: Geometry) -> Bools:
        """Empty regions with a negative label, and objects whose box is all zeros."""
        padding = np.zeros(len(self.labels), bool)
        if (empty := np.flatnonzero(geometry.boxes[:, 2] == 0)).size:
            is_blank = self._are_objects and isinstance(geometry, Boxes)
            padding[empty] = (self.labels[empty] < 0) | (
                is_blank & ~geometry.boxes[empty].any(axis=1)
            )
        return padding

    def _array(self, index: int, key: str) -> NDArray[Any]:
        value = self.images[index].get(key)
        if value is None:
            raise self._fault("missing-field", index, f'has no "{key}"')
        array = value if type(value) is np.ndarray else as_array(value, f'{self.source}: "{key}"')
        if array.dtype.kind not in "biuf":
            raise self._misshapen(index, key, array, "numbers")
        return array

    def _column(self, key: str, shape: tuple[int, ...] = (), default: float | None = None) -> F64:
        parts = [np.empty((0, *shape))]
        for index, count in enumerate(self.counts.tolist()):
            if self.images[index].get(key) is None and (default is not None or count == 0):
                parts.append(np.full((count, *shape), default, np.float64))
            else:
                parts.append(self._shaped(index, key, (count, *shape)))
        return np.ascontiguousarray(np.concatenate(parts, dtype=np.float64))

    def _shaped(self, index: int, key: str, expected: tuple[int, ...]) -> NDArray[Any]:
        array = self._array(index, key)
        if array.shape == expected:
            return array
        is_transposed = array.size and array.ndim > 1 and len(array) != expected[0]
        if is_transposed or array.size != math.prod(expected):
            raise self._misshapen(index, key, array, f"the shape {expected}, a row for each label")
        return array.reshape(expected)

    def _rles(self, index: int, count: int) -> Sequence[Rle]:
        given = self.images[index].get("masks")
        if isinstance(given, list | tuple) and all(isinstance(mask, Mapping) for mask in given):
            if len(given) != count:
                raise self._fault("wrong-type", index, "needs an RLE string for each label")
            return given
        if count == 0:
            return []
        pixels = self._array(index, "masks")
        pixels = pixels[:, 0] if pixels.ndim == 4 and pixels.shape[1] == 1 else pixels
        if pixels.ndim != 3 or len(pixels) != count:
            raise self._misshapen(index, "masks", pixels, f"{count} x height x width")
        is_soft, expected = pixels.dtype.kind == "f", "0 and 1 or probabilities, not logits or NaN"
        if is_soft and not 0 <= pixels.min() <= pixels.max() <= 1:
            raise self._misshapen(index, "masks", pixels, expected)
        if pixels.dtype.kind in "iu" and any(map(_has_grey_levels, pixels)):
            expected = "binary masks, or probabilities as floats from 0 to 1, and not grey levels"
            raise self._misshapen(index, "masks", pixels, expected)
        masks = (mask > MASK_CUT if is_soft else mask for mask in pixels)
        return [{"size": mask.shape, "counts": string_of_pixels(mask)} for mask in masks]

    def _misshapen(self, index: int, key: str, array: NDArray[Any], expected: str) -> InputError:
        found = f'"{key}" of {array.dtype} with shape {array.shape}'
        return self._fault("wrong-type", index, f"has {found}; expected {expected}")

    def _fault(self, code: Code, index: int, problem: str) -> InputError:
        return input_error(code, f"{self.source}: image {index} of the batch {problem}")


def _has_grey_levels(mask: NDArray[Any]) -> bool:
    highest = mask.max(initial=0)
    if highest <= 1:
        return bool(mask.dtype.kind == "i" and mask.min(initial=0) < 0)
    return bool(np.count_nonzero(mask) > np.count_nonzero(mask == highest))


def _name_entry(counts: I64, row: int) -> str:
    starts = starts_of(counts)
    index = int(starts.searchsorted(row, "right")) - 1
    return f"entry {row - starts[index]} of image {index} of the batch"


def _shared_id(*sides: Mapping[str, Any]) -> Id | None:
    ids = {_image_id(side["image_id"]) for side in sides if side.get("image_id") is not None}
    if len(ids) > 1:
        problem = f"a prediction and its target have different image ids: {listing(list(ids))}"
        raise input_error("bad-id", problem)
    return ids.pop() if ids else None


def _image_id(value: Any) -> Id:
    if type(value) is int:
        return value
    if not isinstance(value, str) and (array := as_array(value, "image_id")).size == 1:
        value = array.item()
    if (id_ := as_id(value)) is None:
        problem = f"image_id is {excerpt(value)}; expected an integer or a string"
        raise input_error("bad-id", problem)
    return id_


def _checked_labels(target: Mapping[str, Any]) -> list[Any]:
    if lacking := [key for key in LVIS_LISTS if key not in target]:
        raise input_error("missing-field", f'targets: LVIS needs "{lacking[0]}" for each image')
    return [as_array(target[key], key).reshape(-1).tolist() for key in LVIS_LISTS]


def _check_mask_sizes(*sides: Side) -> None:
    sizes: dict[int, list[int]] = {}
    for side in sides:
        if isinstance(side.geometry, Masks):
            images = np.arange(len(side.counts)).repeat(side.counts).tolist()
            for image, size in zip(images, side.geometry.sizes.tolist(), strict=True):
                if sizes.setdefault(image, size) != size:
                    both = f"{size_text(sizes[image])} and of {size_text(size)} (height x width)"
                    problem = f"image {image} of the batch has masks of {both}"
                    raise input_error("wrong-mask-size", problem)
