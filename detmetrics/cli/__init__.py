"""The command line."""

import contextlib
import gc
import io
import os
import sys
from collections.abc import Sequence

INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE
RARELY = 100_000  # new containers between two searches


def script() -> int:
    """`main` as a process of its own, where searching for cycles would take a tenth of the time."""
    gc.set_threshold(RARELY)
    status = main()
    gc.freeze()  # Python searches again as it exits
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    # We do no linear algebra, and numpy's idle BLAS threads would spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A stream that was closed from the start is None.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    try:
        from detmetrics.cli.program import run

        try:
            return run(sys.argv[1:] if arguments is None else arguments)
        finally:
            sys.stdout.flush()  # argparse leaves --help in the buffer
    except KeyboardInterrupt:
        return INTERRUPTED
    except (OSError, ModuleNotFoundError) as error:
        if not isinstance(error, BrokenPipeError):
            with contextlib.suppress(OSError):  # it may be stderr that failed
                print(f"error: {error}", file=sys.stderr)
        _discard_unwritten()
        return PIPE_CLOSED if isinstance(error, BrokenPipeError) else 1


def _discard_unwritten() -> None:
    """Python flushes both streams once more as it exits, which would fail again."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
