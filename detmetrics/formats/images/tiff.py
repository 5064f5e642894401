"""TIFF files as they are stored. Pillow would show them instead: inverted, scaled or swapped."""

import io
import logging
from typing import Any, NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # or its remarks go to stderr

GDAL_NODATA = 42113
LOSSLESS = (
    "NONE", "CCITTRLE", "CCITTFAX3", "CCITTFAX4", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS",
    "LZMA", "ZSTD", "ZSTD_DEPRECATED", "PNG",
)  # fmt: skip


class Tiff(NamedTuple):
    page: Any

    @property
    def bands(self) -> int:
        """Besides any alpha channel."""
        alphas = sum(kind != tifffile.EXTRASAMPLE.UNSPECIFIED for kind in self.page.extrasamples)
        return int(self.page.samplesperpixel - min(alphas, 1))

    @property
    def holds_scores(self) -> bool:
        """A band of floats for each class. Writers tend to call the last of four alpha."""
        return self.bands > 1 and self.page.dtype.kind == "f"

    @property
    def pixel_count(self) -> int:
        """Each band of scores counts, as it takes as much memory as a label map."""
        return int(self.page.size // (1 if self.holds_scores else self.page.samplesperpixel))

    @property
    def lossy_compression(self) -> str | None:
        name = tifffile.COMPRESSION(self.page.compression).name
        return None if name in LOSSLESS else name

    @property
    def no_data(self) -> float | None:
        tag = self.page.tags.get(GDAL_NODATA)
        return float(tag.value.replace(",", ".")) if tag and tag.value.strip() else None

    @property
    def palette(self) -> bytes | None:
        if self.page.photometric != tifffile.PHOTOMETRIC.PALETTE or self.page.bitspersample > 8:
            return None
        colours = self.page.colormap.T
        return bytes((colours >> 8 if colours.max() > 255 else colours).astype(np.uint8).ravel())

    def pixels(self) -> NDArray[Any]:
        """Height x width, and then any channels."""
        pixels = self.page.asarray(maxworkers=1)
        return (
            np.moveaxis(pixels, self.page.axes.index("S"), -1) if "S" in self.page.axes else pixels
        )


def open_tiff(content: bytes, may_hold_scores: bool = False) -> Tiff:
    """Its one image, among any overviews and transparency masks."""
    pages: Any = tifffile.TiffFile(io.BytesIO(content)).pages
    first, *others = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if others or first.imagedepth > 1:
        raise ValueError("it holds several pages or frames; save each as a file")
    tiff = Tiff(first)
    if tiff.bands not in (1, 3) and not (may_hold_scores and tiff.holds_scores):
        raise ValueError(
            f"it has {tiff.bands} bands; save one label for each pixel, such as their argmax"
        )
    return tiff
