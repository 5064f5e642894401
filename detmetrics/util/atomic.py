"""Writing a file so that readers see all of it or none of it."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or device must not be replaced by a file
        path.write_bytes(content)
        return
    path = Path(os.path.realpath(path))  # `resolve` has its own error for a loop of links
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
