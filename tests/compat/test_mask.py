"""`compat.mask` against pycocotools' module of that name."""

import numpy as np
import pytest
from pycocotools import mask as their_mask

from detmetrics import InputError, compat
from tests.support.oracle import assert_alike
from tests.support.scenes import run_list

pytestmark = pytest.mark.bounds


@pytest.mark.parametrize("seed", range(20))
def test_mask_functions(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 90, 2).tolist()
    cells = rng.random((height, width, 6)) < [0, 1, 0.5, 0.02, 0.98, 0.4]
    cells[..., 5] = cells[::1, :1, 5] if seed % 2 else cells[:1, :, 5]
    polygons = rng.uniform(-5, 90, (3, 10)).tolist()

    def calls(mask):
        rles = mask.encode(np.asfortranarray(cells, np.uint8))
        runs = run_list(rles[2])
        return [
            rles, mask.encode(np.asfortranarray(cells[..., 2])),
            mask.decode(rles), mask.decode(rles[3]),
            mask.area(rles), mask.area(rles[2]).item(), mask.toBbox(rles), mask.toBbox(rles[5]),
            [mask.merge(rles[n:], intersect) for n in (0, 1, 2, 5) for intersect in (False, True)],
            mask.iou(rles[:4], rles[1:], [0, 1, 0, 0, 1]), mask.iou([], rles, [0] * 6),
            mask.iou(mask.toBbox(rles), [[1, 1, 9, 9.5]], [0]),
            mask.frPyObjects(polygons, height, width),
            mask.frPyObjects(mask.toBbox(rles), height, width),
            mask.frPyObjects(runs, height, width), mask.frPyObjects([runs], height, width),
        ]  # fmt: skip

    assert_alike(calls(compat.mask), calls(their_mask))
    assert compat.mask.decode(compat.mask.encode(cells)).flags.f_contiguous
    with pytest.raises(InputError, match="do not add up"):
        compat.mask.area(
            {"size": [height + 1, width], "counts": compat.mask.encode(cells)[2]["counts"]}
        )


@pytest.mark.parametrize("size", [[9], [0, 9], [10**30, 2], [None, 9], [10**6, 10**6]])
def test_mask_sizes_that_cannot_be(size):
    with pytest.raises(InputError, match="size"):
        compat.mask.area({"size": size, "counts": b"1"})


@pytest.mark.parametrize("polygon", [[1, 1, 5, "a", 3, 4], [1, 1, 5, None, 3, 4], [[1, 1]] * 3])
def test_polygons_that_cannot_be(polygon):
    with pytest.raises(InputError, match="polygon"):
        compat.mask.frPyObjects([polygon], 9, 9)
