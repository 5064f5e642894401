"""Generated scenes must give pycocotools' bits."""

import random

import numpy as np
import pytest

from detmetrics import Integrator
from detmetrics.detection import matching, overlaps, ranking
from detmetrics.formats.coco import inputs
from detmetrics.formats.json import chunks
from detmetrics.geometry import masks
from detmetrics.util import arrays
from tests.support.oracle import (
    assert_same_arrays,
    assert_same_bits,
    pycocotools,
    quietly,
    with_minus_one,
)
from tests.support.scenes import scene

pytestmark = pytest.mark.bounds


@pytest.mark.parametrize("seed", range(60))
def test_boxes(seed):
    gt, results = scene(seed)
    assert_same_bits(quietly(gt, results), pycocotools(gt, results))


@pytest.mark.parametrize("seed", range(100, 120))
@pytest.mark.parametrize("iou_type", ["segm", "bbox"])
def test_masks_and_their_boxes(seed, iou_type):
    gt, results = scene(seed, masks=True)
    assert_same_bits(quietly(gt, results, iou_type), pycocotools(gt, results, iou_type))


@pytest.mark.parametrize("seed", range(200, 240))
def test_odd_parameters(seed):
    rng = random.Random(seed)
    iou_type = rng.choice(["bbox", "bbox", "segm"])
    gt, results = scene(seed, masks=iou_type == "segm")
    thresholds = rng.choice([[0.0, 0.5], [1.0], [0.75, 0.1, 0.5], np.linspace(0, 1, 37).tolist()])
    caps = rng.choice([[1], [2, 5], [1, 3, 100], [3, 100, 300], [1, 2, 4, 100]])
    levels = rng.choice([np.linspace(0, 1, 101), np.linspace(0, 1, 7), np.array([0.2, 0.5, 1])])
    ranges = {"small": (0, 256), "medium": (256, 1024), "large": (1024, 1024)}
    images = rng.sample([image["id"] for image in gt["images"]], 4)
    classes = sorted(category["id"] for category in gt["categories"][:3])
    agnostic = rng.random() < 0.5
    result = quietly(
        gt,
        results,
        iou_type,
        iou_thresholds=thresholds,
        max_dets=caps,
        area_ranges=ranges,
        integrator=Integrator("odd", levels, epsilon=np.spacing(1)),
        only_images=images,
        only_classes=classes,
        class_agnostic=agnostic,
    )
    reference = pycocotools(
        gt,
        results,
        iou_type,
        iouThrs=np.array(thresholds),
        maxDets=caps,
        areaRng=[[0, 1e10], *map(list, ranges.values())],
        recThrs=levels,
        imgIds=images,
        catIds=classes,
        useCats=int(not agnostic),
    )
    assert_same_arrays(result, reference)
    if len(caps) >= 3:
        fourth_cap = range(9, 6 + len(caps))  # pycocotools has no row for it
        stats = np.delete(with_minus_one(result.stats), fourth_cap)
        np.testing.assert_array_equal(stats, reference.stats)


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_any_split_of_the_work(monkeypatch, write, threads, iou_type):
    for module, name, value in [
        (arrays, "ROWS_PER_TASK", 100),
        (chunks, "CHUNK_BYTES", 3000),
        (inputs, "RECORDS_PER_BATCH", 17),
        (masks, "CHARACTERS_PER_TASK", 500),
        (masks, "EDGES_PER_TASK", 2000),
        (masks, "NUMBERS_PER_TASK", 300),
        (matching, "DETECTIONS_PER_TASK", 90),
        (overlaps, "PAIRS_AT_A_TIME", 1),
        (ranking, "DETECTIONS_PER_TASK", 50),
    ]:
        monkeypatch.setattr(module, name, value)
    gt, results = scene(5, masks=True, images=25, detections=130)
    reference = pycocotools(gt, results, iou_type)
    assert_same_bits(quietly(gt, results, iou_type, threads=threads), reference)
    files = write(gt, "gt.json"), write(results)
    assert_same_bits(quietly(*files, iou_type, threads=threads), reference)


def test_string_ids_break_ties_in_text_order():
    gt, results = scene(3, images=12)
    for record in [*gt["annotations"], *results]:
        record["image_id"] = str(record["image_id"])
    for image in gt["images"]:
        image["id"] = str(image["id"])
    assert_same_bits(quietly(gt, results), pycocotools(gt, results))


def test_size_by_mask_equals_dropping_the_boxes():
    gt, results = scene(101, masks=True)
    boxed = [result | {"bbox": [0, 0, 100, 100]} for result in results]
    bare = [{key: value for key, value in result.items() if key != "bbox"} for result in results]
    assert_same_bits(quietly(gt, boxed, "segm", size_by="mask"), pycocotools(gt, bare, "segm"))
    assert_same_bits(quietly(gt, boxed, "segm"), pycocotools(gt, boxed, "segm"))
