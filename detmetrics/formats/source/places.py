"""Files and folders, on disk or inside a zip archive."""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from detmetrics.findings import input_error
from detmetrics.formats.source.refusals import refusing
from detmetrics.util.options import FilePath
from detmetrics.util.reads import once

if TYPE_CHECKING:  # zipfile is imported only when an archive is met
    from detmetrics.formats.source.archives import Archive

MAX_FOLDER_DEPTH = 8
_ARCHIVE = re.compile(r"\.zip(?![^/\\])", re.I)


def in_archive(path: FilePath) -> "tuple[Archive, str] | None":
    """The archive that a path leads into, and the rest of the path."""
    if not _ARCHIVE.search(name := os.fspath(path)):
        return None
    for found in _ARCHIVE.finditer(name := os.path.normpath(name)):
        if os.path.isfile(outer := name[: found.end()]):  # noqa: PTH113 (which never raises)
            from detmetrics.formats.source.archives import archive_at

            return archive_at(outer), name[found.end() + 1 :].replace(os.sep, "/")
    return None


def is_folder(path: FilePath) -> bool:
    inside = in_archive(path)
    return inside[1] in inside[0].folders if inside else os.path.isdir(path)  # noqa: PTH112


def is_file(path: FilePath) -> bool:
    inside = in_archive(path)
    return inside[1] in inside[0].files if inside else os.path.isfile(path)  # noqa: PTH113


def list_folder(folder: FilePath) -> tuple[Sequence[str], Sequence[str]]:
    """The sorted names of its folders and of its files. Hidden ones are left out."""
    return once(_listed, os.fspath(folder))


def _listed(folder: str) -> tuple[Sequence[str], Sequence[str]]:
    if inside := in_archive(folder):
        entries = inside[0].folders.get(inside[1], {})
    else:
        with refusing(folder):
            entries = {
                entry.name: entry.is_dir()
                for entry in os.scandir(folder)
                if not entry.name.startswith((".", "__MACOSX"))
                # A broken link is an error once it is read.
                and (entry.is_file() or entry.is_dir() or entry.is_symlink())
            }
    names = sorted(entries)
    return [name for name in names if entries[name]], [name for name in names if not entries[name]]


def files_under(folder: FilePath, depth: int = 0) -> list[str]:
    """The files in a folder and below it, as sorted relative paths."""
    if depth > MAX_FOLDER_DEPTH:
        problem = f"folders are nested deeper than the limit of {MAX_FOLDER_DEPTH}"
        raise input_error("too-large", f"{folder}: {problem}")
    folders, names = map(list, list_folder(folder))
    for inner in folders:
        names += [f"{inner}/{name}" for name in files_under(f"{folder}{os.sep}{inner}", depth + 1)]
    return sorted(names)
