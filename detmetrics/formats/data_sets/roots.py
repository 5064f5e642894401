"""From whatever the user gave as ground truth, such as a data set's root, to its splits."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from detmetrics.findings import InputError, input_error, listing
from detmetrics.formats.data_sets import declarations
from detmetrics.formats.data_sets.data_set import DataSet, Labels
from detmetrics.formats.data_sets.image_sets import image_names_in, image_sets_in
from detmetrics.formats.data_sets.locating import IMAGE_FOLDERS, twin_of
from detmetrics.formats.data_sets.split_names import SPLIT, in_usual_order, named_split
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files, holds_labels
from detmetrics.formats.source.files import suffix_of, without_suffix
from detmetrics.formats.source.places import is_folder, list_folder
from detmetrics.formats.table import GT, TEXT, kind_of
from detmetrics.util.arrays import occurs
from detmetrics.util.names import find_images

LABEL_FOLDERS = ("annotations", "labels", "labeltxt", "obj_train_data", "label_2", "ann")
USUAL_DECLARATIONS = ("data.yaml", "dataset.yaml", "obj.data")
MOST_SPLIT_FILES, FILES_SEARCHED = 20, 200
_SPLIT_FILE = re.compile(rf"(?:.*[-_.])?({SPLIT.pattern})(?:[-_.].*)?", re.I)
_OTHER_TASKS = re.compile("captions|person_keypoints|panoptic|stuff|image_info|labels_", re.I)


def find_data_set(path: Path, kind: str | None, split: str | None) -> DataSet:
    """`kind` is that of the files of a forced format."""
    if is_folder(path):
        found = _from_folder(path, kind)
    elif suffix_of(path.name) in declarations.SUFFIXES:
        found = declarations.read_declaration(path)
    else:
        return DataSet(path, {"": path}, "")  # its reader sees to any split
    if split is None:
        return found
    name = named_split(split, found.splits, str(path))
    return found._replace(splits={name: found.splits[name]}, usual=name, image_sets={})


def _from_folder(given: Path, kind: str | None) -> DataSet:
    root = unwrapped(given)
    if kind in (None, TEXT) and not holds_labels(root) and (declared := _declared_in(root)):
        return declared._replace(source=given)
    folders = label_folders(root, kind)
    if folders == {"": root}:
        return _image_sets(given, root, _labels_for(given, kind), kind)
    splits = {
        f"{split}/{part}".strip("/"): labels
        for split, folder in folders.items()
        for part, labels in _split_files(folder).items()
    }
    if list(splits) == [""]:
        return _image_sets(given, root, splits[""], kind)
    order = in_usual_order(splits)
    return DataSet(given, {name: splits[name] for name in order}, order[0])


def unwrapped(folder: Path) -> Path:
    """Past the folders that hold nothing but one other, as an archive's or VOCdevkit does."""
    folders, files = list_folder(folder)
    is_wrapper = len(folders) == 1 and not any(
        kind_of(name) or suffix_of(name) in declarations.SUFFIXES for name in files
    )
    if not is_wrapper or folders[0].lower() in LABEL_FOLDERS or SPLIT.fullmatch(folders[0]):
        return folder
    return unwrapped(folder / folders[0]) if len(folder.parts) < 64 else folder


def _declared_in(root: Path) -> DataSet | None:
    """What merely lies in the root counts only if it leads to labels."""
    names = [name for name in list_folder(root)[1] if name.lower().endswith(declarations.SUFFIXES)]
    found = {}
    for name in names:
        with contextlib.suppress(InputError):
            if (declared := declarations.read_declaration(root / name)).splits:
                found[name.lower()] = declared
    usual = [found[name] for name in USUAL_DECLARATIONS if name in found]
    if len(chosen := usual[:1] or list(found.values())) != 1:
        return None
    splits = dict(chosen[0].splits)
    with contextlib.suppress(InputError):  # a split that it does not mention
        for name, labels in label_folders(root, TEXT).items():
            if name and labels not in splits.values():
                splits.setdefault(name, labels)
    return chosen[0]._replace(splits=splits)


def label_folders(folder: Path, kind: str | None) -> dict[str, Path]:
    """From the root of a data set to the labels of each split. Without splits, the key is empty."""

    def inner_of(folder: Path, inner: Sequence[str]) -> str | None:
        usual = [name for name in inner if name.lower() in LABEL_FOLDERS]
        if len(usual) > 1 and kind:
            usual = [name for name in usual if (name.lower() == "annotations") != (kind == TEXT)]
        if len(usual) > 1:
            raise input_error(
                "unknown-format", f"{folder}: it holds {listing(usual)}; give one of them"
            )
        return next(iter(usual), None)

    return folders_of_splits(folder, inner_of, holds_labels)


def folders_of_splits(
    folder: Path,
    inner_of: Callable[[Path, Sequence[str]], str | None],
    holds: Callable[[Path], bool],
) -> dict[str, Path]:
    """`inner_of` picks the subfolder with the labels, unless a folder `holds` them itself."""
    inner = list_folder(folder)[0]
    usual, splits = inner_of(folder, inner), list(filter(SPLIT.fullmatch, inner))
    is_root = len(splits) > 1 and not usual
    if not is_root and (not (usual or splits) or holds(folder)):
        return {"": folder}
    if usual:
        return folders_of_splits(folder / usual, inner_of, holds)
    return {
        f"{split}/{part}".rstrip("/"): labels
        for split in splits
        for part, labels in folders_of_splits(folder / split, inner_of, holds).items()
    }


def _labels_for(folder: Path, kind: str | None) -> Path:
    """A folder of nothing but images stands for the labels that go with it."""
    if folder.name.lower() in LABEL_FOLDERS or holds_labels(folder):
        return folder
    twins = (twin_of(folder, IMAGE_FOLDERS, name) for name in ("labels", "annotations"))
    twin = next(filter(None, twins), None)
    return twin if twin and not find_label_files(folder, kind, GT).names else folder


def _split_files(folder: Path) -> dict[str, Path]:
    """Such as instances_train2017.json beside instances_val2017.json."""
    names = [
        name
        for name in list_folder(folder)[1][:FILES_SEARCHED]
        if kind_of(name) not in (None, TEXT)
    ]
    if 1 < len(names) <= MOST_SPLIT_FILES and {kind_of(name) for name in names} != {".xml"}:
        names = [name for name in names if not _OTHER_TASKS.match(name)]
        found = [_SPLIT_FILE.fullmatch(without_suffix(name)) for name in names]
        splits = {own[1]: folder / name for own, name in zip(found, names, strict=True) if own}
        if names and len(splits) == len(names):
            return splits
    return {"": folder}


def _image_sets(given: Path, root: Path, labels: Path, kind: str | None) -> DataSet:
    """Lists that divide one folder of labels, as in VOC's ImageSets/Main."""
    sets = image_sets_in(root, "Main") if is_folder(labels) else {}
    subsets: dict[str, Labels] = {
        name: partial(_subset, labels, kind, path) for name, path in sets.items()
    }
    return DataSet(given, {"": labels, **subsets}, "", image_sets=sets)


def _subset(labels: Path, kind: str | None, image_set: Path) -> LabelFiles:
    files, listed = find_label_files(labels, kind, GT), image_names_in(image_set)[0]
    chosen = occurs(find_images(listed, files.stems).clip(-1), len(files.names))
    names = [name for name, is_chosen in zip(files.names, chosen, strict=True) if is_chosen]
    return replace(files, names=names, image_set=listed)
