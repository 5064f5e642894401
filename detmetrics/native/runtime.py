"""Marking functions as kernels, and calling their machine code."""

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

from detmetrics.native import signature, store

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Callable[..., Any]] = []
HELPERS: list[Callable[..., Any]] = []
SUBROUTINES: list[Callable[..., Any]] = []

ENTRIES: dict[Callable[..., Any], Callable[..., int]] = {}  # of the kernels that have been called

# For tests: run the kernels through numba, where a bad index raises IndexError.
CHECK_BOUNDS = os.environ.get("DETMETRICS_CHECK_BOUNDS") == "1"


def kernel(function: Function) -> Function:
    """Mark a function that Python calls. It runs as machine code and releases the GIL."""

    @functools.wraps(function)
    def call(*arguments: Any) -> int:
        entry = ENTRIES.get(call) or ENTRIES.setdefault(call, _entry(call))
        return entry(*signature.flatten(function, arguments, []))

    KERNELS.append(call)
    return cast(Function, call)


def helper(function: Function) -> Function:
    """Mark a function that kernels call. It is inlined."""
    HELPERS.append(function)
    return function


def subroutine(function: Function) -> Function:
    """Mark a function that kernels call and that is too large or too rare to inline."""
    SUBROUTINES.append(function)
    return function


def symbol(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}".replace(".", "_")


@functools.cache
def load() -> Callable[[str], int]:
    """Load the machine code now rather than at the first call. Returns the lookup of addresses."""
    if CHECK_BOUNDS:  # each kernel is then compiled at its first call
        return lambda name: 0
    stem = store.file_stem()
    if library := store.shipped(f"{stem}.so"):  # this spares loading LLVM: 50 MB and 30 ms
        functions = ctypes.CDLL(str(library))
        return lambda name: ctypes.cast(functions[name], ctypes.c_void_p).value or 0
    code = store.machine_code(stem)
    store.require("llvmlite", "loading kernels that were built without a linker")
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), store.target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address


def _entry(function: Callable[..., Any]) -> Callable[..., int]:
    if CHECK_BOUNDS:
        from detmetrics.native import compiler

        return compiler.with_bounds_checks(function)
    address_of = load()
    if not (address := address_of(symbol(function))):
        raise LookupError(f"{symbol(function)} is not in a file named {store.KERNEL_FILES}")
    entry: Any = ctypes.CFUNCTYPE(ctypes.c_int64, *signature.c_types(function))(address)
    entry.owner = address_of  # two threads may each have loaded the code, and only one is cached
    return entry
