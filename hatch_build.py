"""Put the kernels' machine code into the wheel, so that users never wait for a compiler."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


def link(store, library):
    """Make a shared library if there is a working linker. It loads faster than an object file."""
    if sys.platform != "linux" or not shutil.which("cc"):
        return False
    code = library.with_suffix(".o")
    code.write_bytes(store.compile_in_subprocess(store.FOR_LINKER))
    return subprocess.run(["cc", "-shared", "-nostdlib", "-o", library, code]).returncode == 0


class MachineCodeHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.folder = tempfile.TemporaryDirectory()
        if version == "editable":  # its sources will change, so it compiles on first use
            return
        sys.path.insert(0, self.root)
        from detmetrics.native import store

        path = Path(self.folder.name, f"{store.file_stem()}.so")
        if not link(store, path):
            path = path.with_suffix(".bin")
            store.save(path, store.compile_in_subprocess())
        build_data["force_include"][str(path)] = f"detmetrics/native/{path.name}"
        # The code needs no particular C library, so the plain Linux tag suits it.
        platform = next(tag for tag in platform_tags() if not tag.startswith(("many", "musl")))
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()
