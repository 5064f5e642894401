"""Finding the label files in a folder, among whatever else lies there."""

import collections
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from detmetrics.findings import Finding, finding, input_error, listing
from detmetrics.formats.files import files_under, list_folder, read_head, read_yaml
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
    if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
        path = _validation_labels(path)
    if not path.is_dir():
        return LabelFiles(path, path.parent, [path.name])
    folder = _label_folder(path, suffix)
    kinds = collections.defaultdict(list)
    for name in files_under(folder):
        if _suffix(name) in SUFFIXES and not _is_stray(folder, name):
            kinds[_suffix(name)].append(name)
    if suffix or not kinds:
        return LabelFiles(folder, folder, kinds[suffix or ""])
    names = max(kinds.values(), key=len)
    others = [name for kind in kinds.values() if kind is not names for name in kind]
    if CLEAR_MAJORITY * len(others) > len(names):
        advice = f"name the format with {option_name(option)}"
        problem = f"it holds {' and '.join(kinds)} files; {advice}"
        raise input_error("unknown-format", f"{folder}: {problem}, or give a single file")
    message = f"{folder}: only the {_suffix(names[0])} files are read, and not {listing(others)}"
    return LabelFiles(folder, folder, names, [finding("read-as", message)] if others else [])


def _label_folder(folder: Path, suffix: str | None) -> Path:
    """From the root of a data set to its labels. Splits are never merged."""
    inner = {entry.name: Path(entry.path) for entry in list_folder(folder) if entry.is_dir()}
    splits = sorted(filter(_SPLIT.fullmatch, inner))
    usual = sorted(name for name in inner if name.lower() in LABEL_FOLDERS)
    if len(usual) > 1 and suffix:
        usual = [name for name in usual if (name.lower() == "annotations") != (suffix == ".txt")]
    if len(choices := usual or splits) > 1:
        problem = f"it holds {listing(choices)}; give one of them"
        raise input_error("unknown-format", f"{folder}: {problem}")
    if not choices or any(_is_label_file(folder, entry) for entry in list_folder(folder)):
        return folder
    return _label_folder(inner[choices[0]], suffix)


def _is_label_file(folder: Path, entry: os.DirEntry[str]) -> bool:
    is_labels = _suffix(entry.name) in (".txt", ".xml", ".json")
    return is_labels and entry.is_file() and not _is_stray(folder, entry.name)


def _is_stray(folder: Path, name: str) -> bool:
    """An image or a class may be called "train" too, so the name alone does not decide."""
    if not _STRAY.fullmatch(name):
        return False
    head = read_head(folder / name)
    return b'"shapes"' not in head and not _FOUR_NUMBERS.search(head)


def _validation_labels(settings_file: Path) -> Path:
    """The labels of the split that YOLO's data.yaml names under "val"."""
    settings, here = read_yaml(settings_file), settings_file.parent
    images, root = settings.get("val"), settings.get("path", "")
    if isinstance(images, str) and isinstance(root, str):
        labels = re.sub(r"(.*)\bimages\b", r"\1labels", images)
        for folder in (here / root / labels, here / labels.removeprefix("../")):
            if os.path.isdir(folder):  # noqa: PTH112 (which does not raise on a strange name)
                return folder
    problem = 'no folder of labels is found for its "val" images; give that folder itself'
    raise input_error("unknown-format", f"{settings_file}: {problem}")


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()
