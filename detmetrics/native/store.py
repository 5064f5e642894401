"""Finding the machine code: in the wheel, else in the user's cache, else by compiling it."""

import os
import platform
import sys
import zlib
from pathlib import Path
from typing import Any

from detmetrics.util.atomic import write_atomically

NATIVE = Path(__file__).parent
PACKAGE = NATIVE.parent
FOR_LINKER = "--for-linker"
KERNEL_FILES = "*_kernels.py"
KEY_FILE = "kernels.key"
CHECKSUM_BYTES = 8
HOW_TO_KEEP = "to keep them for the next run, set DETMETRICS_CACHE to a folder with room"


def kernel_files() -> list[Path]:
    return sorted(PACKAGE.rglob(KERNEL_FILES))


def file_stem() -> str:
    """A name that changes with the platform and with every source that shapes the code."""
    written = NATIVE / KEY_FILE  # a wheel has it, as its sources may be stripped to .pyc files
    key = written.read_text("ascii") if written.exists() else key_of_sources()
    return f"kernels-{sys.platform}-{platform.machine()}-{key}"


def key_of_sources() -> str:
    paths = [*sorted(NATIVE.glob("*.py")), *kernel_files()]
    sources = (path.relative_to(PACKAGE).as_posix().encode() + path.read_bytes() for path in paths)
    return _checksum(b"".join(sources)).hex()


def require(package: str, purpose: str) -> None:
    """A usual install has neither numba nor llvmlite."""
    import importlib.util

    if not importlib.util.find_spec(package):
        raise ModuleNotFoundError(f"{purpose} needs {package}: pip install {package}")


def _checksum(content: bytes) -> bytes:
    """Against accidents only. Importing hashlib would cost every start 3 ms and 3 MB."""
    return (zlib.crc32(content) << 32 | zlib.adler32(content)).to_bytes(CHECKSUM_BYTES, "big")


def target_machine(for_linker: bool = False) -> Any:
    """The baseline CPU of this architecture, so that the code runs on every model of it."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    layout = {"reloc": "pic", "codemodel": "small"} if for_linker else {"jit": True}
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=3, **layout)


def shipped(name: str) -> Path | None:
    """The code that came in a wheel: ".so" if its builder had a linker, and otherwise ".bin".

    A clone that shadows its own installed copy finds that copy's code.
    """
    folders = [NATIVE, *(Path(entry, PACKAGE.name, NATIVE.name) for entry in sys.path)]
    return next((folder / name for folder in folders if os.access(folder / name, os.R_OK)), None)


def machine_code(stem: str) -> bytes:
    name = f"{stem}.bin"
    path = shipped(name)
    return (path and _read(path)) or _cached(name)


def save(path: Path, code: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, _checksum(code) + code)


def compile_in_subprocess(*flags: str) -> bytes:
    """Compile in another process, which keeps numba and the user's numba settings apart."""
    import subprocess

    if not kernel_files():
        raise FileNotFoundError(f"{PACKAGE} has neither kernels nor their sources; install a wheel")
    require("numba", "compiling the kernels of a checkout")

    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    environment["PYTHONPATH"] = os.pathsep.join([str(PACKAGE.parent), *filter(None, sys.path)])
    environment["NUMBA_OPT"] = "0"  # numba would tune for this very CPU; we optimise afterwards
    command = [sys.executable, "-m", "detmetrics.native.compiler", *flags]
    # Its stderr is held back, because Ctrl-C reaches it too and would show its traceback.
    done = subprocess.run(command, env=environment, cwd=PACKAGE.parent, capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip() or "is there enough memory?"
        problem = f"compiling the kernels ended with code {done.returncode}"
        raise ChildProcessError(f"{problem}: {reason}")
    return done.stdout


def _cached(name: str) -> bytes:
    import platformdirs

    try:
        folder = os.environ.get("DETMETRICS_CACHE") or platformdirs.user_cache_dir("detmetrics")
    except RuntimeError:  # a container's user may have no home
        print(f"detmetrics: compiling its kernels; {HOW_TO_KEEP}", file=sys.stderr)
        return compile_in_subprocess()
    path = Path(folder, name)
    if code := _read(path):
        return code
    print(f"detmetrics: compiling its kernels into {folder}; this happens once", file=sys.stderr)
    code = compile_in_subprocess()
    try:
        save(path, code)
    except OSError as error:  # the code then lives in memory only
        print(f"detmetrics: cannot save them: {error.strerror}; {HOW_TO_KEEP}", file=sys.stderr)
    return code


def _read(path: Path) -> bytes | None:
    """The code in a file, unless it is missing or damaged: LLVM would crash on a damaged one."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, code = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    return code if _checksum(code) == checksum else None
