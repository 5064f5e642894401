"""Which prediction file belongs to which ground-truth file."""

import collections
import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from detmetrics.findings import Finding, InputError, about_names, listing, refusal
from detmetrics.formats.files import files_under
from detmetrics.formats.names import AMBIGUOUS, find_images
from detmetrics.formats.options import FilePath, spelled
from detmetrics.semantic.label_maps import SUFFIXES

_ROLE = (
    "gt|gtfine|gtcoarse|groundtruth|truth|labels?|labelids|labeltrainids|trainids|leftimg8bit|l|"
    "masks?|seg|segmentation|annotation|preds?|predicted|predictions?|results?|out|output|"
    "color|instanceids|img|image"
)
_ROLE_WORDS = re.compile(rf"^(({_ROLE})[-_. ])+|([-_. ]({_ROLE}))+$", re.I)
_LAST_WORD = re.compile(r"[-_. ][^\W\d_][^\W_]*$")
_SIDE_FILE = re.compile(r"(_(color|instanceids)\.\w+|\.jpe?g)$", re.I)


class FilePairs(NamedTuple):
    names: Sequence[str]
    truth: Sequence[str]
    predicted: Sequence[str]
    findings: Sequence[Finding] = ()

    def part(self, rows: slice) -> "FilePairs":
        return FilePairs(self.names[rows], self.truth[rows], self.predicted[rows])


def pair_folders(
    gt: FilePath,
    predictions: FilePath,
    suffixes: tuple[str | None, str | None],
    only_common: bool,
    prefers: str,
) -> FilePairs:
    """`prefers` picks between Cityscapes' two kinds of label file, where both are there."""
    truth, predicted = _masks_in(gt, suffixes[0]), _masks_in(predictions, suffixes[1])
    findings = []
    if truth != predicted or any(map(_SIDE_FILE.search, truth)):
        truth_keys, keys = (
            _keyed(gt, truth, suffixes[0], "gt_suffix", prefers),
            _keyed(predictions, predicted, suffixes[1], "pred_suffix", prefers),
        )
        partners = _partners(truth_keys, keys)
        truth, predicted = list(truth_keys.values()), list(keys.values())
        findings = _about_unpaired(gt, predictions, truth, predicted, partners, only_common)
        truth = [name for name, partner in zip(truth, partners, strict=True) if partner >= 0]
        predicted = [predicted[partner] for partner in partners if partner >= 0]
    return FilePairs(
        truth,
        [f"{gt}{os.sep}{n}" for n in truth],
        [f"{predictions}{os.sep}{n}" for n in predicted],
        findings,
    )


def pair_lists(gt: Sequence[FilePath], predictions: Sequence[FilePath]) -> FilePairs:
    """By name if that pairs them all, as two listings of folders may differ in order."""
    truth, predicted = ([os.fspath(path) for path in side] for side in (gt, predictions))
    partners = _partners(*({_stem(path): path for path in side} for side in (truth, predicted)))
    if sorted(partners) == list(range(len(predicted))):
        predicted = [predicted[partner] for partner in partners]
    return FilePairs(truth, truth, predicted)


def _masks_in(folder: FilePath, suffix: str | None) -> list[str]:
    names = [name for name in files_under(folder) if name.lower().endswith(SUFFIXES)]
    if suffix:
        names = [name for name in names if name.endswith(suffix) or _stem(name).endswith(suffix)]
    if not names:
        kind = f"that end in {suffix!r}" if suffix else f"({', '.join(SUFFIXES[:5])})"
        raise refusal("unknown-format", f"{folder}: it holds no label maps {kind}")
    return names


def _keyed(
    folder: FilePath, names: list[str], suffix: str | None, option: str, prefers: str
) -> dict[str, str]:
    """One file for each image, by its stem. Photos and Cityscapes' other files give way."""
    by_image = collections.defaultdict(list)
    for name in names:
        by_image[_without_role(_stem(name))].append(name)
    chosen = []
    for files in by_image.values():
        files = [name for name in files if not _SIDE_FILE.search(name)] or files
        files = [name for name in files if _stem(name).lower().endswith(prefers)] or files
        if len(files) > 1:
            problem = f"{listing(files)} are about one image; choose with {spelled(option)}"
            raise refusal("ambiguous-image", f"{folder}: {problem}")
        chosen += files
    ending = suffix or ""
    return {
        name.removesuffix(ending)
        if ending and name.endswith(ending)
        else _stem(name).removesuffix(ending): name
        for name in sorted(chosen)
    }


def _partners(truth: Iterable[str], predicted: Iterable[str]) -> list[int]:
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


def _about_unpaired(
    gt: FilePath,
    predictions: FilePath,
    truth: list[str],
    predicted: list[str],
    partners: list[int],
    only_common: bool,
) -> list[Finding]:
    if unclear := [name for name, at in zip(truth, partners, strict=True) if at == AMBIGUOUS]:
        message = f"{predictions}: it is unclear which file goes with these of {gt}"
        raise InputError(about_names("ambiguous-image", "error", message, unclear))
    findings = []
    if missing := [name for name, at in zip(truth, partners, strict=True) if at < 0]:
        message = (
            f"{predictions}: no prediction for {len(missing):,} of the {len(truth):,} files of {gt}"
        )
        if len(missing) == len(truth):
            message += f" (its files are {listing(predicted)}; see {spelled('pred_suffix')})"
        elif not only_common:
            message += f" (to score the others, pass {spelled('only_common')})"
        if len(missing) == len(truth) or not only_common:
            raise InputError(about_names("missing-prediction", "error", message, missing))
        findings.append(
            about_names("missing-prediction", "warning", f"{message}, which are left out", missing)
        )
    if spare := sorted(set(range(len(predicted))) - set(partners)):
        message = (
            f"{predictions}: no ground truth for {len(spare):,} of its files, which are left out"
        )
        findings.append(
            about_names("unknown-image", "warning", message, [predicted[at] for at in spare])
        )
    return findings


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name
