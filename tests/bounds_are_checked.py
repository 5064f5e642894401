"""Shows that the run with bounds checks can fail. Without them, this would write past an array."""

import numpy as np
import pytest

from detmetrics.geometry.box_kernels import find_box_faults
from detmetrics.native import runtime


@pytest.mark.skipif(not runtime.CHECK_BOUNDS, reason="part of the run with bounds checks on")
def test_a_bad_index_raises():
    with pytest.raises(IndexError):
        find_box_faults(np.ones((3, 4)), np.empty(2, np.uint8))
