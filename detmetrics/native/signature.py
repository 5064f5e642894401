"""What a kernel may take, and how it crosses into machine code.

A parameter is an int, a float, a bool, an array of one of `native`'s types, or a NamedTuple of
these. It is passed as a flat list of C values; an array becomes its address and its shape.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SCALARS = {int: ctypes.c_int64, bool: ctypes.c_int64, float: ctypes.c_double}


@functools.cache
def members(owner: Any) -> list[Any]:
    """The annotations of a function's parameters, or of a NamedTuple's fields."""
    return [annotation for name, annotation in owner.__annotations__.items() if name != "return"]


def c_types(owner: Any) -> Iterator[Any]:
    """The C type of each value that `flatten` gives."""
    for annotation in members(owner):
        if annotation in SCALARS:
            yield SCALARS[annotation]
        elif hasattr(annotation, "_fields"):
            yield from c_types(annotation)
        else:
            _, dimensions = annotation.__metadata__
            yield from [ctypes.c_void_p] + [ctypes.c_int64] * dimensions


def flatten(owner: Any, values: tuple[Any, ...], flat: list[int | float]) -> list[int | float]:
    """Append the arguments' C values. An array that machine code would misread is refused."""
    for (kind, dtype, dimensions), value in zip(_plan(owner), values, strict=True):
        if dtype is not None:
            flags = value.flags
            is_plain = flags.c_contiguous and flags.aligned
            if value.dtype != dtype or value.ndim != dimensions or not is_plain:
                raise TypeError(
                    f"{owner.__name__} takes a contiguous {dimensions}-D {dtype} array, "
                    f"not {value.dtype} with shape {value.shape} and strides {value.strides}"
                )
            flat += _address(value), *value.shape
        elif kind in SCALARS:
            flat.append(kind(value))
        else:
            flatten(kind, value, flat)
    return flat


@functools.cache
def _plan(owner: Any) -> list[tuple[Any, np.dtype[Any] | None, int]]:
    """Each member's type, or for an array its dtype and number of dimensions."""
    return [
        (None, np.dtype(each.__metadata__[0]), each.__metadata__[1])
        if hasattr(each, "__metadata__")
        else (each, None, 0)
        for each in members(owner)
    ]


def _address(array: NDArray[Any]) -> int:
    if array.flags.writeable and array.size:  # a third of the time that numpy's own way takes
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
    return array.ctypes.data


def entry_point(function: Callable[..., Any], carray: Any, pointer: Any) -> Callable[..., int]:
    """A function that takes the C values, rebuilds the arguments from them and makes the call."""
    parameters = [f"c{index}" for index, _ in enumerate(c_types(function))]
    unread = iter(parameters)
    names = {"carray": carray, "pointer": pointer}

    def call(owner: Any) -> str:
        names[owner.__name__] = owner
        return f"{owner.__name__}({', '.join(map(argument, members(owner)))})"

    def argument(annotation: Any) -> str:
        if annotation in SCALARS:
            return f"{annotation.__name__}({next(unread)})"
        if hasattr(annotation, "_fields"):
            return call(annotation)
        dtype, dimensions = annotation.__metadata__
        names[f"np_{dtype.__name__}"] = dtype
        address, *shape = (next(unread) for _ in range(1 + dimensions))
        return f"carray(pointer({address}), ({', '.join(shape)},), np_{dtype.__name__})"

    gives_nothing = function.__annotations__["return"] is None
    body = f"{call(function)}; return 0" if gives_nothing else f"return {call(function)}"
    exec(f"def entry({', '.join(parameters)}): {body}", names)
    return names["entry"]
