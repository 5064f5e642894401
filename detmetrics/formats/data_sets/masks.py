"""From the root of a data set to its label maps, and to the lists of their classes and colours."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from detmetrics.findings import InputError, input_error, listing
from detmetrics.formats.colour_tables import read_colours
from detmetrics.formats.data_sets.image_sets import (
    image_names_in,
    image_sets_in,
    listed_among,
    smallest_set,
)
from detmetrics.formats.data_sets.roots import folders_of_splits, root_in
from detmetrics.formats.images.label_maps import SUFFIXES
from detmetrics.formats.source.places import files_under, is_file, list_folder
from detmetrics.formats.split_names import SPLIT, named_split
from detmetrics.native import I32
from detmetrics.util.ids import UNLISTED
from detmetrics.util.options import option_name

VOC_MASKS = "segmentationclass"
OWN_FOLDERS = (VOC_MASKS, "gtfine", "gtcoarse")  # which are the masks, whatever lies beside them
MASK_FOLDERS = ("masks", "mask", "labels", "label", "annotations", "ann_dir", "gt")
PHOTO_FOLDERS = ("images", "image", "imgs", "img", "img_dir", "jpegimages")
CLASS_LISTS, COLOUR_LIST = ("_classes.csv", "class_names.txt"), "labelmap.txt"


class MaskFolder(NamedTuple):
    folder: Path
    split: str = ""
    image_set: list[str] | None = None  # if only these images of the folder count


def find_masks(
    root: Path, run: Path, split: str | None, places_among: Callable[[list[str]], I32]
) -> MaskFolder:
    """`places_among` finds each prediction's partner among some files."""
    inner = root_in(root, _holds_masks)
    folders = folders_of_splits(inner, _masks_among, _holds_masks)
    if folders == {"": inner}:
        folders = {"": inner if inner.name.lower() == VOC_MASKS else root}
    if len(folders) > 1 or "" not in folders:
        name = (
            named_split(split, folders, str(root))
            if split
            else _split_of(root, run, folders, places_among)
        )
        return MaskFolder(folders[name], name) if name else MaskFolder(root)
    folder = folders[""]
    paths = (
        image_sets_in(folder.parent, "Segmentation") if folder != root or _is_voc(folder) else {}
    )
    sets = {name: image_names_in(path)[0] for name, path in paths.items()}
    if split is not None:
        name = named_split(split, sets, str(root))
    else:
        name = _set_of(sets, _masks_under(folder), places_among) if sets else ""
    return MaskFolder(folder, name, sets.get(name))


def declared_lists(folder: Path) -> dict[str, Path]:
    """What Roboflow, LabelMe and CVAT export with their masks, by the option that each serves."""
    places = [folder, folder.parent] if _is_voc(folder) else [folder]
    for path in filter(is_file, (place / COLOUR_LIST for place in places)):
        with contextlib.suppress(InputError):  # CVAT allows classes without colours
            read_colours(path)
            return {"colors": path}
    names = next(filter(is_file, (place / name for place in places for name in CLASS_LISTS)), None)
    return {"classes": names} if names else {}


def _is_voc(folder: Path) -> bool:
    return folder.name.lower() == VOC_MASKS


def _masks_among(_: Path, inner: Sequence[str]) -> str | None:
    by_name = {name.lower(): name for name in inner}
    known = OWN_FOLDERS + (MASK_FOLDERS if by_name.keys() & PHOTO_FOLDERS else ())
    return next((by_name[name] for name in known if name in by_name), None)


def _holds_masks(folder: Path) -> bool:
    folders, files = list_folder(folder)
    is_root = any(name.lower() in OWN_FOLDERS for name in folders)
    return not is_root and any(name.lower().endswith(SUFFIXES) for name in files)


def _masks_under(folder: Path) -> list[str]:
    return [name for name in files_under(folder) if name.lower().endswith(SUFFIXES)]


def _set_of(
    sets: dict[str, list[str]], files: list[str], places_among: Callable[[list[str]], I32]
) -> str:
    """Within one list alone, s2/1.png would pass for s1/1.png, so all the files are asked first."""
    most = (places := places_among(files)) != UNLISTED

    def holds_all(names: list[str]) -> bool:
        in_set, absent = listed_among(names, files)
        if len(absent) < len(names) and not in_set[places[places >= 0]].all():
            return False
        held = places_among([f"{own}.png" for own in names]) != UNLISTED
        return bool(held.sum() >= most.sum() > 0)

    return smallest_set(sets, holds_all)


def _split_of(
    root: Path, run: Path, folders: dict[str, Path], places_among: Callable[[list[str]], I32]
) -> str:
    """The one with all the predicted images. None is meant if they are spread over several."""
    own = [name for name in list_folder(run)[0] if SPLIT.fullmatch(name)]
    if len(own) > 1 or len(folders) == 1:
        return next(iter(folders)) if len(folders) == 1 else ""
    if own and own[0] in folders:
        return own[0]

    def held_by(files: list[str]) -> int:
        return int((places_among(files) != UNLISTED).sum())

    names = {split: _masks_under(folder) for split, folder in folders.items()}
    most = held_by([name for own in names.values() for name in own])
    if len(holding := [split for split in names if held_by(names[split]) >= most > 0]) > 1:
        problem = f"the splits {listing(holding)} all have the predicted images' names"
        raise input_error("unclear-split", f"{root}: {problem}; choose with {option_name('split')}")
    return next(iter(holding), "")
