import numpy as np
import pytest

from detmetrics.arrays import group_rows
from detmetrics.detection.ranking_kernels import sort_by_score
from detmetrics.sorting_kernels import sort_space

SCORES = {
    "uniform": lambda rng, n: rng.random(n),
    "rounded": lambda rng, n: rng.normal(size=n).round(1),
    "equal": lambda rng, n: np.ones(n),
    "every magnitude": lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-320, 308, n),
    "nested clusters": lambda rng, n: 1 + 2.0 ** -rng.integers(53, size=n),
}


@pytest.mark.parametrize("count", [0, 1, 24, 25, 1000, 70_000])
@pytest.mark.parametrize("kind", SCORES)
def test_scores_sort_stably(kind, count):
    scores = SCORES[kind](np.random.default_rng(count), count)
    rows = np.arange(count, dtype=np.int32)
    sort_by_score(scores, np.array([0, count], np.int64), sort_space(count), rows)
    np.testing.assert_array_equal(rows, np.argsort(-scores, kind="stable"))


def test_groups_keep_their_order():
    rows, starts = group_rows(np.array([2, -1, 0, 2, 0], np.int32), 4)
    assert (rows.tolist(), starts.tolist()) == ([2, 4, 0, 3], [0, 2, 2, 4, 4])
