"""From two inputs, in any two formats, to two tables about the same images and classes."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from detmetrics.findings import InputError, bad_option
from detmetrics.formats.annotations import check_scores
from detmetrics.formats.coco.ground_truth import CocoTruth, read_coco_truth
from detmetrics.formats.coco.inputs import Input
from detmetrics.formats.coco.results import CocoResults, read_results
from detmetrics.formats.joining.classes import join_classes
from detmetrics.formats.joining.evidence import class_evidence, image_evidence
from detmetrics.formats.joining.images import join_images
from detmetrics.formats.options import GroundTruthOptions, ReadOptions
from detmetrics.formats.source.files import suffix_of
from detmetrics.formats.source.places import is_folder
from detmetrics.formats.table import JSON, WHAT_IS_READ, looks_like_coco
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.poses import Poses
from detmetrics.tables import Detections, GroundTruth
from detmetrics.util import reads

if TYPE_CHECKING:  # the other formats are imported only when they are met
    from detmetrics.formats.joining.other_formats import LabelledSplits
    from detmetrics.formats.shapes.parsed import ParsedShapes

SIGNS_OF_A_SWAP = ("not-coco", "no-scores", "unknown-format", "bad-record", "missing-field")


class LoadedGroundTruth:
    """Ground truth from `load_ground_truth`, to be evaluated against any number of times.

    It pickles. Its `contents` are the readers' own, and may change between releases.

    >>> detmetrics.load_ground_truth("data/gt.json")
    <LoadedGroundTruth: 24 images, 106 objects, 4 classes>
    """

    def __init__(self, contents: "CocoTruth | LabelledSplits") -> None:
        self.contents, self.files_read = contents, reads.files_read()

    def __repr__(self) -> str:
        counts = self.contents.counts()
        return "<LoadedGroundTruth: {:,} images, {:,} objects, {:,} classes>".format(*counts)


class ReadPair(NamedTuple):
    truth: GroundTruth
    detections: Detections
    found: "CocoResults | ParsedShapes"  # the predictions as they were written


def load(gt: Input, geometry: type[Geometry], options: ReadOptions) -> LoadedGroundTruth:
    contents = read_ground_truth(gt, geometry, None, options)
    if isinstance(contents, CocoTruth):
        contents.table(geometry)
    else:  # other formats may need the predictions to be understood
        contents.counts()
    return LoadedGroundTruth(contents)


def with_declared_sigmas(
    gt: Any, iou_type: str, rules: Mapping[str, Any], options: ReadOptions
) -> Any:
    """The rules, with the kpt_oks_sigmas of a data YAML unless they have their own."""
    if iou_type != "keypoints" or rules.get("sigmas") is not None:
        return rules
    contents = gt.contents if isinstance(gt, LoadedGroundTruth) else None
    is_path = isinstance(gt, str | os.PathLike) and options.gt_format != "coco"
    if is_path and (is_folder(gt) or suffix_of(os.fspath(gt)) != JSON):
        from detmetrics.formats.joining.other_formats import LabelledSplits

        contents = LabelledSplits(Path(gt), Poses, options)  # which reads no labels yet
    if contents is None or isinstance(contents, CocoTruth):
        return rules
    return {**rules, "sigmas": contents.sigmas()}


def read_pair(
    gt: Input | LoadedGroundTruth,
    predictions: Any,
    geometry: type[Geometry],
    point_count: int,
    options: ReadOptions,
) -> ReadPair:
    try:
        return _read_pair(gt, predictions, geometry, point_count, options)
    except InputError as error:
        first, *others = error.findings
        if first.code not in SIGNS_OF_A_SWAP or not _can_be_read(
            predictions, gt, geometry, point_count, options
        ):
            raise
    question = "Are ground truth and predictions swapped? They can be read the other way round"
    message = f"{first.message.partition(WHAT_IS_READ)[0].rstrip('. ')}. {question}"
    raise InputError(replace(first, message=message), *others)


def _can_be_read(gt: Any, *others: Any) -> bool:
    with contextlib.suppress(InputError):
        return len(_read_pair(gt, *others).truth.images) > 0
    return False


def _read_pair(
    gt: Input | LoadedGroundTruth,
    predictions: Any,
    geometry: type[Geometry],
    point_count: int,
    options: ReadOptions,
) -> ReadPair:
    if not isinstance(gt, LoadedGroundTruth):
        contents = read_ground_truth(gt, geometry, geometry, options)
    elif any(getattr(options, name) for name in GroundTruthOptions.__annotations__):
        raise bad_option(f"give {', '.join(GroundTruthOptions.__annotations__)} when loading")
    else:
        contents = gt.contents
        reads.files_read().update(gt.files_read)

    found: CocoResults | ParsedShapes
    path = other_than_coco(predictions, "pred_format", options.pred_format)
    if not isinstance(contents, CocoTruth):
        run = Path(predictions) if isinstance(predictions, str | os.PathLike) else None
        given = path or read_results(predictions, geometry, options)
        truth, found = contents.beside(given, geometry, point_count, options, run)
        truth = _completed(truth, options)
        return ReadPair(truth, _joined(found, truth, options), found)
    truth = _completed(contents.table(geometry, point_count), options)
    del contents  # frees the polygons, unless the caller keeps them
    if path:
        from detmetrics.formats.joining.other_formats import predictions_beside

        found = predictions_beside(truth, path, options)
    else:
        found = read_results(predictions, geometry, options)
    return ReadPair(truth, _joined(found, truth, options), found)


def _completed(truth: GroundTruth, options: ReadOptions) -> GroundTruth:
    if options.hierarchy is None and options.image_labels is None:
        return truth
    from detmetrics.formats.open_images import with_open_images

    return with_open_images(truth, options.hierarchy, options.image_labels)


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
    if isinstance(found, CocoResults):
        regions, areas = found.regions(images, truth, options, audit)
    else:
        from detmetrics.formats.shapes.regions import regions_like

        regions, areas = regions_like(truth, found, images, audit, options.drops_inverted_boxes)
    evidence = class_evidence(found, images, regions.boxes, truth)
    classes, how = join_classes(found, truth, options, by_name, audit, evidence)
    audit.stop_on_errors()
    record = found.record | how | {"paired_by": "name" if by_name else "id"}
    findings, scores = tuple(audit.findings), found.scores
    return Detections(
        images, classes, regions, areas, findings, scores, found.source, by_name, record=record
    )


def read_ground_truth(
    data: Input, geometry: type[Geometry], only_for: type[Geometry] | None, options: ReadOptions
) -> "CocoTruth | LabelledSplits":
    """`geometry` is what will be compared first, and `only_for` all that ever will, if known."""
    if path := other_than_coco(data, "gt_format", options.gt_format):
        from detmetrics.formats.joining.other_formats import read_labels

        return read_labels(path, geometry, only_for, options)
    if options.split is not None:
        raise bad_option("split is for a data YAML or a folder of splits; a COCO file is one split")
    return read_coco_truth(data, only_for, options, geometry)


def other_than_coco(data: Any, option: str, forced: str | None) -> Path | None:
    if forced in ("coco", "ultralytics"):
        return None
    if isinstance(data, str | os.PathLike):
        return Path(data) if forced or not looks_like_coco(data) else None
    if forced:
        raise bad_option(f"{option} is {forced}, which is read from a path only")
    return None
