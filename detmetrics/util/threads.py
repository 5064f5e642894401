"""Running kernels side by side, on pools that end with their work and so are safe to fork after."""

import contextlib
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from detmetrics import native
from detmetrics.findings import bad_option, excerpt
from detmetrics.native import I64
from detmetrics.util import progress

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# One thread collects all outcomes, and it cannot keep up with more than this.
MOST_THREADS_BY_DEFAULT = 16
MAX_THREADS = 256

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_helper = threading.local()


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit.get() or min(cores or 1, MOST_THREADS_BY_DEFAULT)


@contextlib.contextmanager
def limited_to(threads: int | None) -> Iterator[None]:
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise bad_option(f"threads is {excerpt(threads)}; use 1 to {MAX_THREADS}")
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def stream(
    work: Callable[[Task], Outcome], tasks: Iterable[Task], about: int
) -> Generator[Outcome, None, None]:
    """Like `map`, with helper threads running a few tasks ahead. Close it to stop early.

    `about` is the likely number of tasks. The caller's thread works too, and each thread draws its
    own tasks, so no core waits for another and data stays in the cache of the core that read it.
    """
    helper_count = min(thread_count(), about) - 1
    if helper_count < 1:
        yield from map(work, tasks)
        return
    native.load()
    tasks, drawing, abandoned = iter(tasks), threading.Lock(), threading.Event()
    under_way: deque[Future[Outcome]] = deque()
    room = threading.Semaphore(2 * (helper_count + 1))

    def do_a_task(wait_for_room: bool) -> bool:
        if not room.acquire(wait_for_room) or abandoned.is_set():
            return False
        future: Future[Outcome] = Future()
        try:
            with drawing:
                under_way.append(future)
                task = next(tasks)
            future.set_result(work(task))
        except StopIteration:  # a new one, as the traceback of this would keep the tasks alive
            future.set_exception(StopIteration())  # the end takes its place in the line
        except Exception as error:
            future.set_exception(error)
        return future.exception() is None

    def help_out() -> None:
        _helper.abandoned = abandoned
        while do_a_task(wait_for_room=True):
            pass

    with ThreadPoolExecutor(helper_count) as pool, contextlib.suppress(StopIteration):
        try:
            with contextlib.suppress(RuntimeError):  # the system may grant fewer threads
                for _ in range(helper_count):
                    pool.submit(help_out)
            while True:
                if (under_way and under_way[0].done()) or not do_a_task(wait_for_room=False):
                    yield under_way.popleft().result()
                    room.release()
        finally:
            abandoned.set()
            room.release(helper_count)


def stream_on(
    executor: Executor | None, work: Callable[[Task], Outcome], tasks: Iterable[Task], about: int
) -> Generator[Outcome, None, None]:
    """`stream`, or the same on a user's executor, with a bound on the outcomes that wait."""
    if executor is None:
        yield from stream(work, tasks, about)
        return
    under_way: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            under_way.append(executor.submit(work, task))
            if len(under_way) > MAX_THREADS:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        for future in under_way:
            future.cancel()


def run(stage: str, work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
    """The outcomes of all tasks, in order, reporting progress on the way."""
    outcomes = []
    with contextlib.closing(stream(work, tasks, len(tasks))) as finished:
        for outcome in finished:
            outcomes.append(outcome)
            progress.report(stage, len(outcomes) / len(tasks))
    return outcomes


def stop_if_abandoned() -> None:
    """Long tasks call this between kernels, so that Ctrl-C need not wait for them."""
    if hasattr(_helper, "abandoned") and _helper.abandoned.is_set():
        raise CancelledError


def split(starts: I64, weight: int) -> list[slice]:
    """Even slices of items, of up to about `weight`. Item i weighs `starts[i + 1] - starts[i]`."""
    count = -(-int(starts[-1]) // weight)
    cuts = np.searchsorted(starts, np.arange(1, count) * starts[-1] // max(count, 1)).tolist()
    return [slice(*ends) for ends in itertools.pairwise(sorted({0, *cuts, len(starts) - 1}))]


def batches(count: int, largest: int) -> list[range]:
    """Cut a range into tasks, of which each thread gets several."""
    size = min(count // (4 * thread_count()) + 1, largest)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
