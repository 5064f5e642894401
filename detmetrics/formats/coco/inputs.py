"""The forms in which COCO data arrives: a file, dicts and lists, or an array."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import InputError, bad_option, excerpt, input_error
from detmetrics.formats.coco.batches import ScannedRecords, scan
from detmetrics.formats.coco.entries import Entries
from detmetrics.formats.coco.record_kernels import FIELDS, Needs
from detmetrics.formats.coco.records import Records, bits, collect, no_columns
from detmetrics.formats.json.chunks import padded
from detmetrics.formats.json.document import PROBLEMS, Document
from detmetrics.formats.json.failure_kernels import place_and_reason
from detmetrics.formats.source.streams import Source, open_json
from detmetrics.util import threads
from detmetrics.util.input_records import InputRecord
from detmetrics.util.memory import GrowingArray, Recycler
from detmetrics.util.options import FilePath

Input = FilePath | Mapping[str, Any] | Sequence[Mapping[str, Any]] | NDArray[Any]

RECORDS_PER_BATCH = 4096
LISTS = ("images", "categories")


@dataclass(frozen=True)
class Contents:
    source: str
    records: Records | None
    lists: dict[str, Any] | None  # "images" and "categories"; None if the records came bare
    has_byte_order_mark: bool = False
    archived: Sequence[str] = ()  # the names in its zip file
    opened: os.stat_result | None = None  # of its file
    is_gzip: bool = False


def read(data: Input, label: str, noun: str, needs: Needs, *, lean: bool = False) -> Contents:
    """`label` stands for the file name in messages about data that is in memory.

    `lean` lets a file's lists be `Entries`, which serve for a catalogue and nothing else.
    """
    if isinstance(data, str | os.PathLike):
        with open_json(data) as source:
            return _read_source(source, noun, needs, lean)
    if isinstance(data, np.ndarray):
        return Contents(label, _from_array(data, label, noun, needs), None)
    if isinstance(data, list | tuple):
        return Contents(label, from_dicts(data, label, noun, needs), None)
    if not isinstance(data, Mapping):
        problem = f"is of type {type(data).__name__}; give a path, a dict, a list or a numpy array"
        raise input_error("wrong-type", f"{label}: {problem}")
    annotations = data.get("annotations")
    records = None
    if isinstance(annotations, list | tuple):
        records = from_dicts(annotations, label, noun, needs)
    return Contents(label, records, {key: data[key] for key in LISTS if key in data})


def read_and_keep(path: FilePath, noun: str, needs: Needs) -> tuple[Contents, Callable[[], bytes]]:
    """Also gives a way to the file's text as it is now, whatever becomes of the file."""
    with open_json(path) as source:
        source.kept = kept = GrowingArray(np.empty(0, np.uint8))
        contents = _read_source(source, noun, needs, lean=False)
    return contents, partial(np.ndarray.tobytes, kept.values())


def snapshot(
    records: Any, label: str, noun: str, needs: Needs
) -> tuple[Records | None, Callable[[], bytes] | None]:
    """The same for a list of dicts, if it holds nothing but what JSON can."""
    import orjson

    if type(records) is not list or set(map(type, records)) != {dict}:
        return None, None
    texts: list[bytes] = []

    def as_json(start: int) -> bytes:
        texts.append(orjson.dumps(records[start : start + RECORDS_PER_BATCH]))
        return texts[-1]

    try:
        return _scan_dicts(len(records), as_json, label, noun, needs), partial(_one_list, texts)
    except orjson.JSONEncodeError:
        return None, None


def _one_list(texts: list[bytes]) -> bytes:
    return b"[" + b",".join(text[1:-1] for text in texts) + b"]"


def array_as_dicts(array: NDArray[Any]) -> list[dict[str, Any]]:
    return [
        {"image_id": int(image), "category_id": int(category), "bbox": box, "score": score}
        for image, *box, score, category in array.tolist()
    ]


def _read_source(source: Source, noun: str, needs: Needs, lean: bool) -> Contents:
    document = Document(source, partial(scan, needs, Recycler()))

    def read_records() -> Records | None:
        if document.peek() != b"[":
            document.skip()
            return None
        scans = document.records(noun)
        batches = ((batch, source.size / len(batch.text)) for batch in scans)
        return collect(source.name, noun, needs, batches)

    with document.reading():
        is_gzip = source.gzip_bytes_read is not None
        packaging = document.has_byte_order_mark, source.archived, source.opened, is_gzip
        if document.peek() != b"{":
            return Contents(source.name, read_records(), None, *packaging)
        records = None
        lists: dict[str, Any] = {}
        for key in document.keys():  # noqa: SIM118
            if key == "annotations":
                records = read_records()
            elif key in LISTS and lean and document.peek() == b"[":
                lists[key] = Entries(key, document.items())
            elif key in LISTS:
                lists[key] = document.value()
            else:
                document.skip()
        return Contents(source.name, records, lists, *packaging)


def from_dicts(records: Sequence[Any], label: str, noun: str, needs: Needs) -> Records:
    """Dicts are written as JSON and scanned: that beats a Python loop, and leaves one reader."""

    def as_json(start: int) -> bytes:
        return _as_json(records[start : start + RECORDS_PER_BATCH], label, noun, start)

    return _scan_dicts(len(records), as_json, label, noun, needs)


def _scan_dicts(
    count: int, as_json: Callable[[int], bytes], label: str, noun: str, needs: Needs
) -> Records:
    starts = range(0, count, RECORDS_PER_BATCH)
    texts = (padded(np.frombuffer(as_json(start), np.uint8)) for start in starts)

    def checked(scans: Iterator[ScannedRecords]) -> Iterator[tuple[ScannedRecords, float]]:
        for start, batch in zip(starts, scans, strict=True):
            if batch.outcome < 0:
                problem = PROBLEMS[place_and_reason(batch.outcome)[1]]
                raise _unusable(label, noun, start + batch.count, problem)
            yield batch, len(starts)

    after_bracket = partial(scan, needs, Recycler(), at=1)
    with contextlib.closing(threads.stream(after_bracket, texts, len(starts))) as scans:
        return collect(label, noun, needs, checked(scans))


def _as_json(records: Sequence[Any], label: str, noun: str, first: int) -> bytes:
    import orjson

    with contextlib.suppress(orjson.JSONEncodeError):
        if set(map(type, records)) == {dict}:
            return orjson.dumps(records, default=_small_value)
    # Some record holds what JSON cannot. Convert what we need, and leave the rest alone.
    texts = []
    for row, record in enumerate(records, first):
        if not isinstance(record, Mapping):
            raise _unusable(label, noun, row, f"expected a dict, but found {excerpt(record)}")
        try:
            needed = {key: record[key] for key in FIELDS if key in record}
            texts.append(orjson.dumps(needed, default=plain_value))
        except orjson.JSONEncodeError as error:
            raise _unusable(label, noun, row, str(error.__cause__ or error)) from None
    return b"[" + b",".join(texts) + b"]"


def _small_value(value: Any) -> Any:
    """An unknown field may hold a whole dense mask, which must not be written out."""
    is_short_list = isinstance(value, np.ndarray) and value.ndim == 1 and len(value) < 1000
    if is_short_list or isinstance(value, bytes | np.generic):
        return plain_value(value)
    raise TypeError


def plain_value(value: Any) -> Any:
    """`tolist` widens a float32 exactly, where orjson's numpy support would print it short."""
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(f"{excerpt(value)} is not a number, string, list or dict")


def _unusable(label: str, noun: str, row: int, problem: str) -> InputError:
    return input_error("wrong-type", f"{label}: in {noun} {row + 1}: {problem}")


def _from_array(array: NDArray[Any], label: str, noun: str, needs: Needs) -> Records:
    if array.shape == (0,):
        array = np.empty((0, 7))
    if array.shape[1:] != (7,) or array.dtype.kind not in "fiu":
        expected = "N x 7 numbers: image_id, x, y, width, height, score, category_id"
        problem = f"an array of {array.dtype} with shape {array.shape}; expected {expected}"
        raise input_error("wrong-type", f"{label}: {problem}")
    given = bits("image_id", "category_id", "bbox", "score")
    columns: dict[str, Any] = no_columns(needs) | {
        "given": np.full(len(array), given, np.uint16),
        "mistyped": np.zeros(len(array), np.uint16),
        "bbox": np.array(array[:, 1:5], np.float64, order="C"),
        "score": np.array(array[:, 5], np.float64),
    }
    ids = {}
    for name, values in (("image_id", array[:, 0]), ("category_id", array[:, 6])):
        distinct, codes = np.unique(values, return_inverse=True)
        ids[name], columns[name] = distinct.tolist(), codes.astype(np.int32)
        if array.dtype.kind == "f" and (np.spacing(np.abs(distinct)) > 1).any():
            problem = f"{array.dtype} cannot hold a {name} as large as {np.abs(distinct).max():.0f}"
            raise input_error("bad-id", f"{label}: {problem}; use a wider type or a list of dicts")
    return Records(label, noun, columns, ids)


def coco_record(contents: Contents) -> InputRecord:
    return {"source": contents.source, "format": "coco", "layout": "xywh in pixels"}


def require_xywh(option: str, given: str | None) -> None:
    if given not in (None, "xywh"):
        raise bad_option(f"{option} is {given}, but COCO's boxes are xywh")
