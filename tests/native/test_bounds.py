"""The tests marked `bounds` run a second time, through numba and with every index checked."""

import os
import subprocess
import sys

import numpy as np
import pytest

from detmetrics.geometry.box_kernels import find_box_faults
from detmetrics.native import runtime
from tests.support.scenes import ROOT


@pytest.fixture(scope="session")
def _kernels():
    """The second run compiles its own, so it need not wait for the usual ones."""


@pytest.mark.longest
def test_every_kernel_is_called_and_stays_within_bounds():
    environment = os.environ | {"DETMETRICS_CHECK_BOUNDS": "1"}
    command = [sys.executable, "-m", __name__]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]


def second_run():
    with pytest.raises(IndexError):  # so this run can fail
        find_box_faults(np.ones((3, 4)), np.empty(2, np.uint8))
    runtime.ENTRIES.clear()
    chosen = "bounds and not data and not clients"
    status = pytest.main(["-qx", "-n0", "-p", "no:cacheprovider", "-m", chosen, "tests"])
    uncalled = [runtime.symbol(each) for each in runtime.KERNELS if each not in runtime.ENTRIES]
    assert not uncalled, f"no test marked `bounds` calls {uncalled}"
    return status


if __name__ == "__main__":
    sys.exit(second_run())
