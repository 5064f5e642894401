"""From two inputs, in any two formats, to two tables about the same images and classes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detmetrics.findings import bad_option
from detmetrics.formats.annotations import check_scores
from detmetrics.formats.coco.ground_truth import CocoTruth, read_coco_truth
from detmetrics.formats.coco.inputs import Input
from detmetrics.formats.coco.results import CocoResults, read_results
from detmetrics.formats.files import looks_like_coco
from detmetrics.formats.joining.classes import join_classes
from detmetrics.formats.joining.evidence import class_evidence, image_evidence
from detmetrics.formats.joining.images import join_images
from detmetrics.formats.options import GroundTruthOptions, ReadOptions
from detmetrics.geometry.iou_types import Geometry
from detmetrics.tables import Detections, GroundTruth
from detmetrics.util import outputs

if TYPE_CHECKING:  # the other formats are imported only when they are met
    from detmetrics.formats.joining.other_formats import LabelledSplits
    from detmetrics.formats.shapes.parsed import ParsedShapes


class LoadedGroundTruth:
    """Ground truth from `load_ground_truth`, to be evaluated against any number of times.

    It pickles. Its `contents` are the readers' own, and may change between releases.

    >>> detmetrics.load_ground_truth("data/gt.json")
    <LoadedGroundTruth: 24 images, 106 objects, 4 classes>
    """

    def __init__(self, contents: "CocoTruth | LabelledSplits") -> None:
        self.contents, self.files_read = contents, outputs.files_read()

    def __repr__(self) -> str:
        counts = self.contents.counts()
        return "<LoadedGroundTruth: {:,} images, {:,} objects, {:,} classes>".format(*counts)


def load(gt: Input, geometry: type[Geometry], options: ReadOptions) -> LoadedGroundTruth:
    contents = _read_ground_truth(gt, None, options, None)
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
    run = Path(predictions) if isinstance(predictions, str | os.PathLike) else None
    if not isinstance(gt, LoadedGroundTruth):
        contents = _read_ground_truth(gt, geometry, options, run)
    elif any(getattr(options, name) for name in GroundTruthOptions.__annotations__):
        raise bad_option(f"give {', '.join(GroundTruthOptions.__annotations__)} when loading")
    else:
        contents = gt.contents
        outputs.files_read().update(gt.files_read)

    found: CocoResults | ParsedShapes
    is_coco = not _other_than_coco(predictions, "pred_format", options.pred_format)
    if not isinstance(contents, CocoTruth):
        results = read_results(predictions, geometry, options) if is_coco else None
        truth, found = contents.beside(results or Path(predictions), geometry, options, run)
        return truth, _joined(found, truth, options)
    truth = contents.table(geometry, point_count)
    del contents  # frees the polygons, unless the caller keeps them
    if is_coco:
        found = read_results(predictions, geometry, options)
    else:
        from detmetrics.formats.joining.other_formats import predictions_beside

        found = predictions_beside(truth, Path(predictions), options)
    return truth, _joined(found, truth, options)


def _joined(
    found: "CocoResults | ParsedShapes", truth: GroundTruth, options: ReadOptions
) -> Detections:
    audit = found.audit()
    check_scores(found.scores, audit)
    audit.stop_on_errors()
    if len(found.scores) == 0:
        audit.add("no-detections", "the results are empty: they hold no detections")
    evidence = image_evidence(found, truth)
    images, by_name = join_images(found.images, truth.catalogue, options, audit, evidence)
    audit.stop_on_errors()
    regions, areas = found.regions(images, truth, options, audit)
    evidence = class_evidence(found, images, regions.boxes, truth)
    classes, how = join_classes(found, truth, options, by_name, audit, evidence)
    audit.stop_on_errors()
    record = found.record | how | {"paired_by": "name" if by_name else "id"}
    findings, scores = tuple(audit.findings), found.scores
    return Detections(
        images, classes, regions, areas, findings, scores, found.source, by_name, record=record
    )


def _read_ground_truth(
    data: Input, only_for: type[Geometry] | None, options: ReadOptions, run: Path | None
) -> "CocoTruth | LabelledSplits":
    path = _other_than_coco(data, "gt_format", options.gt_format)
    if path:
        from detmetrics.formats.joining.other_formats import read_labels

        return read_labels(path, only_for, options, run)
    if options.split is not None:
        raise bad_option("split is for a data YAML or a folder of splits; a COCO file is one split")
    return read_coco_truth(data, only_for, options)


def _other_than_coco(data: Input, option: str, forced: str | None) -> Path | None:
    if forced in ("coco", "ultralytics"):
        return None
    if isinstance(data, str | os.PathLike):
        return Path(data) if forced or not looks_like_coco(data) else None
    if forced:
        raise bad_option(f"{option} is {forced}, which is read from a path only")
    return None
