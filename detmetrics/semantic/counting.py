"""Counting the pairs of values in images, wherever they come from."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from detmetrics.arrays import as_array
from detmetrics.findings import InputError, refusal
from detmetrics.formats.options import spelled
from detmetrics.native import I64, I64Grid
from detmetrics.semantic.colours import packed_pixels
from detmetrics.semantic.label_maps import LabelMap, as_label_map, read_label_map, resized
from detmetrics.semantic.pairs import PairCounter
from detmetrics.semantic.settings import Settings

TRUE_CUT = 0.5  # the threshold is for the predictions; soft ground truth is cut in the middle


class Counted(NamedTuple):
    rows: I64Grid
    palettes: tuple[bytes | None, bytes | None]


def load(item: Any, name: str, side: int, settings: Settings) -> LabelMap:
    """A path or an array, of the ground truth (side 0) or of the predictions."""
    cut = settings.threshold if side or settings.threshold is None else TRUE_CUT
    if isinstance(item, str | os.PathLike):
        return read_label_map(os.fspath(item), cut)
    if hasattr(item, "getpalette"):  # an image of Pillow's
        return as_label_map(np.asarray(item), name, cut, may_be_coloured=True)
    return as_label_map(as_array(item, name), name, cut, may_be_coloured=bool(settings.colours))


def aligned(truth: LabelMap, predicted: LabelMap, name: str, may_resize: bool) -> LabelMap:
    """The prediction in the shape of the ground truth. Axes of length 1 make no difference."""
    shapes = truth.shape, predicted.shape
    if shapes[0] == shapes[1] or _squeezed(shapes[0]) == _squeezed(shapes[1]):
        return predicted
    same_batch = min(map(len, shapes)) >= 2 and _squeezed(shapes[0][:-2]) == _squeezed(
        shapes[1][:-2]
    )
    if may_resize and same_batch and 0 not in shapes[0] + shapes[1]:
        return resized(predicted, shapes[0])
    advice = f"to sample it at the ground truth's size, pass {spelled('resize')}"
    if not same_batch:
        advice = "expected a label for each pixel; of logits, take the argmax"
    elif shapes[0][-2:] == shapes[1][:-3:-1]:
        advice = f"it looks transposed; if it is not, pass {spelled('resize')}"
    raise wrong_size(truth, predicted, name, advice)


def wrong_size(truth: LabelMap, predicted: LabelMap, name: str, advice: str) -> InputError:
    true_size, size = ("x".join(map(str, side.shape)) for side in (truth, predicted))
    problem = f"its size is {size}, but the ground truth's is {true_size} (height x width)"
    return refusal("wrong-mask-size", f"{name}: {problem}; {advice}")


def count_image(
    counter: PairCounter, items: Sequence[Any], names: Sequence[str], settings: Settings
) -> Counted:
    truth, predicted = load(items[0], names[0], 0, settings), load(items[1], names[1], 1, settings)
    rows = counter.count(truth, aligned(truth, predicted, names[1], settings.resize), names[1])
    palettes = truth.palette, predicted.palette
    if not settings.palettes_are_colours:
        return Counted(rows, palettes)
    for side, palette in enumerate(palettes):
        rows[:, side] = through_palette(rows[:, side], palette, settings)
    return Counted(rows, (None, None))


def through_palette(values: I64, palette: bytes | None, settings: Settings) -> I64:
    """A colour mask that was made smaller with a palette has its colours in any order."""
    if not (palette and settings.palettes_are_colours):
        return values
    colours = colours_of(values, palette)
    return colours if set(colours.tolist()) <= set(settings.colours) else values


def colours_of(indices: I64, palette: bytes) -> I64:
    """Packed colours. An index past the palette's end is black."""
    entries = np.frombuffer(palette.ljust(3 * 256, b"\0"), np.uint8, 3 * 256).reshape(-1, 3)
    return packed_pixels(entries[indices])


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]
