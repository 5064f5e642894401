"""Two inputs of which one is not a COCO file. Each may need the other to be understood."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from detmetrics.findings import InputError, bad_option
from detmetrics.formats.class_lists import (
    declared_classes,
    declared_keypoint_numbers,
    declared_sigmas,
)
from detmetrics.formats.coco.ground_truth import CocoTruth, read_coco_truth
from detmetrics.formats.coco.results import CocoResults, read_results
from detmetrics.formats.data_sets.image_sets import smallest_set
from detmetrics.formats.data_sets.roots import find_data_set
from detmetrics.formats.data_sets.runs import split_of_run
from detmetrics.formats.joining.images import presumed_images
from detmetrics.formats.joining.layouts import LayoutTrial, with_note
from detmetrics.formats.joining.predictions import Predictions, read_predictions
from detmetrics.formats.joining.splits import choose_split
from detmetrics.formats.joining.unnamed_classes import labels_with_classes, with_classes
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.recognise import forced_kind, read_shapes
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files
from detmetrics.formats.shapes.ground_truth import ImageFrame, ShapeTruth
from detmetrics.formats.shapes.ignore_regions import with_ignore_regions
from detmetrics.formats.shapes.lines import Expectations
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.table import GT
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.poses import Poses
from detmetrics.native import F64, I32, Bools
from detmetrics.tables import GroundTruth
from detmetrics.util.arrays import distinct
from detmetrics.util.ids import UNLISTED, Id
from detmetrics.util.names import AMBIGUOUS, find_images


class LabelledSplits:
    """Ground truth with each split that may be meant. A split is read when it is first needed."""

    def __init__(self, path: Path, geometry: type[Geometry], options: ReadOptions) -> None:
        self.data_set = data_set = find_data_set(
            path, forced_kind(options.gt_format), options.split, geometry is Poses
        )
        self._options = options
        self._classes = declared_classes(data_set.class_list) if data_set.class_list else None
        self._keypoint_numbers = declared_keypoint_numbers(options.gt_classes, data_set.declaration)
        self._expected = Expectations(
            geometry, self._keypoint_numbers or declared_keypoint_numbers(options.classes)
        )
        self._found: dict[str, ShapeTruth | Path] = {}
        self._coco: dict[str, CocoTruth] = {}

    def sigmas(self) -> list[float] | None:
        return declared_sigmas(self._options.gt_classes, self.data_set.declaration)

    def find(self, split: str) -> ShapeTruth | Path:
        """A folder may turn out to hold a single COCO file, which is not read yet."""
        if split not in self._found:
            self._found[split] = self._read_shapes(split)
        return self._found[split]

    def read(self, split: str, only_for: type[Geometry] | None = None) -> ShapeTruth | CocoTruth:
        if not isinstance(found := self.find(split), Path):
            return found
        if split not in self._coco:
            truth = read_coco_truth(found, only_for, self._options, self._expected.geometry)
            truth.record |= {"split": split} if split else {}
            self._coco[split] = truth
        return self._coco[split]

    def counts(self) -> tuple[int, int, int]:
        splits = self.data_set.splits
        usual = self.data_set.usual
        return self.read(usual if usual in splits else next(iter(splits), usual)).counts()

    def beside(
        self,
        predictions: CocoResults | Path,
        geometry: type[Geometry],
        point_count: int,
        options: ReadOptions,
        run: Path | None,
    ) -> tuple[GroundTruth, Predictions]:
        """Both sides, in the split and the layouts in which they belong together."""
        found: Sequence[Predictions]
        if isinstance(predictions, Path):
            expected = Expectations(
                geometry, self._keypoint_numbers, self._images_of(self.data_set.usual)
            )
            found = read_predictions(predictions, options, expected)
        else:
            found = [predictions]
        meeting = _Meeting(found, geometry, point_count, options)
        return meeting.settle(self.read(self._choose(meeting, run)))[:2]

    def alone(
        self, split: str, geometry: type[Geometry], point_count: int = 0
    ) -> tuple[GroundTruth, Callable[[int], str]]:
        """A split without predictions to tell its layout, and how to name its records."""
        nothing = [read_results([], geometry, self._options)]
        truth, _, shapes = _Meeting(nothing, geometry, point_count, self._options).settle(
            self.read(split)
        )
        return truth, shapes.name_record if shapes else str

    def _read_shapes(self, split: str) -> ShapeTruth | Path:
        data_set, options = self.data_set, self._options
        labels = data_set.labels_of(split)
        own = replace(options, split=split or None) if data_set.is_one_file else options
        readings = read_shapes(labels, GT, own, self._expected)
        if isinstance(readings, Path):
            return readings
        if options.split is not None and not (split or "split" in readings[0].record):
            raise bad_option(f"split is given, but {data_set.source} has no splits")
        readings = [
            replace(each, record=each.record | data_set.record(split, each.source))
            for each in readings
        ]
        return ShapeTruth(
            readings, options, self._classes, None if isinstance(labels, Path) else labels
        )

    def _choose(self, meeting: "_Meeting", run: Path | None) -> str:
        data_set, predicted = self.data_set, meeting.found[0].images.keys
        if data_set.image_sets:
            # Within one list alone, s2/1.jpg would pass for s1/1.jpg.
            images = self._images_of(data_set.usual)
            wanted = set(find_images(predicted, images).tolist()) - {UNLISTED}
            if meeting.options.image_set or not wanted:
                return data_set.usual
            if AMBIGUOUS not in wanted:
                name = smallest_set(
                    data_set.image_sets,
                    lambda own: wanted <= set(find_images(own, images).tolist()),
                )
                return name or data_set.usual
        stated = split_of_run(run) if run else None
        first = stated if stated and stated in data_set.splits else data_set.usual
        if len(order := list(dict.fromkeys([first, *data_set.splits]))) == 1:
            return first

        @functools.cache
        def places_in(split: str) -> tuple[I32, int]:
            names = self._images_of(split)
            if split not in self._coco:
                return find_images(predicted, names).clip(UNLISTED), len(names)
            return meeting.trial_sides(self._coco[split])[1].of_predicted, len(names)

        def fit_of(split: str, images: Bools) -> F64:
            readings, frame = meeting.trial_sides(self.read(split))
            return LayoutTrial(readings, meeting.found, frame, images).best_fit()

        return choose_split(
            str(data_set.source),
            order,
            first == stated,
            meeting.options.ignore_unknown,
            places_in,
            fit_of,
        )

    def has_labels(self, split: str) -> bool:
        files = self._files_of(split)
        return bool(files and files.names)

    def _files_of(self, split: str) -> LabelFiles | None:
        try:
            labels = self.data_set.labels_of(split)
        except InputError:  # such as COCO's test-dev, which lists images but has no labels
            return None
        kind = forced_kind(self._options.gt_format)
        return find_label_files(labels, kind, GT) if isinstance(labels, Path) else labels

    def _images_of(self, split: str) -> Sequence[Id]:
        """Without reading its labels, if each image has a file of them."""
        if split not in self._found:
            if not (files := self._files_of(split)):
                return []
            if len(files.names) != 1:
                return files.images.names if files.images else files.stems
        return self.read(split).image_names


class _Meeting:
    """The readings of the predictions, as they meet one split or another."""

    def __init__(
        self,
        found: Sequence[Predictions],
        geometry: type[Geometry],
        point_count: int,
        options: ReadOptions,
    ) -> None:
        self.found, self.options = found, options
        self._geometry, self._point_count = geometry, point_count
        self._frames: dict[ShapeTruth, ImageFrame] = {}

    def trial_sides(
        self, truth: ShapeTruth | CocoTruth
    ) -> tuple[Sequence[ParsedShapes] | Sequence[GroundTruth], ImageFrame]:
        if isinstance(truth, CocoTruth):
            table = truth.table(self._geometry, self._point_count)
            return [table], _frame_of(table, self.found[0], self.options)
        if truth not in self._frames:
            self._frames[truth] = self._frame(truth, self.found[0])
        return truth.readings, self._frames[truth]

    def settle(
        self, truth: ShapeTruth | CocoTruth
    ) -> tuple[GroundTruth, Predictions, ParsedShapes | None]:
        found, options = self.found, self.options
        if isinstance(truth, CocoTruth):
            table = truth.table(self._geometry, self._point_count)
            return table, _fitting(table, found, options), None
        _, frame = self.trial_sides(truth)
        own, theirs = LayoutTrial(truth.readings, found, frame).choose()
        chosen = with_note(found[theirs], found)
        shapes = labels_with_classes(with_note(truth.readings[own], truth.readings), chosen)
        shapes = with_ignore_regions(shapes)
        if chosen.relative != found[0].relative:
            frame = self._frame(truth, chosen)
        table = truth.table(shapes, frame, self._geometry, self._point_count, chosen, options)
        return table, _with_classes_of(table, chosen), shapes

    def _frame(self, truth: ShapeTruth, found: Predictions) -> ImageFrame:
        return truth.frame(self._geometry, found, self.options.ignore_unknown)


def read_labels(
    path: Path, geometry: type[Geometry], only_for: type[Geometry] | None, options: ReadOptions
) -> CocoTruth | LabelledSplits:
    splits = LabelledSplits(path, geometry, options)
    if list(splits.data_set.splits) not in ([usual := splits.data_set.usual], []):
        return splits
    return truth if isinstance(truth := splits.read(usual, only_for), CocoTruth) else splits


def predictions_beside(truth: GroundTruth, path: Path, options: ReadOptions) -> Predictions:
    """In the layout that fits COCO ground truth."""
    expected = Expectations(type(truth.geometry), images=truth.catalogue.image_labels)
    return _fitting(truth, read_predictions(path, options, expected), options)


def _fitting(truth: GroundTruth, found: Sequence[Predictions], options: ReadOptions) -> Predictions:
    chosen = found[0]
    if len(found) > 1:
        trial = LayoutTrial([truth], found, _frame_of(truth, chosen, options))
        chosen = with_note(found[trial.choose()[1]], found)
    return _with_classes_of(truth, chosen)


def _frame_of(truth: GroundTruth, found: Predictions, options: ReadOptions) -> ImageFrame:
    catalogue = truth.catalogue
    predicted = presumed_images(found.images, catalogue, options)
    return ImageFrame(catalogue.image_labels, catalogue.image_sizes, truth.images, predicted)


def _with_classes_of(truth: GroundTruth, found: Predictions) -> Predictions:
    if not isinstance(found, ParsedShapes) or found.class_choices is None:
        return found
    catalogue = truth.catalogue
    names = catalogue.class_ids if catalogue.keyed_by == "bare numbers" else catalogue.class_names
    return with_classes(
        found, [names[index] for index in distinct(truth.classes[truth.classes >= 0])]
    )
