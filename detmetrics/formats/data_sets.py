"""Data sets and runs: which splits there are, and what their YAML files declare."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from detmetrics.findings import InputError, bad_option, excerpt, input_error, listing
from detmetrics.formats.class_lists import YAML_SUFFIXES
from detmetrics.formats.files import list_folder, read_yaml
from detmetrics.formats.shapes.folders import label_folders
from detmetrics.util.input_records import InputRecord
from detmetrics.util.options import option_name

USUAL_SPLIT = "val"
YAML_SPLITS = {"val": "val", "validation": "val", "test": "test", "train": "train"}  # by key
_VALIDATION = re.compile(r"^valid(ation)?$")


class DataSet(NamedTuple):
    source: Path
    splits: dict[str, Path]  # the labels of each that may be meant; the name may be empty
    is_declared: bool = False  # whether the source is a data YAML

    def labels_of(self, split: str) -> Path:
        if split not in self.splits:
            advice = "give that folder itself"
            if self.splits:
                advice += (
                    f", or choose among {listing(list(self.splits))} with {option_name('split')}"
                )
            problem = f'no folder of labels is found for its "{split}" images; {advice}'
            raise input_error("unknown-format", f"{self.source}: {problem}")
        return self.splits[split]

    def record(self, split: str) -> InputRecord:
        record: InputRecord = {"source": str(self.source)} if self.is_declared else {}
        return record | {"split": split} if split else record


def find_data_set(path: Path, suffix: str | None, split: str | None) -> DataSet:
    """Only a data YAML leaves several splits open, for the predictions to choose among."""
    if path.is_dir():
        found = DataSet(path, label_folders(path, suffix))
    elif path.suffix.lower() in YAML_SUFFIXES:
        found = DataSet(path, _declared_splits(path), is_declared=True)
    else:
        found = DataSet(path, {"": path})
    if split is not None:
        return _only(found, split)
    if len(found.splits) > 1 and not found.is_declared:
        problem = f"it holds {listing(list(found.splits))}; give one of them"
        raise input_error(
            "unknown-format", f"{path}: {problem}, or name it with {option_name('split')}"
        )
    return found


def only_split(folder: Path, suffix: str | None, split: str | None) -> Path:
    """The predictions in a folder. `split` matters only if they are kept by split too."""
    several = len(label_folders(folder, suffix)) > 1
    return next(iter(find_data_set(folder, suffix, split if several else None).splits.values()))


def _only(found: DataSet, split: str) -> DataSet:
    def plain(name: str) -> str:
        return _VALIDATION.sub(USUAL_SPLIT, name.strip().lower())

    names = [name for name in found.splits if name == split]
    if not (
        names := names or [name for name in found.splits if name and plain(name) == plain(split)]
    ):
        known = listing([name for name in found.splits if name]) or "no splits"
        raise bad_option(f"split is {excerpt(split)}, but {found.source} has labels for {known}")
    return found._replace(splits={names[0]: found.splits[names[0]]})


def _declared_splits(path: Path) -> dict[str, Path]:
    settings, splits = read_yaml(path), {}
    root = settings.get("path", "")
    for key, split in YAML_SPLITS.items():
        if isinstance(images := settings.get(key), str) and images and isinstance(root, str):
            labels = re.sub(r"(.*)\bimages\b", r"\1labels", images)
            places = path.parent / root / labels, path.parent / labels.removeprefix("../")
            if folders := list(filter(os.path.isdir, places)):  # which never raises
                splits[split] = folders[0]
    return splits


def split_of_run(predictions: Path) -> str | None:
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
