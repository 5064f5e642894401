"""Two inputs of which one is not COCO's. Each may need the other before it can be understood."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detmetrics.findings import InputError, bad_option, input_error
from detmetrics.formats.class_lists import declared_classes, declared_keypoint_numbers
from detmetrics.formats.coco.ground_truth import CocoTruth, read_coco_truth
from detmetrics.formats.coco.results import CocoResults, read_results
from detmetrics.formats.data_sets import DataSet, find_data_set, only_split, results_of_run
from detmetrics.formats.joining.images import presumed_images
from detmetrics.formats.joining.layouts import LayoutTrial, with_note
from detmetrics.formats.joining.splits import choose_split
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.recognise import GT, PREDICTIONS, read_shapes, suffix_of
from detmetrics.formats.shapes.folders import find_label_files
from detmetrics.formats.shapes.ground_truth import ImageFrame, ShapeTruth
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.geometry.iou_types import Geometry
from detmetrics.native import F64, Bools
from detmetrics.tables import GroundTruth
from detmetrics.util.ids import Id
from detmetrics.util.input_records import leaving_out


class LabelledSplits:
    """Ground truth with each split that may be meant. A split is read when it is first needed."""

    def __init__(self, data_set: DataSet, options: ReadOptions, split: str) -> None:
        self._data_set, self._options, self._usual = data_set, options, split
        declaration = data_set.source if data_set.is_declared else None
        self._classes = declared_classes(declaration) if declaration else None
        self._keypoint_numbers = declared_keypoint_numbers(options.gt_classes, declaration)
        self._truths: dict[str, ShapeTruth] = {}

    def read(self, split: str) -> ShapeTruth | Path:
        """A folder may turn out to hold a single COCO file."""
        if split not in self._truths:
            data_set, options = self._data_set, self._options
            keypoints = self._keypoint_numbers or declared_keypoint_numbers(options.classes)
            labels = data_set.labels_of(split)
            readings = read_shapes(labels, GT, options, (), keypoints)
            if isinstance(readings, Path):
                return readings
            if options.split is not None and not (split or "split" in readings[0].record):
                raise bad_option(f"split is given, but {data_set.source} has no splits")
            readings = [
                replace(each, record=each.record | data_set.record(split)) for each in readings
            ]
            selection = None if isinstance(labels, Path) else labels.selection
            self._truths[split] = ShapeTruth(readings, options, self._classes, selection)
        return self._truths[split]

    def counts(self) -> tuple[int, int, int]:
        return self._truths[self._usual].counts()

    def beside(
        self,
        predictions: CocoResults | Path,
        geometry: type[Geometry],
        options: ReadOptions,
        run: Path | None,
    ) -> tuple[GroundTruth, CocoResults | ParsedShapes]:
        """Both sides, in the split and the layouts in which they belong together."""
        found: Sequence[CocoResults | ParsedShapes]
        if isinstance(predictions, Path):
            known = self._truths[self._usual].image_names
            found = _read_predictions(predictions, geometry, options, known, self._keypoint_numbers)
        else:
            found = [predictions]

        @functools.cache
        def frame_of(split: str) -> ImageFrame:
            return self._shape_truth(split).frame(geometry, found[0], options.ignore_unknown)

        def fit_of(split: str, images: Bools) -> F64:
            readings = self._shape_truth(split).readings
            return LayoutTrial(readings, found, frame_of(split), images).best_fit()

        split = self._usual
        if len(splits := self._data_set.splits) > 1:
            first, is_stated = self._data_set.first_split(run)
            order = [first, *(other for other in splits if other != first)]
            source, predicted = str(self._data_set.source), found[0].images.keys
            split = choose_split(source, order, is_stated, predicted, self._images_of, fit_of)
        truth, frame = self._shape_truth(split), frame_of(split)
        own, theirs = LayoutTrial(truth.readings, found, frame).choose()
        shapes, chosen = (
            with_note(truth.readings[own], truth.readings),
            with_note(found[theirs], found),
        )
        if chosen.relative != found[0].relative:
            frame = truth.frame(geometry, chosen, options.ignore_unknown)
        return truth.table(shapes, frame, geometry, chosen, options), chosen

    def _shape_truth(self, split: str) -> ShapeTruth:
        if isinstance(truth := self.read(split), Path):
            raise input_error("unknown-format", f"{truth}: give this COCO file itself")
        return truth

    def _images_of(self, split: str) -> Sequence[Id]:
        """Without reading its labels."""
        if split in self._truths:
            return self._truths[split].image_names
        try:
            labels = self._data_set.labels_of(split)
        except InputError:  # such as COCO's test-dev, which lists images but has no labels
            return []
        return (find_label_files(labels, ".txt", GT) if isinstance(labels, Path) else labels).stems


def read_labels(
    path: Path, only_for: type[Geometry] | None, options: ReadOptions, run: Path | None
) -> CocoTruth | LabelledSplits:
    data_set = find_data_set(path, suffix_of(options.gt_format), options.split)
    split, _ = data_set.first_split(run)
    splits = LabelledSplits(data_set, options, split)
    if isinstance(coco_file := splits.read(split), Path):
        truth = read_coco_truth(coco_file, only_for, options)
        truth.record |= {"split": split} if split else {}
        return truth
    return splits


def predictions_beside(
    truth: GroundTruth, path: Path, options: ReadOptions
) -> CocoResults | ParsedShapes:
    """In the layout that fits COCO ground truth."""
    catalogue = truth.catalogue
    found = _read_predictions(path, type(truth.geometry), options, catalogue.image_labels, 0)
    if len(found) == 1:
        return found[0]
    predicted = presumed_images(found[0].images, catalogue, options)
    frame = ImageFrame(catalogue.image_labels, catalogue.image_sizes, truth.images, predicted)
    return with_note(found[LayoutTrial([truth], found, frame).choose()[1]], found)


def _read_predictions(
    path: Path,
    geometry: type[Geometry],
    options: ReadOptions,
    known_images: Sequence[Id],
    keypoint_numbers: int,
) -> Sequence[CocoResults | ParsedShapes]:
    """Of a run that saved both text and JSON, the text counts, unless it outlines masks."""
    keypoint_numbers = declared_keypoint_numbers(options.classes) or keypoint_numbers
    run_results = None if options.pred_format else results_of_run(path)
    labels = path / "labels" if run_results else path
    if labels.is_dir():
        labels = only_split(labels, suffix_of(options.pred_format), options.split)
    readings = read_shapes(labels, PREDICTIONS, options, known_images, keypoint_numbers)
    if isinstance(readings, Path):
        return [read_results(readings, geometry, options)]
    if not run_results:
        return readings
    if not len(readings[0].scores) or all(map(_outlines_masks, readings)):
        results = read_results(run_results, geometry, options)
        record = leaving_out(results.record, files=len(readings[0].images.keys))
        return [replace(results, folder=path, record=record)]
    return [replace(each, record=leaving_out(each.record, files=1)) for each in readings]


def _outlines_masks(shapes: ParsedShapes) -> bool:
    return bool(shapes.outlines and (shapes.outlines.point_counts != 4).any())
