"""Running a command's reading on a Dask cluster."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor

from detmetrics.findings import bad_option, input_error

CONNECT_SECONDS = 10


@contextlib.contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise bad_option('--scheduler needs Dask: pip install "detmetrics[dask]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise input_error(
            "unreadable", f"no Dask scheduler answers at {address}: {error}"
        ) from None
    with client:
        yield client.get_executor(pure=False)
