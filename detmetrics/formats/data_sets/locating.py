"""Following the paths in a data set's own files, which were often written on another machine."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from detmetrics.findings import InputError
from detmetrics.formats.source.files import read_json
from detmetrics.formats.source.places import is_file, is_folder
from detmetrics.formats.source.twins import IMAGES, as_spelled_here, twin_of

MAX_PATH_PARTS = 64


class Starts(NamedTuple):
    """The folders that a declaration's paths may start from, the likeliest first."""

    folders: Sequence[Path]
    within: Path | None = None  # which they may not leave

    @classmethod
    def of(cls, declaration: Path, *, is_confined: bool) -> "Starts":
        """Its folder, the working directory, and YOLOv5's repository or darknet's, above it."""
        folder = declaration.parent
        starts = [folder, Path(), Path(os.path.normpath(folder / ".."))]
        starts += [*(start / "datasets" for start in starts), *_datasets_folder()]
        return cls(list(dict.fromkeys(starts)), absolute(folder) if is_confined else None)

    def guesses(self, parts: Sequence[str], shortest: int) -> Iterator[Path]:
        """The path from each start, and then its ever shorter endings, down to `shortest` parts."""
        for dropped in range(max(len(parts) - shortest, 0) + 1):
            paths = (os.path.normpath(start.joinpath(*parts[dropped:])) for start in self.folders)
            for path in map(Path, dict.fromkeys(paths)):
                if self.within is None or absolute(path).is_relative_to(self.within):
                    yield path

    def find_file(self, parts: Sequence[str]) -> Path | None:
        found = filter(None, map(as_spelled_here, self.guesses(parts, 1)))
        return next(filter(is_file, found), None)


def parts_of(written: str) -> tuple[str, ...]:
    path = os.path.expanduser(written.strip().replace("\\", "/"))  # noqa: PTH111 (which never raises)
    return Path(path).parts[-MAX_PATH_PARTS:]


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (links are not followed)


def labels_folders_of(images: Path) -> Iterator[Path]:
    """Those that exist: where the path's last "images" reads "labels", then the folder itself."""
    return filter(
        is_folder, filter(None, (twin_of(images, IMAGES, "labels"), as_spelled_here(images)))
    )


def _datasets_folder() -> list[Path]:
    """The one in the user's settings for Ultralytics."""
    import platformdirs

    own = platformdirs.user_config_dir("Ultralytics", appauthor=False, roaming=True)
    chosen = os.environ.get("YOLO_CONFIG_DIR")
    for folder in (f"{chosen}/Ultralytics", chosen) if chosen else (own,):
        with contextlib.suppress(InputError, LookupError, TypeError):
            return [Path(read_json(f"{folder}/settings.json")["datasets_dir"])]
    return []
