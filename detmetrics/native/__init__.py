"""Kernels: Python functions that numba compiles ahead of time and that run without numba.

Kernels live in files named ``*_kernels.py``. They loop over arrays and neither allocate nor raise:
outputs and scratch space are passed in, and the result is a count or a status. They never index
from the end with a negative number.
"""

from detmetrics.native.bits import (
    count_ones,
    differing_bytes,
    leading_zeros,
    load_unaligned,
    multiply_high,
    prefetch,
    store_unaligned,
    trailing_zeros,
)
from detmetrics.native.runtime import helper, kernel, load, subroutine
from detmetrics.native.signature import (
    F64,
    I32,
    I64,
    U8,
    U16,
    U64,
    BoolGrid,
    Bools,
    F64Cube,
    F64Grid,
    I64Grid,
    U64Grid,
)

__all__ = [
    "F64",
    "I32",
    "I64",
    "U8",
    "U16",
    "U64",
    "BoolGrid",
    "Bools",
    "F64Cube",
    "F64Grid",
    "I64Grid",
    "U64Grid",
    "count_ones",
    "differing_bytes",
    "helper",
    "kernel",
    "leading_zeros",
    "load",
    "load_unaligned",
    "multiply_high",
    "prefetch",
    "store_unaligned",
    "subroutine",
    "trailing_zeros",
]
