"""Small array tools that several stages share."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import input_error
from detmetrics.native import F64, I32, I64, Bools, F64Grid, I64Grid
from detmetrics.util import index_kernels, threads
from detmetrics.util.sorting_kernels import group_stably
from detmetrics.util.word_kernels import GOLDEN_RATIO

ROWS_PER_TASK = 1 << 18
_TAKERS: dict[int, Any] = {
    1: (index_kernels.take_bytes, np.uint8),
    4: (index_kernels.take_halves, np.int32),
    8: (index_kernels.take_words, np.int64),
}


def as_array(value: Any, name: str) -> NDArray[Any]:
    """An array, or any framework's tensor on any device, without importing the framework."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:  # numpy lacks bfloat16
            value = value.float()
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
        value = value.get()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise input_error("wrong-type", f"{name}: not an array of numbers ({error})") from None
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def starts_of(lengths: NDArray[Any]) -> I64:
    """Where each of some consecutive stretches starts, and where the last one stops."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def spans_of(lengths: NDArray[Any]) -> I64Grid:
    """The start and stop of each of some consecutive stretches."""
    starts = starts_of(lengths)
    return np.column_stack([starts[:-1], starts[1:]])


def ranges(starts: I64, lengths: I64) -> I64:
    """The indices of some stretches, one stretch after the other."""
    return np.arange(lengths.sum()) + (starts - starts_of(lengths)[:-1]).repeat(lengths)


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


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """`np.unique`, without the several milliseconds that its first call spends on imports."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def occurs(indices: I32, count: int) -> Bools:
    """Which of 0 to count - 1 are among the indices. The index -1 is passed over."""
    seen = np.zeros(count + 1, bool)
    if not index_kernels.mark(np.ascontiguousarray(indices, np.int32), seen):
        raise IndexError(f"an index is beyond {count}")
    return seen[:-1]


def gather(values: NDArray[Any], rows: I32) -> NDArray[Any]:
    """`values[rows]` for long rows: in a third of the time, and on all cores."""
    out, (take, dtype) = np.empty(len(rows), values.dtype), _TAKERS[values.itemsize]
    source, target = np.ascontiguousarray(values).view(dtype), out.view(dtype)

    def fill(start: int) -> bool:
        part = slice(start, start + ROWS_PER_TASK)
        return take(source, rows[part], target[part])

    if not all(threads.stream(fill, tasks := range(0, len(rows), ROWS_PER_TASK), len(tasks))):
        raise IndexError(f"a row is beyond {len(values)}")
    return out


def ratio(numerators: NDArray[Any], denominators: NDArray[Any]) -> F64:
    """NaN where the denominator is 0."""
    return numerators / np.where(denominators == 0, np.nan, denominators)


def defined_mean(values: F64) -> float:
    """The mean of the values that are not NaN, or NaN."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def freeze(*arrays: Any) -> None:
    """Make arrays read-only. Other values pass unnoticed."""
    for array in arrays:
        if isinstance(array, np.ndarray):
            array.flags.writeable = False


def joined_columns(parts: Iterable[Iterable[NDArray[Any]]]) -> Iterator[NDArray[Any]]:
    """Tables with the same columns, one below the other."""
    return map(np.concatenate, zip(*parts, strict=True))


def repeats_among(values: F64Grid) -> I64:
    """The rows that equal an earlier one."""
    hashes = np.zeros(len(values), np.uint64)
    for column in values.view(np.uint64).T:
        hashes = (hashes ^ hashes >> np.uint64(32) ^ column) * GOLDEN_RATIO
    if len(distinct(hashes)) == len(hashes):  # which is quicker to see
        return np.empty(0, np.int64)
    order = np.argsort(hashes, kind="stable")
    same = np.flatnonzero(hashes[order[1:]] == hashes[order[:-1]])
    same = same[(values[order[same]] == values[order[same + 1]]).all(axis=1)]
    return np.sort(order[same + 1])


def pair_keys(first: NDArray[Any], second: NDArray[Any] | int) -> I64:
    """One number for each pair of indices, which sorts by the first and then by the second."""
    return first.astype(np.int64) << 32 | second
