"""Which prediction file belongs to which ground-truth file."""

import collections
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from detmetrics.findings import Finding, InputError, about_names, input_error, listing
from detmetrics.formats.data_sets.image_sets import listed_among
from detmetrics.formats.data_sets.masks import MaskFolder, find_masks
from detmetrics.formats.images.label_maps import SUFFIXES
from detmetrics.formats.source.files import read_head
from detmetrics.formats.source.places import files_under
from detmetrics.native import I32
from detmetrics.tables import ImagePairs
from detmetrics.util.ids import UNLISTED, Id
from detmetrics.util.input_records import InputRecord, nonzero
from detmetrics.util.names import AMBIGUOUS, find_images
from detmetrics.util.options import FilePath, option_name

_ROLE = (
    "gt|gtfine|gtcoarse|groundtruth|truth|labels?|labelids|labeltrainids|trainids|leftimg8bit|l|"
    "masks?|seg|segmentation|annotation|preds?|predicted|predictions?|results?|out|output|"
    "color|instanceids|img|image"
)
_ROLE_WORDS = re.compile(rf"^(({_ROLE})[-_. ])+|([-_. ]({_ROLE}))+$", re.I)
_LAST_WORD = re.compile(r"[-_. ][^\W\d_][^\W_]*$")
_SIDE_FILE = re.compile(r"(_(color|instanceids)\.\w+|\.jpe?g|\.npz)$", re.I)


def true_masks(
    gt: FilePath, predictions: FilePath, split: str | None, suffix: str | None
) -> MaskFolder:
    """Those that the predictions are about, if `gt` is the root of a data set."""

    def places_among(names: list[str]) -> I32:
        stems = list(map(mask_stem, names))
        predicted = [
            mask_stem(name).removesuffix(mask_stem(suffix or ""))
            for name in masks_in(predictions, suffix)
        ]
        bare = map(_without_shared_ending, (_without_roles(predicted), _without_roles(stems)))
        found = (find_images(*sides) for sides in ((predicted, stems), bare))
        return max(found, key=lambda places: np.count_nonzero(places != UNLISTED))

    return find_masks(Path(gt), Path(predictions), split, places_among)


def pair_folders(
    masks: MaskFolder,
    predictions: FilePath,
    suffixes: tuple[str | None, str | None],
    only_common: bool,
    prefers: str,
) -> ImagePairs:
    """`prefers` picks between Cityscapes' two kinds of label file, where both are there."""
    gt = masks.folder
    truth, predicted = listed = masks_in(gt, suffixes[0]), masks_in(predictions, suffixes[1])
    findings: list[Finding] = []
    if masks.image_set is not None:
        stems = _without_roles(list(map(mask_stem, truth)))
        in_set, absent = listed_among(masks.image_set, stems)
        truth = list(itertools.compress(truth, in_set))
        if absent:
            problem = f"{len(absent):,} images of the split {masks.split} have no mask"
            message = f"{gt}: {problem}, and are left out"
            findings.append(about_names("unknown-image", message, absent, "warning"))
    if truth != predicted or any(map(_SIDE_FILE.search, truth)):
        truth_keys = keyed_masks(gt, truth, suffixes[0], "gt_suffix", prefers)
        keys = keyed_masks(predictions, predicted, suffixes[1], "pred_suffix", prefers)
        names = list(truth_keys.values()), list(keys.values())
        partners, advice = find_partners(truth_keys, keys), f"; see {option_name('pred_suffix')}"
        truth, predicted, more = _paired(*names, partners, gt, predictions, only_common, advice)
        findings += more
    sides = (gt, truth, listed[0]), (predictions, predicted, listed[1])
    records = [
        _record(names, len(own), "name") | {"source": str(folder)} for folder, names, own in sides
    ]
    records[0] |= {"split": masks.split} if masks.split else {}
    true_paths, paths = ([f"{folder}{os.sep}{name}" for name in own] for folder, own, _ in sides)
    return ImagePairs(truth, true_paths, paths, findings, records)


def pair_lists(
    gt: Sequence[FilePath], predictions: Sequence[FilePath], only_common: bool
) -> ImagePairs:
    """By name, as two listings of folders may be out of step; by position if no name is shared."""
    truth, predicted = ([os.fspath(path) for path in side] for side in (gt, predictions))
    partners = find_partners(*(map(mask_stem, side) for side in (truth, predicted)))
    by_name = any(at >= 0 for at in partners) and AMBIGUOUS not in partners
    findings: list[Finding] = []
    if by_name:
        sources = "the ground truth", "the predictions"
        truth, predicted, findings = _paired(truth, predicted, partners, *sources, only_common, "")
    way = "name" if by_name else "position"
    records = [_record(names, len(gt), way) for names in (truth, predicted)]
    if len(gt) == 1:
        records = [
            own | {"source": paths[0]}
            for own, paths in zip(records, (truth, predicted), strict=True)
        ]
    return ImagePairs(truth, truth, predicted, findings, records)


def _paired(
    truth: list[str],
    predicted: list[str],
    partners: list[int],
    gt: FilePath,
    predictions: FilePath,
    only_common: bool,
    advice: str,
) -> tuple[list[str], list[str], list[Finding]]:
    if unclear := [name for name, at in zip(truth, partners, strict=True) if at == AMBIGUOUS]:
        message = f"{predictions}: it is unclear which file goes with these of {gt}"
        raise InputError(about_names("ambiguous-image", message, unclear))
    noun = f"files of {gt}"
    findings = about_unpaired_images(
        truth, predicted, partners, predictions, noun, only_common, advice
    )
    kept = [name for name, partner in zip(truth, partners, strict=True) if partner >= 0]
    return kept, [predicted[partner] for partner in partners if partner >= 0], findings


def _record(names: list[str], listed: int, paired_by: str) -> InputRecord:
    kinds = ", ".join(sorted({name.rpartition(".")[2].lower() for name in names}))
    return {"format": kinds, "paired_by": paired_by, "left_out": nonzero(files=listed - len(names))}


def masks_in(folder: FilePath, suffix: str | None) -> list[str]:
    files = files_under(folder)
    names = [name for name in files if name.lower().endswith(SUFFIXES)]
    drawn = {mask_stem(name): name for name in files if name.lower().endswith(".json")}
    beside = [drawn[mask_stem(name)] for name in names if mask_stem(name) in drawn] if drawn else []
    if 2 * len(beside) > len(names) and '"shapes"' in read_head(f"{folder}{os.sep}{beside[0]}"):
        problem = "it holds photos with LabelMe's JSON files, and no label maps"
        advice = "draw the shapes into PNG masks, as labelme2voc.py does"
        raise input_error("unknown-format", f"{folder}: {problem}; {advice}")
    if suffix:
        names = [
            name for name in names if name.endswith(suffix) or mask_stem(name).endswith(suffix)
        ]
    if not names:
        kind = f"that end in {suffix!r}" if suffix else f"({', '.join(SUFFIXES[:6])})"
        raise input_error("unknown-format", f"{folder}: it holds no label maps {kind}")
    return names


def keyed_masks(
    folder: FilePath, names: list[str], suffix: str | None, option: str, prefers: str
) -> dict[str, str]:
    """One file for each image, by its stem. Photos and Cityscapes' other files give way."""
    by_image = collections.defaultdict(list)
    for name in names:
        by_image[_without_role(mask_stem(name))].append(name)
    chosen = []
    for files in by_image.values():
        files = [name for name in files if not _SIDE_FILE.search(name)] or files
        files = [name for name in files if mask_stem(name).lower().endswith(prefers)] or files
        if len(files) > 1:
            problem = f"{listing(files)} are about one image; choose with {option_name(option)}"
            raise input_error("ambiguous-image", f"{folder}: {problem}")
        chosen += files
    return {
        (name if suffix and name.endswith(suffix) else mask_stem(name)).removesuffix(
            suffix or ""
        ): name
        for name in sorted(chosen)
    }


def find_partners(truth: Iterable[str], predicted: Iterable[str]) -> list[int]:
    """For each true stem the index of its prediction, under the first reading that pairs most."""
    sides = list(truth), list(predicted)
    best = find_images(*sides)
    for simplify in (_without_roles, _without_shared_ending):
        if (best >= 0).all():
            break
        sides = simplify(sides[0]), simplify(sides[1])
        if np.count_nonzero((found := find_images(*sides)) >= 0) > np.count_nonzero(best >= 0):
            best = found
    shared = np.isin(best, np.flatnonzero(np.bincount(best[best >= 0]) > 1))
    return np.where(shared, AMBIGUOUS, best).tolist()


def _without_role(stem: str) -> str:
    folder, slash, name = stem.rpartition("/")
    name = _ROLE_WORDS.sub("", name) or name
    return folder if folder and re.fullmatch(_ROLE, name, re.I) else folder + slash + name


def _without_roles(stems: list[str]) -> list[str]:
    return list(map(_without_role, stems))


def _without_shared_ending(stems: list[str]) -> list[str]:
    """Words, but not numbers, that end every one of several names: a model's name, say."""
    while (
        len(stems) > 1
        and (word := _LAST_WORD.search(stems[0]))
        and all(stem.endswith(word[0]) for stem in stems)
    ):
        stems = [stem.removesuffix(word[0]) for stem in stems]
    return _without_roles(stems)


def about_unpaired_images(
    truth: Sequence[Id],
    predicted: Sequence[Id],
    partners: list[int],
    source: FilePath,
    noun: str,
    only_common: bool,
    advice: str = "",
) -> list[Finding]:
    """`partners` has each true image's index among the predicted ones, or -1."""
    findings = []
    if missing := [name for name, at in zip(truth, partners, strict=True) if at < 0]:
        message = f"{source}: no prediction for {len(missing):,} of the {len(truth):,} {noun}"
        if len(missing) == len(truth):
            message += f" (it has {listing(predicted) or 'none'}{advice})"
        elif not only_common:
            message += f" (to score the others, pass {option_name('only_common')})"
        if len(missing) == len(truth) or not only_common:
            raise InputError(about_names("missing-prediction", message, missing))
        message += ", which are left out"
        findings.append(about_names("missing-prediction", message, missing, "warning"))
    if spare := [predicted[at] for at in sorted(set(range(len(predicted))) - set(partners))]:
        message = f"{source}: no ground truth for {len(spare):,} of its images, which are left out"
        findings.append(about_names("unknown-image", message, spare, "warning"))
    return findings


def mask_stem(name: str) -> str:
    return name.rpartition(".")[0] or name
