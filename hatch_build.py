"""Put the kernels' machine code into the wheel, so that users never wait for a compiler."""

import sys
import sysconfig
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MachineCodeHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.folder = tempfile.TemporaryDirectory()
        if version == "editable":  # its sources will change, so it compiles on first use
            return
        sys.path.insert(0, self.root)
        from detmetrics.native import store

        path = Path(self.folder.name, store.file_name())
        store.save(path, store.compile_in_subprocess())
        build_data["force_include"][str(path)] = f"detmetrics/native/{path.name}"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()
