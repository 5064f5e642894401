"""From two sets of label maps to a result."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from detmetrics.api.label_options import LabelOptions, make_settings
from detmetrics.api.pixel_counts import PixelCounts, count_images, names_of
from detmetrics.checks.label_maps import Evidence, about_palettes, label_errors, label_warnings
from detmetrics.findings import InputError, input_error, warn_of
from detmetrics.formats.joining.label_maps import pair_folders, pair_lists
from detmetrics.semantic.mapping import decide
from detmetrics.semantic.result import SemanticResult
from detmetrics.semantic.scores import ImageCells, joined
from detmetrics.semantic.settings import LabelSettings
from detmetrics.tables import ImagePairs
from detmetrics.util.arrays import as_array
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.options import Unpack, checked_options, options_among
from detmetrics.util.threads import limited_to

IMAGES_SAMPLED = 3
PREFERRED_FILES = {None: "/", "cityscapes_train_ids": "trainids"}  # no stem ends in a slash


class SemanticOptions(LabelOptions, total=False):
    only_common: bool
    gt_suffix: str | None
    pred_suffix: str | None
    executor: Executor | None
    threads: int | None


@checked_options(make_settings)
def evaluate_semantic(
    gt: Any, predictions: Any, num_classes: int | None = None, **options: Unpack[SemanticOptions]
) -> SemanticResult:
    """Score label maps by one confusion matrix over all their pixels. Neither input is changed.

    Args:
        gt, predictions: A folder, a file, a list of files or arrays, or an array: H x W, N x H x W.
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
    settings = make_settings(num_classes, **options_among(options, LabelOptions))
    if _is_folder(gt) and _is_folder(predictions):
        suffixes = options.get("gt_suffix"), options.get("pred_suffix")
        prefers = PREFERRED_FILES.get(options.get("preset"), "labelids")
        images = pair_folders(gt, predictions, suffixes, bool(options.get("only_common")), prefers)
    else:
        truth = _items(gt, "the ground truth", settings)
        images = _pair_items(truth, _items(predictions, "the predictions", settings))
    keep_freed_arrays()
    with limited_to(options.get("threads")):
        return _evaluate(images, settings, options.get("executor"))


def checked_result(
    evidence: Evidence, images: ImagePairs, by_image: ImageCells, image_count: int
) -> SemanticResult:
    """Unless the counts show that the label maps were not read as they are meant."""
    if errors := label_errors(evidence):
        raise InputError(*errors)
    warn_of(findings := [*images.findings, *label_warnings(evidence)])
    rows, mappings, settings = evidence.rows, evidence.mappings, evidence.settings
    return SemanticResult(rows, mappings, settings, images, by_image, image_count, findings)


def _is_folder(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).is_dir()


def _items(data: Any, name: str, settings: LabelSettings) -> list[Any]:
    """One path or array for each image."""
    if isinstance(data, str | os.PathLike):
        if Path(data).is_dir():
            problem = "it is a folder, and the other input is not"
            raise input_error("unknown-format", f"{data}: {problem}")
        return [data]
    if isinstance(data, Iterator | Sequence):
        data = list(data)
        if not data or isinstance(data[0], str | os.PathLike) or as_array(data[0], name).ndim > 1:
            return data
    array = as_array(data, name)
    is_coloured = settings.colours and array.shape[-1:] == (3,) and array.dtype == np.uint8
    return list(array) if array.ndim > (3 if is_coloured else 2) else [array]


def _pair_items(truth: list[Any], predicted: list[Any]) -> ImagePairs:
    if len(truth) != len(predicted) or not truth:
        problem = f"there are {len(truth):,} true label maps and {len(predicted):,} predicted ones"
        advice = "; of logits, take the argmax" if len(truth) == 1 else ""
        raise input_error("missing-prediction", problem + advice)
    if all(isinstance(item, str | os.PathLike) for item in (*truth, *predicted)):
        return pair_lists(truth, predicted)
    return ImagePairs([f"image {index}" for index in range(len(truth))], truth, predicted)


def _evaluate(
    images: ImagePairs, settings: LabelSettings, executor: Executor | None
) -> SemanticResult:
    """Single images are scored on the way, by what a few of them suggest that the values mean."""
    count = len(images.names)
    sample = count_images(images, range(0, count, -(-count // IMAGES_SAMPLED)), settings)
    guess = decide(np.concatenate([each.rows for each in sample]), settings)
    counts = PixelCounts(images, settings, guess, executor)
    if (mappings := decide(counts.total.rows, settings)) != guess:
        counts = PixelCounts(images, settings, mappings, executor)

    def where(side: int, value: int) -> str:
        """This reads the images again, as only errors need it."""
        counted = count_images(images, range(count), settings)
        index = next(i for i, each in enumerate(counted) if value in each.rows[:, side])
        return names_of(images, index)[side]

    evidence = Evidence(counts.total.rows, mappings, settings, where, counts.ones_beside_white)
    findings = [*images.findings, *about_palettes(counts.palettes)]
    are_files = all(isinstance(item, str) for item in (*images.truth, *images.predicted))
    kept = images if are_files else ImagePairs(images.names)  # never the caller's arrays
    return checked_result(evidence, kept._replace(findings=findings), joined(counts.cells), count)
