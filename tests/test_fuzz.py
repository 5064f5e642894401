"""A short run of the fuzzer. `test_native.py` repeats it with every index checked."""

import collections

import fuzz
import pytest

COUNT = 600


@pytest.mark.parametrize("parser", fuzz.TRIALS)
def test_oracle_or_refusal(parser, tmp_path):
    outcomes = collections.Counter(
        fuzz.outcome(parser, 0, number, tmp_path / "input") for number in range(COUNT)
    )
    assert outcomes["accepted"] > COUNT / 6
    assert outcomes["refused"] > COUNT / 12
