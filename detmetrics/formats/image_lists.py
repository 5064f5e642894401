"""Which images there are and how large: from a folder of them, a table of sizes or an image set."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detmetrics import progress
from detmetrics.findings import Audit, Finding, excerpt, refusal
from detmetrics.formats.csv_tables import IMAGE_HEADINGS, read_table
from detmetrics.formats.files import files_under, read_text, refusing
from detmetrics.formats.names import IMAGE_SUFFIXES, find_images, image_labels
from detmetrics.formats.options import FilePath
from detmetrics.formats.pillow import any_image_size
from detmetrics.native import Bools, F64Grid
from detmetrics.tables import Catalogue, Id

EXIF_ORIENTATION = 274
QUARTER_TURNS = (5, 6, 7, 8)
SIZE_COLUMNS = {
    "image": IMAGE_HEADINGS,
    "width": ("imagewidth", "imgwidth", "width", "w"),
    "height": ("imageheight", "imgheight", "height", "h"),
}
_PRESENCE_FLAG = re.compile(r"\s+(-1|0|1)$")  # in the VOC devkit's sets for single classes


class ImageList:
    """The images of a folder, whose headers are read when needed, or those of a table."""

    def __init__(self, path: FilePath) -> None:
        self.source = os.fspath(path)
        if Path(path).is_dir():
            self.names = [n for n in files_under(Path(path)) if n.lower().endswith(IMAGE_SUFFIXES)]
            self._sizes = np.full((len(self.names), 2), np.nan)
        elif table := read_table(Path(path), SIZE_COLUMNS, lambda roles: len(roles) == 3):
            sizes = np.column_stack([table.numbers("height"), table.numbers("width")])
            for row in np.flatnonzero(~((sizes > 0) & np.isfinite(sizes)).all(axis=1))[:1]:
                raise table.fault(row, "image", "its width and height must be above 0")
            size_of = dict(zip(table.cells["image"], sizes.tolist(), strict=True))
            for row, name in enumerate(table.cells["image"]):
                if size_of[name] != sizes[row].tolist():
                    raise table.fault(row, "image", "a later line gives it another size")
            self.names, self._sizes = list(size_of), np.array(list(size_of.values()))
        else:
            problem = "expected a folder of images, or a CSV with the columns image, width, height"
            raise refusal("unknown-format", f"{self.source}: {problem}")

    def complete(self, names: Sequence[Id], sizes: F64Grid) -> F64Grid:
        """The heights and widths of these images, with unknown ones filled in where possible."""
        sizes, found = sizes.copy(), find_images(names, self.names)
        wanted = np.isnan(sizes).any(axis=1) & (found >= 0)
        unread = [index for index in found[wanted].tolist() if np.isnan(self._sizes[index, 0])]
        with any_image_size() if unread else contextlib.nullcontext():
            for done, index in enumerate(unread):
                self._sizes[index] = _upright_size(f"{self.source}{os.sep}{self.names[index]}")
                progress.report(f"reading {self.source}", done / len(unread))
        sizes[wanted] = self._sizes[found[wanted]]
        return sizes


def nearby_images(folder: Path, names: Sequence[Id]) -> ImageList | None:
    """The images that belong to a folder of labels, in the places where YOLO's tools keep them."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (links are not followed)
    places = [folder.parent / "images", folder.parent / "JPEGImages", folder]
    if folder.parent.name.lower() == "labels":
        places.insert(0, folder.parent.parent / "images" / folder.name)
    for place in filter(Path.is_dir, places):
        images = ImageList(place)
        if (find_images(names, images.names) >= 0).any():
            return images
    return None


def read_image_set(path: FilePath, catalogue: Catalogue) -> tuple[Bools, list[Finding]]:
    """Which of the images a file lists, one name or path on each line."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    named = [(number, line) for number, line in lines if line]
    names = [line for _, line in named]
    if all(map(_PRESENCE_FLAG.search, names)):
        names = [_PRESENCE_FLAG.sub("", name) for name in names]
    found = find_images(names, image_labels(catalogue))
    audit = Audit(os.fspath(path), lambda row: f"line {named[row][0]}")
    if not names:
        audit.add("unknown-format", "error", "the image set is empty")
    audit.flag(
        "unknown-image",
        "warning" if (found >= 0).any() else "error",
        found < 0,
        lambda row: f"names {excerpt(names[row])}, which is no single image of the ground truth",
    )
    audit.stop_on_errors()
    chosen = np.zeros(len(catalogue.image_ids), bool)
    chosen[found[found >= 0]] = True
    return chosen, audit.findings


def _upright_size(path: str) -> tuple[int, int]:
    """Height and width as a viewer shows the image, from its header alone."""
    from PIL import Image

    with refusing(path, (OSError, ValueError, SyntaxError)), Image.open(path) as image:
        width, height = image.size
        # Pillow turns a TIFF's size itself, and would decode a whole PNG in search of EXIF data.
        turned = "exif" in image.info and image.getexif().get(EXIF_ORIENTATION) in QUARTER_TURNS
    return (width, height) if turned else (height, width)
