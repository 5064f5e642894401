"""Turning each failure to read into a refusal."""

import contextlib
import os
import stat
from collections.abc import Iterator

from detmetrics.findings import InputError, input_error

MAX_PACKING_RATIO = 200
UNPACKED_BYTES_ALWAYS_ALLOWED = 32 << 20


@contextlib.contextmanager
def refusing(
    name: str, failures: tuple[type[Exception], ...] = (OSError, ValueError)
) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except failures as error:
        raise unreadable(name, error) from None


def unreadable(name: str, error: Exception) -> InputError:
    reason = " ".join(str(getattr(error, "strerror", None) or error).split())
    if isinstance(error, MemoryError):  # which has no words of its own
        return input_error("out-of-memory", f"{name}: there is not enough memory to read it")
    return input_error("unreadable", f"{name}: cannot be read: {reason}")


def not_text(name: str) -> InputError:
    problem = "it is an Excel workbook or an archive, and not text; save the table as CSV"
    return input_error("unreadable", f"{name}: {problem}")


def require_unchanged(descriptor: int, opened: os.stat_result) -> None:
    """Part of a file, or parts of two versions of it, can be well formed and give a wrong score."""
    now = os.fstat(descriptor)
    changed = now.st_size != opened.st_size or now.st_mtime_ns != opened.st_mtime_ns
    if changed and stat.S_ISREG(now.st_mode):
        raise OSError("it changed while it was being read; wait until it has been written")


def check_packing(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(UNPACKED_BYTES_ALWAYS_ALLOWED, MAX_PACKING_RATIO * packed):
        raise input_error(
            "too-large",
            f"{name}: it unpacks to over {UNPACKED_BYTES_ALWAYS_ALLOWED >> 20} MiB and over "
            f"{MAX_PACKING_RATIO} times its size, which is the limit; if it is real, unpack it",
        )
