"""Faulty records are refused by name, and suspicious ones are scored and reported."""

import math
import pickle

import numpy as np
import pytest

from detmetrics import InputError, OptionError, evaluate
from tests.support.oracle import assert_same_bits, codes, pycocotools, quietly
from tests.support.scenes import sample

pytestmark = pytest.mark.bounds

GONE = object()


def edited(records, row, changes):
    records[row] = {
        key: value for key, value in (records[row] | changes).items() if value is not GONE
    }


@pytest.mark.parametrize(
    ("changes", "iou_type", "message"),
    [
        ({"score": GONE}, "bbox", 'no "score"'),
        ({"score": "0.9"}, "bbox", "\"score\": '0.9'; expected a number"),
        ({"score": [0.9]}, "bbox", "expected a number"),
        ({"score": True}, "bbox", "expected a number"),
        ({"score": None}, "bbox", "NaN or null"),
        ({"score": math.inf}, "bbox", "score that is (infinite|NaN or null)"),
        ({"bbox": [1, 2, 3]}, "bbox", "expected four numbers"),
        ({"bbox": [1, 2, 3, 4, 5]}, "bbox", "expected four numbers"),
        ({"bbox": ["1", 2, 3, 4]}, "bbox", "expected four numbers"),
        ({"bbox": [1, 2, math.nan, 4]}, "bbox", "NaN"),
        ({"bbox": [1, 2, 3, -4]}, "segm", "negative width or height"),
        ({"bbox": [1, 2, 1e300, 4]}, "bbox", "beyond the limit"),
        ({"bbox": GONE, "segmentation": GONE}, "bbox", 'no "bbox"'),
        ({"segmentation": GONE}, "segm", 'no "segmentation"; without masks, use the IoU type bbox'),
        ({"segmentation": [1, 2, 3, 4, 5, 6]}, "segm", "expected a list of polygons"),
        ({"image_id": GONE}, "bbox", 'no "image_id"'),
        ({"image_id": 1.5}, "bbox", "expected an integer or a string"),
        ({"image_id": True}, "bbox", "expected an integer or a string"),
        ({"category_id": None}, "bbox", "expected an integer or a string"),
        ({"category_id": [1]}, "bbox", "expected an integer or a string"),
        ({"image_id": 99}, "bbox", "not in the ground truth.*--ignore-unknown"),
    ],
)
def test_faulty_result(write, changes, iou_type, message):
    gt, results = sample()
    edited(results, 6, changes)
    for given, source in ((results, "predictions"), (write(results), "file.json")):
        with pytest.raises(InputError, match=f"{source}: result 7 .*{message}"):
            evaluate(gt, given, iou_type)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"area": -1}, "not negative"),
        ({"area": "12"}, "expected a number"),
        ({"iscrowd": "0"}, "expected 0 or 1"),
        ({"bbox": [5, 5, -1, 3]}, "negative width"),
        ({"category_id": GONE}, 'no "category_id"'),
    ],
)
def test_faulty_annotation(changes, message):
    gt, results = sample()
    edited(gt["annotations"], 2, changes)
    with pytest.raises(InputError, match=rf"annotation 3 \(id 3, image_id \d+\) .*{message}"):
        evaluate(gt, results)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"annotations": None}, 'no "annotations"'),
        ({"images": []}, 'lists no "images"'),
        ({"categories": {"1": "disc"}}, 'lists no "categories"'),
        ({"images": [{"id": 1}, {"name": 2}]}, 'image 2 of "images" needs an "id"'),
        ({"categories": ["disc"]}, 'category 1 of "categories" needs an "id"'),
        ({"images": [{"id": n} for n in range(1, 25)]}, 'its image has no "height" and "width"'),
    ],
)
def test_faulty_ground_truth(write, changes, message):
    gt, results = sample()
    for given in (gt | changes, write(gt | changes)):
        with pytest.raises(InputError, match=message):
            evaluate(given, results, "segm")


def test_wrong_things_altogether():
    gt, results = sample()
    with pytest.raises(InputError, match="swapped"):
        evaluate(results, gt)
    with pytest.raises(InputError, match="is of type int"):
        evaluate(gt, 5)
    with pytest.raises(InputError, match="in result 2: expected a dict"):
        evaluate(gt, [results[0], None])
    with pytest.raises(InputError, match=r"in result 1: .* is not a number"):
        evaluate(gt, [results[0] | {"score": object()}])


def test_one_error_holds_every_kind_with_counts():
    gt, results = sample()
    for row in range(3, 12):
        del results[row]["score"]
    del results[20]["category_id"]
    with pytest.raises(InputError) as caught:
        evaluate(gt, results)
    scores, classes = pickle.loads(pickle.dumps(caught.value)).findings
    assert (scores.count, len(scores.examples), classes.count) == (9, 5, 1)
    assert "first of 9" in scores.message


@pytest.mark.parametrize(
    ("shift", "numbering"), [(-1, r"class indices 0\.\.3"), (1, "the ground truth's ids plus 1")]
)
def test_renumbered_classes_are_refused(shift, numbering):
    gt, results = sample()
    shifted = [result | {"category_id": result["category_id"] + shift} for result in results]
    with pytest.raises(InputError, match=numbering):
        evaluate(gt, shifted)
    assert_same_bits(quietly(gt, shifted, ignore_unknown=True), pycocotools(gt, shifted))


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@pytest.mark.parametrize("agnostic", [False, True])
def test_strays_are_left_out_and_reported(iou_type, agnostic):
    gt, results = sample()
    reference = pycocotools(gt, results, iou_type, useCats=int(not agnostic))
    for records in (gt["annotations"], results):
        records[:0] = [
            records[0] | {key: 77, "id": 900 + len(key)} for key in ("image_id", "category_id")
        ]
    result = quietly(gt, results, iou_type, ignore_unknown=True, class_agnostic=agnostic)
    assert_same_bits(result, reference)
    assert [each.code for each in result.findings if each.severity == "warning"] == [
        "unlisted-image",
        "unlisted-category",
        "unknown-image",
        "unknown-category",
    ]


def test_ignore_flag():
    gt, results = sample()
    for annotation in gt["annotations"][::3]:
        annotation["ignore"] = 1
    result = quietly(gt, results)
    assert_same_bits(result, pycocotools(gt, results))
    assert codes(result) == ["ignore-flag-unused"]

    honoured = evaluate(gt, results, use_ignore_flag=True)
    for annotation in gt["annotations"][::3]:
        annotation["area"] = 1e11  # outside every range: how pycocotools can be made to ignore it
    assert_same_bits(honoured, pycocotools(gt, results))


def test_odd_ground_truth_is_reported():
    gt, results = sample()
    empty = quietly(gt | {"annotations": []}, results, "segm", size_by="mask")
    assert np.isnan(empty.stats).all()
    assert codes(empty) == ["no-objects"]
    gt["images"].append(gt["images"][0])
    gt["categories"].append(gt["categories"][0])
    for annotation in gt["annotations"]:
        annotation["area"] = 0
    gt["annotations"][0]["segmentation"][0].append(3)
    result = quietly(gt, results, "segm", size_by="mask")
    assert codes(result) == [
        "duplicate-image-id",
        "duplicate-category-id",
        "odd-polygon",
        "zero-areas",
    ]


def test_no_detections_of_masks():
    assert quietly(sample()[0], [], "segm").stats.tolist() == [0] * 12


@pytest.mark.parametrize(
    "options",
    [
        {"iou_type": "box"},
        {"protocol": "pascal"},
        {"iou_thresholds": [50]},
        {"iou_thresholds": []},
        {"iou_thresholds": [math.nan]},
        {"iou_thresholds": "high"},
        {"max_dets": [0]},
        {"max_dets": [1.5]},
        {"max_dets": [2**70]},
        {"area_ranges": {"small": (5, 1)}},
        {"area_ranges": [1, 2]},
        {"integrator": "simpson"},
        {"size_by": "area"},
        {"only_images": [999]},
        {"only_classes": ["cat"]},
        {"only_classes": []},
        {"threads": 0},
    ],
    ids=str,
)
def test_bad_option(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        evaluate(*sample(), **options)
