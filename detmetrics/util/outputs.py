"""Writing a user's file, and never over one that was read."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from detmetrics.findings import bad_option, input_error
from detmetrics.util.atomic import write_atomically
from detmetrics.util.options import FilePath
from detmetrics.util.reads import files_read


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
