"""Run a script or a module with pycocotools replaced: python -m detmetrics.compat train.py"""

import runpy
import sys
from pathlib import Path

from detmetrics.compat import install


def main() -> None:
    is_module = sys.argv[1:2] == ["-m"]
    del sys.argv[: 1 + is_module]
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit("usage: python -m detmetrics.compat (SCRIPT | -m MODULE) [ARGUMENT ...]")
    install()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    elif not Path(sys.argv[0]).exists():
        sys.exit(f"{sys.argv[0]}: no such script")
    else:
        sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
