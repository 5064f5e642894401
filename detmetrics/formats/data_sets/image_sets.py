"""A list of images, such as VOC's test.txt or YOLO's val.txt."""

import itertools
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from detmetrics.findings import Finding, excerpt
from detmetrics.formats.shapes.folders import lists_names
from detmetrics.formats.source.files import read_text
from detmetrics.formats.source.places import list_folder
from detmetrics.formats.source.twins import as_spelled_here
from detmetrics.formats.split_names import SPLIT, in_usual_order
from detmetrics.native import I32, Bools
from detmetrics.tables import Catalogue
from detmetrics.util.arrays import occurs
from detmetrics.util.audit import Audit, name_line
from detmetrics.util.ids import UNLISTED
from detmetrics.util.names import AMBIGUOUS, find_images
from detmetrics.util.options import FilePath

_PRESENCE_FLAG = re.compile(r"\s+(-1|0|1)$")  # in the VOC devkit's sets for single classes
_IMAGE_AND_LABELS = re.compile(
    r"(.+?\.(?:jpe?g|png|bmp|tiff?))\s+.+\.(?:xml|png)", re.I
)  # Paddle's


def image_names_in(path: FilePath) -> tuple[list[str], list[int]]:
    """One name or path on each line, and the numbers of those lines."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    named = [(number, line) for number, line in lines if line]
    names = [line for _, line in named]
    if all(map(_PRESENCE_FLAG.search, names)):
        names = [_PRESENCE_FLAG.sub("", name) for name in names]
    elif all(pairs := list(map(_IMAGE_AND_LABELS.fullmatch, names))):
        names = [pair[1] for pair in pairs if pair]
    return names, [number for number, _ in named]


def image_sets_in(root: Path, task: str) -> dict[str, Path]:
    """By split: those in VOC's ImageSets, under the name of the `task`, or in the root itself."""
    for folder in filter(
        None, map(as_spelled_here, (root / "ImageSets" / task, root / "ImageSets", root))
    ):
        names = [name for name in list_folder(folder)[1] if name.lower().endswith(".txt")]
        sets = {name[:-4]: folder / name for name in names if SPLIT.fullmatch(name[:-4])}
        if sets := {name: path for name, path in sets.items() if lists_names(path)}:
            return sets
    return {}


def listed_among(image_set: list[str], images: list[str]) -> tuple[Bools, list[str]]:
    """Which of the images a set lists, and what else it lists. An image may come several times."""
    once = list(dict.fromkeys(images))
    places = find_images(image_set, once)
    unclear = list(itertools.compress(image_set, places == AMBIGUOUS))
    is_listed = occurs(places.clip(UNLISTED), len(once)) | (find_images(once, unclear) != UNLISTED)
    absent = list(itertools.compress(image_set, places == UNLISTED))
    return is_listed[find_images(images, once)], absent


def smallest_set(sets: Mapping[str, list[str]], holds_all: Callable[[list[str]], bool]) -> str:
    """The name of the smallest that has all the predicted images, or none. Sets may be nested."""
    by_size = sorted(in_usual_order(sets), key=lambda name: len(sets[name]))
    return next((name for name in by_size if holds_all(sets[name])), "")


def read_image_set(path: FilePath, catalogue: Catalogue) -> tuple[Bools, list[Finding]]:
    """Which of the images a file lists."""
    find = partial(find_images, listed=catalogue.image_labels)
    return find_image_set(path, find, len(catalogue.image_ids))


def find_image_set(
    path: FilePath, find: Callable[[list[str]], I32], count: int
) -> tuple[Bools, list[Finding]]:
    """The same among `count` images, for which `find` gives the indices of names."""
    names, line_numbers = image_names_in(path)
    found = find(names)
    audit = Audit(os.fspath(path), partial(name_line, line_numbers))
    if not names:
        audit.add("unknown-format", "the image set is empty")
    audit.flag(
        "unknown-image",
        found < 0,
        lambda row: f"names {excerpt(names[row])}, which is no single image of the ground truth",
        "warning" if (found >= 0).any() else "error",
    )
    audit.stop_on_errors()
    return occurs(found[found >= 0], count), audit.findings
