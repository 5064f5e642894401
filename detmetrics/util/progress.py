"""Telling a listener, such as the command line's progress bar, how far a long stage has come."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, float], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, fraction_done: float) -> None:
    if listen := listener.get():
        listen(stage, fraction_done)
