"""Finding the label files in a folder, among whatever else lies there."""

import collections
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from detmetrics.findings import Finding, finding, input_error, listing
from detmetrics.formats.files import files_under, list_folder, read_head
from detmetrics.util import progress
from detmetrics.util.options import option_name

SUFFIXES = (".txt", ".xml", ".json", ".csv", ".tsv")
LABEL_FOLDERS = ("annotations", "labels", "labeltxt", "obj_train_data")
CLEAR_MAJORITY = 10
_SPLIT = re.compile(r"(train|val|valid|validation|trainval|test)\d*", re.I)
_STRAY = re.compile(
    rf"(.*/)?(((predefined_)?classes|labels|readme.*|licen[cs]e|notes|{_SPLIT.pattern})\.txt|notes\.json)",
    re.I,
)
_FOUR_NUMBERS = re.compile(rb"(?:[ \t,;]+[-+]?[\d.][\d.e+-]{0,40}){4}")


@dataclass(frozen=True)
class LabelFiles:
    source: Path  # the folder, or the only file
    folder: Path
    names: Sequence[str]  # relative to the folder, all with the same suffix
    findings: Sequence[Finding] = ()
    passed_over: int = 0  # other files that might have been labels
    # If they are only some of a folder's: the stems, and the folders, of the images that count.
    selection: frozenset[str] | None = None

    @property
    def suffix(self) -> str:
        return _suffix(self.names[0]) if self.names else ""

    @property
    def stems(self) -> list[str]:
        return [name.rpartition(".")[0] or name for name in self.names]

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
            progress.report(stage, index / len(self.names))
            yield name, stem, prefix + name


def find_label_files(path: Path, suffix: str | None, option: str) -> LabelFiles:
    """`suffix` is that of a forced format, and `option` the one that forces it."""
    if not path.is_dir():
        return LabelFiles(path, path.parent, [path.name])
    kinds = collections.defaultdict(list)
    candidates = [name for name in files_under(path) if _suffix(name) in SUFFIXES]
    for name in candidates:
        if not _is_stray(path, name):
            kinds[_suffix(name)].append(name)
    names = kinds[suffix] if suffix else max(kinds.values(), key=len, default=[])
    files = LabelFiles(path, path, names, passed_over=len(candidates) - len(names))
    others = [name for kind in kinds.values() if kind is not names for name in kind]
    if suffix or not others:
        return files
    if CLEAR_MAJORITY * len(others) > len(names):
        advice = f"name the format with {option_name(option)}"
        problem = f"it holds {' and '.join(kinds)} files; {advice}"
        raise input_error("unknown-format", f"{path}: {problem}, or give a single file")
    message = f"{path}: only the {_suffix(names[0])} files are read, and not {listing(others)}"
    return replace(files, findings=[finding("read-as", message)])


def label_folders(folder: Path, suffix: str | None) -> dict[str, Path]:
    """From the root of a data set to the labels of each split. Without splits, the key is empty."""
    inner = {entry.name: Path(entry.path) for entry in list_folder(folder) if entry.is_dir()}
    usual = sorted(name for name in inner if name.lower() in LABEL_FOLDERS)
    if len(usual) > 1 and suffix:
        usual = [name for name in usual if (name.lower() == "annotations") != (suffix == ".txt")]
    if len(usual) > 1:
        problem = f"it holds {listing(usual)}; give one of them"
        raise input_error("unknown-format", f"{folder}: {problem}")
    splits = sorted(filter(_SPLIT.fullmatch, inner))
    is_root = len(splits) > 1 and not usual
    if not is_root and (not (usual or splits) or _holds_labels(folder)):
        return {"": folder}
    if usual:
        return label_folders(inner[usual[0]], suffix)
    return {
        f"{split}/{part}".rstrip("/"): labels
        for split in splits
        for part, labels in label_folders(inner[split], suffix).items()
    }


def _holds_labels(folder: Path) -> bool:
    return any(_is_label_file(folder, entry) for entry in list_folder(folder))


def _is_label_file(folder: Path, entry: os.DirEntry[str]) -> bool:
    is_labels = _suffix(entry.name) in (".txt", ".xml", ".json")
    return is_labels and entry.is_file() and not _is_stray(folder, entry.name)


def _is_stray(folder: Path, name: str) -> bool:
    """An image or a class may be called "train" too, so the name alone does not decide."""
    if not _STRAY.fullmatch(name):
        return False
    if not (head := read_head(folder / name)):  # such as test17.txt, for an image without objects
        return not any(map(str.isdecimal, Path(name).stem))
    return b'"shapes"' not in head and not _FOUR_NUMBERS.search(head)


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()
