"""Kernels: Python functions that numba compiles ahead of time and that run without numba.

Kernels live in files named ``*_kernels.py``. They loop over arrays and neither allocate nor raise:
outputs and scratch space are passed in, and the result is a count or a status. They never index
from the end with a negative number.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from detmetrics.native.runtime import helper as helper
from detmetrics.native.runtime import kernel as kernel
from detmetrics.native.runtime import load as load
from detmetrics.native.runtime import subroutine as subroutine

Bools = Annotated[NDArray[np.bool_], np.bool_, 1]
U8 = Annotated[NDArray[np.uint8], np.uint8, 1]
U16 = Annotated[NDArray[np.uint16], np.uint16, 1]
I32 = Annotated[NDArray[np.int32], np.int32, 1]
I64 = Annotated[NDArray[np.int64], np.int64, 1]
U64 = Annotated[NDArray[np.uint64], np.uint64, 1]
F64 = Annotated[NDArray[np.float64], np.float64, 1]
BoolGrid = Annotated[NDArray[np.bool_], np.bool_, 2]
I64Grid = Annotated[NDArray[np.int64], np.int64, 2]
U64Grid = Annotated[NDArray[np.uint64], np.uint64, 2]
F64Grid = Annotated[NDArray[np.float64], np.float64, 2]
F64Cube = Annotated[NDArray[np.float64], np.float64, 3]
