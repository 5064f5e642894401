"""From two sets of label maps to a result."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from detmetrics import progress, threads
from detmetrics.arrays import as_array
from detmetrics.findings import Finding, refusal, warn_of
from detmetrics.formats.options import ClassNames, spelled
from detmetrics.memory import keep_freed_arrays
from detmetrics.native import I64Grid
from detmetrics.semantic.coding import WHITE, Codings, decide
from detmetrics.semantic.colours import Colours
from detmetrics.semantic.counting import Counted, colours_of, count_image
from detmetrics.semantic.file_pairs import FilePairs, pair_folders, pair_lists
from detmetrics.semantic.mistakes import Evidence
from detmetrics.semantic.pairs import PairCounter, PairCounts
from detmetrics.semantic.result import SemanticResult
from detmetrics.semantic.scores import ImageCells, image_cells, joined
from detmetrics.semantic.settings import AUTO, Ignore, Settings, make_settings
from detmetrics.threads import limited_to

MOST_IMAGES_PER_TASK = 32
IMAGES_SAMPLED = 3
MOST_PALETTES_COMPARED = 16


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
    options = dict(locals())
    for name in (
        "gt",
        "predictions",
        "only_common",
        "gt_suffix",
        "pred_suffix",
        "executor",
        "threads",
    ):
        del options[name]
    settings = make_settings(**options)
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
    sample = _count(images, range(0, count, -(-count // IMAGES_SAMPLED)), settings)
    guess = decide(np.concatenate([each.rows for each in sample]), settings)
    tally = _Tally(images, settings, guess, executor)
    if (codings := decide(tally.total.rows, settings)) != guess:
        tally = _Tally(images, settings, codings, executor)

    def where(side: int, value: int) -> str:
        """This reads the images again, as only errors need it."""
        counted = _count(images, range(count), settings)
        return _names(
            images, next(i for i, each in enumerate(counted) if value in each.rows[:, side])
        )[side]

    evidence = Evidence(tally.total.rows, codings, settings, where, tally.ones_beside_white)
    findings = [*images.findings, *_about_palettes(tally.palettes)]
    are_files = all(isinstance(item, str) for item in (*images.truth, *images.predicted))
    kept = images if are_files else FilePairs(images.names, (), ())  # never the caller's arrays
    return SemanticResult(evidence, count, kept, joined(tally.cells), findings)


def _count(images: FilePairs, indices: range, settings: Settings) -> Iterator[Counted]:
    counter = PairCounter()
    for index in indices:
        threads.stop_if_abandoned()
        items = images.truth[index], images.predicted[index]
        yield count_image(counter, items, _names(images, index), settings)


def _names(images: FilePairs, index: int) -> tuple[str, str]:
    truth, predicted, name = images.truth[index], images.predicted[index], images.names[index]
    return (
        truth if isinstance(truth, str) else f"{name} of the ground truth",
        predicted if isinstance(predicted, str) else f"{name} of the predictions",
    )


def _count_part(
    settings: Settings, codings: Codings, part: tuple[int, FilePairs]
) -> tuple[I64Grid, ImageCells, list[Counted]]:
    first, images = part
    counted = list(_count(images, range(len(images.names)), settings))
    rows = [each.rows for each in counted]
    return np.concatenate(rows), image_cells(rows, codings, first), counted


class _Tally:
    """One pass over all images. What it keeps of each is three numbers for each of its classes."""

    def __init__(
        self, images: FilePairs, settings: Settings, codings: Codings, executor: Executor | None
    ) -> None:
        self.total = PairCounts("the label maps")
        self.cells: list[ImageCells] = []
        self.palettes: dict[bytes, set[int]] = {}  # with the indices in use
        self.ones_beside_white = False

        tasks = threads.batches(len(images.names), MOST_IMAGES_PER_TASK)
        parts = ((task.start, images.part(slice(task.start, task.stop))) for task in tasks)
        count = partial(_count_part, settings, codings)
        with contextlib.closing(threads.stream_on(executor, count, parts, len(tasks))) as batches:
            for rows, cells, counted in batches:
                self.total.add(rows)
                self.cells.append(cells)
                self._note(counted)
                progress.report("reading label maps", len(self.cells) / len(tasks))

    def _note(self, counted: list[Counted]) -> None:
        for rows, palettes in counted:
            if not self.ones_beside_white:
                values = set(rows[:, 0].tolist())
                self.ones_beside_white = not values <= {0, WHITE} and not values <= {0, 1}
            for side, palette in enumerate(palettes):
                if palette and (
                    palette in self.palettes or len(self.palettes) < MOST_PALETTES_COMPARED
                ):
                    self.palettes.setdefault(palette, set()).update(rows[:, side].tolist())


def _about_palettes(palettes: dict[bytes, set[int]]) -> Iterator[Finding]:
    """Whether one colour has two indices, as it does when each file chose its own palette."""
    colours = {palette: colours_of(np.arange(256), palette) for palette in palettes}
    for first, second in itertools.permutations(palettes, 2):
        for index in palettes[first]:
            colour = colours[first][index]
            if (
                colours[second][index] != colour
                and colour in colours[second][list(palettes[second])]
            ):
                message = (
                    "the files' palettes give one colour different indices, and the index is "
                    f"taken as the label; if the colours count, pass {spelled('colors')}"
                )
                yield Finding("palettes-differ", "warning", message)
                return
