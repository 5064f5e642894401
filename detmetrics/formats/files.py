"""Opening files and folders, with every failure turned into a refusal."""

import codecs
import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from detmetrics.findings import InputError, input_error
from detmetrics.util.options import FilePath
from detmetrics.util.outputs import note_read

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK"
WORKBOOK_MAGICS = (ZIP_MAGIC + b"\3\4", b"\xd0\xcf\x11\xe0")
MAX_TEXT_BYTES = 1 << 31
MAX_FOLDER_DEPTH = 8
HEAD_BYTES = 1 << 16


def looks_like_coco(path: FilePath) -> bool:
    """Judged by the start of the file. A pipe can be read only once, so it is taken on trust."""
    with refusing(os.fspath(path)):
        if not Path(path).is_file():
            return not Path(path).is_dir()
    head = read_head(path)
    keys = set(re.findall(rb'"(annotations|images|categories|shapes|data|result)"\s*:', head))
    if head.startswith(b"["):  # Label Studio's tasks are a list too
        return not (b"annotations" in keys and len(keys) > 1)
    if head.startswith(b"{"):  # and a LabelMe file is an object
        return keys != {b"shapes"}
    is_packed = head.startswith((GZIP_MAGIC, ZIP_MAGIC + b"\3"))
    return is_packed or ".json" in str(Path(path).suffixes).lower()


def read_head(path: FilePath) -> bytes:
    note_read(path)
    with refusing(os.fspath(path)), Path(path).open("rb") as file:
        return file.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()


def read_bytes(path: FilePath) -> bytes:
    note_read(path)
    try:  # a context manager and a Path would each be felt over thousands of small files
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            if (opened := os.fstat(file.fileno())).st_size <= MAX_TEXT_BYTES:
                content = file.read()
                require_unchanged(file, opened)
                return content
    except (OSError, ValueError) as error:
        raise _unreadable(os.fspath(path), error) from None
    problem = f"it is larger than the limit of {MAX_TEXT_BYTES >> 30} GiB"
    raise input_error("too-large", f"{path}: {problem}")


def require_unchanged(file: BinaryIO, opened: os.stat_result) -> None:
    """Part of a file, or parts of two versions of it, can be well formed and give a wrong score."""
    now = os.fstat(file.fileno())
    changed = now.st_size != opened.st_size or now.st_mtime_ns != opened.st_mtime_ns
    if changed and stat.S_ISREG(now.st_mode):
        raise OSError("it changed while it was being read; wait until it has been written")


def read_text(path: FilePath) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if error.object.startswith(WORKBOOK_MAGICS):
            problem = "it is an Excel workbook or an archive, and not text; save the table as CSV"
            raise input_error("unreadable", f"{path}: {problem}") from None
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "the text is not UTF-8; save it with that encoding"
        raise input_error("unreadable", f"{path}: line {line}: {problem}") from None


def read_json(path: FilePath) -> Any:
    import orjson

    try:
        return orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise input_error("broken-json", f"{path}: at {where}: {error.msg}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """Every value stays text, so that a class named "no" or "on" keeps its name."""
    import yaml

    text = read_text(path)
    with refusing(str(path), (yaml.YAMLError, RecursionError)):
        settings = yaml.load(text, yaml.BaseLoader)
    return settings if isinstance(settings, dict) else {}


def list_folder(folder: FilePath) -> list[os.DirEntry[str]]:
    with refusing(os.fspath(folder)):
        return [each for each in os.scandir(folder) if not each.name.startswith((".", "__MACOSX"))]


def files_under(folder: FilePath, depth: int = 0) -> list[str]:
    """The files in a folder and below it, as sorted relative paths. Hidden ones are left out."""
    if depth > MAX_FOLDER_DEPTH:
        problem = f"folders are nested deeper than the limit of {MAX_FOLDER_DEPTH}"
        raise input_error("too-large", f"{folder}: {problem}")
    names = []
    for entry in list_folder(folder):
        if entry.is_dir():
            names += [f"{entry.name}/{name}" for name in files_under(entry.path, depth + 1)]
        elif entry.is_file() or entry.is_symlink():  # a broken link is an error once it is read
            names.append(entry.name)
    return sorted(names)


@contextlib.contextmanager
def refusing(
    name: str, failures: tuple[type[Exception], ...] = (OSError, ValueError)
) -> Iterator[None]:
    try:
        yield
    except failures as error:
        raise _unreadable(name, error) from None


def _unreadable(name: str, error: Exception) -> InputError:
    reason = " ".join(str(getattr(error, "strerror", None) or error).split())
    if isinstance(error, MemoryError):  # which has no words of its own
        return input_error("out-of-memory", f"{name}: there is not enough memory to read it")
    return input_error("unreadable", f"{name}: cannot be read: {reason}")
