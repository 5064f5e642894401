"""The splits that an Ultralytics data YAML or darknet's .data file declares."""

import collections
import os
import posixpath
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from detmetrics.findings import excerpt, input_error, listing
from detmetrics.formats.class_lists import YAML_SUFFIXES
from detmetrics.formats.data_sets.data_set import DataSet, Labels
from detmetrics.formats.data_sets.locating import (
    IMAGE_FOLDERS,
    as_spelled_here,
    guesses,
    labels_folders_of,
    parts_of,
    starts_for,
)
from detmetrics.formats.images.sizes import ImageList, images_under
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files
from detmetrics.formats.source.files import read_text, read_yaml, suffix_of, without_suffix
from detmetrics.formats.source.places import files_under, is_file, is_folder
from detmetrics.formats.table import GT, JSON, TEXT
from detmetrics.util.names import IMAGE_SUFFIXES

DARKNET_SUFFIX = ".data"
SUFFIXES = (*YAML_SUFFIXES, DARKNET_SUFFIX)
SPLIT_KEYS = {"val": "val", "valid": "val", "validation": "val", "test": "test", "train": "train"}


class SplitPart(NamedTuple):
    """A folder of images, or a text file that lists some."""

    images: Path
    labels: Path | None = None  # of a folder


def read_declaration(path: Path) -> DataSet:
    is_darknet = suffix_of(path.name) == DARKNET_SUFFIX
    settings, starts = _darknet_settings(path) if is_darknet else read_yaml(path), starts_for(path)
    declared = {split: settings[key] for key, split in SPLIT_KEYS.items() if settings.get(key)}
    if not declared:
        problem = (
            f"it has {listing(list(settings)) or 'no settings'}, and none of val, test and train"
        )
        raise input_error("unknown-format", f"{path}: {problem}; give the folder of labels itself")
    root, found = parts_of(str(settings.get("path") or "")), {}
    for split, entries in declared.items():
        entries = entries if isinstance(entries, list) else [entries]
        parts = [_locate(root, parts_of(str(entry)), starts) for entry in entries]
        if None not in parts:
            found[split] = list(filter(None, parts))
    names = _find_file(parts_of(settings.get("names", "")), starts) if is_darknet else path
    splits = {split: _labels(path, parts, starts) for split, parts in found.items()}
    return DataSet(path, splits, next(iter(declared)), path, names)


def _darknet_settings(path: Path) -> dict[str, Any]:
    pairs = (line.split("=", 1) for line in read_text(path).splitlines() if "=" in line)
    return {key.strip().lower(): value.strip() for key, value in pairs}


def _locate(root: Sequence[str], entry: Sequence[str], starts: list[Path]) -> SplitPart | None:
    parts = Path(*root, *entry).parts
    if suffix_of(parts[-1] if parts else "") in (TEXT, JSON):
        file = _find_file(parts, starts)
        return SplitPart(file, file if suffix_of(file.name) == JSON else None) if file else None
    # An ending must still tell the split from the others, which "images" alone does not.
    telling = 1 + any(part.lower() in IMAGE_FOLDERS for part in parts[-2:])
    for images in guesses(parts, starts, min(telling, len([own for own in entry if own != ".."]))):
        for labels in filter(is_folder, labels_folders_of(images)):
            if labels != as_spelled_here(images) or any(
                n.lower().endswith(TEXT) for n in files_under(labels)
            ):
                return SplitPart(as_spelled_here(images) or images, labels)
    return None


def _find_file(parts: Sequence[str], starts: list[Path]) -> Path | None:
    return next(
        filter(is_file, filter(None, map(as_spelled_here, guesses(parts, starts, 1)))), None
    )


def _labels(source: Path, parts: list[SplitPart], starts: list[Path]) -> Labels:
    if len(parts) == 1 and parts[0].labels:
        return parts[0].labels
    return partial(_gathered, source, parts, starts)


def _gathered(source: Path, parts: list[SplitPart], starts: list[Path]) -> LabelFiles:
    """The images of several folders or of lists, named from the folder that they all lie in."""
    labels: dict[str, str] = {}  # by the image's path without its suffix
    images: list[str] = []
    for part in parts:
        for folder, labels_folder, own, files in _folders(part, starts):
            prefix, labels_prefix = _prefix(folder), _prefix(labels_folder)
            labels |= {prefix + without_suffix(name): labels_prefix + name for name in files}
            images += [prefix + name for name in own]
    if not labels:
        problem = f"no labels are found for the images of {listing([str(p.images) for p in parts])}"
        raise input_error("unknown-format", f"{source}: {problem}; give their folder itself")
    stems, images = sorted(labels), sorted(set(images))
    root, names = _from_common_folder([*stems, *images])
    folder, files = _from_common_folder([labels[stem] for stem in stems])
    listed = ImageList(root, names[len(stems) :]) if images else None
    return LabelFiles(folder, folder, files, image_names=names[: len(stems)], images=listed)


def _folders(
    part: SplitPart, starts: list[Path]
) -> Iterator[tuple[Path, Path, list[str], list[str]]]:
    """Each folder of images and that of its labels, with the names in the one and in the other."""
    if part.labels:
        files = list(find_label_files(part.labels, TEXT, GT).names)
        own = images_under(part.images) if is_folder(part.images) else []
        yield part.images, part.labels, own or [f"{without_suffix(n)}.jpg" for n in files], files
        return
    by_folder = collections.defaultdict(list)
    for line in map(str.strip, read_text(part.images).replace("\\", "/").splitlines()):
        if line.lower().endswith(IMAGE_SUFFIXES):
            by_folder[posixpath.dirname(line)].append(posixpath.basename(line))
    for written, names in by_folder.items():
        places = list(dict.fromkeys(guesses(parts_of(written), [part.images.parent, *starts], 0)))
        yield _listed_folder(part.images, written, names, places)


def _listed_folder(
    listed_in: Path, written: str, names: list[str], places: list[Path]
) -> tuple[Path, Path, list[str], list[str]]:
    """An image without objects needs no file of labels."""
    wanted = [without_suffix(name) + TEXT for name in names]
    for images in places:
        for labels in labels_folders_of(images):
            if files := [name for name in wanted if is_file(f"{labels}{os.sep}{name}")]:
                return as_spelled_here(images) or images, labels, names, files
        if is_file(images / names[0]):
            return images, images, names, []
    problem = f"neither the images in {excerpt(written)} nor their labels are found"
    raise input_error("unknown-format", f"{listed_in}: {problem}; give the labels' folder itself")


def _prefix(folder: Path) -> str:
    return os.path.join(os.path.abspath(folder), "")  # noqa: PTH100, PTH118 (links are not followed)


def _from_common_folder(paths: list[str]) -> tuple[Path, list[str]]:
    folder = os.path.commonpath(set(map(os.path.dirname, paths))).rstrip(os.sep) + os.sep
    shown = os.path.relpath(folder) if Path(folder).is_relative_to(Path.cwd()) else folder
    return Path(shown), [path[len(folder) :].replace(os.sep, "/") for path in paths]
