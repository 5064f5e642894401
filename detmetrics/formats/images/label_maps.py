"""Label maps, from files and from arrays."""

import io
import math
import os
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import InputError, input_error
from detmetrics.formats.images import png
from detmetrics.formats.images.class_scores import GLANCE, Argmax
from detmetrics.formats.images.pillow import any_image_size
from detmetrics.formats.source.files import read_bytes
from detmetrics.formats.source.refusals import refusing
from detmetrics.formats.source.streams import ZIP_MAGICS, open_source
from detmetrics.tables import LabelMap
from detmetrics.util.arrays import as_array
from detmetrics.util.options import option_name

MAX_PIXELS = 1 << 28
SUFFIXES = (
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".npy",
    ".npz",
    ".gif",
    ".pgm",
    ".webp",
    ".jpg",
    ".jpeg",
)
PILLOW_FORMATS = ["PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG"]
NPY_MAGIC = b"\x93NUMPY"
TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
NO_DATA = -9999  # stands in for a no-data value that is no integer
PROBABILITY_SLACK = 0.5  # rounding and smooth resizing take probabilities beyond 0 and 1
FEWEST_ONE_HOT_PIXELS = 64  # for a coincidence to be out of the question


def load_label_map(
    item: Any,
    name: str,
    cut: float | None = None,
    may_be_coloured: bool = False,
    num_classes: int | None = None,
    argmax: Argmax | None = None,
) -> LabelMap:
    """From a path, an array, a tensor or an image of Pillow's. With `argmax`, also from scores."""
    if isinstance(item, str | os.PathLike):
        return read_label_map(os.fspath(item), cut, argmax)
    if hasattr(item, "getpalette"):
        return as_label_map(np.asarray(item), name, cut, may_be_coloured=True)
    array = without_one_hot(as_array(item, name), name, num_classes)
    array = argmax.labels(array, name) if argmax else array
    return as_label_map(array, name, cut, may_be_coloured)


def read_label_map(path: str, cut: float | None = None, argmax: Argmax | None = None) -> LabelMap:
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
        if content.startswith(ZIP_MAGICS):  # .npz is an archive of .npy files
            with open_source(path) as source:
                content = source.read_whole()
        if content.startswith(NPY_MAGIC):
            return _read_npy(path, content, cut, argmax)
        if content.startswith(TIFF_MAGICS):
            return _read_tiff(path, content, cut, argmax)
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
            f"for probabilities of one class pass {option_name('threshold', 0.5)}, and for its "
            "logits a threshold of 0"
        )
        raise input_error("not-labels", f"{name}: its values are not whole numbers; {advice}")
    lowest, highest = array.min(), array.max()
    if cut >= 1 and highest <= 1:
        problem = "its values stay within 1, so give a threshold below 1"
        raise input_error("not-labels", f"{name}: {problem}")
    if not 0 < cut < 1 or max(-lowest, highest - 1) <= PROBABILITY_SLACK:
        return array > cut
    # Grey levels or logits, as only all images together can tell. Each keeps its side of the cut.
    # What exceeds it only as a probability stays above 1, so that it cannot pass for background.
    below = np.where(array > cut, np.maximum(array, min(2, 255 * cut)), array)
    rounded = np.where(array > 255 * cut, np.ceil(array), np.trunc(below))
    return np.clip(rounded.astype(np.float64), -(2**30), 2**30).astype(np.int32)


def without_one_hot(array: NDArray[Any], name: str, num_classes: int | None) -> NDArray[Any]:
    """The labels, if the array has an axis of classes along which each pixel has a single 1."""
    for axis in (-3, -1) if array.ndim > 2 and array.dtype.kind in "biuf" else ():
        if not _may_be_class_axis(array.shape, axis, num_classes):
            continue
        by_class, is_batch = np.moveaxis(array, axis, -1), array.ndim > 3
        is_declared = is_batch and bool(num_classes) and axis == -3
        # Most arrays end here, after a look at one pixel, or at one image of a batch.
        if is_batch:
            may_be = is_declared or np.count_nonzero(by_class[0], axis=-1).max() <= 1
        else:
            may_be = by_class[0, 0].sum() == 1
        if not (may_be and _is_binary(array)):
            continue
        ones = np.count_nonzero(by_class, axis=-1)
        if (ones == 1).all():
            return by_class.argmax(axis=-1)
        # The slices of a volume overlap, and the channels of classes hardly do.
        channels_in_use = by_class.any(axis=tuple(range(array.ndim - 1))).sum()
        are_apart = ones.max() == 1 and channels_in_use > 1
        if is_declared or (is_batch and are_apart):
            problem = f"its shape is {array.shape}, with a binary mask for each class"
            advice = "give one label for each pixel, and 255 where it does not count"
            raise input_error(
                "not-labels", f"{name}: {problem}, and those overlap or leave gaps; {advice}"
            )
    return array


def _may_be_class_axis(shape: tuple[int, ...], axis: int, num_classes: int | None) -> bool:
    length, is_batch = shape[axis], len(shape) > 3
    if length < 2 or math.prod(shape) < (1 if is_batch else FEWEST_ONE_HOT_PIXELS * length):
        return False
    if num_classes:
        return length == num_classes
    return is_batch or axis == -3 or length < min(shape[:2])


def _is_binary(array: NDArray[Any]) -> bool:
    return all(((part == 0) | (part == 1)).all() for part in (array.flat[:GLANCE], array))


def _read_tiff(path: str, content: bytes, cut: float | None, argmax: Argmax | None) -> LabelMap:
    from detmetrics.formats.images.tiff import open_tiff

    with refusing(path, (Exception,)):  # a damaged file fails in many ways
        tiff = open_tiff(content, may_hold_scores=argmax is not None)
        compression, no_data, palette = tiff.lossy_compression, tiff.no_data, tiff.palette
    _check_size(path, tiff.pixel_count)
    if compression:
        _require_cut(path, f"a TIFF file with {compression} compression, which", cut)
    with refusing(path, (Exception,)):
        pixels = tiff.pixels()
    if argmax and tiff.holds_scores:
        if no_data is not None and (pixels == no_data).all(axis=-1).any():
            problem = "some pixels have no data in place of scores; save one label for each pixel"
            raise input_error("not-labels", f"{path}: {problem}")
        pixels, no_data = argmax.labels(pixels, path, axis=2), None
    if pixels.ndim > 2:
        return _from_channels(path, pixels, cut)
    if no_data is None or pixels.dtype.kind != "f":
        whole = int(no_data) if no_data is not None and no_data.is_integer() else None
        return as_label_map(pixels, path, cut, False)._replace(palette=palette, no_data=whole)
    with np.errstate(over="ignore"):
        missing = np.isnan(pixels) if math.isnan(no_data) else pixels == pixels.dtype.type(no_data)
    labels = as_label_map(np.where(missing, 0, pixels), path, cut, False).pixels
    stand_in = int(no_data) if no_data.is_integer() and abs(no_data) < 2**31 else NO_DATA
    return LabelMap(np.where(missing, np.int32(stand_in), labels), no_data=stand_in)


def _read_npy(path: str, content: bytes, cut: float | None, argmax: Argmax | None) -> LabelMap:
    with refusing(path, (Exception,)):  # a damaged header fails in many ways
        array = np.load(io.BytesIO(content), allow_pickle=False)
    _check_size(path, array.size)
    pixels = np.atleast_2d(array.squeeze() if array.ndim > 2 else array)
    pixels = without_one_hot(pixels[None], path, None)[0] if pixels.ndim == 3 else pixels
    pixels = argmax.labels(pixels, path) if argmax else pixels
    labels = as_label_map(pixels, path, cut, may_be_coloured=True)
    if len(labels.shape) != 2:
        problem = f"its shape is {array.shape}, not height x width; of logits, take the argmax"
        raise input_error("not-labels", f"{path}: {problem}")
    return labels


def _read_with_pillow(path: str, content: bytes, cut: float | None, depth: int | None) -> LabelMap:
    from PIL import Image, UnidentifiedImageError

    with any_image_size(), refusing(path, (Exception,)):  # each decoder fails in its own way
        try:
            image = Image.open(io.BytesIO(content), formats=PILLOW_FORMATS)
        except UnidentifiedImageError:
            raise ValueError("it is damaged, or no image of a kind that is read") from None
    _check_size(path, image.height * image.width)
    if image.format in ("JPEG", "MPO"):
        _require_cut(path, "a JPEG file, whose compression", cut)
    if image.format == "WEBP" and _is_lossy_webp(content):
        _require_cut(path, "a lossy WebP file, whose compression", cut)
    highest = 2**depth - 1 if image.mode == "L" and depth else None
    if image.format == "PPM" and image.tile[0].codec_name.startswith("ppm") and image.mode != "1":
        highest = cast(Any, image.tile[0].args)[-1]
    with any_image_size(), refusing(path, (Exception,)):
        if getattr(image, "n_frames", 1) > 1:
            raise ValueError("it holds several pages or frames; save each as a file")
        pixels = np.asarray(image)
    if image.mode == "P":
        return LabelMap(pixels, palette=bytes(image.getpalette() or ()))
    if highest and highest != (
        white := 65535 if image.mode == "I" else 255
    ):  # Pillow stretches to it
        pixels = (
            (pixels * (highest / white))
            .round()
            .astype(pixels.dtype if highest < white else np.int32)
        )
    if image.mode == "CMYK":
        raise _not_grey_or_rgb(path)
    return (
        _from_channels(path, pixels, cut)
        if pixels.ndim > 2
        else as_label_map(pixels, path, cut, False)
    )


def _is_lossy_webp(content: bytes) -> bool:
    """By the chunk that holds its pixels."""
    at = len(b"RIFFsizeWEBP")
    while (kind := content[at : at + 4]) not in (b"VP8 ", b"VP8L", b""):
        length = int.from_bytes(content[at + 4 : at + 8], "little")
        at += 8 + length + length % 2
    return kind != b"VP8L"


def _require_cut(path: str, what: str, cut: float | None) -> None:
    """A threshold undoes what a lossy encoding does to black and white."""
    if cut is None:
        advice = (
            f"save masks as PNG, or for black and white ones pass {option_name('threshold', 0.5)}"
        )
        raise input_error("not-labels", f"{path}: it is {what} changes labels; {advice}")


def _from_channels(path: str, pixels: NDArray[Any], cut: float | None) -> LabelMap:
    if pixels.shape[-1] in (2, 4):
        pixels = _without_alpha(path, pixels)
    if pixels.ndim > 2 and pixels.dtype != np.uint8:
        raise _not_grey_or_rgb(path)
    return as_label_map(pixels, path, cut, may_be_coloured=True)


def _not_grey_or_rgb(path: str) -> InputError:
    return input_error("unreadable", f"{path}: only grey, palette and 8-bit RGB images are read")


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
