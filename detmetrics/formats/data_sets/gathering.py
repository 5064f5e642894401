"""The labels of a split that is made of several folders, or that lists its images."""

import collections
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from detmetrics.findings import excerpt, input_error, listing
from detmetrics.formats.data_sets.locating import Starts, absolute, labels_folders_of, parts_of
from detmetrics.formats.images.sizes import ImageList, images_under
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files
from detmetrics.formats.source.files import read_text, suffix_of, without_suffix
from detmetrics.formats.source.places import is_file, is_folder
from detmetrics.formats.source.twins import as_spelled_here
from detmetrics.formats.table import GT, TEXT
from detmetrics.util.names import IMAGE_SUFFIXES


class SplitPart(NamedTuple):
    """A folder of images, or a text file that lists some."""

    images: Path
    labels: Path | None = None  # of a folder


class FolderPair(NamedTuple):
    images: Path
    image_names: list[str]
    labels: Path
    label_names: list[str]


def gather_labels(source: Path, parts: list[SplitPart], starts: Starts) -> LabelFiles:
    """The images are named from the folder that they all lie in."""
    labels: dict[str, str] = {}  # by the image's path without its suffix
    images: set[str] = set()
    for pair in (pair for part in parts for pair in _folder_pairs(part, starts)):
        image_start, label_start = (
            f"{absolute(own)}{os.sep}" for own in (pair.images, pair.labels)
        )
        labels |= {image_start + without_suffix(n): label_start + n for n in pair.label_names}
        images.update(image_start + name for name in pair.image_names)
    if not labels:
        problem = f"no labels are found for the images of {listing([str(p.images) for p in parts])}"
        raise input_error("unknown-format", f"{source}: {problem}; give their folder itself")
    stems = sorted(labels)
    root, names = _from_common_folder([*stems, *sorted(images)])
    folder, files = _from_common_folder([labels[stem] for stem in stems])
    listed = ImageList(root, names[len(stems) :])
    return LabelFiles(folder, folder, files, image_names=names[: len(stems)], images=listed)


def _folder_pairs(part: SplitPart, starts: Starts) -> Iterator[FolderPair]:
    if part.labels:
        files = list(find_label_files(part.labels, TEXT, GT).names)
        images = images_under(part.images) if is_folder(part.images) else []
        yield FolderPair(part.images, images or list(map(_as_image, files)), part.labels, files)
        return
    by_folder = collections.defaultdict(list)
    for line in map(str.strip, read_text(part.images).replace("\\", "/").splitlines()):
        folder, name = posixpath.split(line)
        if suffix_of(name)[1:].isalnum() and not line.startswith("#"):
            by_folder[folder].append(_as_image(name))
    starts = starts._replace(folders=[part.images.parent, *starts.folders])
    for written, names in by_folder.items():
        if not (pair := _listed_folder(starts.guesses(parts_of(written), 0), names)):
            problem = f"neither the images in {excerpt(written)} nor their labels are found"
            raise input_error(
                "unknown-format", f"{part.images}: {problem}; give the labels' folder"
            )
        yield pair


def _listed_folder(places: Iterator[Path], names: list[str]) -> FolderPair | None:
    """An image without objects needs no file of labels."""
    wanted = [without_suffix(name) + TEXT for name in names]
    for images in places:
        for labels in labels_folders_of(images):
            if files := [name for name in wanted if is_file(f"{labels}{os.sep}{name}")]:
                return FolderPair(as_spelled_here(images) or images, names, labels, files)
        if is_file(images / names[0]):
            return FolderPair(images, names, images, [])
    return None


def _as_image(name: str) -> str:
    """An image that is absent, or of a kind whose size is not read, still counts by its stem."""
    return name if name.lower().endswith(IMAGE_SUFFIXES) else f"{without_suffix(name)}.jpg"


def _from_common_folder(paths: list[str]) -> tuple[Path, list[str]]:
    folder = os.path.commonpath(set(map(os.path.dirname, paths))).rstrip(os.sep) + os.sep
    shown = os.path.relpath(folder) if Path(folder).is_relative_to(Path.cwd()) else folder
    return Path(shown), [path[len(folder) :].replace(os.sep, "/") for path in paths]
