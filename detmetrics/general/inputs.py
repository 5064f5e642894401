"""A user's columns as checked arrays of numbers or of labels."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sized
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import Code, Finding, about_names, excerpt, input_error
from detmetrics.native import I64, BoolGrid, Bools
from detmetrics.util.arrays import as_array, distinct
from detmetrics.util.ids import Id


class Coded(NamedTuple):
    labels: list[Id]  # ascending; all integers or all text
    codes: I64  # for each row, its place in `labels`


def columns(values: Any, name: str) -> NDArray[Any]:
    """One value for each row, or several. A single column counts as the former."""
    has_text = isinstance(values, list | tuple) and str in set(map(type, values))
    array = np.array(values, object) if has_text else as_array(values, name)  # keeps NaN a number
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        found = f"the shape {array.shape}" if array.ndim else excerpt(values)
        raise input_error("wrong-type", f"{name}: expected a list or an array of rows, not {found}")
    if np.ma.is_masked(values):
        raise input_error("not-finite", f"{name}: it has masked values; leave those rows out")
    return array[:, 0] if array.shape[1:] == (1,) else array


def column(values: Any, name: str) -> NDArray[Any]:
    array = columns(values, name)
    if array.ndim > 1:
        problem = f"expected one value for each row, not the shape {array.shape}"
        raise input_error("wrong-type", f"{name}: {problem}")
    return array


def check_lengths(**arrays: Sized | None) -> None:
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise input_error("wrong-type", f"the numbers of rows differ: {found}")


def numbers(array: NDArray[Any], name: str) -> NDArray[Any]:
    """A copy as finite floats, in which each column lies together."""
    if array.dtype.kind not in "biuf":
        is_number = np.vectorize(_is_number, [bool])(array.astype(object))
        _refuse_first(array, ~is_number, name, "wrong-type", "not a number")
    floats = np.array(array, np.float32 if array.dtype == np.float32 else np.float64, order="F")
    _refuse_first(floats, ~np.isfinite(floats), name, "not-finite", "leave the row out or fix it")
    return floats


def indicators(array: NDArray[Any], name: str) -> BoolGrid:
    if array.dtype != bool:
        array = numbers(array, name)
        problem = "with a column for each class, expected 0 or 1"
        _refuse_first(array, (array != 0) & (array != 1), name, "not-labels", problem)
    return np.array(array, bool, order="F")


def coded(array: NDArray[Any], name: str) -> Coded:
    """Labels are whole numbers or text. True and 1.0 are 1."""
    if array.dtype.kind not in "biuf":
        values = array.tolist()
        try:
            labels = set(values)
        except TypeError:
            raise input_error("wrong-type", f"{name}: expected one label for each row") from None
        if all(isinstance(label, str) for label in labels):
            places = {str(label): place for place, label in enumerate(sorted(labels))}
            codes = np.fromiter(map(places.__getitem__, values), np.int64, len(values))
            return Coded(list(places), codes)
        if any(isinstance(label, str) for label in labels):
            strays = np.array([not isinstance(value, str) for value in values])
            _refuse_first(array, strays, name, "wrong-type", "the other labels are text")
        if not all(type(label) is int for label in labels):  # large ones would merge as floats
            array = numbers(array, name)
    if array.dtype.kind == "f":
        problem = "a label is a whole number or text; probabilities go in `scores`"
        _refuse_first(array, numbers(array, name) % 1 != 0, name, "not-labels", problem)
    present = distinct(array)
    return Coded(list(map(int, present.tolist())), present.searchsorted(array))


def look_alikes(labels: Iterable[Id]) -> list[Finding]:
    """They are not merged, because "a" and "A" may be two classes."""
    texts = {each: unicodedata.normalize("NFKC", each) for each in labels if isinstance(each, str)}
    folded = {label: text.strip().removesuffix(".").casefold() for label, text in texts.items()}
    uses = Counter(folded.values())
    alike = [label for label, spelling in folded.items() if uses[spelling] > 1]
    message = "these labels look like spellings of one, but count separately"
    return [about_names("labels-differ", message, alike)] if alike else []


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def _refuse_first(array: NDArray[Any], wrong: Bools, name: str, code: Code, problem: str) -> None:
    if wrong.any():
        place = np.argwhere(wrong)[0].tolist()
        raise input_error(code, f"{name}{place} is {excerpt(array.item(*place))}: {problem}")
