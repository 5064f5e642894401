"""JSON files that list an entry for each image."""

from collections.abc import Callable, Iterator
from typing import Any

from detmetrics.formats.shapes.folders import LabelFiles
from detmetrics.formats.source.files import read_json


def entries_of(
    files: LabelFiles, noun: str = "image", read: Callable[[str], Any] = read_json
) -> Iterator[tuple[str, Any]]:
    """With the place of each. Tools write one file for all images, or one for each."""
    for name, _, path in files:
        document, where = read(path), f" of {name}" if len(files.names) > 1 else ""
        for count, entry in enumerate(document if isinstance(document, list) else [document], 1):
            yield f"{noun} {count}{where}", entry
