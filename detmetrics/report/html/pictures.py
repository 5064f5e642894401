"""The user's photographs, and pictures as a page embeds them."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from detmetrics.findings import Finding, about_names
from detmetrics.formats.images.label_maps import MAX_PIXELS
from detmetrics.formats.images.pillow import any_image_size
from detmetrics.formats.images.sizes import ImageList
from detmetrics.report.html.page import data_url
from detmetrics.util.ids import Id
from detmetrics.util.names import find_images
from detmetrics.util.options import FilePath

JPEG_QUALITY = 78
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "JPEG2000")


class Photographs:
    """A report goes without those that are missing or unreadable, and says so."""

    def __init__(self, folder: FilePath | None) -> None:
        self._folder = Path(folder) if folder is not None and Path(folder).is_dir() else None
        self._names = [] if folder is None else ImageList(folder).names
        self._lacking: list[str] = []

    def find(self, names: Sequence[Id]) -> list[Path | None]:
        if self._folder is None:
            return [None] * len(names)
        found = find_images(names, self._names).tolist()
        self._lacking += [str(name) for name, index in zip(names, found, strict=True) if index < 0]
        return [self._folder / self._names[index] if index >= 0 else None for index in found]

    def open(self, path: Path, labelled_size: Sequence[float]) -> Image.Image | None:
        """Upright, unless only the stored pixels have the height and width that were labelled."""
        try:
            with any_image_size(), Image.open(path, formats=FORMATS) as stored:
                if stored.width * stored.height > MAX_PIXELS:
                    raise ValueError("too large")
                upright = ImageOps.exif_transpose(stored)
                as_stored = upright.size != stored.size == tuple(labelled_size[::-1])
                return _in_colour(stored if as_stored else upright)
        except (OSError, ValueError, SyntaxError):
            self._lacking.append(path.name)
            return None

    def findings(self) -> list[Finding]:
        message = "the gallery goes without images that are missing or unreadable"
        lacking = sorted(self._lacking)
        return [about_names("image-not-shown", message, lacking)] if lacking else []


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # more than 8 bits of grey, which Pillow would clip
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        image = Image.fromarray((values - values.min()) * (255 / (np.ptp(values) or 1)))
    return image.convert("RGB")


def embedded(picture: Image.Image) -> str:
    """A palette picture keeps its exact colours."""
    content, kind = io.BytesIO(), "png" if picture.mode == "P" else "jpeg"
    picture.info.clear()  # a photograph's comments and profile are not ours to pass on
    picture.save(content, kind, quality=JPEG_QUALITY)
    return data_url(kind, content.getvalue())
