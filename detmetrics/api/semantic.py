"""From two sets of label maps to a result."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from detmetrics.api.label_options import LabelOptions, make_settings
from detmetrics.api.pixel_counts import PixelCounts, count_images
from detmetrics.checks.label_map_errors import label_errors
from detmetrics.checks.label_maps import CountedMaps, label_warnings
from detmetrics.findings import InputError, bad_option, input_error, warn_of
from detmetrics.formats.data_sets.masks import declared_lists
from detmetrics.formats.images.label_maps import without_one_hot
from detmetrics.formats.joining.label_maps import pair_folders, pair_lists, true_masks
from detmetrics.formats.joining.listed_maps import only_listed, pair_listed
from detmetrics.formats.source.places import is_folder
from detmetrics.native import I64Grid
from detmetrics.semantic.presets import LABEL_IDS, TRAIN_IDS, Numbering
from detmetrics.semantic.readings import Hints, standing_readings
from detmetrics.semantic.result import SemanticResult
from detmetrics.semantic.scores import ImageTallies, joined
from detmetrics.semantic.settings import LabelSettings
from detmetrics.tables import ImagePairs
from detmetrics.util.arrays import as_array
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.options import FilePath, Unpack, checked_options, options_among
from detmetrics.util.reads import note_read, noting_reads
from detmetrics.util.threads import limited_to

IMAGES_SAMPLED = 3
# With any of these the user says what the labels mean, and the data set's own lists do not count.
OWN_MEANINGS = ("preset", "classes", "colors", "gt_remap", "reduce_zero_label", "threshold")
CITYSCAPES_FILES = {
    re.compile(r"_gt(Fine|Coarse)_labelIds\.\w+$", re.I): LABEL_IDS,
    re.compile(r"_gt(Fine|Coarse)_(labelTrainIds|color)\.\w+$", re.I): TRAIN_IDS,
}


class SemanticOptions(LabelOptions, total=False):
    split: str | None
    image_set: FilePath | None
    only_common: bool
    gt_suffix: str | None
    pred_suffix: str | None
    executor: Executor | None
    threads: int | None


@checked_options(make_settings)
@noting_reads()
def evaluate_semantic(
    gt: Any, predictions: Any, num_classes: int | None = None, **options: Unpack[SemanticOptions]
) -> SemanticResult:
    """Score label maps by one confusion matrix over all their pixels. Neither input is changed.

    Args:
        gt, predictions: A folder, a file, a list of files or arrays, or an array: H x W, N x H x W.
            Predictions may have a further axis, with a logit or a probability for each class.
        num_classes: By default, as many as the labels or the class names call for.
        ignore: Labels or class names whose true pixels do not count, or None. By default 255,
            unless the masks are black and white.
        preset: "voc", "cityscapes" or "ade20k": their classes, colours and numbering.
        classes: The names of the classes.
        colors: The table for colour masks.
        reduce_zero_label: In the ground truth, 0 is ignored and the other labels go down by 1.
        gt_remap, pred_remap: New labels for some of that side's.
        pred_offset: A number to add to the predicted labels.
        threshold: The predictions are probabilities of one class, and this is the cut-off.
        resize: Sample each prediction at its ground truth's size.
        only_classes: The ids or names of the classes in the means. All pixels still count.
        boundary: Also give each class's boundary IoU, and their mean.
        split: Which of a data set's splits; by default, the one that the predictions are about.
        image_set: A file that lists the images to score, one on each line.
        only_common: Leave out ground-truth files that have no prediction.
        gt_suffix, pred_suffix: Read only the files whose names end so, and pair them without it.
        executor: Reads and counts the images, in place of threads. Its workers must see the files.
        threads: How many to use; by default, one for each available core.

    Returns:
        mIoU and the other scores, with the K x K confusion matrix.

    Raises:
        InputError: The input cannot be scored. The message names a file and the cause.

    >>> evaluate_semantic([[0, 0], [1, 255]], [[0, 1], [1, 1]])
    <SemanticResult: mIoU=0.500 pixel_accuracy=0.667, images=1 classes=2 findings=0>
    """
    label_options, only_common = (
        options_among(options, LabelOptions),
        bool(options.get("only_common")),
    )
    masks, split, image_set = None, options.get("split"), options.get("image_set")
    if _is_folder(gt) and _is_folder(predictions):
        masks = true_masks(gt, predictions, split, options.get("pred_suffix"))
        if split and image_set is not None and masks.image_set is not None:
            raise bad_option("split and image_set each name a list of images; give one of them")
        if not (num_classes or any(map(label_options.get, OWN_MEANINGS))):
            label_options |= declared_lists(masks.folder)
    elif split is not None:
        raise bad_option("split is for the root folder of a data set")
    unignored: dict[str, Any] = label_options | {"ignore": None}  # a preset may yet name classes
    settings = make_settings(num_classes, **unignored)
    if masks:
        suffixes = options.get("gt_suffix"), options.get("pred_suffix")
        prefers = "trainids" if options.get("preset") == "cityscapes_train_ids" else "labelids"
        pairing = masks, predictions, suffixes, only_common, prefers
        images = pair_folders(*pairing) if image_set is None else pair_listed(*pairing, image_set)
    else:
        truth = _items(gt, "the ground truth", settings)
        predicted = _items(predictions, "the predictions", settings, is_single=len(truth) == 1)
        images = _pair_items(truth, predicted, only_common)
        images = images if image_set is None else only_listed(images, image_set)
    numbering = _declared_numbering(images)
    if numbering and not (settings.num_classes or settings.renumbers or settings.threshold):
        label_options["preset"] = "cityscapes"
    settings = make_settings(num_classes, **label_options)
    for path in (
        item for item in (*images.truth, *images.predicted) if isinstance(item, str | os.PathLike)
    ):
        note_read(path)  # which other threads or machines cannot
    keep_freed_arrays()
    with limited_to(options.get("threads")):
        return _evaluate(images, settings, numbering, options.get("executor"))


def checked_result(
    maps: CountedMaps, bands: I64Grid, images: ImagePairs, by_image: ImageTallies, image_count: int
) -> SemanticResult:
    """Unless the counts show that the label maps were not read as they are meant."""
    if errors := label_errors(maps):
        raise InputError(*errors)
    findings = [*images.findings, *label_warnings(maps)]
    if maps.channels:
        layout = f"scores of {max(maps.channels)} classes, by their argmax"
        images = images._replace(
            records=[images.records[0], images.records[1] | {"layout": layout}]
        )
    rows, mappings, settings = maps.rows, maps.mappings, maps.settings
    result = SemanticResult(
        rows, bands, mappings, settings, images, by_image, image_count, findings
    )
    warn_of(findings)
    return result


def _declared_numbering(images: ImagePairs) -> Numbering | None:
    """Cityscapes says it in the names of its files."""
    for ending, numbering in CITYSCAPES_FILES.items():
        if all(ending.search(name) for name in images.names):
            return numbering
    return None


def _is_folder(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and is_folder(data)


def _items(data: Any, name: str, settings: LabelSettings, is_single: bool = False) -> list[Any]:
    """One path or array for each image. Beside a single one, a third axis may be the classes."""
    if isinstance(data, str | os.PathLike):
        if is_folder(data):
            problem = "it is a folder, and the other input is not, or does not exist"
            raise input_error("unknown-format", f"{data}: {problem}")
        return [data]
    if isinstance(data, Iterator | Sequence):
        data = list(data)
        if not data or isinstance(data[0], str | os.PathLike) or as_array(data[0], name).ndim > 1:
            return data
    array = without_one_hot(as_array(data, name), name, settings.num_classes)
    if array.ndim == 3 and (array.shape[-1] == 1 or (is_single and array.dtype.kind == "f")):
        return [array]
    is_coloured = settings.colours and array.shape[-1:] == (3,) and array.dtype == np.uint8
    return list(array) if array.ndim > (3 if is_coloured else 2) else [array]


def _pair_items(truth: list[Any], predicted: list[Any], only_common: bool) -> ImagePairs:
    if len(truth) != len(predicted) or not truth:
        problem = f"there are {len(truth):,} true label maps and {len(predicted):,} predicted ones"
        advice = "; of logits, take the argmax" if len(truth) == 1 else ""
        raise input_error("missing-prediction", problem + advice)
    if all(isinstance(item, str | os.PathLike) for item in (*truth, *predicted)):
        return pair_lists(truth, predicted, only_common)
    return ImagePairs([f"image {index}" for index in range(len(truth))], truth, predicted)


def _evaluate(
    images: ImagePairs,
    settings: LabelSettings,
    numbering: Numbering | None,
    executor: Executor | None,
) -> SemanticResult:
    """Single images are scored on the way, by what a few of them suggest that the values mean."""
    count = len(images.names)
    some = range(0, count, -(-count // IMAGES_SAMPLED))
    sample = [each.rows for each in count_images(images, some, settings)]
    guess = standing_readings(np.concatenate(sample), settings, Hints(true_numbering=numbering))[0]
    counts = PixelCounts(images, settings, guess, executor)
    hints = Hints(counts.one_beside_white, numbering)
    mappings, *rivals = standing_readings(counts.total.rows, settings, hints)
    if mappings != guess:
        counts = PixelCounts(images, settings, mappings, executor)

    def where(side: int, value: int) -> str:
        """This reads the images again, as only errors need it."""
        counted = count_images(images, range(count), settings)
        index = next(i for i, each in enumerate(counted) if value in each.rows[:, side])
        return images.side_names(index)[side]

    maps = CountedMaps(
        counts.total.rows,
        mappings,
        settings,
        where,
        rivals,
        hints,
        sample,
        counts.no_data,
        counts.channels,
    )
    are_files = all(isinstance(item, str) for item in (*images.truth, *images.predicted))
    kept = images if are_files else ImagePairs(images.names)  # never the caller's arrays
    return checked_result(maps, counts.bands.rows, kept, joined(counts.cells), count)
