"""COCO annotations or results as columns, exactly as written and not yet judged."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import excerpt, input_error
from detmetrics.formats.coco.batches import ScannedRecords, scan
from detmetrics.formats.coco.record_kernels import FIELDS, NO_ID, Needs
from detmetrics.formats.json.chunks import padded
from detmetrics.formats.json.columns import Tokens
from detmetrics.formats.json.document import decode
from detmetrics.formats.json.syntax_kernels import end_of_value
from detmetrics.formats.json.token_kernels import NO_TOKEN
from detmetrics.geometry.shape_kernels import Shapes
from detmetrics.native import I64, Bools
from detmetrics.util.arrays import spans_of, starts_of
from detmetrics.util.memory import GrowingArray, Recycler

MAX_RECORDS = 2**31 - 1


def bits(*fields: str) -> int:
    return sum(1 << FIELDS.index(name) for name in fields)


EVERY_FIELD = Needs(bits(*FIELDS), else_segmentation=0)


@dataclass(frozen=True)
class Records:
    source: str
    noun: str
    columns: dict[str, NDArray[Any]]  # a field that a record lacks is 0
    ids: dict[str, list[Any]]  # the image_id and category_id columns are indices into these
    first_mistyped: dict[str, Any] = field(default_factory=dict)
    file_names: dict[int, Any] = field(default_factory=dict)  # by image code, where records say
    origins: I64 | None = None  # the rows in the input, if these are only some of its records
    shards: tuple[tuple[int, str, I64 | None], ...] = ()  # of several files: count, name, origins

    def __len__(self) -> int:
        return len(self.columns["given"])

    def has(self, name: str) -> Bools:
        return self.columns["given"] & bits(name) != 0

    def mistyped(self, name: str) -> Bools:
        return self.columns["mistyped"] & bits(name) != 0

    def id_at(self, name: str, row: int) -> Any:
        code = self.columns[name][row]
        return None if code == NO_TOKEN else self.ids[name][code]

    def name(self, row: int) -> str:
        """How messages refer to a record. They count from 1."""
        own_id = int(self.columns["id"][row]) if "id" in self.columns else NO_ID
        known = {"id": None if own_id == NO_ID else own_id, "image_id": self.id_at("image_id", row)}
        details = [f"{key} {excerpt(value)}" for key, value in known.items() if value is not None]
        origins, where = self.origins, ""
        for count, source, origins in self.shards:  # noqa: B007
            if row < count:
                where = f" of {source}"
                break
            row -= count
        number = (row if origins is None else origins[row]) + 1
        return f"{self.noun} {number}{where}" + (f" ({', '.join(details)})" if details else "")

    def take(self, chosen: Bools) -> "Records":
        columns, shapes = self.columns, chosen[self.has("segmentation")]
        parts = shapes.repeat(columns["part_counts"])
        kept = dict.fromkeys(("kinds", "sizes", "character_counts", "part_counts"), shapes) | {
            "text": shapes.repeat(columns["character_counts"]),
            "part_lengths": parts,
            "numbers": parts.repeat(columns["part_lengths"]),
        }
        for name in set(columns) & {"keypoints", "poly"}:
            lengths, lists = columns[f"{name}_lengths"], chosen[self.has(name)]
            if lengths.sum() != len(columns[name]):  # read without visibility
                lengths = lengths // 3 * 2
            kept |= {f"{name}_lengths": lists, name: lists.repeat(lengths)}
        columns = {name: column[kept.get(name, chosen)] for name, column in columns.items()}
        origins = np.flatnonzero(chosen) if self.origins is None else self.origins[chosen]
        return replace(self, columns=columns, origins=origins)

    def list_lengths(self, name: str) -> I64:
        """How many numbers each record has in a field that lists any number of them."""
        lengths = np.zeros(len(self), np.int64)
        lengths[self.has(name)] = self.columns[f"{name}_lengths"]
        return lengths

    def shapes(self, wanted: Bools) -> Shapes:
        """The segmentations of the wanted records, all of which have one."""
        columns, chosen = self.columns, wanted[self.has("segmentation")]
        rows = slice(None) if chosen.all() else chosen  # a slice copies nothing
        text_spans = spans_of(columns["character_counts"])[rows]
        part_spans = spans_of(columns["part_counts"])[rows]
        pools = columns["text"], starts_of(columns["part_lengths"]), columns["numbers"]
        return Shapes(
            columns["kinds"][rows], columns["sizes"][rows], text_spans, part_spans, *pools
        )


def no_columns(needs: Needs) -> dict[str, NDArray[Any]]:
    """The columns of no records."""
    codes = np.empty(0, np.int32)
    return scan(needs, Recycler(), padded(), 0).columns | {"image_id": codes, "category_id": codes}


def collect(
    source: str, noun: str, needs: Needs, batches: Iterable[tuple[ScannedRecords, float]]
) -> Records:
    """Join batches, each of which comes with a forecast of how many like it there are."""
    columns = {name: GrowingArray(like) for name, like in no_columns(needs).items()}
    tokens = {"image_id": Tokens(), "category_id": Tokens()}
    first_mistyped: dict[str, Any] = {}
    names = Tokens()
    name_codes: dict[int, int] = {}
    for batch, forecast in batches:
        codes = {
            "image_id": tokens["image_id"].encode(batch.text, batch.image_spans),
            "category_id": tokens["category_id"].encode(batch.text, batch.class_spans),
        }
        for name, values in (batch.columns | codes).items():
            columns[name].append(values, forecast)
        if len(columns["given"].values()) > MAX_RECORDS:
            raise input_error("too-large", f"{source}: over the limit of {MAX_RECORDS:,} records")
        if len(named := np.flatnonzero(batch.columns["given"] & bits("file_name"))):
            images, firsts = np.unique(codes["image_id"][named], return_index=True)
            own_names = names.encode(batch.text, batch.name_spans[named[firsts]])
            name_codes |= dict(zip(images.tolist(), own_names.tolist(), strict=True))
        if batch.columns["mistyped"].any():
            first_mistyped = _mistyped_values(batch, source) | first_mistyped
    file_names = names.values(source)
    filled = {name: column.values() for name, column in columns.items()}
    ids = {name: distinct.values(source) for name, distinct in tokens.items()}
    by_image = {image: file_names[code] for image, code in name_codes.items()}
    return Records(source, noun, filled, ids, first_mistyped, by_image)


def _mistyped_values(batch: ScannedRecords, source: str) -> dict[str, Any]:
    """The first value of the wrong type in each field, while its text is still at hand."""
    values = {}
    for name in FIELDS:
        if len(rows := np.flatnonzero(batch.columns["mistyped"] & bits(name))):
            start = batch.starts[rows[0]]
            values[name] = decode(batch.text[start : end_of_value(batch.text, start)], source)[name]
    return values
