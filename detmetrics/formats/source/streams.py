"""Opening an input as a stream of its unpacked bytes."""

import contextlib
import io
import json
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from detmetrics.findings import InputError, input_error
from detmetrics.formats.source.pipes import is_pipe, open_pipe
from detmetrics.formats.source.places import in_archive
from detmetrics.formats.source.refusals import check_packing, not_text, refusing, require_unchanged
from detmetrics.util.memory import GrowingArray
from detmetrics.util.options import FilePath
from detmetrics.util.reads import note_read

if TYPE_CHECKING:
    from detmetrics.formats.source.archives import Archive

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGICS = (b"PK\3\4", b"PK\5\6")  # the second, if it is empty
OLD_WORKBOOK_MAGIC = b"\xd0\xcf\x11\xe0"
TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
USUAL_PACKING_RATIO = 5
MAX_WHOLE_BYTES = 1 << 31  # of what is read at once, and not as a stream
BLOCK_BYTES = 1 << 20
_CONTINUATIONS = bytes(range(0x80, 0xC0))  # the bytes of UTF-8 that start no character


@dataclass
class Source:
    name: str
    stream: Any
    size: int  # of the unpacked content; a guess for gzip and 0 for a pipe
    failures: tuple[type[Exception], ...] = (OSError,)
    descriptor: int = -1
    opened: os.stat_result | None = None  # of a file on disk
    archived: Sequence[str] = ()  # the names in its zip archive
    gzip_bytes_read: Callable[[], int] | None = None
    bytes_read: int = 0
    kept: GrowingArray | None = None  # a copy of all that is read

    def read_into(self, buffer: memoryview) -> int:
        """Fill the buffer, unless the content ends first."""
        with refusing(self.name, self.failures):
            count: int = self.stream.readinto(buffer)
            if self.opened:
                require_unchanged(self.descriptor, self.opened)
        self.bytes_read += count
        if self.kept and count:
            self.kept.append(np.frombuffer(buffer, np.uint8, count), self.size / count)
        if self.gzip_bytes_read:
            check_packing(self.name, self.bytes_read, self.gzip_bytes_read())
        return count

    def read(self, count: int) -> bytes:
        buffer = memoryview(bytearray(count))
        return bytes(buffer[: self.read_into(buffer)])

    def read_whole(self) -> bytes:
        whole, step = io.BytesIO(), min(self.size + 1, BLOCK_BYTES) if self.size else BLOCK_BYTES
        while whole.write(self.read(step)):
            if whole.tell() > MAX_WHOLE_BYTES:
                raise too_large(self.name)
        return whole.getvalue()

    def start(self) -> bytes:
        """The first bytes, which stay unread."""
        with refusing(self.name, self.failures):
            return bytes(self.stream.peek(4)[:4])

    def locate(self, offset: int) -> str:
        """The line and column of a byte. This reads the content again, as only errors need it."""
        if not self.size:
            return f"byte {offset + 1}"
        line = column = 1
        with refusing(self.name, self.failures):
            self.stream.seek(0)
            while block := self.stream.read(min(offset, BLOCK_BYTES)):
                offset -= len(block)
                line += block.count(b"\n")
                _, newline, last = block.rpartition(b"\n")
                column = (1 if newline else column) + len(last.translate(None, _CONTINUATIONS))
        return f"line {line}, column {column}"


@contextlib.contextmanager
def open_source(path: FilePath, *, again: bool = True) -> Iterator[Source]:
    """Packing is told by content. What a pipe gives is kept if it may be needed `again`."""
    if (name := os.fspath(path)).lower().endswith(TAR_SUFFIXES):
        raise input_error("unreadable", f"{name}: tar archives are not read; unpack it, or zip it")
    with contextlib.ExitStack() as stack:
        with refusing(name):
            source = _stored(name, again, stack)
            if source.start().startswith(ZIP_MAGICS):
                source = _only_file(source, stack)
            if source.start().startswith(GZIP_MAGIC):
                source = _unpacked(source, stack)
        yield source


@contextlib.contextmanager
def open_json(path: FilePath) -> Iterator[Source]:
    """For the scanner, which takes UTF-8."""
    with open_source(path, again=False) as source:
        if not json.detect_encoding(source.start()).startswith("utf-8"):
            content = as_text(source.read_whole(), source.name).encode("utf-8-sig")
            source = replace(source, stream=io.BytesIO(content), size=len(content), bytes_read=0)
        yield source


def as_text(content: bytes, name: FilePath) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        if content.startswith((*ZIP_MAGICS, OLD_WORKBOOK_MAGIC)):
            raise not_text(os.fspath(name)) from None
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "the text is not UTF-8; save it with that encoding"
        raise input_error("unreadable", f"{name}: line {line}: {problem}") from None


def too_large(name: FilePath) -> InputError:
    problem = f"it is larger than the limit of {MAX_WHOLE_BYTES >> 30} GiB"
    return input_error("too-large", f"{name}: {problem}")


def _stored(name: str, again: bool, stack: contextlib.ExitStack) -> Source:
    if (inside := in_archive(name)) and inside[1]:
        note_read(inside[0].name)
        return _member(Source(name, None, 0), *inside, stack)
    if is_pipe(name):
        return Source(name, stack.enter_context(open_pipe(name, again)), 0)
    note_read(name)
    file = stack.enter_context(Path(name).open("rb"))  # noqa: SIM115
    opened = os.fstat(file.fileno())
    return Source(name, file, opened.st_size, descriptor=file.fileno(), opened=opened)


def _only_file(packed: Source, stack: contextlib.ExitStack) -> Source:
    from detmetrics.formats.source.archives import Archive

    if packed.opened:
        archive = Archive(packed.name, packed.stream, packed.size)
    else:
        archive = Archive(packed.name, io.BytesIO(content := packed.read_whole()), len(content))
    outer = replace(packed, archived=archive.written_names, bytes_read=0)
    return _member(outer, archive, archive.only_file(), stack)


def _member(outer: Source, archive: "Archive", name: str, stack: contextlib.ExitStack) -> Source:
    from detmetrics.formats.source.archives import FAILURES

    stream, member = archive.open(name)
    stack.enter_context(stream)
    packed_size = member.compress_size  # a gzip file inside must not multiply the two ratios
    source = replace(outer, stream=stream, size=member.file_size, failures=FAILURES)
    is_gzip = source.start().startswith(GZIP_MAGIC)
    return replace(source, gzip_bytes_read=lambda: packed_size) if is_gzip else source


def _unpacked(packed: Source, stack: contextlib.ExitStack) -> Source:
    import gzip

    return replace(
        packed,
        stream=stack.enter_context(gzip.GzipFile(fileobj=packed.stream)),
        size=USUAL_PACKING_RATIO * packed.size,
        failures=(*packed.failures, EOFError, zlib.error),
        gzip_bytes_read=packed.gzip_bytes_read or packed.stream.tell,
    )
