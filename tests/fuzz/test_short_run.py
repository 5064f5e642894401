"""A short run of the fuzzer."""

import collections

import pytest

from tests.fuzz import run

pytestmark = pytest.mark.bounds

COUNT = 600


@pytest.mark.parametrize("parser", run.TRIALS)
def test_oracle_or_refusal(parser, tmp_path):
    outcomes = collections.Counter(
        run.outcome(parser, 0, number, tmp_path / "input") for number in range(COUNT)
    )
    assert outcomes["accepted"] > COUNT / 6
    assert outcomes["refused"] > COUNT / 12
