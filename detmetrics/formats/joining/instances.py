"""Which instance label images go together, also where Cellpose left them among other files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from detmetrics.findings import Finding, about_names, bad_option, finding, input_error, listing
from detmetrics.formats.images.label_maps import SUFFIXES
from detmetrics.formats.joining.label_maps import pair_folders, pair_lists, true_masks
from detmetrics.formats.source.places import files_under, is_file, is_folder
from detmetrics.tables import ImagePairs
from detmetrics.util.arrays import as_array
from detmetrics.util.input_records import nonzero
from detmetrics.util.options import FilePath, option_name

DRAWN, PREDICTED = "_masks", "_cp_masks"  # how Cellpose ends the names of its label images
Suffixes = tuple[str | None, str | None]


def holds_label_images(side: Any) -> bool:
    """As opposed to naming a JSON file."""
    return not _is_path(side) or is_folder(side) or os.fspath(side).lower().endswith(SUFFIXES)


def pair_instances(
    gt: Any, predictions: Any, split: str | None, suffixes: Suffixes, only_common: bool
) -> ImagePairs:
    """Each side is a folder, a file, an array, or a list of files or arrays."""
    folders = [side for side in (gt, predictions) if _is_path(side) and is_folder(side)]
    if len(folders) == 2:
        images = _pair_folders(gt, predictions, split, suffixes, only_common)
        return images._replace(findings=[*images.findings, *_about_folders(gt, images)])
    if folders:
        problem = "it is a folder, and the other input is not; give two folders or two files"
        raise input_error("unknown-format", f"{folders[0]}: {problem}")
    if split or any(suffixes):
        raise bad_option("split, gt_suffix and pred_suffix are for folders")
    truth, predicted = _images(gt, "the ground truth"), _images(predictions, "the predictions")
    if len(truth) != len(predicted) or not truth:
        problem = f"there are {len(truth):,} true label images and {len(predicted):,} predicted"
        raise input_error("missing-prediction", problem)
    if all(isinstance(item, str) for item in (*truth, *predicted)):
        return pair_lists(truth, predicted, only_common)
    return ImagePairs([f"image {index}" for index in range(len(truth))], truth, predicted)


def _is_path(side: Any) -> bool:
    return isinstance(side, str | os.PathLike)


def _images(side: Any, name: str) -> list[Any]:
    """A list holds images, whereas an array is one image or one volume, as in StarDist."""
    items = list(side) if isinstance(side, Iterator | Sequence) and not _is_path(side) else [side]
    if items and not _is_path(items[0]) and as_array(items[0], name).ndim == 1:
        return [items]  # the rows of one image
    return [os.fspath(item) if _is_path(item) else item for item in items]


def _pair_folders(
    gt: FilePath, predictions: FilePath, split: str | None, suffixes: Suffixes, only_common: bool
) -> ImagePairs:
    pred_suffix = suffixes[1] or _first_ending(predictions, PREDICTED, DRAWN)
    masks = true_masks(gt, predictions, split, pred_suffix)
    gt_suffix = suffixes[0] or _first_ending(masks.folder, DRAWN, PREDICTED)
    if gt_suffix == DRAWN and _ending_in(masks.folder, PREDICTED):
        images = _pair_beside_predictions(masks.folder, predictions, pred_suffix or "", only_common)
    else:
        images = pair_folders(masks, predictions, (gt_suffix, pred_suffix), only_common, "mask")
    if gt_suffix and not suffixes[0]:
        return images._replace(findings=[*images.findings, *_about_others(masks.folder, gt_suffix)])
    return images


def _about_others(folder: FilePath, ending: str) -> Iterator[Finding]:
    """An ending that was not asked for may pass over only the files that go with its masks."""
    stems = [path.rpartition(".")[0] for path in _ending_in(folder, "")]
    owners = {Path(stem.removesuffix(ending)).name for stem in stems if stem.endswith(ending)}

    def has_owner(name: str) -> bool:
        words = name.split("_")
        return any("_".join(words[: count + 1]) in owners for count in range(len(words)))

    if others := [name for stem in stems if not has_owner(name := Path(stem).name)]:
        problem = f"only names that end in {ending} are read, which leaves out {len(others):,} more"
        message = f"{folder}: {problem} (see {option_name('gt_suffix')})"
        yield about_names("images-without-labels", message, others)


def _first_ending(folder: FilePath, *endings: str) -> str | None:
    return next((ending for ending in endings if _ending_in(folder, ending)), None)


def _ending_in(folder: FilePath, ending: str) -> list[str]:
    """Its label images with this ending. Cellpose's predictions do not count as drawn."""
    names = [name for name in files_under(folder) if name.lower().endswith(SUFFIXES)]
    stems = {name: name.rpartition(".")[0] for name in names}
    return [
        f"{folder}{os.sep}{name}"
        for name, stem in stems.items()
        if (stem.endswith(ending) or name.endswith(ending))
        and not (ending == DRAWN and stem.endswith(PREDICTED))
    ]


def _pair_beside_predictions(
    gt: FilePath, predictions: FilePath, pred_suffix: str, only_common: bool
) -> ImagePairs:
    """Cellpose saves into the folder of the images, where no suffix picks out the true masks."""
    truth, predicted = _ending_in(gt, DRAWN), _ending_in(predictions, pred_suffix)
    bare = [_without(path, DRAWN) for path in truth], [_without(p, pred_suffix) for p in predicted]
    paired = pair_lists(*bare, only_common)
    if paired.records[0]["paired_by"] != "name":
        problem = f"the names of {listing(predicted)} do not say which of {listing(truth)} is meant"
        raise input_error("missing-prediction", f"{predictions}: {problem}")
    kept, records = [], []
    sides = (gt, truth, paired.truth), (predictions, predicted, paired.predicted)
    for (folder, paths, chosen), keys, record in zip(sides, bare, paired.records, strict=True):
        kept.append(list(map(dict(zip(keys, paths, strict=True)).__getitem__, chosen)))
        left_out = nonzero(files=len(_ending_in(folder, "")) - len(chosen))
        records.append(record | {"source": str(folder), "left_out": left_out})
    names = [path.removeprefix(f"{gt}{os.sep}") for path in kept[0]]
    return ImagePairs(names, kept[0], kept[1], paired.findings, records)


def _without(path: str, ending: str) -> str:
    stem, _, extension = path.rpartition(".")
    return f"{stem.removesuffix(ending)}.{extension}"


def _about_folders(gt: FilePath, images: ImagePairs) -> Iterator[Finding]:
    if is_file(beside := f"{Path(gt)}.json"):
        problem = "it is scored as objects of one class; for COCO's panoptic format give"
        yield finding("other-protocol", f"{gt}: {problem} {beside}", severity="warning")
    pairs = zip(images.truth, images.predicted, strict=True)
    if same := [path for path, other in pairs if Path(path) == Path(other)]:
        advice = f"see {option_name('gt_suffix')} and {option_name('pred_suffix')}"
        message = f"{gt}: files are scored against themselves ({advice})"
        yield about_names("labels-in-predictions", message, same)
