"""Ids of images and classes: what counts as one, their order, and finding them in a list."""

import array
import contextlib
import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from detmetrics.native import I32, I64, Bools

Id = int | str
UNLISTED = -1
_DIGITS = re.compile(r"-?[0-9]{1,40}")


def as_id(value: Any) -> Id | None:
    """An integer or a string as itself, a whole float as an integer, and anything else as None."""
    if isinstance(value, np.generic) or getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else None
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def as_ids(values: list[Any]) -> list[Id | None]:
    return values if set(map(type, values)) <= {int, str} else list(map(as_id, values))


def in_order(ids: Sequence[Id]) -> list[Id]:
    """Numbers ascending, then strings as text. This order breaks ties between equal scores."""
    numbers = sorted(value for value in ids if isinstance(value, int))
    return [*numbers, *sorted(value for value in ids if isinstance(value, str))]


class Located(NamedTuple):
    indices: I32  # in the list, or UNLISTED
    requoted: Bools  # found only by reading "1" as 1, or the reverse


def sort_keys(ids: Sequence[Id]) -> I64:
    """Numbers that are ordered as the ids are, and equal where those are."""
    if (numbers := _as_numbers(ids)) is not None:
        return numbers
    ranks = {id_: rank for rank, id_ in enumerate(in_order(list(set(ids))))}
    return np.array([ranks[id_] for id_ in ids], np.int64)


def _as_numbers(ids: Sequence[Id | None]) -> I64 | None:
    with contextlib.suppress(TypeError, OverflowError):
        return np.frombuffer(array.array("q", ids), np.int64)  # type: ignore[type-var]
    return None


def locate(ids: Sequence[Id | None], listed: Sequence[Id]) -> Located:
    numbers, known = _as_numbers(ids), _as_numbers(listed)
    if numbers is None or known is None or len(known) == 0:
        return _locate_any(ids, listed)
    # In a dict of a million ids, each one would wait for memory several times.
    order, known_order = np.argsort(numbers), np.argsort(known, kind="stable")
    indices = np.empty(len(ids), np.int32)
    indices[order] = known_order[known[known_order].searchsorted(numbers[order], "right") - 1]
    indices[known[indices] != numbers] = UNLISTED
    return Located(indices, np.zeros(len(ids), bool))


def _locate_any(ids: Sequence[Id | None], listed: Sequence[Id]) -> Located:
    index_of: dict[Id | None, int] = dict(zip(listed, range(len(listed)), strict=True))
    indices = np.fromiter(map(index_of.get, ids, itertools.repeat(UNLISTED)), np.int32, len(ids))
    missed = indices == UNLISTED
    if missed.any():
        quoted: dict[Id | None, int] = {}
        for index, value in enumerate(listed):
            if (number := _unquoted(value)) is not None:  # "01" beside "1" is ambiguous
                quoted[number] = UNLISTED if number in quoted else index
        for place in np.flatnonzero(missed).tolist():
            key = ids[place]
            found = index_of.get(_unquoted(key)) if isinstance(key, str) else quoted.get(key)
            indices[place] = UNLISTED if found is None else found
    return Located(indices, missed & (indices != UNLISTED))


def _unquoted(value: Id | None) -> int | None:
    return int(value) if isinstance(value, str) and _DIGITS.fullmatch(value) else None
