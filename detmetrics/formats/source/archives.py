"""Zip archives as folders, so that labels.zip/valid/a.xml is a path like any other."""

import errno
import functools
import io
import os
import posixpath
import zipfile
from pathlib import Path
from typing import IO, Any

from detmetrics.findings import input_error, listing
from detmetrics.formats.source.refusals import check_packing, not_text, refusing

FAILURES = (Exception,)  # each of zip's codecs, and its encryption, fails in its own way
MAX_NAME_PARTS = 64
WORKBOOK_PART = "[Content_Types].xml"


class Archive:
    def __init__(self, name: str, file: Any, size: int) -> None:
        with refusing(name, FAILURES):
            self._zip = zipfile.ZipFile(file)
        self.name, self.written_names = name, self._zip.namelist()
        self.files: dict[str, zipfile.ZipInfo] = {}
        self.folders: dict[str, dict[str, bool]] = {"": {}}  # whether each entry is a folder
        for member in self._zip.infolist():
            self._add(member)
        check_packing(name, sum(member.file_size for member in self.files.values()), size)

    def open(self, name: str) -> tuple[IO[bytes], zipfile.ZipInfo]:
        if (member := self.files.get(name)) is None:
            code = errno.EISDIR if name in self.folders else errno.ENOENT
            raise OSError(code, os.strerror(code))
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without a bound on memory.
            problem = "only zip's usual method, deflate, is read; unpack it"
            raise input_error("zip-layout", f"{self.name}: {problem}")
        with refusing(self.name, FAILURES):
            return self._zip.open(member), member

    def only_file(self) -> str:
        """What the archive stands for where a file is wanted."""
        if WORKBOOK_PART in self.files:
            raise not_text(self.name)
        names = [name for name in self.files if name.lower().endswith(".json")] or list(self.files)
        if len(names) != 1:
            held = listing(self.written_names) or "nothing"
            problem = f"a single file is wanted here, but the archive holds {held}"
            raise input_error("zip-layout", f"{self.name}: {problem}")
        return names[0]

    def _add(self, member: zipfile.ZipInfo) -> None:
        """macOS adds a hidden twin of each file, and some Windows tools write backslashes."""
        written = member.filename.replace("\\", "/")
        parts = [part for part in written.split("/") if part not in ("", ".")]
        if not parts or any(part.startswith((".", "__MACOSX")) for part in parts):
            return
        if len(parts) > MAX_NAME_PARTS:
            problem = f"folders are nested deeper than the limit of {MAX_NAME_PARTS}"
            raise input_error("too-large", f"{self.name}: {problem}")
        name, is_folder = "/".join(parts), written.endswith("/")
        if is_folder:
            self.folders.setdefault(name, {})
        elif self.files.setdefault(name, member).CRC != member.CRC:
            raise input_error("zip-layout", f"{self.name}: it holds two files named {name!r}")
        while name:
            name, entry = posixpath.split(name)
            self.folders.setdefault(name, {})[entry] = is_folder
            is_folder = True


def archive_at(path: str) -> Archive:
    with refusing(path):
        status = Path(path).stat()
    return _indexed(path, Path(path).absolute(), status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=4)
def _indexed(name: str, path: Path, size: int, modified: int) -> Archive:
    return Archive(name, _Reopened(path, size), size)


class _Reopened(io.RawIOBase):
    """A file that is open only during a read, so that it can be kept, and shared with a fork."""

    def __init__(self, path: Path, size: int) -> None:
        self._path, self._size, self._at = os.fspath(path), size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, self._size)[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        with io.FileIO(self._path) as file:
            file.seek(self._at)
            count = file.readinto(buffer)
        self._at += count
        return count
