"""Compiling the kernels with numba. Run as a program, it writes the object file to stdout."""

import ctypes
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.cpython import slicing
from numba.extending import overload

from detmetrics.native import instructions, runtime, signature, store

# Never add fastmath: results must keep every bit.
OPTIONS = {"error_model": "numpy", "boundscheck": runtime.CHECK_BOUNDS}
NUMBA_TYPES = {
    ctypes.c_int64: types.int64,
    ctypes.c_double: types.float64,
    ctypes.c_void_p: types.uintp,
}

# Kernels own no memory, so these stand in for numba's reference counting.
NO_REFERENCE_COUNTS = """
define void @NRT_incref(ptr) { ret void }
define void @NRT_decref(ptr) { ret void }
"""


def all_kernels() -> Any:
    """One LLVM module, not yet optimised or tied to a CPU."""
    module = llvm.parse_assembly(NO_REFERENCE_COUNTS)
    for function in runtime.KERNELS:
        compiled = numba.cfunc(_numba_signature(function), **OPTIONS)(_entry_point(function))
        part = llvm.parse_assembly(compiled.inspect_llvm())
        part.get_function(compiled.native_name).name = runtime.symbol(function)
        module.link_in(part)

    # With only the entries visible, LLVM drops numba's wrappers and its unreachable error paths.
    entries = {runtime.symbol(function) for function in runtime.KERNELS}
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name not in entries:
            value.linkage = "internal"
    return module


def object_file(module: Any, machine: Any) -> bytes:
    """Optimised machine code that needs neither Python nor numba. This changes the module."""
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)

    declared = [value.name for value in module.functions if value.is_declaration]
    if needed := [name for name in declared if not name.startswith("llvm.")]:
        raise RuntimeError(f"a kernel allocates, raises or calls a library; it needs {needed}")
    return machine.emit_object(module)


def with_bounds_checks(function: Callable[..., Any]) -> Callable[..., int]:
    return numba.njit(**OPTIONS)(_entry_point(function)).compile(_numba_signature(function))


def _entry_point(function: Callable[..., Any]) -> Callable[..., int]:
    return signature.entry_point(function, numba.carray, instructions.pointer)


def _numba_signature(function: Callable[..., Any]) -> Any:
    return types.int64(*(NUMBA_TYPES[c_type] for c_type in signature.c_types(function)))


def _register_functions() -> None:
    for path in store.kernel_files():
        importlib.import_module(".".join(path.relative_to(store.PACKAGE.parent).parts)[:-3])
    for function in [*runtime.KERNELS, *runtime.HELPERS]:
        _register(function, inline=True)
    for function in runtime.SUBROUTINES:
        _register(function, inline=False)


def _register(function: Callable[..., Any], inline: bool) -> None:
    """Let compiled code call the function."""
    options = {"forceinline": inline, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    source = inspect.unwrap(function)
    overload(function, OPTIONS | options, strict=False)(lambda *arguments: source)


# Kernels never count indices from the end, so spare each access numba's test for that. Should numba
# stop using this hook, they stay correct and only lose some speed.
slicing.fix_index = lambda builder, index, size: index
instructions.register()
_register_functions()

if __name__ == "__main__":
    target = store.target_machine(for_linker=store.FOR_LINKER in sys.argv)
    sys.stdout.buffer.write(object_file(all_kernels(), target))
