"""Counting the pairs of values in images, wherever they come from."""

from typing import NamedTuple

import numpy as np

from detmetrics.findings import InputError, input_error
from detmetrics.native import I64, I64Grid
from detmetrics.semantic.pairs import NO_ROWS, PairCounter
from detmetrics.semantic.presets import VOID
from detmetrics.semantic.settings import LabelSettings
from detmetrics.tables import LabelMap
from detmetrics.util.colours import palette_entries
from detmetrics.util.options import option_name


def aligned(truth: LabelMap, predicted: LabelMap, name: str, may_resize: bool) -> LabelMap:
    """The prediction in the shape of the ground truth. Axes of length 1 make no difference."""
    shapes = truth.shape, predicted.shape
    if shapes[0] == shapes[1] or _squeezed(shapes[0]) == _squeezed(shapes[1]):
        return predicted
    true_batch, batch = (_squeezed(shape[:-2]) for shape in shapes)
    same_batch = min(map(len, shapes)) >= 2 and true_batch == batch
    if may_resize and same_batch and 0 not in shapes[0] + shapes[1]:
        return resized(predicted, shapes[0])
    advice = f"to sample it at the ground truth's size, pass {option_name('resize')}"
    if not same_batch:
        advice = "expected a label for each pixel, or floats for each class; else take the argmax"
    elif shapes[0][-2:] == shapes[1][:-3:-1]:
        advice = f"it looks transposed; if it is not, pass {option_name('resize')}"
    raise wrong_size(truth, predicted, name, advice)


def wrong_size(truth: LabelMap, predicted: LabelMap, name: str, advice: str) -> InputError:
    true_size, size = ("x".join(map(str, side.shape)) for side in (truth, predicted))
    problem = f"its size is {size}, but the ground truth's is {true_size} (height x width)"
    return input_error("wrong-mask-size", f"{name}: {problem}; {advice}")


class Counted(NamedTuple):
    rows: I64Grid
    no_data: tuple[int | None, int | None]  # the value that each side declares so
    channels: int = 0  # if the prediction came as a score for each of so many classes
    bands: I64Grid = NO_ROWS


def count_pair(
    counter: PairCounter, truth: LabelMap, predicted: LabelMap, name: str, settings: LabelSettings
) -> Counted:
    """The maps are aligned."""
    rows = counter.count(truth, predicted, name)
    for side, labels in enumerate((truth, predicted)):
        if labels.palette or labels.no_data is not None:
            rows[:, side] = as_declared(rows[:, side], labels, settings)
    return Counted(rows, (truth.no_data, predicted.no_data))


def as_declared(values: I64, labels: LabelMap, settings: LabelSettings) -> I64:
    """Some of a map's values, with what its file says: their colours, or that they are no data."""
    declared = palette_entries(labels.palette)[values] if labels.palette else values
    if labels.no_data is None or settings.ignore == frozenset():
        return declared
    return np.where(values == labels.no_data, VOID, declared)


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def resized(labels: LabelMap, shape: tuple[int, ...]) -> LabelMap:
    """To this height and width, picking the very pixels that Pillow's NEAREST picks."""
    from PIL import Image

    pixels = labels.pixels
    for axis in (-2, -1):
        places = Image.fromarray(np.arange(labels.shape[axis], dtype=np.int32)[None])
        picked = np.asarray(places.resize((shape[axis], 1), Image.Resampling.NEAREST))[0]
        pixels = pixels.take(picked, axis=axis - labels.coloured)
    return labels._replace(pixels=pixels)
