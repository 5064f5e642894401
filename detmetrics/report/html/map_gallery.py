"""The worst label maps: truth, prediction and where they differ."""

import colorsys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from detmetrics.api.pixel_counts import load_pair
from detmetrics.native import F64, I64Grid
from detmetrics.report.html.page import Card, Gallery
from detmetrics.report.html.pictures import Photographs, embedded
from detmetrics.semantic.counting import as_declared, resized
from detmetrics.semantic.presets import VOID
from detmetrics.semantic.result import SemanticResult
from detmetrics.util import threads
from detmetrics.util.colours import packed_pixels
from detmetrics.util.export import distinct_names
from detmetrics.util.figures import GRID, INK, RED

WORST_IMAGES, MOST_IMAGES = 12, 24
LONGEST_SIDE = 360
MOST_MIX_UPS = 3
GOLDEN_TURN = 0.618034  # puts each hue far from those before it
IGNORED = "#ffffff"
DIFFERENCE = (("ignored", IGNORED), ("right", GRID), ("wrong", RED))


def _hue(index: int) -> str:
    saturation, value = 0.65 - 0.25 * (index % 2), 0.95 - 0.15 * (index % 3)
    rgb = colorsys.hsv_to_rgb(index * GOLDEN_TURN % 1, saturation, value)
    return "#" + bytes(int(255 * channel) for channel in rgb).hex()


CLASS_COLOURS = (INK, *map(_hue, range(254)))  # further classes start again


def map_gallery(result: SemanticResult, photographs: Photographs) -> Gallery:
    """Label maps that came as arrays are not kept, so they have none."""
    files, names = result.images, distinct_names(result.per_class)
    mean_ious = result.image_scores()[:, 0]
    chosen = _worst(result, mean_ious) if files.truth else []

    def card(task: tuple[int, Path | None]) -> Card:
        image, path = task
        truth, predicted, size = _labels(result, image)
        is_wrong = (truth != predicted) & (truth != VOID)
        pictures = {
            "truth": _painted(truth),
            "prediction": _painted(predicted),
            "difference": _in_colours((truth != VOID) + 1 * is_wrong, [c for _, c in DIFFERENCE]),
        }
        if path and (photograph := photographs.open(path, size)):
            pictures = {"image": photograph.resize(truth.shape[::-1])} | pictures
        mix_ups = _mix_ups(truth[is_wrong], predicted[is_wrong], len(names))
        kinds = [f"{names[true]} as {[*names, 'no class'][said]}" for true, said in mix_ups]
        present = np.unique([truth, predicted]).tolist()
        return Card(
            f"{files.names[image]}: mIoU {mean_ious[image]:.3f}",
            ", ".join(kinds),
            [(names[k], CLASS_COLOURS[k % len(CLASS_COLOURS)]) for k in present if k != VOID],
            [(caption, embedded(picture)) for caption, picture in pictures.items()],
            [names[label] for label in present if label != VOID],
            kinds,
        )

    paths = photographs.find([files.names[image] for image in chosen])
    cards = threads.run("drawing", card, list(zip(chosen, paths, strict=True)))
    return Gallery(cards, DIFFERENCE, wide=True)


def _worst(result: SemanticResult, mean_ious: F64) -> list[int]:
    cells, ious = result.by_image, result.matrix.per_class()["IoU"]
    tp, actual, predicted = cells.pixels.T.astype(np.int64)
    wrong = actual + predicted - 2 * tp
    order = np.lexsort([-wrong, cells.classes, ious[cells.classes]])
    of_classes = cells.images[order[np.diff(cells.classes[order], prepend=-1) != 0]]
    images = dict.fromkeys([*np.argsort(mean_ious, kind="stable")[:WORST_IMAGES], *of_classes])
    return [int(image) for image in images if mean_ious[image] < 1][:MOST_IMAGES]


def _labels(result: SemanticResult, image: int) -> tuple[I64Grid, I64Grid, tuple[int, ...]]:
    """Both sides as classes at the size at which they are shown, and the truth's own size."""
    paths, settings = (result.images.truth[image], result.images.predicted[image]), result.settings
    maps, _ = load_pair(paths, paths, settings)
    size = (1, 1, *maps[0].shape)[-2:]
    shape = tuple(-(-side * min(LONGEST_SIDE, max(size)) // max(size)) for side in size)

    def classes(side: int) -> I64Grid:
        small = resized(maps[side], shape).flat[: shape[0] * shape[1]].astype(np.int64)
        values = packed_pixels(small) if maps[side].coloured else small
        raw, places = np.unique(values, return_inverse=True)
        raw = as_declared(raw, maps[side], settings)
        labels = result.mappings.side(side).labels(raw)
        # A prediction may hold anything where the truth is ignored.
        labels = np.where((labels >= 0) & (labels < len(result.class_names)), labels, VOID)
        return labels[places].reshape(shape)

    return classes(0), classes(1), size


def _mix_ups(truth: NDArray[Any], predicted: NDArray[Any], classes: int) -> list[tuple[int, int]]:
    """The commonest pairs. A prediction of no class comes after the last one."""
    keys = truth * (classes + 1) + np.where(predicted == VOID, classes, predicted)
    keys, pixels = np.unique(keys, return_counts=True)
    return [divmod(key, classes + 1) for key in keys[np.argsort(-pixels)[:MOST_MIX_UPS]].tolist()]


def _painted(labels: I64Grid) -> Image.Image:
    indices = np.where(labels == VOID, len(CLASS_COLOURS), labels % len(CLASS_COLOURS))
    return _in_colours(indices, [*CLASS_COLOURS, IGNORED])


def _in_colours(indices: NDArray[Any], colours: list[str]) -> Image.Image:
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette([channel for colour in colours for channel in ImageColor.getrgb(colour)])
    return picture
