"""Opening a JSON file that may be packed."""

import contextlib
import io
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from detmetrics.findings import input_error, listing
from detmetrics.formats.files import GZIP_MAGIC, ZIP_MAGIC, refusing, require_unchanged
from detmetrics.util.memory import GrowingArray
from detmetrics.util.options import FilePath
from detmetrics.util.outputs import note_read

USUAL_PACKING_RATIO = 5
MAX_PACKING_RATIO = 200
UNPACKED_BYTES_ALWAYS_ALLOWED = 32 << 20


@dataclass
class Source:
    name: str
    stream: Any
    size: int  # of the unpacked content; a guess for gzip and 0 for a pipe
    file: io.BufferedReader
    opened: os.stat_result
    failures: tuple[type[Exception], ...] = (OSError,)
    archived: Sequence[str] = ()
    bytes_read: int = 0
    kept: GrowingArray | None = None  # a copy of all that is read

    def read_into(self, buffer: memoryview) -> int:
        """Fill the buffer, unless the content ends first."""
        with refusing(self.name, self.failures):
            count: int = self.stream.readinto(buffer)
            require_unchanged(self.file, self.opened)
        self.bytes_read += count
        if self.kept and count:
            self.kept.append(np.frombuffer(buffer, np.uint8, count), self.size / count)
        if self.stream is not self.file and self.file.seekable():
            _check_packing(self.name, self.bytes_read, self.file.tell())
        return count

    def locate(self, offset: int) -> str:
        """The line and column of a byte. This reads the content again, as only errors need it."""
        if not self.file.seekable():
            return f"byte {offset + 1}"
        line = column = 1
        with refusing(self.name, self.failures):
            self.stream.seek(0)
            while block := self.stream.read(min(offset, 1 << 20)):
                offset -= len(block)
                line += block.count(b"\n")
                _, newline, last = block.rpartition(b"\n")
                column = (1 if newline else column) + len(last.translate(None, _CONTINUATIONS))
        return f"line {line}, column {column}"


_CONTINUATIONS = bytes(range(0x80, 0xC0))  # the bytes of UTF-8 that start no character


@contextlib.contextmanager
def open_json(path: FilePath) -> Iterator[Source]:
    """A plain file, a gzip file, or the one JSON file in a zip archive, told apart by content."""
    note_read(name := os.fspath(path))
    with contextlib.ExitStack() as stack:
        with refusing(name):
            file = stack.enter_context(Path(path).open("rb"))
            opened, magic = os.fstat(file.fileno()), file.peek(2)[:2]
        if magic == GZIP_MAGIC:
            import gzip

            stream = stack.enter_context(gzip.GzipFile(fileobj=file))
            failures = (OSError, EOFError, zlib.error)
            yield Source(name, stream, USUAL_PACKING_RATIO * opened.st_size, file, opened, failures)
        elif magic == ZIP_MAGIC:
            yield _zip_member(name, file, opened, stack)
        else:
            yield Source(name, file, opened.st_size, file, opened)


def _zip_member(
    name: str, file: io.BufferedReader, opened: os.stat_result, stack: contextlib.ExitStack
) -> Source:
    import zipfile

    failures = (Exception,)  # each of zip's codecs, and its encryption, fails in its own way
    with refusing(name, failures):
        archive = stack.enter_context(zipfile.ZipFile(file))
    members = [member for member in archive.infolist() if _is_json(member.filename)]
    if len(members) != 1:
        held = listing(archive.namelist()) or "nothing"
        problem = f"the archive must hold exactly one .json file, but it holds {held}"
        raise input_error("zip-layout", f"{name}: {problem}")
    (member,) = members
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other methods without a bound on memory.
        problem = "only zip's usual method, deflate, is read; unpack it"
        raise input_error("zip-layout", f"{name}: {problem}")
    _check_packing(name, member.file_size, opened.st_size)
    with refusing(name, failures):
        stream = stack.enter_context(archive.open(member))
    return Source(name, stream, member.file_size, file, opened, failures, archive.namelist())


def _is_json(member_name: str) -> bool:
    path = PurePosixPath(member_name)  # macOS adds a hidden twin of each file
    return path.suffix.lower() == ".json" and not path.name.startswith(".")


def _check_packing(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(UNPACKED_BYTES_ALWAYS_ALLOWED, MAX_PACKING_RATIO * packed):
        raise input_error(
            "too-large",
            f"{name}: it unpacks to over {UNPACKED_BYTES_ALWAYS_ALLOWED >> 20} MiB and over "
            f"{MAX_PACKING_RATIO} times its size, which is the limit; if it is real, unpack it",
        )
