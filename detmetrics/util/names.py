"""Finding images and classes by name, across the ways in which tools spell them."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from detmetrics.findings import bad_option, listing
from detmetrics.native import I32, Bools
from detmetrics.util.ids import UNLISTED, Id, as_ids, locate

AMBIGUOUS = -2
IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".avif", ".heic",
    ".jp2", ".mpo", ".pgm", ".ppm",
)  # fmt: skip
# Label Studio puts 8 hexadecimal digits before a name. Without a letter they may as well be a date.
_UPLOAD_PREFIX = re.compile(r"^([0-9a-f]{8}(-|__))+")
_SURE_UPLOAD_PREFIX = re.compile(r"^((?!\d{8})[0-9a-f]{8}(-|__))+")

Spelling = Callable[[str], str]


def find_images(names: Sequence[Id], listed: Sequence[Id]) -> I32:
    """Each name's index in the list, or UNLISTED or AMBIGUOUS. The closest spelling decides."""
    return find_names(names, listed, _IMAGE_SPELLINGS)


def find_classes(names: Sequence[Id], listed: Sequence[Id]) -> I32:
    """Like `find_images`. Letter case and word separators count only where they tell two apart."""
    return find_names(names, listed, (str, loose_class))


def loose_class(name: str) -> str:
    if name.startswith(("/m/", "/g/")):  # Open Images' ids, in which "_" is a digit
        return name
    return re.sub(r"[\s_-]+", "", folded(name))


def stem_of(name: str) -> str:
    return _path(name).rpartition("/")[2]


def find_names(
    names: Sequence[Id],
    listed: Sequence[Id],
    spellings: Sequence[Spelling | tuple[Spelling, Spelling]],
) -> I32:
    """A pair of spellings has one for the names and one for the list."""
    indices = np.full(len(names), UNLISTED, np.int32)
    for spelling in spellings:
        spell, spell_listed = spelling if isinstance(spelling, tuple) else (spelling, spelling)
        if not (missing := np.flatnonzero(indices == UNLISTED).tolist()):
            break
        index_of: dict[str, int] = {}
        for index, key in enumerate(map(spell_listed, map(str, listed))):
            index_of[key] = AMBIGUOUS if key in index_of else index
        indices[missing] = [index_of.get(spell(str(names[place])), UNLISTED) for place in missing]
    return indices


def _path(name: str) -> str:
    """Only an image's suffix is dropped, because a stem may hold dots of its own."""
    path = name.replace("\\", "/")
    return path.rpartition(".")[0] if path.lower().endswith(IMAGE_SUFFIXES) else path


def _folders_and_stem(name: str) -> str:
    return "/".join(_path(name).split("/")[-3:])


def _folder_and_stem(name: str) -> str:
    return "/".join(_path(name).split("/")[-2:])


def _loose_stem(name: str) -> str:
    return folded(stem_of(name))


def _flattened(name: str) -> str:
    """Ultralytics saves the labels of seq0/0001.jpg as seq0_0001.txt."""
    return _path(name).replace("/", "_")


def _flattened_end(name: str) -> str:
    return _folder_and_stem(name).replace("/", "_")


def _bare_stem(name: str, prefix: re.Pattern[str] = _SURE_UPLOAD_PREFIX) -> str:
    """Ultralytics and spreadsheets turn the stem 007 into the number 7."""
    stem = prefix.sub("", _loose_stem(name))
    return stem.lstrip("0") if stem.isdecimal() else stem


def _barest_stem(name: str) -> str:
    return _bare_stem(name, _UPLOAD_PREFIX)


_IMAGE_SPELLINGS: tuple[Spelling | tuple[Spelling, Spelling], ...] = (
    str, _path, _folders_and_stem, _folder_and_stem, stem_of,
    (_path, _flattened), (_path, _flattened_end),
    _loose_stem, _bare_stem, (_bare_stem, _barest_stem), (_barest_stem, _bare_stem),
)  # fmt: skip


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def select(
    option: str,
    keys: Any,
    ids: Sequence[Id],
    names: Sequence[str | None],
    find_loosely: Callable[[Sequence[Id], Sequence[Id]], I32] = find_classes,
) -> Bools:
    """Which entries the keys pick: by id, else by name, else by id with quotes added or lost.

    Last come other spellings of the names.
    """
    if keys is None:
        return np.ones(len(ids), bool)
    keys = [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)
    if not keys:
        raise bad_option(f"{option} is empty; leave it out to use all")
    wanted, known_names = as_ids(keys), set(names) - {None}
    indices, requoted = locate(wanted, ids)
    by_name = np.array([key in known_names for key in wanted]) & (requoted | (indices == UNLISTED))
    missed = np.flatnonzero(~by_name & (indices == UNLISTED))
    indices[missed] = find_loosely([str(keys[index]) for index in missed], [n or "" for n in names])
    if unknown := [keys[index] for index in missed if indices[index] < 0]:
        raise bad_option(f"{option}: the ground truth has no id or name {listing(unknown)}")
    wanted_names = set(itertools.compress(wanted, by_name))
    chosen = np.array([name in wanted_names for name in names])
    chosen[indices[~by_name]] = True
    return chosen
