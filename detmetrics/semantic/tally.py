"""One pass over the images: their totals, the cells of each, and their palettes."""

import contextlib
import itertools
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np

from detmetrics import progress, threads
from detmetrics.findings import Finding
from detmetrics.formats.options import spelled
from detmetrics.native import I64Grid
from detmetrics.semantic.coding import WHITE, Codings
from detmetrics.semantic.counting import Counted, colours_of, count_image
from detmetrics.semantic.file_pairs import FilePairs
from detmetrics.semantic.pairs import PairCounter, PairCounts
from detmetrics.semantic.scores import ImageCells, image_cells
from detmetrics.semantic.settings import Settings

MOST_IMAGES_PER_TASK = 32
MOST_PALETTES_COMPARED = 16


def count_images(images: FilePairs, indices: range, settings: Settings) -> Iterator[Counted]:
    counter = PairCounter()
    for index in indices:
        threads.stop_if_abandoned()
        items = images.truth[index], images.predicted[index]
        yield count_image(counter, items, names_of(images, index), settings)


def names_of(images: FilePairs, index: int) -> tuple[str, str]:
    truth, predicted, name = images.truth[index], images.predicted[index], images.names[index]
    return (
        truth if isinstance(truth, str) else f"{name} of the ground truth",
        predicted if isinstance(predicted, str) else f"{name} of the predictions",
    )


def _count_part(
    settings: Settings, codings: Codings, part: tuple[int, FilePairs]
) -> tuple[I64Grid, ImageCells, list[Counted]]:
    first, images = part
    counted = list(count_images(images, range(len(images.names)), settings))
    rows = [each.rows for each in counted]
    return np.concatenate(rows), image_cells(rows, codings, first), counted


class Tally:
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


def about_palettes(palettes: dict[bytes, set[int]]) -> Iterator[Finding]:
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
