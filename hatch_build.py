"""Put the kernels' machine code into the wheel, so that users never wait for a compiler.

This is also the build backend: hatchling's, less its hooks that give metadata without building.
Only a build shows whether llvmlite is needed, and uv would trust those hooks.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.build import build_editable as build_editable
from hatchling.build import build_sdist as build_sdist
from hatchling.build import build_wheel as build_wheel
from hatchling.build import get_requires_for_build_editable as get_requires_for_build_editable
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

OLDEST_C_LIBRARIES = {"manylinux": "manylinux_2_17", "musllinux": "musllinux_1_1"}


def link(store, library):
    """Make a shared library if there is a working linker. It loads without LLVM."""
    if sys.platform != "linux" or not shutil.which("cc"):
        return False
    code = library.with_suffix(".o")
    code.write_bytes(store.compile_in_subprocess(store.FOR_LINKER))
    return subprocess.run(["cc", "-shared", "-nostdlib", "-o", library, code]).returncode == 0


def platform_tag():
    """The code needs only memset and its kin, so on Linux any C library of our kind will do."""
    tags = list(platform_tags())
    plain = next(tag for tag in tags if not tag.startswith(tuple(OLDEST_C_LIBRARIES)))
    for kind, oldest in OLDEST_C_LIBRARIES.items():
        if any(tag.startswith(kind) for tag in tags):
            return plain.replace("linux", oldest, 1)
    return plain


class MachineCodeHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.folder = tempfile.TemporaryDirectory()
        build_data["dependencies"] += self.config["always-required"]
        if version == "editable":  # its sources will change, so it compiles on first use
            build_data["dependencies"] += self.build_requirements("numba", "llvmlite")
            return
        sys.path.insert(0, self.root)
        from detmetrics.native import store

        code = Path(self.folder.name, f"{store.file_stem()}.so")
        if not link(store, code):
            code = code.with_suffix(".bin")
            store.save(code, store.compile_in_subprocess())
            build_data["dependencies"] += self.build_requirements("llvmlite")
        key = code.with_name(store.KEY_FILE)
        key.write_text(store.key_of_sources(), "ascii")
        for path in code, key:
            build_data["force_include"][str(path)] = f"detmetrics/native/{path.name}"
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()

    def build_requirements(self, *names):
        return [each for each in self.metadata.build.requires if each.startswith(names)]
