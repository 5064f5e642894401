"""Boundary IoU counts only the pixels of a class that lie near its edge: its band."""

import math

import numpy as np

from detmetrics.findings import bad_option
from detmetrics.geometry.boundaries import band_depths
from detmetrics.native import U16, I64Grid
from detmetrics.semantic.band_kernels import clear_interiors
from detmetrics.semantic.counting import as_declared
from detmetrics.semantic.mapping import LabelMapping, LabelMappings
from detmetrics.semantic.pairs import PairCounter
from detmetrics.semantic.presets import VOID
from detmetrics.semantic.settings import MAX_CLASSES, LabelSettings
from detmetrics.tables import LabelMap
from detmetrics.util.colours import packed_pixels
from detmetrics.util.options import option_name

IGNORED, NO_CLASS = MAX_CLASSES + 1, 0  # beside the classes, which count from 1 here


def count_bands(
    counter: PairCounter,
    maps: tuple[LabelMap, LabelMap],
    mappings: LabelMappings,
    settings: LabelSettings,
    name: str,
) -> I64Grid:
    """Rows of (true class, predicted class, pixels), with -1 for a side outside every band."""
    height, width = _plane(maps[0].shape, name)
    reach = int(band_depths([(height, width)])[0])
    truth, predicted = (_classes(maps[side], mappings.side(side), settings) for side in range(2))
    # Both sides end where the ignored pixels begin, so that a right prediction scores 1.
    is_scored = truth != IGNORED
    truth *= is_scored
    predicted *= is_scored & (predicted != IGNORED)
    rows = counter.count(_bands(truth, width, reach), _bands(predicted, width, reach), name)
    return rows - np.array([1, 1, 0])


def _plane(shape: tuple[int, ...], name: str) -> tuple[int, int]:
    """Height and width, without any axis for a single channel."""
    height, width = (1, 1, *(shape[:-1] if len(shape) > 2 and shape[-1] == 1 else shape))[-2:]
    if width < 2 or height * width != math.prod(shape):
        problem = f"needs single images of height x width, and {name} has the shape {shape}"
        raise bad_option(f"{option_name('boundary')} {problem}")
    return height, width


def _classes(labels: LabelMap, mapping: LabelMapping, settings: LabelSettings) -> U16:
    """Of each pixel. Values that mean one class have no edge between them."""
    pixels = labels.flat
    changes = pixels[1:] != pixels[:-1]
    starts = np.flatnonzero(np.append(True, changes.any(axis=1) if labels.coloured else changes))
    values = packed_pixels(pixels[starts]) if labels.coloured else pixels[starts].astype(np.int64)
    of_runs = mapping.labels(as_declared(values, labels, settings))
    is_class = (of_runs >= 0) & (of_runs < MAX_CLASSES)
    numbers = np.select([is_class, of_runs == VOID], [of_runs + 1, IGNORED], NO_CLASS)
    return numbers.astype(np.uint16).repeat(np.diff(starts, append=len(pixels)))


def _bands(classes: U16, width: int, reach: int) -> LabelMap:
    bands = classes.copy()
    clear_interiors(classes, len(classes) // width, reach, np.zeros(width, np.int32), bands)
    return LabelMap(bands)
