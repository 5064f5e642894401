"""What one call has read: its files, which no output may replace, and what is read only once."""

import contextlib
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, cast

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
    """Kept until the outermost `noting_reads` ends. A pipe cannot be opened again, for one."""
    memory = _remembered.get({})
    if (read, path) not in memory:
        memory[read, path] = read(path)
    return cast(Read, memory[read, path])


def note_read(path: FilePath) -> None:
    name = os.fspath(path)
    files_read().add(name if os.path.isabs(name) else f"{os.getcwd()}{os.sep}{name}")  # noqa: PTH109, PTH117
