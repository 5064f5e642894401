"""Data sets and runs: which splits there are, and what their YAML files declare."""

import contextlib
import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from detmetrics.findings import InputError, bad_option, excerpt, input_error, listing
from detmetrics.formats.class_lists import YAML_SUFFIXES
from detmetrics.formats.files import list_folder, read_text, read_yaml
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files, label_folders
from detmetrics.util.input_records import InputRecord
from detmetrics.util.options import option_name

USUAL_SPLIT = "val"
YAML_SPLITS = {"val": "val", "validation": "val", "test": "test", "train": "train"}  # by key
_VALIDATION = re.compile(r"^valid(ation)?$")


class DataSet(NamedTuple):
    source: Path
    # For each split that may be meant, its labels or lists of its images. The name may be empty.
    splits: dict[str, list[Path]]
    is_declared: bool = False  # whether the source is a data YAML
    usual: str = USUAL_SPLIT

    def labels_of(self, split: str) -> Path | LabelFiles:
        if split not in self.splits:
            advice = "give that folder itself"
            if self.splits:
                advice += (
                    f", or choose among {listing(list(self.splits))} with {option_name('split')}"
                )
            problem = f'no folder of labels is found for its "{split}" images; {advice}'
            raise input_error("unknown-format", f"{self.source}: {problem}")
        first, *others = places = self.splits[split]
        if not self.is_declared or (first.is_dir() and not others):
            return first
        return _listed_labels(self.source, places)

    def first_split(self, run: Path | None) -> tuple[str, bool]:
        """The one to try first, and whether the run states that it is about that one."""
        stated = _split_of_run(run) if run and len(self.splits) > 1 else None
        return (stated, True) if stated and stated in self.splits else (self.usual, False)

    def record(self, split: str) -> InputRecord:
        record: InputRecord = {"source": str(self.source)} if self.is_declared else {}
        return record | {"split": split} if split else record


def find_data_set(path: Path, suffix: str | None, split: str | None) -> DataSet:
    """Only a data YAML leaves several splits open, for the predictions to choose among."""
    if path.suffix.lower() in YAML_SUFFIXES and not path.is_dir():
        found = _declared(path)
    elif path.is_dir():
        splits = {name: [labels] for name, labels in label_folders(path, suffix).items()}
        found = DataSet(path, splits, usual=next(iter(splits)))
    else:
        return DataSet(path, {"": [path]}, usual="")  # its reader sees to any split
    if split is not None:
        name = named_split(split, found.splits, str(path))
        return found._replace(splits={name: found.splits[name]}, usual=name)
    if len(found.splits) > 1 and not found.is_declared:
        problem = f"it holds {listing(list(found.splits))}; give one of them"
        raise input_error(
            "unknown-format", f"{path}: {problem}, or name it with {option_name('split')}"
        )
    return found


def only_split(folder: Path, suffix: str | None, split: str | None) -> Path:
    """The predictions in a folder. `split` matters only if they are kept by split too."""
    several = len(label_folders(folder, suffix)) > 1
    found = find_data_set(folder, suffix, split if several else None)
    return found.splits[found.usual][0]


def named_split(split: str, names: Collection[str], source: str) -> str:
    """As the data set spells it."""

    def plain(name: str) -> str:
        return _VALIDATION.sub(USUAL_SPLIT, name.strip().lower())

    if not (alike := [name for name in names if name and plain(name) == plain(split)]):
        known = listing([name for name in names if name]) or "no splits"
        raise bad_option(f"split is {excerpt(split)}, but {source} has labels for {known}")
    return split if split in alike else alike[0]


def _declared(path: Path) -> DataSet:
    settings, splits = read_yaml(path), {}
    declared = {split: settings[key] for key, split in YAML_SPLITS.items() if settings.get(key)}
    root = path.parent / str(settings.get("path", ""))
    for split, entries in declared.items():
        places = [
            _first_found(root / own, path.parent / own.removeprefix("../"))
            for entry in map(str, entries if isinstance(entries, list) else [entries])
            for own in [entry if entry.endswith(".txt") else _among_labels(entry)]
        ]
        if None not in places:
            splits[split] = list(filter(None, places))
    return DataSet(path, splits, True, next(iter(declared), USUAL_SPLIT))


def _among_labels(images: str) -> str:
    return re.sub(r"(.*)\bimages\b", r"\1labels", images)


def _first_found(*places: Path) -> Path | None:
    return next(filter(os.path.exists, places), None)  # which never raises


def _listed_labels(source: Path, places: list[Path]) -> LabelFiles:
    """The label files in some folders, and those of the images that some text files list."""
    folders = [os.path.abspath(place) for place in places if place.is_dir()]  # noqa: PTH100
    listed = [own for place in places if not place.is_dir() for own in _labels_of_list(place)]
    paths = list(filter(os.path.isfile, listed))  # an image without objects needs none
    for folder in folders:
        files = find_label_files(Path(folder), ".txt", "gt_format")
        paths += map(files.path, range(len(files.names)))
    if not paths:
        problem = f"no labels are found for the images of {listing(list(map(str, places)))}"
        raise input_error("unknown-format", f"{source}: {problem}; give their folder itself")
    root = os.path.commonpath([*folders, *map(os.path.dirname, paths)])

    def relative(paths: list[str]) -> list[str]:
        return sorted({path[len(root) + 1 :].replace(os.sep, "/") for path in paths})

    selection = frozenset(name.removesuffix(".txt") for name in relative([*folders, *listed]))
    return LabelFiles(Path(root), Path(root), relative(paths), selection=selection)


def _labels_of_list(path: Path) -> list[str]:
    """Its lines start at the list's folder, or else at the working directory."""
    lines = filter(None, map(str.strip, read_text(path).replace("\\", "/").splitlines()))
    names = [_among_labels(line).rpartition(".")[0] + ".txt" for line in lines]
    start = path.parent if any(os.path.isfile(path.parent / name) for name in names) else Path()  # noqa: PTH113
    return [os.path.abspath(start / name) for name in names]  # noqa: PTH100


def is_selected(image: str, selection: frozenset[str]) -> bool:
    stem = PurePosixPath(_among_labels(image).rpartition(".")[0])
    return "" in selection or not selection.isdisjoint(map(str, (stem, *stem.parents)))


def _split_of_run(predictions: Path) -> str | None:
    """What args.yaml says, which training with Ultralytics leaves beside its predictions."""
    is_inside = not predictions.is_dir() or predictions.name == "labels"
    settings = (predictions.parent if is_inside else predictions) / "args.yaml"
    with contextlib.suppress(InputError):  # it merely lies nearby
        return YAML_SPLITS.get(str(read_yaml(settings).get("split")))
    return None


def results_of_run(folder: Path) -> Path | None:
    """The JSON file of a run that has also saved its predictions as text, under labels/."""
    if not (folder / "labels").is_dir():
        return None
    found = [entry.path for entry in list_folder(folder) if entry.name.endswith("predictions.json")]
    return Path(found[0]) if len(found) == 1 else None
