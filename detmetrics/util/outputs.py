"""Guards around writing a user's file."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from detmetrics.findings import bad_option, input_error
from detmetrics.util.options import FilePath


def protect(option: str, output: FilePath | None, inputs: Iterable[FilePath | None]) -> None:
    """Refuse an output that exists and is an input, or lies in one that is a folder."""
    if output is None:
        return
    for source in filter(None, inputs):
        with contextlib.suppress(OSError, RuntimeError):
            places = [Path(output), *Path(output).resolve(strict=True).parents]
            if any(place.samefile(source) for place in places):
                raise bad_option(f"{option} {output} would overwrite an input")


@contextlib.contextmanager
def saving(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise input_error("unwritable", f"{path}: cannot be written: {error.strerror}") from None
