"""Compiling, storing and loading the kernels."""

import compileall
import multiprocessing
import os
import shutil
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

import detmetrics
from detmetrics.geometry.box_kernels import find_box_faults
from detmetrics.native import runtime, store
from tests.support.scenes import SAMPLE, sample

PROGRAM = f"""
import sys, detmetrics
print(detmetrics.evaluate({str(SAMPLE / "gt.json")!r}, {str(SAMPLE / "results_a.json")!r}).stats[0])
assert "numba" not in sys.modules
"""


def machine_code():
    return store.machine_code(store.file_stem())


def average_precision():
    return detmetrics.evaluate(*sample()).metrics["AP"]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The store of a package without machine code, with a compiler that only counts its calls."""
    code, calls = machine_code(), []
    monkeypatch.setattr(store, "NATIVE", store.PACKAGE / "geometry")
    monkeypatch.setattr(store, "compile_in_subprocess", lambda: calls.append(1) or code)
    monkeypatch.setenv("DETMETRICS_CACHE", str(tmp_path / "cache"))
    return code, calls


def test_compiles_once_and_says_so(checkout, capsys):
    code, calls = checkout
    assert machine_code() == machine_code() == code
    assert calls == [1]
    assert capsys.readouterr().err.count("compiling") == 1


@pytest.mark.parametrize(
    "damaged",
    [
        lambda saved: saved[:-100],
        lambda saved: b"",
        lambda saved: bytes(len(saved)),
        lambda saved: saved[:999] + bytes([saved[999] ^ 1]) + saved[1000:],
    ],
    ids=["cut", "empty", "zeros", "one bit"],
)
def test_damaged_cache_is_replaced(checkout, tmp_path, damaged):
    code, calls = checkout
    machine_code()
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(damaged(path.read_bytes()))
    assert machine_code() == machine_code() == code
    assert calls == [1, 1]


def test_nowhere_to_write(checkout, tmp_path, capsys):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert machine_code() == checkout[0]
    assert "set DETMETRICS_CACHE" in capsys.readouterr().err


def test_user_without_a_home(checkout, monkeypatch, capsys):
    monkeypatch.delenv("DETMETRICS_CACHE")
    monkeypatch.setattr("platformdirs.user_cache_dir", Mock(side_effect=RuntimeError("no home")))
    assert machine_code() == checkout[0]
    assert "set DETMETRICS_CACHE" in capsys.readouterr().err


def test_failed_compiler_says_why(capfd, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "bad")  # the quickest way for Python to fail
    with pytest.raises(ChildProcessError, match=r"compiling the kernels .*PYTHONHASHSEED"):
        store.compile_in_subprocess()
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")  # numpy's threads
def test_eight_processes_fill_an_empty_cache(checkout, tmp_path, monkeypatch):
    code, context = checkout[0], multiprocessing.get_context("fork")
    all_compiled = context.Barrier(8, timeout=60)
    monkeypatch.setattr(store, "compile_in_subprocess", lambda: (all_compiled.wait(), code)[1])

    def start():
        assert all(machine_code() == code for _ in range(20))  # while the others still write

    processes = [context.Process(target=start) for _ in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 8
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_clone_uses_the_code_of_its_installed_copy(checkout, tmp_path, monkeypatch):
    code, calls = checkout
    store.save(tmp_path / "detmetrics" / store.NATIVE.name / f"{store.file_stem()}.bin", code)
    monkeypatch.syspath_prepend(tmp_path)
    assert (machine_code(), calls) == (code, [])


def test_key_follows_the_kernel_sources(tmp_path, monkeypatch):
    package, name = shutil.copytree(store.PACKAGE, tmp_path / "copy"), store.file_stem()
    monkeypatch.setattr(store, "PACKAGE", package)
    monkeypatch.setattr(store, "NATIVE", package / "native")
    assert store.file_stem() == name
    with (package / "geometry" / "box_kernels.py").open("a") as file:
        file.write("\n")
    assert store.file_stem() != name


def test_installed_copy_writes_nothing_and_starts_many_at_once(tmp_path):
    package = shutil.copytree(store.PACKAGE, tmp_path / "detmetrics")
    store.save(package / "native" / f"{store.file_stem()}.bin", machine_code())
    before = sorted(tmp_path.rglob("*"))
    environment = os.environ | {"DETMETRICS_CACHE": str(tmp_path / "cache")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-B", "-c", PROGRAM]
    processes = [
        subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) for _ in range(8)
    ]
    assert {process.communicate() for process in processes} == {(f"{average_precision()}\n", "")}
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")  # numpy's threads
def test_forked_child():
    expected = average_precision()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.apply_async(average_precision).get(timeout=60) == expected


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("nm"), reason="needs GNU nm")
def test_machine_code_needs_only_the_memory_routines(tmp_path):
    (tmp_path / "kernels.o").write_bytes(machine_code())
    listed = subprocess.check_output(["nm", "--portability", tmp_path / "kernels.o"], text=True)
    kinds = dict(line.split()[:2] for line in listed.splitlines())
    assert {name for name, kind in kinds.items() if kind == "U"} <= {"memcpy", "memmove", "memset"}
    assert kinds[runtime.symbol(find_box_faults)] == "T"


@pytest.mark.parametrize(
    "boxes", [np.ones((2, 4), np.float32), np.ones(8), np.ones((2, 8))[:, ::2]], ids=repr
)
def test_wrong_arrays_never_reach_machine_code(boxes):
    with pytest.raises(TypeError, match="contiguous 2-D float64"):
        find_box_faults(boxes, np.empty(2, np.uint8))


def test_installed_copy_without_sources(tmp_path):
    package = shutil.copytree(store.PACKAGE, tmp_path / "detmetrics")
    store.save(package / "native" / f"{store.file_stem()}.bin", machine_code())
    assert compileall.compile_dir(package, legacy=True, quiet=1)
    for path in package.rglob("*.py"):
        path.unlink()
    environment = os.environ | {"DETMETRICS_CACHE": str(tmp_path / "cache")}

    def run():
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "install a wheel" in run().stderr
    (package / "native" / store.KEY_FILE).write_text(store.key_of_sources())
    assert run().stdout == f"{average_precision()}\n"
    assert not (tmp_path / "cache").exists()


def test_a_checkout_without_numba_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(ModuleNotFoundError, match="pip install numba"):
        store.compile_in_subprocess()
