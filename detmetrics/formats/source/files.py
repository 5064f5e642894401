"""Reading a whole input at once: as bytes, text, JSON or YAML."""

import json
import os
import stat
from typing import IO, Any

from detmetrics.findings import input_error
from detmetrics.formats.source.places import in_archive
from detmetrics.formats.source.refusals import refusing, require_unchanged
from detmetrics.formats.source.streams import (
    GZIP_MAGIC,
    MAX_WHOLE_BYTES,
    as_text,
    open_source,
    too_large,
)
from detmetrics.util.options import FilePath
from detmetrics.util.reads import note_read

HEAD_BYTES = 1 << 16


def read_head(path: FilePath) -> str:
    """Enough of its start to tell the format."""
    with open_source(path) as source:
        head = source.read(HEAD_BYTES)
    return head.decode(json.detect_encoding(head), "replace").lstrip()


def read_bytes(path: FilePath) -> bytes:
    if (content := _plain_content(os.fspath(path))) is not None:
        return content
    with open_source(path) as source:
        return source.read_whole()


def _plain_content(path: str) -> bytes | None:
    """Of an ordinary file. A stream, or even a Path, would be felt over thousands of small ones."""
    try:
        opened = os.stat(path)  # noqa: PTH116
        if not stat.S_ISREG(opened.st_mode) or path[-4:].lower() == ".zip":
            return None
        if opened.st_size >= MAX_WHOLE_BYTES:
            raise too_large(path)
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            content = os.read(descriptor, opened.st_size + 1)
            require_unchanged(descriptor, opened)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        with refusing(path):
            raise
    note_read(path)
    return content if len(content) == opened.st_size and content[:2] != GZIP_MAGIC else None


def open_bytes(path: str) -> IO[bytes]:
    """For a library that reads as little as it needs of a file, which may be in an archive."""
    if inside := in_archive(path):
        note_read(inside[0].name)
        return inside[0].open(inside[1])[0]
    note_read(path)
    return open(path, "rb")  # noqa: PTH123 (a Path would be felt)


def read_text(path: FilePath) -> str:
    return as_text(read_bytes(path), path)


def read_json(path: FilePath) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: FilePath, lines_above: int = 0) -> Any:
    import orjson

    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        where = f"line {lines_above + error.lineno}, column {error.colno}"
        raise input_error("broken-json", f"{path}: at {where}: {error.msg}") from None


def read_yaml(path: FilePath) -> dict[str, Any]:
    """Every value stays text, so that a class named "no" or "on" keeps its name."""
    import yaml

    text = read_text(path)
    with refusing(str(path), (yaml.YAMLError, RecursionError)):
        settings = yaml.load(text, yaml.BaseLoader)
    return settings if isinstance(settings, dict) else {}


def suffix_of(name: str) -> str:
    """In lower case, and that of the packed file where it is packed."""
    name = name.lower().removesuffix(".gz")
    return name[name.rfind(".") :] if "." in name else ""


def without_suffix(name: str) -> str:
    name = name[:-3] if name.lower().endswith(".gz") else name
    return name.rpartition(".")[0] or name
