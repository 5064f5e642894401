"""Which images and classes the records of one input are about, in that input's own words."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detmetrics.findings import Finding, excerpt
from detmetrics.native import F64, I32, I64, Bools, F64Grid
from detmetrics.util.arrays import gather
from detmetrics.util.audit import Audit
from detmetrics.util.ids import Id, locate
from detmetrics.util.input_records import InputRecord

NO_SCORES = ", and AP needs one to rank the detections by"
_WHOLE_NUMBER = re.compile(r"\d{1,18}(\.0*)?|\d\.\d+e\+0[0-3]")  # the last is numpy's savetxt


class IdColumn(NamedTuple):
    keys: Sequence[Id]  # each image or class once: its name, or its number if it has none
    codes: I32  # by record: an index into the keys
    ids: Sequence[Id] | None = None  # by key, where the input may be using COCO ids

    @property
    def has_names(self) -> bool:
        return self.keys != self.ids

    def key_of(self, row: int) -> Id:
        return self.keys[self.codes[row]]

    def without(self, key: Id | None, records: Bools) -> "IdColumn":
        """For the chosen records, none of which has this key."""
        kept = np.array([own != key for own in self.keys], bool)
        keys, ids = (list(itertools.compress(each or (), kept)) for each in (self.keys, self.ids))
        codes = self.codes
        if not (records.all() and kept.all()):
            codes = (kept.cumsum() - 1).astype(np.int32)[codes[records]]
        return IdColumn(keys, codes, ids)

    def disagree(self, by_name: I32, by_id: I32) -> bool:
        """Whether some name is found in another place than its id."""
        named = [key != id_ for key, id_ in zip(self.keys, self.ids or (), strict=True)]
        return bool((np.array(named, bool) & (by_name >= 0) & (by_name != by_id)).any())


@dataclass(frozen=True, eq=False, kw_only=True)
class RawAnnotations:
    source: str
    name_record: Callable[[int], str]
    images: IdColumn  # may hold images that no record is about
    classes: IdColumn
    image_sizes: F64Grid | None = None  # by key: height and width, or NaN
    scores: F64 = field(default_factory=lambda: np.empty(0))  # of predictions
    relative: bool = False  # coordinates are fractions of the image's size
    folder: Path | None = None  # beside which to look for class names and images
    findings: Sequence[Finding] = ()
    record: InputRecord = field(default_factory=InputRecord)

    def outer_boxes(self, rows: I64, extents: F64Grid) -> F64Grid:
        """Upright boxes around some records, unchecked, on images of these widths and heights."""
        raise NotImplementedError

    def audit(self) -> Audit:
        audit = Audit(self.source, self.name_record)
        audit.findings += self.findings
        return audit

    @property
    def numbered(self) -> bool:
        """Whether the classes are bare numbers."""
        return all(isinstance(key, int) for key in self.classes.keys)


def id_column(values: Sequence[Id]) -> IdColumn:
    code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return IdColumn(list(code_of), np.fromiter(map(code_of.get, values), np.int32, len(values)))


def class_column(texts: Sequence[str]) -> IdColumn:
    """Classes from a text file, which are numbers if all of them are written as such."""
    written = id_column(texts)
    if not (numbers := whole_numbers(written.keys)):
        return written
    distinct = id_column(numbers)
    return IdColumn(distinct.keys, distinct.codes[written.codes])


def whole_numbers(keys: Sequence[Id]) -> list[Id] | None:
    """The numbers that the keys spell, if all of them do."""
    if all(_WHOLE_NUMBER.fullmatch(str(key)) and float(key).is_integer() for key in keys):
        return [int(key) if str(key).isdecimal() else int(float(key)) for key in keys]
    return None


def check_scores(scores: F64, audit: Audit) -> None:
    audit.flag(
        "not-finite",
        ~np.isfinite(scores),
        lambda row: f"has a score that is {'NaN or null' if np.isnan(scores[row]) else 'infinite'}",
    )


def join_by_id(
    ids: Sequence[Id | None], codes: I32, listed: Sequence[Id], name: str, audit: Audit
) -> I32:
    """Each record's index among the listed images or classes, or UNLISTED."""
    indices, requoted = locate(ids, listed)
    if requoted.any():
        audit.flag(
            "quoted-id",
            requoted[codes],
            lambda row: (
                f"has {name} {excerpt(ids[codes[row]])} where the ground truth lists "
                f"{excerpt(listed[indices[codes[row]]])}: one is a string and the other an "
                "integer. They are taken as the same, which pycocotools does not do"
            ),
        )
    return gather(indices, codes)
