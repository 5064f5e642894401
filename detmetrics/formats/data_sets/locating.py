"""Following the paths in a data set's own files, which were often written on another machine."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from detmetrics.findings import InputError
from detmetrics.formats.source.files import read_json
from detmetrics.formats.source.places import is_file, is_folder, list_folder

IMAGE_FOLDERS = ("images", "jpegimages")
MAX_PATH_PARTS = 64


def parts_of(written: str) -> tuple[str, ...]:
    return Path(os.path.expanduser(written.strip().replace("\\", "/"))).parts[-MAX_PATH_PARTS:]  # noqa: PTH111


def guesses(parts: Sequence[str], starts: Sequence[Path], shortest: int) -> Iterator[Path]:
    """The path from each start, and then its ever shorter endings, down to `shortest` parts."""
    for dropped in range(max(len(parts) - shortest, 0) + 1):
        for start in starts:
            yield Path(os.path.normpath(start.joinpath(*parts[dropped:])))


def starts_for(declaration: Path) -> list[Path]:
    """Its folder, the working directory, and YOLOv5's repository or darknet's, above it."""
    folder = declaration.parent
    starts = [folder, Path(), Path(os.path.normpath(folder / ".."))]
    return list(
        dict.fromkeys([*starts, *(start / "datasets" for start in starts), *_datasets_folder()])
    )


def labels_folders_of(images: Path) -> Iterator[Path]:
    """Those that exist: where the path's last "images" reads "labels", then the folder itself."""
    if twin := twin_of(images, IMAGE_FOLDERS, "labels"):
        yield twin
    if own := as_spelled_here(images):
        yield own


def twin_of(folder: Path, names: Sequence[str], other: str) -> Path | None:
    """The folder that has `other` in place of the last of these names."""
    for parts in folder.parts, Path(os.path.abspath(folder)).parts:  # noqa: PTH100 (links are not followed)
        if places := [at for at, part in enumerate(parts) if part.lower() in names]:
            return as_spelled_here(Path(*parts[: places[-1]], other, *parts[places[-1] + 1 :]))
    return None


def as_spelled_here(path: Path) -> Path | None:
    """If it exists. Windows and macOS forgive the letter case, so their users' files may be off."""
    if is_folder(path) or is_file(path):
        return path
    if path.parent != path and (parent := as_spelled_here(path.parent)):
        with contextlib.suppress(InputError):
            folders, files = list_folder(parent)
            alike = [name for name in (*folders, *files) if name.lower() == path.name.lower()]
            return parent / alike[0] if len(alike) == 1 else None
    return None


def _datasets_folder() -> list[Path]:
    """The one in the user's settings for Ultralytics."""
    import platformdirs

    own = platformdirs.user_config_dir("Ultralytics", appauthor=False, roaming=True)
    chosen = os.environ.get("YOLO_CONFIG_DIR")
    for folder in (f"{chosen}/Ultralytics", chosen) if chosen else (own,):
        with contextlib.suppress(InputError, LookupError, TypeError):
            return [Path(read_json(f"{folder}/settings.json")["datasets_dir"])]
    return []
