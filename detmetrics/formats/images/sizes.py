"""Which images there are and how large: from a folder of them, or from a table of sizes."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detmetrics.findings import InputError, input_error
from detmetrics.formats.csv_tables import IMAGE_HEADINGS, read_table
from detmetrics.formats.images.pillow import any_image_size
from detmetrics.formats.source.files import open_bytes
from detmetrics.formats.source.places import files_under, is_file, is_folder, list_folder
from detmetrics.formats.source.refusals import refusing
from detmetrics.formats.source.twins import LABELS, twin_of
from detmetrics.native import F64Grid
from detmetrics.util import progress
from detmetrics.util.arrays import occurs
from detmetrics.util.ids import Id
from detmetrics.util.names import IMAGE_SUFFIXES, find_images
from detmetrics.util.options import FilePath

EXIF_ORIENTATION = 274
QUARTER_TURNS = (5, 6, 7, 8)
SIZE_COLUMNS = {
    "image": IMAGE_HEADINGS,
    "width": ("imagewidth", "imgwidth", "width", "w"),
    "height": ("imageheight", "imgheight", "height", "h"),
}


class ImageList:
    """The images of a folder, whose headers are read when needed, or those of a table."""

    def __init__(self, path: FilePath, names: list[str] | None = None) -> None:
        """`names` are those of a folder that count, whether or not they are here."""
        self.source, self._may_be_absent = os.fspath(path), names is not None
        if names is not None or is_folder(path):
            self.names = images_under(path) if names is None else names
            self._sizes = np.full((len(self.names), 2), np.nan)
        elif table := read_table(Path(path), SIZE_COLUMNS, lambda roles: len(roles) == 3):
            sizes = np.column_stack([table.numbers("height"), table.numbers("width")])
            if not (sound := ((sizes > 0) & np.isfinite(sizes)).all(axis=1)).all():
                problem = "its width and height must be above 0"
                raise table.fault(int(sound.argmin()), "image", problem)
            size_of = dict(zip(table.cells["image"], sizes.tolist(), strict=True))
            for row, name in enumerate(table.cells["image"]):
                if size_of[name] != sizes[row].tolist():
                    raise table.fault(row, "image", "a later line gives it another size")
            self.names, self._sizes = list(size_of), np.array(list(size_of.values()))
        else:
            problem = "expected a folder of images, or a CSV with the columns image, width, height"
            raise input_error("unknown-format", f"{self.source}: {problem}")

    def keep(self, names: Sequence[Id]) -> None:
        kept = np.flatnonzero(occurs(find_images(names, self.names).clip(-1), len(self.names)))
        self.names, self._sizes = [self.names[index] for index in kept], self._sizes[kept]

    def complete(self, names: Sequence[Id], sizes: F64Grid) -> F64Grid:
        """The heights and widths of these images, with unknown ones filled in where possible."""
        sizes, found = sizes.copy(), find_images(names, self.names)
        wanted = np.isnan(sizes).any(axis=1) & (found >= 0)
        unread = [index for index in found[wanted].tolist() if np.isnan(self._sizes[index, 0])]
        with any_image_size() if unread else contextlib.nullcontext():
            for done, index in enumerate(unread):
                path = f"{self.source}{os.sep}{self.names[index]}"
                if not self._may_be_absent or is_file(path):
                    self._sizes[index] = _upright_size(path)
                progress.report(f"reading {self.source}", done / len(unread))
        sizes[wanted] = self._sizes[found[wanted]]
        return sizes


def images_under(folder: FilePath) -> list[str]:
    return [name for name in files_under(folder) if _is_image(name)]


def _is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def nearby_images(folder: Path, names: Sequence[Id]) -> ImageList | None:
    """The images that belong to a folder of labels, in the places where YOLO's tools keep them."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (links are not followed)
    beside = (folder.parent / name for name in ("images", "JPEGImages", "image_2"))
    places = [twin_of(folder, LABELS, "images"), *beside, folder]
    for place in filter(is_folder, dict.fromkeys(filter(None, places))):
        try:
            images = ImageList(place)
        except InputError:  # a project's folder may hold anything, such as a virtual environment
            names_here = [name for name in list_folder(place)[1] if _is_image(name)]
            images = ImageList(place, names_here)
        if (find_images(names, images.names) >= 0).any():
            return images
    return None


def _upright_size(path: str) -> tuple[int, int]:
    """Height and width as a viewer shows the image, from its header alone."""
    from PIL import Image

    # A damaged image or archive fails in many ways.
    with refusing(path, (Exception,)), open_bytes(path) as file, Image.open(file) as image:
        width, height = image.size
        # Pillow turns a TIFF's size itself, and would decode a whole PNG in search of EXIF data.
        turned = "exif" in image.info and image.getexif().get(EXIF_ORIENTATION) in QUARTER_TURNS
    return (width, height) if turned else (height, width)
