"""Small array tools that several stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics import threads
from detmetrics.native import I32, I64, Bools, I64Grid
from detmetrics.sorting_kernels import group_stably

ROWS_PER_TASK = 1 << 17


def starts_of(lengths: NDArray[Any]) -> I64:
    """Where each of some consecutive stretches starts, and where the last one stops."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def spans_of(lengths: NDArray[Any]) -> I64Grid:
    """The start and stop of each of some consecutive stretches."""
    starts = starts_of(lengths)
    return np.column_stack([starts[:-1], starts[1:]])


def lengths_of(spans: I64Grid) -> I64:
    return spans[:, 1] - spans[:, 0]


def group_rows(groups: I32, group_count: int, rows: I32 | None = None) -> tuple[I32, I64]:
    """Rows ordered by group and otherwise as they came, and where each group starts.

    Rows of group -1 are left out.
    """
    rows = np.arange(len(groups), dtype=np.int32) if rows is None else rows
    starts, grouped = np.zeros(group_count + 2, np.int64), np.empty_like(rows)
    group_stably(groups, rows, starts, grouped)
    return grouped[: starts[-2]], starts[:-1]


def occurs(indices: I32, count: int) -> Bools:
    """Which of 0 to count - 1 are among the indices. The index -1 is passed over."""
    seen = np.zeros(count + 1, bool)
    seen[indices] = True
    return seen[:-1]


def gather(values: NDArray[Any], rows: I32) -> NDArray[Any]:
    """`values[rows]` on all cores, and without numpy's 64-bit copy of all the rows."""
    out = np.empty(len(rows), values.dtype)

    def fill(start: int) -> None:
        part = slice(start, start + ROWS_PER_TASK)
        out[part] = values.take(rows[part])

    threads.run("arranging", fill, range(0, len(rows), ROWS_PER_TASK))
    return out


def freeze(*arrays: Any) -> None:
    """Make arrays read-only. Other values pass unnoticed."""
    for array in arrays:
        if isinstance(array, np.ndarray):
            array.flags.writeable = False
