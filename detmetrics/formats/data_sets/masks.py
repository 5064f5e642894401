"""From the root of a data set to its label maps, and to the lists of their classes and colours."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from detmetrics.findings import InputError, input_error, listing
from detmetrics.formats.colour_tables import read_colours
from detmetrics.formats.data_sets.image_sets import image_names_in, image_sets_in, smallest_set
from detmetrics.formats.data_sets.roots import folders_of_splits, root_in
from detmetrics.formats.images.label_maps import SUFFIXES
from detmetrics.formats.source.places import files_under, is_file, list_folder
from detmetrics.formats.split_names import SPLIT, named_split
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
    root: Path, run: Path, split: str | None, held_by: Callable[[list[str]], int]
) -> MaskFolder:
    """`held_by` counts the predictions that have a partner among some names."""
    inner = root_in(root, _holds_masks)
    folders = folders_of_splits(inner, _masks_among, _holds_masks)
    if folders == {"": inner}:
        folders = {"": inner if inner.name.lower() == VOC_MASKS else root}
    if len(folders) > 1 or "" not in folders:
        name = (
            named_split(split, folders, str(root))
            if split
            else _split_of(root, run, folders, held_by)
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
        most = held_by(files_under(folder)) if sets else 0
        name = smallest_set(
            sets, lambda names: held_by([f"{own}.png" for own in names]) >= most > 0
        )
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


def _split_of(
    root: Path, run: Path, folders: dict[str, Path], held_by: Callable[[list[str]], int]
) -> str:
    """The one with all the predicted images. None is meant if they are spread over several."""
    own = [name for name in list_folder(run)[0] if SPLIT.fullmatch(name)]
    if len(own) > 1 or len(folders) == 1:
        return next(iter(folders)) if len(folders) == 1 else ""
    if own and own[0] in folders:
        return own[0]
    names = {split: files_under(folder) for split, folder in folders.items()}
    most = held_by([name for own in names.values() for name in own])
    if len(holding := [split for split in names if held_by(names[split]) >= most > 0]) > 1:
        problem = f"the splits {listing(holding)} all have the predicted images' names"
        raise input_error("unclear-split", f"{root}: {problem}; choose with {option_name('split')}")
    return next(iter(holding), "")
