"""Running kernels side by side, on pools that end with their work and so are safe to fork after."""

import contextlib
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from detmetrics import native, progress
from detmetrics.findings import bad_option, excerpt
from detmetrics.native import I64

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# One thread feeds the pool and collects from it, and it cannot keep up with more than this.
MOST_THREADS_BY_DEFAULT = 16
MAX_THREADS = 256

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_worker = threading.local()


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit.get() or min(cores or 1, MOST_THREADS_BY_DEFAULT)


@contextlib.contextmanager
def limited_to(threads: int | None) -> Iterator[None]:
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise bad_option(f"threads is {excerpt(threads)}; use 1 to {MAX_THREADS}")
    token = _limit.set(threads)
    try:
        yield
    finally:
        _limit.reset(token)


def stream(
    work: Callable[[Task], Outcome], tasks: Iterable[Task]
) -> Generator[Outcome, None, None]:
    """Like `map`, with a few tasks under way at a time. Close it to stop early."""
    threads = thread_count()
    tasks = iter(tasks)
    first = list(itertools.islice(tasks, 2))
    if threads == 1 or len(first) < 2:
        yield from map(work, itertools.chain(first, tasks))
        return
    native.load()
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "stop", abandoned))
    try:
        waiting: deque[Future[Outcome]] = deque(pool.submit(work, task) for task in first)
        del first
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def run(stage: str, work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
    """The outcomes of all tasks, in order, reporting progress on the way."""
    outcomes = []
    with contextlib.closing(stream(work, tasks)) as finished:
        for outcome in finished:
            outcomes.append(outcome)
            progress.report(stage, len(outcomes) / len(tasks))
    return outcomes


def stop_if_abandoned() -> None:
    """Long tasks call this between kernels, so that Ctrl-C need not wait for them."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise CancelledError


def split(starts: I64, weight: int) -> list[range]:
    """Cut items into ranges of about `weight` each. Item i weighs `starts[i + 1] - starts[i]`."""
    cuts = np.searchsorted(starts, np.arange(weight, starts[-1], weight)).tolist()
    return [range(*ends) for ends in itertools.pairwise(sorted({0, *cuts, len(starts) - 1}))]
