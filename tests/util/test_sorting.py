import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detmetrics.detection.ranking_kernels import sort_by_score
from detmetrics.util.arrays import gather, group_rows
from detmetrics.util.ids import locate
from detmetrics.util.sorting_kernels import sort_space

pytestmark = pytest.mark.bounds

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


@given(*[st.lists(st.integers(-5, 5) | st.integers(-(2**64), 2**64))] * 2)
def test_integer_ids_are_found_as_in_a_dict(ids, listed):
    places = {id_: place for place, id_ in enumerate(listed)}
    assert locate(ids, listed).indices.tolist() == [places.get(id_, -1) for id_ in ids]


@pytest.mark.parametrize("dtype", [bool, np.int32, np.float64])
def test_gather_indexes_like_numpy(dtype):
    values, rows = (np.arange(9) % 4).astype(dtype), np.array([8, 0, -1, 3, 3], np.int32)
    np.testing.assert_array_equal(gather(values, rows), values[rows])
    with pytest.raises(IndexError):
        gather(values, rows + 1)
