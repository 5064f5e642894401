"""One pass over the images: their totals, and the cells of each."""

import contextlib
import itertools
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np

from detmetrics.formats.images.label_maps import load_label_map
from detmetrics.native import I64Grid
from detmetrics.semantic.counting import Counted, count_pair
from detmetrics.semantic.mapping import WHITE, LabelMapping, LabelMappings
from detmetrics.semantic.pairs import PairCounter, PairCounts
from detmetrics.semantic.scores import ImageCells, image_cells
from detmetrics.semantic.settings import LabelSettings
from detmetrics.tables import ImagePairs
from detmetrics.util import progress, threads

MOST_IMAGES_PER_TASK = 32


def count_images(images: ImagePairs, indices: range, settings: LabelSettings) -> Iterator[Counted]:
    counter = PairCounter()
    for index in indices:
        threads.stop_if_abandoned()
        true_name, name = names_of(images, index)
        truth = load_label_map(images.truth[index], true_name, *settings.reading(0))
        predicted = load_label_map(images.predicted[index], name, *settings.reading(1))
        yield count_pair(counter, truth, predicted, name, settings)


def names_of(images: ImagePairs, index: int) -> tuple[str, str]:
    truth, predicted, name = images.truth[index], images.predicted[index], images.names[index]
    return (
        truth if isinstance(truth, str) else f"{name} of the ground truth",
        predicted if isinstance(predicted, str) else f"{name} of the predictions",
    )


def _count_part(
    settings: LabelSettings, mappings: LabelMappings, part: tuple[int, ImagePairs]
) -> tuple[I64Grid, ImageCells, list[Counted]]:
    first, images = part
    counted = list(count_images(images, range(len(images.names)), settings))
    rows = [each.rows for each in counted]
    return np.concatenate(rows), image_cells(rows, mappings, first), counted


class PixelCounts:
    """One pass over all images. What it keeps of each is three numbers for each of its classes."""

    def __init__(
        self,
        images: ImagePairs,
        settings: LabelSettings,
        mappings: LabelMappings,
        executor: Executor | None,
    ) -> None:
        self.total = PairCounts("the label maps")
        self.cells: list[ImageCells] = []
        self.no_data: list[set[int]] = [set(), set()]  # by side: the values declared so
        self.one_beside_white = [False, False]  # by side: whether some image has both, or more

        tasks = threads.batches(len(images.names), MOST_IMAGES_PER_TASK)
        parts = ((task.start, images.part(slice(task.start, task.stop))) for task in tasks)
        count = partial(_count_part, settings, mappings)
        with contextlib.closing(threads.stream_on(executor, count, parts, len(tasks))) as batches:
            for rows, cells, counted in batches:
                self.total.add(rows)
                self.cells.append(cells)
                self._note(counted)
                progress.report("reading label maps", len(self.cells) / len(tasks))

    def _note(self, counted: list[Counted]) -> None:
        for side, each in itertools.product(range(2), counted):
            if (declared := each.no_data[side]) is not None:
                self.no_data[side].add(declared)
            if not self.one_beside_white[side]:
                values = set(LabelMapping().values(each.rows[:, side]).tolist())
                self.one_beside_white[side] = not values <= {0, WHITE} and not values <= {0, 1}
