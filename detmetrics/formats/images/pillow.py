"""Pillow's process-wide settings, changed only while we are using it."""

import contextlib
import threading
import warnings
from collections.abc import Iterator

_lock = threading.Lock()
_users = 0
_undo = contextlib.ExitStack()


@contextlib.contextmanager
def any_image_size() -> Iterator[None]:
    """Lifts its limit on pixels, for callers that have their own, and mutes its warnings."""
    global _users
    from PIL import Image

    with _lock:
        if _users == 0:
            _undo.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
            _undo.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="PIL")
            Image.MAX_IMAGE_PIXELS = None
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _undo.close()
