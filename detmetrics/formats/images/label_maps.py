"""Label maps, from files and from arrays."""

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import InputError, input_error
from detmetrics.formats.files import read_bytes, refusing
from detmetrics.formats.images import png
from detmetrics.formats.images.pillow import any_image_size
from detmetrics.tables import LabelMap
from detmetrics.util.arrays import as_array
from detmetrics.util.options import option_name

MAX_PIXELS = 1 << 28
SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".npy", ".gif", ".pgm", ".webp", ".jpg", ".jpeg")
PILLOW_FORMATS = ["PNG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG"]
NPY_MAGIC = b"\x93NUMPY"
TIFF_BITS_PER_SAMPLE = 258


def load_label_map(
    item: Any, name: str, cut: float | None = None, may_be_coloured: bool = False
) -> LabelMap:
    """From a path, an array, a tensor or an image of Pillow's."""
    if isinstance(item, str | os.PathLike):
        return read_label_map(os.fspath(item), cut)
    if hasattr(item, "getpalette"):
        return as_label_map(np.asarray(item), name, cut, may_be_coloured=True)
    return as_label_map(as_array(item, name), name, cut, may_be_coloured)


def read_label_map(path: str, cut: float | None = None) -> LabelMap:
    """`cut` turns probabilities into 0 and 1, and is what allows a lossy format."""
    content = read_bytes(path)
    try:
        if content.startswith(png.SIGNATURE):
            image = png.parse_png(content)
            _check_size(path, image.height * image.width)
            if image.decodable:
                return LabelMap(png.decode_png(image), image.colour_type == png.RGB, image.palette)
            if image.depth == 16:
                raise ValueError("16-bit PNG files are read only if they are plain grey")
            return _read_with_pillow(path, content, cut, image.depth)
        if content.startswith(NPY_MAGIC):
            return _read_npy(path, content, cut)
    except InputError:
        raise
    except ValueError as error:
        raise input_error("unreadable", f"{path}: cannot be read: {error}") from None
    return _read_with_pillow(path, content, cut, None)


def as_label_map(
    array: NDArray[Any], name: str, cut: float | None, may_be_coloured: bool
) -> LabelMap:
    if array.dtype.kind not in "biuf":
        problem = f"expected integer labels, not values of type {array.dtype}"
        raise input_error("wrong-type", f"{name}: {problem}")
    if array.dtype.kind == "f":
        array = _from_floats(array, name, cut)
    if may_be_coloured and array.ndim > 2 and array.shape[-1] == 3 and array.dtype == np.uint8:
        return LabelMap(array, coloured=True)
    return LabelMap(array)


def _from_floats(array: NDArray[Any], name: str, cut: float | None) -> NDArray[Any]:
    if not np.isfinite(array).all():
        raise input_error("not-finite", f"{name}: it holds NaN or infinity")
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    if (whole == array).all():
        return whole
    if cut is None:
        advice = (
            f"for probabilities pass {option_name('threshold', 0.5)}; of logits, take the argmax"
        )
        raise input_error("not-labels", f"{name}: its values are not whole numbers; {advice}")
    if cut >= 1 and array.max() <= 1:
        problem = "its values stay within 1, so give a threshold below 1"
        raise input_error("not-labels", f"{name}: {problem}")
    return array > (255 * cut if array.max() > 1 and array.min() >= 0 and cut < 1 else cut)


def _read_npy(path: str, content: bytes, cut: float | None) -> LabelMap:
    with refusing(path, (Exception,)):  # a damaged header fails in many ways
        array = np.load(io.BytesIO(content), allow_pickle=False)
    _check_size(path, array.size)
    pixels = np.atleast_2d(array.squeeze() if array.ndim > 2 else array)
    labels = as_label_map(pixels, path, cut, may_be_coloured=True)
    if len(labels.shape) != 2:
        problem = f"its shape is {array.shape}, not height x width; of logits, take the argmax"
        raise input_error("not-labels", f"{path}: {problem}")
    return labels


def _read_with_pillow(path: str, content: bytes, cut: float | None, depth: int | None) -> LabelMap:
    from PIL import Image

    with any_image_size(), refusing(path, (Exception,)):  # each decoder fails in its own way
        image = Image.open(io.BytesIO(content), formats=PILLOW_FORMATS)
    _check_size(path, image.height * image.width)
    if image.format in ("JPEG", "MPO") and cut is None:
        problem = "it is a JPEG file, whose compression changes labels; save masks as PNG"
        advice = f"or for black and white ones pass {option_name('threshold', 0.5)}"
        raise input_error("not-labels", f"{path}: {problem}, {advice}")
    with any_image_size(), refusing(path, (Exception,)):
        if getattr(image, "n_frames", 1) > 1:
            raise ValueError("it holds several pages or frames; save each as a file")
        if image.format == "TIFF":
            depth = np.max(image.getexif().get(TIFF_BITS_PER_SAMPLE, 1))
        pixels = np.asarray(image)
    if image.mode == "P":
        return LabelMap(pixels, palette=bytes(image.getpalette() or ()))
    if image.mode == "L" and depth in (2, 4):  # Pillow stretches these to 0..255
        pixels = pixels // (255 // (2**depth - 1))
    if image.mode in ("LA", "RGBA"):
        pixels = _without_alpha(path, pixels)
    elif pixels.ndim > 2 and (image.mode != "RGB" or (depth or 8) > 8):
        raise input_error("unreadable", f"{path}: only grey, palette and 8-bit RGB images are read")
    return as_label_map(pixels, path, cut, may_be_coloured=True)


def _without_alpha(path: str, pixels: NDArray[Any]) -> NDArray[Any]:
    colours, alpha = pixels[..., :-1], pixels[..., -1]
    if alpha.min() < alpha.max() and (colours == colours[0, 0]).all():
        problem = "its mask is in the alpha channel; save that channel as a grey image"
        raise input_error("not-labels", f"{path}: {problem}")
    return colours if colours.shape[-1] == 3 else colours[..., 0]


def _check_size(path: str, pixels: int) -> None:
    if pixels > MAX_PIXELS:
        problem = f"it has {pixels:,} pixels, past the limit of {MAX_PIXELS:,}"
        raise input_error("too-large", f"{path}: {problem}")
    if pixels == 0:
        raise input_error("unreadable", f"{path}: it has no pixels")
