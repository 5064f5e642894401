"""From two sets of label maps to a result."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from detmetrics.arrays import as_array
from detmetrics.findings import refusal, warn_of
from detmetrics.formats.options import ClassNames
from detmetrics.memory import keep_freed_arrays
from detmetrics.semantic.coding import decide
from detmetrics.semantic.colours import Colours
from detmetrics.semantic.file_pairs import FilePairs, pair_folders, pair_lists
from detmetrics.semantic.mistakes import Evidence
from detmetrics.semantic.result import SemanticResult
from detmetrics.semantic.scores import joined
from detmetrics.semantic.settings import AUTO, Ignore, Settings, make_settings
from detmetrics.semantic.tally import Tally, about_palettes, count_images, names_of
from detmetrics.threads import limited_to

IMAGES_SAMPLED = 3


def evaluate_semantic(
    gt: Any,
    predictions: Any,
    num_classes: int | None = None,
    *,
    ignore: Ignore = AUTO,
    preset: str | None = None,
    classes: ClassNames | None = None,
    colors: Colours | None = None,
    reduce_zero_label: bool = False,
    gt_remap: Mapping[int, int] | None = None,
    pred_remap: Mapping[int, int] | None = None,
    pred_offset: int = 0,
    threshold: float | None = None,
    resize: bool = False,
    only_common: bool = False,
    gt_suffix: str | None = None,
    pred_suffix: str | None = None,
    executor: Executor | None = None,
    threads: int | None = None,
) -> SemanticResult:
    """Score label maps by one confusion matrix over all their pixels. Neither input is changed.

    Args:
        gt: A folder, a file, a list of files or of arrays, or an array of H x W or N x H x W.
        predictions: Likewise.
        num_classes: By default, as many as the labels or the class names call for.
        ignore: Labels or class names whose true pixels do not count, or None. By default 255,
            unless the masks are black and white.
        preset: "voc", "cityscapes" or "ade20k": their classes, colours and numbering.
        classes: The names of the classes.
        colors: The table for colour masks.
        reduce_zero_label: In the ground truth, 0 is ignored and the other labels go down by 1.
        gt_remap: New labels for some of the ground truth's.
        pred_remap: Likewise.
        pred_offset: A number to add to the predicted labels.
        threshold: The predictions are probabilities of one class, and this is the cut-off.
        resize: Sample each prediction at its ground truth's size.
        only_common: Leave out ground-truth files that have no prediction.
        gt_suffix: Read only the files whose names end in this, and pair them without it.
        pred_suffix: Likewise.
        executor: Reads and counts the images, in place of threads. Its workers must see the files.
        threads: How many to use; by default, one for each available core.

    Raises:
        InputError: The input cannot be scored. The message names a file and the cause.

    >>> evaluate_semantic([[0, 0], [1, 255]], [[0, 1], [1, 1]])
    <SemanticResult: mIoU=0.500 pixel_accuracy=0.667, images=1 classes=2 findings=0>
    """
    given = locals()
    settings = make_settings(**{name: given[name] for name in signature(make_settings).parameters})
    if all(
        isinstance(side, str | os.PathLike) and Path(side).is_dir() for side in (gt, predictions)
    ):
        prefers = {None: "/", "cityscapes_train_ids": "trainids"}.get(preset, "labelids")
        images = pair_folders(gt, predictions, (gt_suffix, pred_suffix), only_common, prefers)
    else:
        images = _pair_items(
            _items(gt, "the ground truth", settings),
            _items(predictions, "the predictions", settings),
        )
    keep_freed_arrays()
    with limited_to(threads):
        result = _evaluate(images, settings, executor)
    warn_of(result.findings)
    return result


def _items(data: Any, name: str, settings: Settings) -> list[Any]:
    """One path or array for each image."""
    if isinstance(data, str | os.PathLike):
        if Path(data).is_dir():
            raise refusal("unknown-format", f"{data}: it is a folder, and the other input is not")
        return [data]
    if isinstance(data, Iterator | Sequence):
        data = list(data)
        if (
            not data
            or isinstance(data[0], str | os.PathLike)
            or np.ndim(as_array(data[0], name)) > 1
        ):
            return data
    array = as_array(data, name)
    is_coloured = settings.colours and array.shape[-1:] == (3,) and array.dtype == np.uint8
    return list(array) if array.ndim > (3 if is_coloured else 2) else [array]


def _pair_items(truth: list[Any], predicted: list[Any]) -> FilePairs:
    if len(truth) != len(predicted) or not truth:
        problem = f"there are {len(truth):,} true label maps and {len(predicted):,} predicted ones"
        raise refusal(
            "missing-prediction",
            f"{problem}; of logits, take the argmax" if truth and len(truth) == 1 else problem,
        )
    if all(isinstance(item, str | os.PathLike) for item in (*truth, *predicted)):
        return pair_lists(truth, predicted)
    return FilePairs([f"image {index}" for index in range(len(truth))], truth, predicted)


def _evaluate(images: FilePairs, settings: Settings, executor: Executor | None) -> SemanticResult:
    """Single images are scored on the way, by what a few of them suggest that the values mean."""
    count = len(images.names)
    sample = count_images(images, range(0, count, -(-count // IMAGES_SAMPLED)), settings)
    guess = decide(np.concatenate([each.rows for each in sample]), settings)
    tally = Tally(images, settings, guess, executor)
    if (codings := decide(tally.total.rows, settings)) != guess:
        tally = Tally(images, settings, codings, executor)

    def where(side: int, value: int) -> str:
        """This reads the images again, as only errors need it."""
        counted = count_images(images, range(count), settings)
        index = next(i for i, each in enumerate(counted) if value in each.rows[:, side])
        return names_of(images, index)[side]

    evidence = Evidence(tally.total.rows, codings, settings, where, tally.ones_beside_white)
    findings = [*images.findings, *about_palettes(tally.palettes)]
    are_files = all(isinstance(item, str) for item in (*images.truth, *images.predicted))
    kept = images if are_files else FilePairs(images.names, (), ())  # never the caller's arrays
    return SemanticResult(evidence, count, kept, joined(tally.cells), findings)
