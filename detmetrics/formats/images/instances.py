"""Instance label images, from files and from arrays. Unlike other label maps they may be stacks."""

import io
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import InputError, input_error
from detmetrics.formats.images.label_maps import (
    MAX_PIXELS,
    NPY_MAGIC,
    TIFF_MAGICS,
    as_label_map,
    read_label_map,
)
from detmetrics.formats.source.files import read_bytes
from detmetrics.formats.source.refusals import refusing
from detmetrics.tables import LabelMap
from detmetrics.util.arrays import as_array
from detmetrics.util.colours import COLOUR

MOST_CHANNELS = 4
ADVICE = "give each object its own whole number, and save the image as PNG, TIFF or .npy"
_THRESHOLD_ADVICE = re.compile(r"; [^;]*--threshold")  # of miou, whose option makes no instances


def load_instances(item: Any, name: str) -> LabelMap:
    """From a path, an array or a tensor. The pixels are unsigned, which counts fastest."""
    try:
        image = _read(item) if isinstance(item, str) else _from_array(as_array(item, name), name)
    except InputError as error:
        if advice := _THRESHOLD_ADVICE.search(message := str(error)):
            raise input_error("not-labels", f"{message[: advice.start()]}; {ADVICE}") from None
        raise
    pixels, no_data = image.pixels, image.no_data
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if no_data and (pixels == no_data).any():
        raise _not_an_id(name, f"it has pixels that it declares to be no data ({no_data})")
    if pixels.dtype.kind == "i":
        if (lowest := pixels.min()) < 0:
            raise _not_an_id(name, f"it has the negative label {lowest}")
        pixels = pixels.view(f"u{pixels.itemsize}")
    if pixels.itemsize == 8 and (highest := int(pixels.max())) >= COLOUR:
        raise input_error("too-large", f"{name}: its label {highest} is not below 2**62")
    return image._replace(pixels=pixels)


def _not_an_id(name: str, problem: str) -> InputError:
    advice = "no pixels can be ignored here, so set them to 0 on both sides"
    return input_error("not-labels", f"{name}: {problem}; {advice}")


def _from_array(array: NDArray[Any], name: str) -> LabelMap:
    pixels = np.atleast_2d(array.squeeze()) if array.ndim > 2 else array
    image = as_label_map(pixels, name, None, may_be_coloured=True)
    is_stack = len(image.shape) == 3 and image.shape[-1] > MOST_CHANNELS
    if not (array.size and (len(image.shape) == 2 or is_stack)):
        problem = f"its shape is {array.shape}, not height x width or depth x height x width"
        raise input_error("not-labels", f"{name}: {problem}; give only the channel with the ids")
    return image


def _read(path: str) -> LabelMap:
    try:
        image = read_label_map(path)
    except InputError:
        if (stack := _read_stack(path)) is None:
            raise
        return _from_array(stack, path)
    # tifffile stores three or four slices as the planes of one colour image.
    if image.coloured and (stack := _read_stack(path)) is not None:
        return _from_array(stack, path)
    return image


def _read_stack(path: str) -> NDArray[Any] | None:
    """The array of a file that has more than two axes, if it is of a kind that can."""
    content = read_bytes(path)
    if content.startswith(NPY_MAGIC):
        if path.endswith("_seg.npy") and b"'|O'" in content.partition(b"\n")[0]:
            problem = "it is a pickle of Cellpose's, and reading one can run any code"
            advice = "have Cellpose save the masks, with --save_png or --save_tif"
            raise input_error("unreadable", f"{path}: {problem}; {advice}")
        with refusing(path, (Exception,)):  # a damaged header fails in many ways
            array: NDArray[Any] = np.load(io.BytesIO(content), allow_pickle=False)
        return array if array.ndim > 2 and array.size <= MAX_PIXELS else None
    return _read_tiff_stack(path, content) if content.startswith(TIFF_MAGICS) else None


def _read_tiff_stack(path: str, content: bytes) -> NDArray[Any] | None:
    import tifffile

    from detmetrics.formats.images.tiff import Tiff

    with refusing(path, (Exception,)):  # a damaged file fails in many ways
        file = tifffile.TiffFile(io.BytesIO(content))
        series, *others = file.series
        is_picture = series.axes == "YXS" or (series.axes == "SYX" and not file.is_shaped)
        if others or is_picture or series.ndim < 3 or Tiff(series.keyframe).lossy_compression:
            return None
    if (pixels := math.prod(series.shape)) > MAX_PIXELS:
        problem = f"it has {pixels:,} pixels, past the limit of {MAX_PIXELS:,}"
        raise input_error("too-large", f"{path}: {problem}")
    with refusing(path, (Exception,)):
        return np.asarray(series.asarray(maxworkers=1))
