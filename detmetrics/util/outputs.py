"""Writing a user's file, and never over one that was read."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

from detmetrics.findings import bad_option, input_error
from detmetrics.util.atomic import write_atomically
from detmetrics.util.options import FilePath

Read = TypeVar("Read")
_files_read: ContextVar[set[str]] = ContextVar("files_read")
_remembered: ContextVar[dict[Any, Any]] = ContextVar("remembered")


@contextlib.contextmanager
def noting_reads(*earlier: set[str]) -> Iterator[None]:
    """Keep track of the files that are read, after any that `earlier` work has read."""
    token, memory = _files_read.set(files_read()), _remembered.set(_remembered.get({}))
    files_read().update(*earlier)
    try:
        yield
    finally:
        _files_read.reset(token)
        _remembered.reset(memory)


def files_read() -> set[str]:
    """The absolute paths so far. The set grows until the outermost `noting_reads` ends."""
    return _files_read.get(set())


def once(read: Callable[[str], Read], path: str) -> Read:
    """What `read` gives is kept for as long: a pipe cannot be opened again, and listing is slow."""
    memory = _remembered.get({})
    if (read, path) not in memory:
        memory[read, path] = read(path)
    return cast(Read, memory[read, path])


def note_read(path: FilePath) -> None:
    name = os.fspath(path)
    files_read().add(name if os.path.isabs(name) else f"{os.getcwd()}{os.sep}{name}")  # noqa: PTH109, PTH117


def protect(what: str, output: FilePath | None, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuse an output that is a file that was read or one of `inputs`, or lies in one of those."""
    if output is None or not os.path.isfile(output):  # noqa: PTH113 (which never raises)
        return
    places = [place.stat() for place in (Path(output), *Path(output).resolve().parents)]
    for source in filter(None, [*inputs, *files_read()]):
        with contextlib.suppress(OSError):
            status = os.stat(source)  # noqa: PTH116 (a Path would be felt over many files)
            if any(os.path.samestat(status, place) for place in places):
                raise bad_option(f"{what} {output} would overwrite an input")


def write_output(what: str, path: FilePath, content: bytes) -> None:
    protect(what, path)
    write_atomically(Path(path), content)


@contextlib.contextmanager
def saving(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise input_error("unwritable", f"{path}: cannot be written: {error.strerror}") from None
