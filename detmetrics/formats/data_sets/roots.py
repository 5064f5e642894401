"""From whatever the user gave as ground truth, such as a data set's root, to its splits."""

import contextlib
import itertools
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from detmetrics.findings import InputError, about_names, input_error, listing
from detmetrics.formats.data_sets import declarations
from detmetrics.formats.data_sets.data_set import DataSet, Labels
from detmetrics.formats.data_sets.image_sets import image_names_in, image_sets_in
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files, holds_labels
from detmetrics.formats.source.files import read_head, suffix_of, without_suffix
from detmetrics.formats.source.places import MAX_FOLDER_DEPTH, is_file, is_folder, list_folder
from detmetrics.formats.source.twins import IMAGES, twin_of
from detmetrics.formats.split_names import SPLIT, in_usual_order, named_split
from detmetrics.formats.table import GT, TEXT, XML, json_format, kind_of
from detmetrics.util.arrays import occurs
from detmetrics.util.ids import UNLISTED
from detmetrics.util.names import AMBIGUOUS, find_images

LABEL_FOLDERS = ("annotations", "labels", "labeltxt", "obj_train_data", "label_2", "ann")
USUAL_DECLARATIONS = ("data.yaml", "dataset.yaml", "obj.data")
MOST_SPLIT_FILES, FILES_SEARCHED = 20, 200
_SPLIT_FILE = re.compile(rf"(?:.*[-_.])?({SPLIT.pattern})(?:[-_.].*)?", re.I)
_OTHER_TASKS = re.compile("captions|person_keypoints|panoptic|stuff|image_info", re.I)


def find_data_set(path: Path, kind: str | None, split: str | None, of_poses: bool) -> DataSet:
    """`kind` is that of a forced format's files. COCO keeps its poses in files of their own."""
    if is_folder(path):
        found = _from_folder(path, kind, of_poses)
    elif suffix_of(path.name) in declarations.SUFFIXES:
        found = declarations.read_declaration(path)
    else:
        found = DataSet(path, {"": path}, "")
    if list(found.splits) == [""] and isinstance(labels := found.splits[""], Path):
        found = _with_subsets(found, labels)
        if not is_folder(path) and len(found.splits) == 1 and "" in found.splits:
            return found  # its reader sees to any split
    if split is None:
        return found
    name = named_split(split, found.splits, str(path))
    return found._replace(splits={name: found.splits[name]}, usual=name, image_sets={})


def _from_folder(given: Path, kind: str | None, of_poses: bool) -> DataSet:
    root = root_in(given, holds_labels)
    is_flat = holds_labels(root)
    if kind in (None, TEXT) and not is_flat and (declared := _declared_in(root)):
        return declared._replace(source=given)
    splits = {
        f"{split}/{part}".strip("/"): labels
        for split, folder in label_folders(root, kind).items()
        for part, labels in _split_files(folder, kind, of_poses).items()
    }
    if splits == {"": root}:  # its images keep the names that they have from the given folder
        splits = {
            "": given if is_flat else _labels_for(given if root == unwrapped(given) else root, kind)
        }
    (usual, *others), labels = in_usual_order(splits), next(iter(splits.values()))
    sets = {} if others or is_flat or not is_folder(labels) else image_sets_in(root, "Main")
    if usual in sets or not sets or len(find_label_files(labels, kind, GT).names) == 1:
        return DataSet(given, {name: splits[name] for name in (usual, *others)}, usual)
    subsets: dict[str, Labels] = {
        name: partial(_subset, labels, kind, own) for name, own in sets.items()
    }
    listed = {name: image_names_in(own)[0] for name, own in sets.items()}
    return DataSet(given, {usual: labels, **subsets}, usual, image_sets=listed)


def root_in(folder: Path, holds: Callable[[Path], bool]) -> Path:
    """The folder itself, unless it only leads to a data set, as VOCdevkit or a repository does."""
    folder = unwrapped(folder)
    inner = list_folder(folder)[0]
    has_parts = any(name.lower() in LABEL_FOLDERS or SPLIT.fullmatch(name) for name in inner)
    if has_parts or _is_root(folder) or len(inner) > FILES_SEARCHED or holds(folder):
        return folder
    roots = [root for name in inner if _is_root(root := unwrapped(folder / name))]
    if len(roots) > 1:
        problem = (
            f"it holds the data sets {listing([str(root.relative_to(folder)) for root in roots])}"
        )
        raise input_error("unknown-format", f"{folder}: {problem}; give one of them")
    others = (own for name in inner if (own := unwrapped(folder / name)) not in roots)
    return roots[0] if roots and not any(map(_has_labelled_images, others)) else folder


def _has_labelled_images(folder: Path) -> bool:
    inner = {name.lower() for name in list_folder(folder)[0]}
    return not inner.isdisjoint(LABEL_FOLDERS) and any(map(IMAGES.fullmatch, inner))


def _is_root(folder: Path) -> bool:
    folders, files = list_folder(folder)
    return not {"ImageSets", "SegmentationClass"}.isdisjoint(folders) or any(
        name in files for name in (*USUAL_DECLARATIONS, "meta.json")
    )


def unwrapped(folder: Path, depth: int = 0) -> Path:
    """Past the folders that hold nothing but one other, as the top one of an archive does."""
    folders, files = list_folder(folder)
    is_wrapper = len(folders) == 1 and not any(
        kind_of(name) or suffix_of(name) in declarations.SUFFIXES for name in files
    )
    if not is_wrapper or folders[0].lower() in LABEL_FOLDERS or SPLIT.fullmatch(folders[0]):
        return folder
    return unwrapped(folder / folders[0], depth + 1) if depth < MAX_FOLDER_DEPTH else folder


def _with_subsets(whole: DataSet, labels: Path) -> DataSet:
    """A CVAT project keeps all its splits in one file."""
    path = _only_xml_in(unwrapped(labels)) if is_folder(labels) else labels
    if (
        not path
        or kind_of(path.name) != XML
        or not is_file(path)
        or "<annotations" not in read_head(path)
    ):
        return whole
    from detmetrics.formats.readers.cvat import images_by_subset

    if len(subsets := images_by_subset(path)) < 2:
        return whole
    order = in_usual_order(subsets)
    whole = whole._replace(splits=dict.fromkeys(order, path), usual=order[0], is_one_file=True)
    names = list(itertools.chain(*subsets.values()))
    if len(set(names)) < len(names):
        return whole
    return whole._replace(splits={"": path, **whole.splits}, usual="", image_sets=subsets)


def _only_xml_in(folder: Path) -> Path | None:
    inner, files = list_folder(folder)
    names = [name for name in files[:FILES_SEARCHED] if kind_of(name) == XML]
    is_alone = len(names) == 1 and not any(holds_labels(folder / name, XML) for name in inner)
    return folder / names[0] if is_alone else None


def _declared_in(root: Path) -> DataSet | None:
    """What merely lies in the root counts only if it leads to labels in that root."""
    names = [name for name in list_folder(root)[1] if name.lower().endswith(declarations.SUFFIXES)]
    found = {}
    for name in names:
        with contextlib.suppress(InputError):
            if (declared := declarations.read_declaration(root / name, is_confined=True)).splits:
                found[name.lower()] = declared
    usual = [found[name] for name in USUAL_DECLARATIONS if name in found]
    if len(chosen := usual[:1] or list(found.values())) != 1:
        return None
    splits = dict(chosen[0].splits)
    has_others = "annotations" in map(str.lower, list_folder(root)[0])
    if has_others and not any(map(_leads_to_labels, splits.values())):
        return None
    with contextlib.suppress(InputError):  # a split that it does not mention
        for name, labels in label_folders(root, TEXT).items():
            if name and labels not in splits.values():
                splits.setdefault(name, labels)
    return chosen[0]._replace(splits=splits)


def _leads_to_labels(labels: Labels) -> bool:
    with contextlib.suppress(InputError):
        return isinstance(labels, Path) or bool(labels().names)
    return False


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
    if usual and not holds(folder):
        return folders_of_splits(folder / usual, inner_of, holds)
    # One folder that is named like a split may be just one among others.
    others = [folder / name for name in inner if name not in splits]
    deeper = (other / name for other in others for name in list_folder(other)[0])
    beside = itertools.chain([folder], others, deeper)
    if usual or not splits or (len(splits) == 1 and any(map(holds, beside))):
        return {"": folder}
    found = {
        f"{split}/{part}".rstrip("/"): labels
        for split in splits
        for part, labels in folders_of_splits(folder / split, inner_of, holds).items()
    }
    # Beside splits that have a folder of labels, one without it has none, as KITTI's testing.
    with_labels = {name: labels for name, labels in found.items() if labels != folder / name}
    return {k: own for k, own in found.items() if not with_labels or k in with_labels or holds(own)}


def _labels_for(folder: Path, kind: str | None) -> Path:
    """A folder of nothing but images stands for the labels that go with it."""
    if folder.name.lower() in LABEL_FOLDERS or holds_labels(folder):
        return folder
    twins = (twin_of(folder, IMAGES, name) for name in ("labels", "annotations"))
    twin = next(filter(None, twins), None)
    return twin if twin and not find_label_files(folder, kind, GT).names else folder


def _split_files(folder: Path, kind: str | None, of_poses: bool) -> dict[str, Path]:
    """Such as instances_train2017.json beside instances_val2017.json, each about many images."""
    files = list_folder(folder)[1][:FILES_SEARCHED]
    names = [name for name in files if kind_of(name) not in (None, TEXT, XML)]
    has_own_files = kind in (TEXT, XML) or (kind is None and XML in map(kind_of, files))
    if has_own_files or not 1 < len(names) <= MOST_SPLIT_FILES:
        return {"": folder}
    poses = [name for name in names if of_poses and "keypoints" in name]
    names = poses or [name for name in names if not _OTHER_TASKS.match(name)]
    found = {name: _SPLIT_FILE.fullmatch(without_suffix(name)) for name in names}
    splits = {own[1]: folder / name for name, own in found.items() if own}
    kinds = {split.lower().rstrip(f"-_{string.digits}") for split in splits}  # test_1 is an image
    if not 0 < len(kinds) == len(names):
        return {"": folder}
    return {"": folder} if json_format(read_head(folder / names[0])) == "labelme" else splits


def _subset(labels: Path, kind: str | None, image_set: Path) -> LabelFiles:
    files, listed = find_label_files(labels, kind, GT), image_names_in(image_set)[0]
    places = find_images(listed, files.stems)
    if unclear := list(itertools.compress(listed, places == AMBIGUOUS)):
        problem = f"{listing(unclear)} fit several files of {labels}; give that folder itself"
        raise input_error("ambiguous-image", f"{image_set}: {problem}")
    findings = list(files.findings)
    # Only in text does an image without objects go without a file.
    if files.kind != TEXT and (absent := list(itertools.compress(listed, places == UNLISTED))):
        message = f"{image_set}: {len(absent):,} of its images have no labels, and are left out"
        findings.append(about_names("unknown-image", message, absent, "warning"))
    names = list(itertools.compress(files.names, occurs(places, len(files.names))))
    return replace(files, names=names, findings=findings, image_set=listed)
