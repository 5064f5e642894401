"""From two inputs, in any two formats, to two tables about the same images and classes."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detmetrics.findings import bad_option
from detmetrics.formats.class_joining import join_classes
from detmetrics.formats.coco.ground_truth import NEEDS, CocoTruth
from detmetrics.formats.coco.inputs import Input, read
from detmetrics.formats.coco.results import Results, read_results
from detmetrics.formats.files import looks_like_coco
from detmetrics.formats.image_joining import join_images
from detmetrics.formats.names import image_labels
from detmetrics.formats.options import Reading
from detmetrics.tables import Detections, GroundTruth, Id, IouType

if TYPE_CHECKING:  # the other formats are imported only when they are met
    from detmetrics.formats.labels.labels import Labels
    from detmetrics.formats.labels.truth import LabelTruth


class LoadedGroundTruth:
    """Ground truth that has been read once, to be evaluated against any number of times."""

    def __init__(self, contents: "CocoTruth | LabelTruth") -> None:
        self._contents = contents

    def __repr__(self) -> str:
        counts = self._contents.counts()
        return "<LoadedGroundTruth: {:,} images, {:,} objects, {:,} classes>".format(*counts)


def load(gt: Input, iou_type: IouType, options: Reading) -> LoadedGroundTruth:
    contents = _read_ground_truth(gt, None, options)
    if isinstance(contents, CocoTruth):  # other formats may need the predictions to be understood
        contents.table(iou_type)
    return LoadedGroundTruth(contents)


def read_pair(
    gt: Input | LoadedGroundTruth,
    predictions: Any,
    iou_type: IouType,
    point_count: int,
    options: Reading,
) -> tuple[GroundTruth, Detections]:
    if not isinstance(gt, LoadedGroundTruth):
        contents = _read_ground_truth(gt, iou_type, options)
    elif options.gt_format or options.gt_box_format or options.gt_classes or options.images:
        raise bad_option("give gt_format, gt_box_format, gt_classes and images when loading")
    else:
        contents = gt._contents
    if isinstance(contents, CocoTruth):
        truth = contents.table(iou_type, point_count)
        del contents  # frees the polygons, unless the caller keeps them
        found = _read_predictions(
            predictions, iou_type, options, partial(image_labels, truth.catalogue)
        )
    else:
        known_images = contents.image_names
        found = _read_predictions(predictions, iou_type, options, lambda: known_images)
        truth = contents.table(iou_type, found, options)

    audit = found.audit()
    if len(found.scores) == 0:
        audit.add("no-detections", "warning", "the results are empty: they hold no detections")
    images, by_name = join_images(found.images, truth.catalogue, options, audit)
    classes = join_classes(found, truth, options, by_name, audit)
    regions = found.regions(images, truth, iou_type, options, audit)
    return truth, Detections(
        images, classes, *regions, tuple(audit.findings), found.scores, found.source, by_name
    )


def _read_ground_truth(
    data: Input, only_for: IouType | None, options: Reading
) -> "CocoTruth | LabelTruth":
    if path := _other_than_coco(data, "gt_format", options.gt_format):
        from detmetrics.formats.labels import recognise, truth

        found = recognise.read_ground_truth(path, options.gt_format)
        if not isinstance(found, Path):
            return truth.LabelTruth(found, options)
        data = found
    _refuse_box_format("gt_box_format", options.gt_box_format)
    contents = read(data, "ground truth", "annotation", NEEDS[only_for], lean=True)
    return CocoTruth(contents, options.images)


def _read_predictions(
    data: Input, iou_type: IouType, options: Reading, known_images: Callable[[], Sequence[Id]]
) -> "Results | Labels":
    if path := _other_than_coco(data, "pred_format", options.pred_format):
        from detmetrics.formats.labels import recognise

        found = recognise.read_predictions(path, options.pred_format, known_images())
        if not isinstance(found, Path):
            return found
        data = found
    _refuse_box_format("pred_box_format", options.pred_box_format)
    return read_results(data, iou_type, options.executor)


def _refuse_box_format(option: str, given: str | None) -> None:
    if given not in (None, "xywh"):
        raise bad_option(f"{option} is {given}, but COCO's boxes are xywh")


def _other_than_coco(data: Input, option: str, forced: str | None) -> Path | None:
    if forced in ("coco", "ultralytics"):
        return None
    if isinstance(data, str | os.PathLike):
        return Path(data) if forced or not looks_like_coco(data) else None
    if forced:
        raise bad_option(f"{option} is {forced}, which is read from a path only")
    return None
