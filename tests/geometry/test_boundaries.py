"""Boundary IoU against erosion pixel by pixel, and Boundary AP against boundary-iou-api."""

import dataclasses
import itertools

import numpy as np
import pytest

import detmetrics
from detmetrics.geometry import boundaries
from detmetrics.geometry.boundaries import all_boundary_ious, boundary_ious
from detmetrics.geometry.rle import masks_of_rles
from detmetrics.geometry.terms import Terms
from tests.support.boundaries import ANSWERS, boundary_answer, slow_boundary_ious
from tests.support.real_data import LAST_BITS
from tests.support.scenes import scene

pytestmark = pytest.mark.bounds


def as_masks(bitmaps, rng=None):
    """With `rng`, runs are cut in places by runs of no length."""
    rles = []
    for bitmap in bitmaps:
        pixels = bitmap.ravel(order="F")
        edges = np.flatnonzero(np.diff(pixels, prepend=False))
        if rng:
            cuts = [*rng.integers(0, pixels.size + 1, 6), *edges[:2], 0, pixels.size]
            edges = np.sort([*edges, *cuts, *cuts])
        counts = np.diff([0, *edges, pixels.size]).tolist()
        rles.append({"size": list(bitmap.shape), "counts": counts})
    return masks_of_rles(rles, "masks")


def random_bitmap(rng, shape):
    """Rectangles that often reach the border, some of them holes, and perhaps noise."""
    bitmap = np.full(shape, rng.random() < 0.4)
    for _ in range(rng.integers(5)):
        rows, columns = (np.sort(rng.integers(-side // 3, side * 4 // 3, 2)) for side in shape)
        bitmap[slice(*rows.clip(0)), slice(*columns.clip(0))] = rng.random() < 0.7
    return bitmap ^ (rng.random(shape) < rng.choice([0, 0, 0.003, 0.03, 0.5]))


@pytest.mark.parametrize("seed", range(120))
def test_random_masks(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(boundaries, "EDGES_PER_TASK", rng.choice([500, 1 << 21]))
    shape, ratio = rng.integers(1, 70, 2), rng.choice([0, 0.02, 0.04, 0.07, 0.1, 0.2, 1])
    found, true = ([random_bitmap(rng, shape) for _ in range(count)] for count in (6, 5))
    crowd = rng.random(5) < 0.2
    masks, objects = (as_masks(side, rng if seed % 2 else None) for side in (found, true))
    expected = slow_boundary_ious(found, true, crowd, ratio)
    np.testing.assert_array_equal(all_boundary_ious(masks, objects, crowd, ratio), expected)

    rows, columns = rng.integers(0, [[6], [5]], (2, 40)).astype(np.int32)
    terms = Terms(crowd, np.zeros(5, np.int32), dilation_ratio=ratio)
    ious, expected = (
        boundary_ious(masks, rows, objects, columns, terms, 0.3),
        expected[rows, columns],
    )
    assert ((ious == expected) | ((ious == -1) & (expected < 0.3))).all()


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_the_cores_with_the_most_runs(depth):
    """Stripes fill the box with runs, and so do a few holes, each of which cuts many columns."""
    window = 2 * depth + 1
    full = np.ones((6 * (window + 1) - 1, 5 * window), bool)
    stripes, holes = full.copy(), full.copy()
    stripes[window :: window + 1] = holes[window :: window + 1, depth::window] = False
    bitmaps, ratio = [full, stripes, holes], depth / np.hypot(*full.shape)
    for one, other in itertools.product(bitmaps, repeat=2):  # alone, so none lends its room
        ious = all_boundary_ious(as_masks([one]), as_masks([other]), None, ratio)
        assert ious == slow_boundary_ious([one], [other], [False], ratio)


@pytest.mark.parametrize(("shape", "depth"), [((75, 100), 2), ((105, 140), 4), ((9, 12), 1)])
def test_the_depth_rounds_halves_to_even_and_is_at_least_one(shape, depth):
    full, shorter = np.ones((2, *shape), bool)
    shorter[-1] = False
    height, width = shape
    band = height * width - (height - 2 * depth) * (width - 2 * depth)
    shared, union = band - width, band + width - 2 * depth
    assert all_boundary_ious(as_masks([shorter]), as_masks([full]), None, 0.02) == shared / union


def test_the_largest_image_needs_no_bitmap():
    side = 65_535
    counts = [[0, side * side], [side, side * (side - 1)]]
    full, narrower = (masks_of_rles([{"size": [side] * 2, "counts": c}], "masks") for c in counts)
    band = 4 * (side - 1)
    assert all_boundary_ious(narrower, full, None, 0) == (band - side) / (band + side - 2)


@pytest.mark.parametrize("name", ANSWERS)
def test_answers_of_boundary_iou_api(real_data, name):
    answer = boundary_answer(real_data, name)
    protocol = dataclasses.replace(detmetrics.COCO, dilation_ratio=answer["dilation_ratio"])
    files = real_data / answer["gt"], real_data / answer["results"]
    result = detmetrics.evaluate(*files, "boundary", protocol=protocol)
    stats = np.nan_to_num(result.stats, nan=-1).tolist()
    assert stats == pytest.approx(list(answer["stats"].values()), rel=0, abs=LAST_BITS)
    by_id = {str(row["id"]): row["AP"] for row in result.per_class if not np.isnan(row["AP"])}
    assert by_id == pytest.approx(answer["AP_by_category_id"], rel=0, abs=1e-15)


@pytest.mark.parametrize("seed", range(5))
def test_boundaries_as_deep_as_the_image_are_masks(seed):
    protocol = dataclasses.replace(detmetrics.COCO, dilation_ratio=1)
    data = scene(seed, masks=True)
    deep, masks = (
        detmetrics.evaluate(*data, "boundary", protocol=protocol),
        detmetrics.evaluate(*data, "segm"),
    )
    np.testing.assert_array_equal(deep.stats, masks.stats)
    assert [each.code for each in deep.findings] == [each.code for each in masks.findings]
