"""Scoring detections batch by batch, in a training loop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np

from detmetrics.arrays import as_array, distinct
from detmetrics.detection.evaluation import score_tables
from detmetrics.detection.protocol import Protocol, choose_protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.scope import choose_scope
from detmetrics.findings import bad_option, check_choice, excerpt, listing, refusal, warn_of
from detmetrics.formats.class_lists import read_class_list
from detmetrics.formats.coco.catalogue import read_catalogue
from detmetrics.formats.coco.entries import LVIS_LISTS
from detmetrics.formats.ids import UNLISTED, as_id, in_order
from detmetrics.formats.options import ClassNames
from detmetrics.formats.tensors import Side, joined, read_side
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.geometry.masks import size_text
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.memory import keep_freed_arrays
from detmetrics.merging import Mergeable
from detmetrics.native import F64, I32, F64Grid
from detmetrics.tables import Detections, Geometry, GroundTruth, Id, IouType
from detmetrics.threads import limited_to


class _Settings(NamedTuple):
    iou_type: IouType
    protocol: Protocol
    box_format: BoxFormat | None
    names: dict[Id, str] | None
    frequencies: dict[int, str]


class _Batch(NamedTuple):
    images: list[dict[str, Any]]  # as COCO lists them; the id may be None
    objects: Side
    detections: Side


class Evaluator(Mergeable):
    """Collects predictions and targets, and scores them as `evaluate` would.

    Args:
        iou_type: As in `evaluate`.
        protocol: Likewise.
        box_format: How "boxes" are written: "xyxy" (as in torchvision), "xywh" or "cxcywh".
        classes: Names by label. With them, any other label is an error.
        frequencies: For LVIS, "r", "c" or "f" by label.
        threads: How many `compute` uses.
        rules: Those of `evaluate` that override the protocol, such as `max_dets`.

    >>> evaluator = Evaluator(box_format="xyxy")
    >>> targets = [{"boxes": [[0, 0, 10, 10]], "labels": [1]}]
    >>> evaluator.update([{"boxes": [[0, 0, 10, 7]], "labels": [1], "scores": [0.9]}], targets)
    >>> round(evaluator.compute().metrics["AP"], 3)
    0.5
    """

    def __init__(
        self,
        iou_type: IouType = "bbox",
        protocol: str | Protocol = "coco",
        *,
        box_format: BoxFormat | None = None,
        classes: ClassNames | None = None,
        frequencies: Mapping[int, str] | None = None,
        threads: int | None = None,
        **rules: Any,
    ) -> None:
        check_choice("iou_type", iou_type, get_args(IouType))
        if box_format is not None or iou_type in ("bbox", "keypoints"):
            check_choice("box_format", box_format, get_args(BoxFormat))
        chosen = choose_protocol(protocol, iou_type, rules)
        class_list = None if classes is None else read_class_list(classes)
        if chosen.federated and not frequencies:
            raise bad_option('LVIS needs frequencies: "r", "c" or "f" for each label')
        names = class_list and (class_list.names_by_id or class_list.names)
        self._settings = _Settings(iou_type, chosen, box_format, names, dict(frequencies or {}))
        self._threads = threads
        self.reset()

    def reset(self) -> None:
        self._batches: list[_Batch] = []

    def update(
        self, predictions: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]
    ) -> None:
        """Add a dict of each for every image of a batch. A refused batch adds nothing."""
        if len(predictions) != len(targets):
            raise refusal(
                "missing-prediction", f"{len(targets)} targets have {len(predictions)} predictions"
            )
        iou_type, protocol, box_format, names, frequencies = self._settings
        objects = read_side(targets, True, iou_type, box_format, len(protocol.sigmas))
        detections = read_side(predictions, False, iou_type, box_format, len(protocol.sigmas))
        known = frequencies or names
        if known and (
            unknown := {*objects.labels.tolist(), *detections.labels.tolist()} - set(known)
        ):
            raise refusal(
                "unknown-category",
                f"labels that are not among the classes: {listing(sorted(unknown))}",
            )
        _check_mask_sizes(objects, detections)
        images = [
            _image(*pair, protocol.federated) for pair in zip(predictions, targets, strict=True)
        ]
        self._batches.append(_Batch(images, objects, detections))

    def compute(self) -> DetectionResult:
        """The result so far. More batches can follow."""
        if not any(batch.images for batch in self._batches):
            raise refusal("no-objects", "there is nothing to score: no image has been added")
        keep_freed_arrays()
        with limited_to(self._threads):
            truth, detections = self._tables()
            rules = replace(self._settings.protocol, ties_by_image=True)  # batches have no order
            scope, _ = choose_scope(truth.catalogue, None, None, None)
            (result,) = score_tables(truth, detections, self._settings.iou_type, [rules], scope, [])
        warn_of(result.findings)
        return result

    def _absorb(self, others: Sequence["Evaluator"]) -> None:
        self._batches = [batch for each in (self, *others) for batch in each._batches]

    def _tables(self) -> tuple[GroundTruth, Detections]:
        """Images go by id, and those without one last, as they came. A repeat takes no part."""
        entries = [image for batch in self._batches for image in batch.images]
        first_with = {entry["id"]: index for index, entry in reversed(list(enumerate(entries)))}
        order = [
            first_with[id_] for id_ in in_order([id_ for id_ in first_with if id_ is not None])
        ]
        order += [index for index, entry in enumerate(entries) if entry["id"] is None]
        places = np.full(len(entries), UNLISTED, np.int32)
        places[order] = np.arange(len(order))
        objects = joined([batch.objects for batch in self._batches])
        found = joined([batch.detections for batch in self._batches])
        names, frequencies = self._settings.names, self._settings.frequencies
        labels = distinct(np.concatenate([objects.labels, found.labels])).tolist()
        categories = [
            {"id": label, "name": (names or {}).get(label), "frequency": frequencies.get(label)}
            for label in frequencies or names or labels or [0]
        ]
        lists = {
            "images": [entries[index] | {"id": place} for place, index in enumerate(order)],
            "categories": categories,
        }
        catalogue, _ = read_catalogue("targets", lists)
        ids = (entries[index]["id"] for index in order)
        catalogue = replace(
            catalogue,
            image_ids=tuple(f"image {n}" if id_ is None else id_ for n, id_ in enumerate(ids)),
        )

        def columns(side: Side) -> tuple[I32, I32, F64Grid, Geometry, F64, tuple[()]]:
            classes = np.searchsorted(np.array(catalogue.class_ids), side.labels).astype(np.int32)
            return places.repeat(side.counts), classes, side.boxes, side.geometry, side.areas, ()

        nobody = np.zeros_like(objects.crowd)
        truth = GroundTruth(*columns(objects), catalogue, objects.crowd, nobody, objects.difficult)
        return truth, Detections(*columns(found), found.scores, "predictions")


def _image(
    predicted: Mapping[str, Any], target: Mapping[str, Any], federated: bool
) -> dict[str, Any]:
    ids = {
        _image_id(side["image_id"])
        for side in (predicted, target)
        if side.get("image_id") is not None
    }
    if len(ids) > 1:
        raise refusal(
            "bad-id", f"a prediction and its target have different image ids: {listing(list(ids))}"
        )
    image: dict[str, Any] = {"id": ids.pop() if ids else None}
    for key in LVIS_LISTS if federated else ():
        if key not in target:
            raise refusal("missing-field", f'targets: LVIS needs "{key}" for each image')
        image[key] = as_array(target[key], key).tolist()
    return image


def _image_id(value: Any) -> Id:
    if type(value) is int:
        return value
    if not isinstance(value, str) and (array := as_array(value, "image_id")).size == 1:
        value = array.item()
    if (id_ := as_id(value)) is None:
        raise refusal("bad-id", f"image_id is {excerpt(value)}; expected an integer or a string")
    return id_


def _check_mask_sizes(*sides: Side) -> None:
    sizes: dict[int, list[int]] = {}
    for side in sides:
        if isinstance(side.geometry, Masks):
            images = np.arange(len(side.counts)).repeat(side.counts).tolist()
            for image, size in zip(images, side.geometry.sizes.tolist(), strict=True):
                if sizes.setdefault(image, size) != size:
                    problem = f"has masks of {size_text(sizes[image])} and of {size_text(size)}"
                    raise refusal(
                        "wrong-mask-size", f"image {image} of the batch {problem} (height x width)"
                    )
