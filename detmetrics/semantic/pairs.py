"""Pairs of values as they stand in two label maps, before anyone asks what they mean.

They come as rows of (ground truth, prediction, pixels). A colour is COLOUR plus its three bytes.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import InputError, input_error
from detmetrics.native import U8, I64Grid
from detmetrics.semantic import pair_kernels
from detmetrics.semantic.pair_kernels import BANK, BANKS, BYTE_VALUES, FULL, PairTable
from detmetrics.tables import LabelMap
from detmetrics.util.colours import COLOUR

MAX_DISTINCT_PAIRS = 1 << 21
PIXELS_AT_A_TIME = 1 << 20
FEW_PAIRS = 1 << 9
NO_ROWS: I64Grid = np.empty((0, 3), np.int64)


class PairCounter:
    """Scratch space for counting, for one thread."""

    def __init__(self) -> None:
        self._cells = np.zeros(BANKS * BANK, np.int32)
        self._rows = np.empty((BYTE_VALUES**2 + 1, 3), np.int64)

    def count(self, truth: LabelMap, predicted: LabelMap, name: str) -> I64Grid:
        """The maps have equally many pixels."""
        a, b = truth.flat, predicted.flat
        if len(a) == 0:
            return np.empty((0, 3), np.int64)
        if len(a) <= PIXELS_AT_A_TIME:
            return self._count(a, b)
        parts = (slice(at, at + PIXELS_AT_A_TIME) for at in range(0, len(a), PIXELS_AT_A_TIME))
        return summed((self._count(a[part], b[part]) for part in parts), name)

    def _count(self, a: NDArray[Any], b: NDArray[Any]) -> I64Grid:
        if a.ndim == b.ndim == 1 and (first := _as_bytes(a)) and (second := _as_bytes(b)):
            count = pair_kernels.count_byte_pairs(first[0], second[0], self._cells, self._rows)
            rows = self._rows[:count].copy()
            for column, lowest in enumerate((first[1], second[1])):
                if lowest:
                    rows[:, column] = lowest + (rows[:, column] - lowest) % BYTE_VALUES
            return rows
        arguments, room = (*_as_wide(a), *_as_wide(b)), FEW_PAIRS
        while (count := pair_kernels.count_wide_pairs(*arguments, table := _table(room))) == FULL:
            room *= 8  # which stops at a row for each pixel
        rows = table.rows[:count].copy()
        rows[:, :2] += [COLOUR * (a.ndim - 1), COLOUR * (b.ndim - 1)]
        return rows


class PairCounts:
    """A running total."""

    def __init__(self, source: str) -> None:
        self._source, self._table, self._count = source, _table(FEW_PAIRS), 0

    @property
    def rows(self) -> I64Grid:
        return self._table.rows[: self._count]

    def add(self, rows: I64Grid) -> None:
        if self._count + len(rows) > len(self._table.rows):
            known, self._table = self.rows, _table(self._count + len(rows))
            pair_kernels.add_rows(known, self._table, 0)
        rows = np.require(rows, requirements=["C", "A"])  # Dask hands over unaligned arrays
        self._count = pair_kernels.add_rows(rows, self._table, self._count)
        if self._count > MAX_DISTINCT_PAIRS:
            raise _too_many_pairs(self._source)


def summed(parts: Iterable[I64Grid], source: str = "the label maps") -> I64Grid:
    total = PairCounts(source)
    for rows in parts:
        total.add(rows)
    return total.rows.copy()


def _too_many_pairs(source: str) -> InputError:
    problem = f"over the limit of {MAX_DISTINCT_PAIRS:,} different pairs of values"
    question = "are these photographs, and not label maps?"
    return input_error("too-large", f"{source}: {problem}; {question}")


def _table(room: int) -> PairTable:
    size = 1 << (room - 1).bit_length()
    return PairTable(np.empty((size, 3), np.int64), np.zeros(2 * size, np.int32))


def _as_bytes(values: NDArray[Any]) -> tuple[U8, int] | None:
    """The lowest byte of each value, if that tells them apart, and a bound on them from below."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values), 0
    if values.dtype == np.bool_:  # Pillow's true is 255
        return (values.view(np.uint8) != 0).view(np.uint8), 0
    if values.dtype == np.int64 and values.flags.c_contiguous and values.flags.aligned:
        if pair_kernels.narrow(values, narrowed := np.empty(len(values), np.uint8)):
            return narrowed, 0
    else:
        narrowed = values.astype(np.uint8)
    lowest, highest = int(values.min()), int(values.max())
    return (narrowed, lowest) if highest - lowest < BYTE_VALUES and highest < COLOUR else None


def _as_wide(values: NDArray[Any]) -> tuple[U8, int]:
    """The bytes of the values, and how many each has."""
    if values.dtype.kind != "u" or not values.dtype.isnative:
        values = values.astype(np.uint16 if values.dtype == ">u2" else np.int64, copy=False)
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8), values[:1].nbytes
