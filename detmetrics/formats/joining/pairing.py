"""From two inputs, in any two formats, to two tables about the same images and classes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detmetrics.findings import bad_option
from detmetrics.formats.coco.ground_truth import NEEDS, CocoTruth
from detmetrics.formats.coco.inputs import Input, read
from detmetrics.formats.coco.results import CocoResults, read_results
from detmetrics.formats.files import looks_like_coco
from detmetrics.formats.joining.classes import join_classes
from detmetrics.formats.joining.images import join_images
from detmetrics.formats.options import ReadOptions
from detmetrics.geometry.iou_types import Geometry
from detmetrics.tables import Detections, GroundTruth
from detmetrics.util.ids import Id

if TYPE_CHECKING:  # the other formats are imported only when they are met
    from detmetrics.formats.shapes.ground_truth import ShapeTruth
    from detmetrics.formats.shapes.parsed import ParsedShapes


class LoadedGroundTruth:
    """Ground truth from `load_ground_truth`, to be evaluated against any number of times.

    It pickles. Its `contents` are the readers' own, and may change between releases.

    >>> detmetrics.load_ground_truth("data/gt.json")
    <LoadedGroundTruth: 24 images, 106 objects, 4 classes>
    """

    def __init__(self, contents: "CocoTruth | ShapeTruth") -> None:
        self.contents = contents

    def __repr__(self) -> str:
        counts = self.contents.counts()
        return "<LoadedGroundTruth: {:,} images, {:,} objects, {:,} classes>".format(*counts)


def load(gt: Input, geometry: type[Geometry], options: ReadOptions) -> LoadedGroundTruth:
    contents = _read_ground_truth(gt, None, options)
    if isinstance(contents, CocoTruth):  # other formats may need the predictions to be understood
        contents.table(geometry)
    return LoadedGroundTruth(contents)


def read_pair(
    gt: Input | LoadedGroundTruth,
    predictions: Any,
    geometry: type[Geometry],
    point_count: int,
    options: ReadOptions,
) -> tuple[GroundTruth, Detections]:
    if not isinstance(gt, LoadedGroundTruth):
        contents = _read_ground_truth(gt, geometry, options)
    elif options.gt_format or options.gt_box_format or options.gt_classes or options.images:
        raise bad_option("give gt_format, gt_box_format, gt_classes and images when loading")
    else:
        contents = gt.contents
    if isinstance(contents, CocoTruth):
        truth = contents.table(geometry, point_count)
        del contents  # frees the polygons, unless the caller keeps them
        catalogue = truth.catalogue
        found = _read_predictions(predictions, geometry, options, lambda: catalogue.image_labels)
    else:
        known_images = contents.image_names
        found = _read_predictions(predictions, geometry, options, lambda: known_images)
        truth = contents.table(geometry, found, options)

    audit = found.audit()
    if len(found.scores) == 0:
        audit.add("no-detections", "the results are empty: they hold no detections")
    images, by_name = join_images(found.images, truth.catalogue, options, audit)
    classes = join_classes(found, truth, options, by_name, audit)
    regions, areas = found.regions(images, truth, options, audit)
    findings, scores = tuple(audit.findings), found.scores
    return truth, Detections(
        images, classes, regions, areas, findings, scores, found.source, by_name
    )


def _read_ground_truth(
    data: Input, only_for: type[Geometry] | None, options: ReadOptions
) -> "CocoTruth | ShapeTruth":
    if path := _other_than_coco(data, "gt_format", options.gt_format):
        from detmetrics.formats.recognise import GT, read_shapes
        from detmetrics.formats.shapes.ground_truth import ShapeTruth

        found = read_shapes(path, GT, options.gt_format)
        if not isinstance(found, Path):
            return ShapeTruth(found, options)
        data = found
    _refuse_box_format("gt_box_format", options.gt_box_format)
    contents = read(data, "ground truth", "annotation", NEEDS[only_for], lean=True)
    return CocoTruth(contents, options.images)


def _read_predictions(
    data: Input,
    geometry: type[Geometry],
    options: ReadOptions,
    known_images: Callable[[], Sequence[Id]],
) -> "CocoResults | ParsedShapes":
    if path := _other_than_coco(data, "pred_format", options.pred_format):
        from detmetrics.formats.recognise import PREDICTIONS, read_shapes

        found = read_shapes(path, PREDICTIONS, options.pred_format, known_images())
        if not isinstance(found, Path):
            return found
        data = found
    _refuse_box_format("pred_box_format", options.pred_box_format)
    return read_results(data, geometry, options.executor)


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
