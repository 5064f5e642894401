"""Folders that go together, such as images/val and labels/val, however their names are cased."""

import collections
import contextlib
import os
import re
from pathlib import Path

from detmetrics.findings import InputError
from detmetrics.formats.source.places import is_file, is_folder, list_folder
from detmetrics.util.reads import once

IMAGES = re.compile(r"\b(jpeg)?images\b", re.I)
LABELS = re.compile(r"\b(labels|annotations)\b", re.I)


def twin_of(folder: Path, word: re.Pattern[str], other: str) -> Path | None:
    """The folder that has `other` in place of the path's last such word, if there is one."""
    for path in str(folder), os.path.abspath(folder):  # noqa: PTH100 (links are not followed)
        if found := list(word.finditer(path)):
            return as_spelled_here(
                Path(path[: found[-1].start()] + other + path[found[-1].end() :])
            )
    return None


def as_spelled_here(path: Path) -> Path | None:
    """If it exists. Windows and macOS forgive the letter case, so their users' files may be off."""
    if is_folder(path) or is_file(path):
        return path
    parent = as_spelled_here(path.parent) if path.parent != path else None
    alike = once(_by_lower_case, str(parent)).get(path.name.lower(), []) if parent else []
    return parent / alike[0] if parent and len(alike) == 1 else None


def _by_lower_case(folder: str) -> dict[str, list[str]]:
    names = collections.defaultdict(list)
    with contextlib.suppress(InputError):
        for name in (name for own in list_folder(folder) for name in own):
            names[name.lower()].append(name)
    return names
