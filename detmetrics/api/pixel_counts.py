"""One pass over the images: their totals, and the cells of each."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from detmetrics.formats.images.class_scores import Argmax
from detmetrics.formats.images.label_maps import load_label_map
from detmetrics.native import I64Grid
from detmetrics.semantic.bands import count_bands
from detmetrics.semantic.counting import Counted, aligned, count_pair
from detmetrics.semantic.mapping import WHITE, LabelMapping, LabelMappings
from detmetrics.semantic.pairs import PairCounter, PairCounts
from detmetrics.semantic.scores import ImageTallies, image_tallies
from detmetrics.semantic.settings import LabelSettings
from detmetrics.tables import ImagePairs, LabelMap
from detmetrics.util import progress, threads

MOST_IMAGES_PER_TASK = 32


def load_pair(
    items: Sequence[Any], names: Sequence[str], settings: LabelSettings, is_batch: bool = False
) -> tuple[tuple[LabelMap, LabelMap], int]:
    """The truth and the prediction at its size, and for how many classes that had scores, or 0."""
    truth = load_label_map(items[0], names[0], *settings.reading(0))
    # Channels that are renumbered need not be one for each class.
    count = None if settings.pred_remap or settings.pred_offset else settings.num_classes
    argmax = Argmax(truth.shape, count, settings.resize, settings.threshold is not None, is_batch)
    predicted = load_label_map(items[1], names[1], *settings.reading(1), argmax)
    return (truth, aligned(truth, predicted, names[1], settings.resize)), argmax.channels


def count_images(
    images: ImagePairs,
    indices: range,
    settings: LabelSettings,
    mappings: LabelMappings | None = None,
) -> Iterator[Counted]:
    """Bands are counted only with `mappings`, since they are drawn between classes."""
    counter = PairCounter()
    for index in indices:
        threads.stop_if_abandoned()
        names = images.side_names(index)
        maps, channels = load_pair((images.truth[index], images.predicted[index]), names, settings)
        counted = count_pair(counter, *maps, names[1], settings)
        if settings.boundary and mappings and maps[0].pixels.size:
            counted = counted._replace(
                bands=count_bands(counter, maps, mappings, settings, names[0])
            )
        yield counted._replace(channels=channels) if channels else counted


def _count_part(
    settings: LabelSettings, mappings: LabelMappings, part: tuple[int, ImagePairs]
) -> tuple[I64Grid, ImageTallies, list[Counted]]:
    first, images = part
    counted = list(count_images(images, range(len(images.names)), settings, mappings))
    rows = [each.rows for each in counted]
    bands = [each.bands for each in counted] if settings.boundary else []
    return np.concatenate(rows), image_tallies(rows, bands, mappings, settings, first), counted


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
        self.bands = PairCounts("the label maps")
        self.cells: list[ImageTallies] = []
        self.channels: set[int] = set()  # of the predictions that came as scores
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
                if settings.boundary:
                    self.bands.add(np.concatenate([each.bands for each in counted]))
                progress.report("reading label maps", len(self.cells) / len(tasks))

    def _note(self, counted: list[Counted]) -> None:
        self.channels |= {each.channels for each in counted if each.channels}
        for side, each in itertools.product(range(2), counted):
            if (declared := each.no_data[side]) is not None:
                self.no_data[side].add(declared)
            if not self.one_beside_white[side]:
                values = set(LabelMapping().values(each.rows[:, side]).tolist())
                self.one_beside_white[side] = not values <= {0, WHITE} and not values <= {0, 1}
