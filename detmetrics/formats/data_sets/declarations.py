"""The splits that an Ultralytics data YAML or darknet's .data file declares."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from detmetrics.findings import input_error, listing
from detmetrics.formats.class_lists import YAML_SUFFIXES
from detmetrics.formats.data_sets.data_set import DataSet, Labels
from detmetrics.formats.data_sets.gathering import SplitPart, gather_labels
from detmetrics.formats.data_sets.locating import Starts, labels_folders_of, parts_of
from detmetrics.formats.source.files import read_text, read_yaml, suffix_of
from detmetrics.formats.source.places import files_under
from detmetrics.formats.source.twins import IMAGES, as_spelled_here
from detmetrics.formats.table import JSON, TEXT, kind_of

DARKNET_SUFFIX = ".data"
SUFFIXES = (*YAML_SUFFIXES, DARKNET_SUFFIX)
SPLIT_KEYS = {"val": "val", "valid": "val", "validation": "val", "test": "test", "train": "train"}


def read_declaration(path: Path, *, is_confined: bool = False) -> DataSet:
    """If it `is_confined`, its paths count only where they lead into its own folder."""
    is_darknet = suffix_of(path.name) == DARKNET_SUFFIX
    settings = _darknet_settings(path) if is_darknet else read_yaml(path)
    declared = {split: settings[key] for key, split in SPLIT_KEYS.items() if settings.get(key)}
    if not declared:
        problem = f"it has {listing(list(settings)) or 'nothing'}, and none of val, test and train"
        raise input_error("unknown-format", f"{path}: {problem}; give the folder of labels itself")
    starts, root = Starts.of(path, is_confined=is_confined), parts_of(str(settings.get("path", "")))
    splits: dict[str, Labels] = {}
    for split, written in declared.items():
        entries = written if isinstance(written, list) else [written]
        found = [_locate(root, parts_of(str(entry)), starts) for entry in entries]
        if len(parts := list(filter(None, found))) == len(entries):
            only_folder = parts[0].labels if len(parts) == 1 else None
            splits[split] = only_folder or partial(gather_labels, path, parts, starts)
    names = starts.find_file(parts_of(settings.get("names", ""))) if is_darknet else path
    absent = {split: written for split, written in declared.items() if split not in splits}
    return DataSet(path, splits, next(iter(declared)), path, names, absent=absent)


def _darknet_settings(path: Path) -> dict[str, Any]:
    pairs = (line.split("=", 1) for line in read_text(path).splitlines() if "=" in line)
    return {key.strip().lower(): value.strip() for key, value in pairs}


def _locate(root: Sequence[str], entry: Sequence[str], starts: Starts) -> SplitPart | None:
    path = Path(*root, *entry)
    if (suffix := suffix_of(path.name)) in (TEXT, JSON):
        file = starts.find_file(path.parts)
        return SplitPart(file, file if suffix == JSON else None) if file else None
    # An ending must still tell the split from the others, which "images" alone does not.
    telling = 1 + any(map(IMAGES.fullmatch, path.parts[-2:]))
    for guess in starts.guesses(path.parts, min(telling, sum(part != ".." for part in entry))):
        images = as_spelled_here(guess) or guess
        for labels in labels_folders_of(images):
            if labels != images or TEXT in map(kind_of, files_under(labels)):
                return SplitPart(images, labels)
    return None
