"""A progress bar for work that takes long enough to need one."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from detmetrics.report.text import printable
from detmetrics.util import progress

PATIENCE_SECONDS = 0.5


@contextlib.contextmanager
def progress_on_terminal() -> Iterator[None]:
    started, bar = time.monotonic(), None

    def show(stage: str, fraction_done: float) -> None:
        nonlocal bar
        if time.monotonic() - started >= PATIENCE_SECONDS:
            bar = _new_bar(stage) if bar is None else bar
            bar.set_description_str(printable(stage), refresh=False)
            bar.update(min(fraction_done, 1) - bar.n)

    token = progress.listener.set(show if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.listener.reset(token)
        if bar is not None:
            bar.close()


def _new_bar(stage: str) -> Any:
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}|"
    return tqdm(desc=printable(stage), total=1, bar_format=layout, leave=False, miniters=-1)
