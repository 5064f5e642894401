"""Finding the label files in a folder, among whatever else lies there."""

import collections
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from detmetrics.findings import Finding, finding, input_error, listing
from detmetrics.formats.images.sizes import ImageList
from detmetrics.formats.source.files import read_head, without_suffix
from detmetrics.formats.source.places import files_under, is_folder, list_folder
from detmetrics.formats.split_names import SPLIT
from detmetrics.formats.table import FORMATS, JSON, TABLE, TEXT, XML, json_format, keys_in, kind_of
from detmetrics.util import progress
from detmetrics.util.options import option_name

CLEAR_MAJORITY = 10
FILES_SAMPLED, FILES_PER_REPORT = 20, 16
_STRAY = re.compile(
    r"(.*/)?("
    rf"((.*_)?classes|labels|label_?(map|list)|class_names|readme.*|licen[cs]e|notes|{SPLIT.pattern})\.txt"
    r"|(notes|meta|key_id_map|obj_class_to_machine_color)\.json|(_?classes|results)\.csv"
    r"|(img_info|meta)/[^/]*\.json|imagesets/.*"
    r")",
    re.I,
)
_FOUR_NUMBERS = re.compile(r"(?:[ \t,;]+[-+]?[\d.][\d.e+-]{0,40}){4}")
_FIRST_WITH_A_NUMBER = re.compile(
    r"^(?!#|imagesource:|gsd:).*?(?<![^\s,;])-?[\d.]+(?![^\s,;]).*", re.M
)
_LOG = re.compile(r"(^|[-_. ])(logs?|console|output|stdout|results?)[-_. ]", re.I)


@dataclass(frozen=True)
class LabelFiles:
    source: Path  # the folder, or the only file
    folder: Path
    names: Sequence[str]  # relative to the folder, all with the same suffix
    findings: Sequence[Finding] = ()
    passed_over: int = 0  # other files that might have been labels
    image_names: Sequence[str] | None = None  # of each, where a declaration tells
    images: ImageList | None = None  # all that it lists, with or without labels
    image_set: Sequence[str] | None = None  # if these are only the labels of those images

    @property
    def kind(self) -> str | None:
        return kind_of(self.names[0]) if self.names else None

    @property
    def are_one_table(self) -> bool:
        """A file that is given by itself may be one, whatever it is called."""
        return self.kind == TABLE or self.source != self.folder

    @cached_property
    def stems(self) -> list[str]:
        return list(self.image_names or map(without_suffix, self.names))

    def path(self, index: int) -> str:
        return f"{self.folder}{os.sep}{self.names[index]}"

    def only_path(self) -> Path:
        if len(self.names) != 1:
            problem = f"it holds {listing(self.names) or 'no such file'}; give a single file"
            raise input_error("unknown-format", f"{self.source}: {problem}")
        return self.folder / self.names[0]

    def __iter__(self) -> Iterator[tuple[str, str, str]]:
        """Each file's name, stem and path."""
        stage, prefix = f"reading {self.source}", f"{self.folder}{os.sep}"
        for index, (name, stem) in enumerate(zip(self.names, self.stems, strict=True)):
            if index % FILES_PER_REPORT == 0:
                progress.report(stage, index / len(self.names))
            yield name, stem, prefix + name


def find_label_files(path: Path, kind: str | None, option: str) -> LabelFiles:
    """`kind` is that of a forced format, and `option` the one that forces it."""
    if not is_folder(path):
        return LabelFiles(path, path.parent, [path.name])
    kinds: dict[str, list[str]] = collections.defaultdict(list)
    strays = 0
    for name in files_under(path):
        if own := kind_of(name):
            if _is_stray(path, name):
                strays += 1
            else:
                kinds[own].append(name)
    names = kinds[kind] if kind else max(kinds.values(), key=len, default=kinds[TEXT])
    others = [name for own in kinds.values() if own is not names for name in own]
    files = LabelFiles(path, path, names, passed_over=strays + len(others))
    if kind or not others:
        return files
    if CLEAR_MAJORITY * len(others) > len(names):
        advice = f"name the format with {option_name(option)}"
        problem = f"it holds {' and '.join(own for own in kinds if kinds[own])} files; {advice}"
        raise input_error("unknown-format", f"{path}: {problem}, or give a single file")
    message = f"{path}: only the {files.kind} files are read, and not {listing(others)}"
    return replace(files, findings=[finding("read-as", message)])


def holds_labels(folder: Path, kind: str | None = None) -> bool:
    """Whether some lie right in it, and not only logs, notes and lists."""
    kinds = [kind] if kind else [TEXT, XML, JSON]
    names = (n for n in list_folder(folder)[1] if kind_of(n) in kinds and not _is_stray(folder, n))
    sample = list(itertools.islice(names, FILES_SAMPLED))
    return len(sample) == FILES_SAMPLED or any(_starts_as_labels(folder / name) for name in sample)


def _starts_as_labels(path: Path) -> bool:
    head = read_head(path)
    if kind_of(path.name) == TEXT:
        first = _FIRST_WITH_A_NUMBER.search(head[:4096])
        return bool(first and _FOUR_NUMBERS.search(f" {first[0]}") and not _LOG.search(path.name))
    name = json_format(head)
    is_coco = name == "coco" and not {"images", "annotations", "image_id"}.isdisjoint(keys_in(head))
    return "<annotation" in head or is_coco or name in FORMATS


def lists_names(path: Path) -> bool:
    head = read_head(path)
    return bool(head) and not _FOUR_NUMBERS.search(head)


def _is_stray(folder: Path, name: str) -> bool:
    """An image or a class may be called "train" too, so the name alone does not decide."""
    if not _STRAY.fullmatch(name):
        return False
    if not (head := read_head(folder / name)):  # such as test17.txt, for an image without objects
        return not any(map(str.isdecimal, Path(name).stem))
    if kind_of(name) == JSON:
        return json_format(head) not in FORMATS
    is_about_others = head.startswith(("epoch", "# label")) or "imagesets/" in name.lower()
    return is_about_others or not _FOUR_NUMBERS.search(head)
