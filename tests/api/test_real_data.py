"""Real labels and predictions must give pycocotools' bits."""

import numpy as np
import pytest

from detmetrics import decode_mask, encode_mask, encode_polygons
from tests.support.oracle import assert_same_bits, codes, pycocotools, quietly, with_minus_one
from tests.support.real_data import LAST_BITS, RUNS, load


@pytest.mark.parametrize(("name", "run"), RUNS)
def test_evaluation(real_data, name, run):
    expected = load(real_data / name / "expected.json")["results"][run]
    paths = real_data / name / "gt.json", real_data / name / expected["file"]
    iou_type, images = expected["iou_type"], expected.get("image_ids")
    size_by = "mask" if run.endswith("key_removed") else "box"
    result = quietly(*paths, iou_type, only_images=images, size_by=size_by)

    recorded = list(expected["stats"].values())
    np.testing.assert_allclose(with_minus_one(result.stats), recorded, rtol=0, atol=LAST_BITS)
    assert list(result.metrics) == list(expected["stats"])
    by_class = {str(row["id"]): float(with_minus_one(row["AP"])) for row in result.per_class}
    assert by_class == expected["AP_by_category_id"]
    assert ("annotation-id-zero" in codes(result)) == run.endswith("plus_1")

    gt, results = map(load, paths)
    for annotation in gt["annotations"]:
        annotation["id"] += 1
    for record in results if size_by == "mask" else []:
        del record["bbox"]
    subset = {"imgIds": images} if images else {}
    assert_same_bits(result, pycocotools(gt, results, iou_type, **subset))


@pytest.mark.parametrize("name", ["coco-2017-merged", "coco-val2014-100"])
def test_polygons(real_data, name):
    gt, masks = load(real_data / name / "gt.json"), load(real_data / name / "gt_masks_rle.json")
    sizes = {image["id"]: (image["height"], image["width"]) for image in gt["images"]}
    for annotation in gt["annotations"]:
        shape, size = annotation["segmentation"], sizes[annotation["image_id"]]
        drawn = (
            encode_mask(decode_mask(shape)) if "counts" in shape else encode_polygons(shape, *size)
        )
        assert drawn["counts"] == masks[str(annotation["id"])]["counts"]


def test_masks_of_a_real_model(real_data):
    results = load(real_data / "coco-results-yolact" / "results.json")
    areas = load(real_data / "coco-results-yolact" / "expected.json")["area"]
    for result, area in list(zip(results, areas, strict=True))[::5]:
        mask = decode_mask(result["segmentation"])
        assert np.count_nonzero(mask) == area
        assert encode_mask(mask) == result["segmentation"]
