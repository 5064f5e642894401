"""Pipes, whose start must be read twice: once to tell the format, and once with the rest."""

import io
import os
import stat
import sys
import weakref
from typing import Any

from detmetrics.util.reads import note_read, once

STANDARD_INPUT = "-"


def is_pipe(path: str) -> bool:
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116
    except (OSError, ValueError):
        return os.path.normpath(path) == STANDARD_INPUT
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def open_pipe(path: str, keep: bool) -> io.BufferedReader:
    """From its start. Unless what is read is kept, this is the last time that it can be opened."""
    if (pipe := once(_Pipe, os.path.normpath(path))).is_spent:
        raise OSError("it is needed twice, and a pipe can be read only once; save it as a file")
    return io.BufferedReader(_Replay(pipe, keep))


class _Pipe:
    def __init__(self, name: str) -> None:
        self.kept, self.is_spent = bytearray(), False
        if name != STANDARD_INPUT:
            self.file: Any = io.FileIO(name)
            weakref.finalize(self, self.file.close)
        elif sys.stdin is None or sys.stdin.isatty():
            raise OSError("it stands for standard input, and nothing is piped in")
        else:
            self.file = sys.stdin.buffer
            note_read("/dev/stdin")  # which may be a file


class _Replay(io.RawIOBase):
    def __init__(self, pipe: _Pipe, keep: bool) -> None:
        self._pipe, self._keep, self._at = pipe, keep, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def readinto(self, buffer: Any) -> int:
        pipe = self._pipe
        if count := len(earlier := pipe.kept[self._at : self._at + len(buffer)]):
            buffer[:count] = earlier
        else:
            count = pipe.file.readinto(buffer)
            pipe.kept += buffer[:count] if self._keep else b""
            pipe.is_spent |= count > 0 and not self._keep
        self._at += count
        return count
