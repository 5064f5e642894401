"""The error breakdown, against tidecv and against evaluating the fixed files."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as rle
from pycocotools.coco import COCO as Dataset  # noqa: N811

import detmetrics
from detmetrics.detection.protocol import COCO
from tests.support.oracle import pycocotools, quietly
from tests.support.scenes import sample, scene

pytestmark = pytest.mark.bounds

NAMES = {
    "Cls": "class",
    "Loc": "localisation",
    "Both": "both",
    "Dupe": "duplicate",
    "Bkg": "background",
    "Miss": "missed",
    "FalsePos": "false_positives",
    "FalseNeg": "false_negatives",
}
REAL = [
    ("coco-val2014-100", "results_yolov5s.json", "bbox"),
    ("coco-val2014-100", "results_fakebbox.json", "bbox"),
    ("coco-val2014-100", "results_fakesegm.json", "segm"),
    ("coco-2017-merged", "results_synthetic_bbox.json", "bbox"),
    ("coco-2017-merged", "results_synthetic_segm.json", "segm"),
    ("coco-bbox-voc2007test", "results.json", "bbox"),
    ("coco-segm-pennfudan", "results.json", "bbox"),
    ("coco-segm-pennfudan", "results.json", "segm"),
    ("coco-segm-signs", "results.json", "segm"),
    ("coco-roboflow-blood-cells", "results.json", "segm"),
    ("coco-roboflow-medical-waste", "results.json", "bbox"),
]
# Two of the rules in which tidecv differs from COCO: its max_dets and its levels of recall.
TIDE_RULES = replace(
    COCO,
    max_dets=(100,),
    max_dets_per_image=True,
    integrator=detmetrics.Integrator("hundredths", [level / 100 for level in range(101)]),
)


def tidecv_numbers(gt, results, iou_type, classes):
    """The AP and the costs as means over these classes, and the errors of detections that count."""
    tidecv = pytest.importorskip("tidecv")
    truth, predicted, dataset = tidecv.Data("gt"), tidecv.Data("results"), Dataset()
    dataset.imgs = {image["id"]: image for image in gt["images"]}
    for image in gt["images"]:
        truth.add_image(image["id"], "")
    for each in gt["annotations"]:
        add = truth.add_ignore_region if each.get("iscrowd") else truth.add_ground_truth
        mask = dataset.annToRLE(each) if iou_type == "segm" else None
        add(each["image_id"], each["category_id"], each["bbox"], mask)
    for each in results:
        keys = "image_id", "category_id", "score", "bbox", "segmentation"
        predicted.add_detection(*map(each.get, keys))
    for each in gt["categories"]:
        truth.add_class(each["id"], each["name"])
    run = tidecv.TIDE().evaluate(truth, predicted, mode={"bbox": "bbox", "segm": "mask"}[iou_type])

    def mean(data):
        return (
            np.mean([data.objs[k].get_ap() for k in classes if not data.objs[k].is_empty()]) / 100
        )

    fixed = {
        NAMES[kind.short_name]: run.fix_errors(lambda error, kind=kind: isinstance(error, kind))
        for kind in run.error_dict
    }
    fixed["false_positives"] = run.fix_errors(transform=lambda _, hit, info: (hit, hit, info))
    fixed["false_negatives"] = run.fix_errors(false_neg_dict=run.false_negatives)
    costs = {name: mean(data) - mean(run.ap_data) for name, data in fixed.items()}
    counts = {
        NAMES[kind.short_name]: sum(
            getattr(e, "pred", {"used": 0})["used"] is not None for e in errors
        )
        for kind, errors in run.error_dict.items()
    }
    return {"AP": mean(run.ap_data), **costs}, counts


def without_ties(results):
    """tidecv reorders equal scores in its fixes, so they are spread out in COCO's order."""
    ranked = sorted(results, key=lambda each: (-each["score"], each["image_id"]))
    return [each | {"score": 1 - place / len(ranked)} for place, each in enumerate(ranked)]


def half_in_a_crowd(result, crowds):
    """COCO ignores such a box, and tidecv only one that lies further inside."""
    own = [crowd["bbox"] for crowd in crowds if crowd["image_id"] == result["image_id"]]
    return own and "bbox" in result and 0.5 in rle.iou([result["bbox"]], own, [1] * len(own))


def assert_as_tidecv(gt, results, iou_type):
    crowds = [each for each in gt["annotations"] if each.get("iscrowd")]
    results = without_ties([each for each in results if not half_in_a_crowd(each, crowds)])
    breakdown = detmetrics.error_breakdown(quietly(gt, results, iou_type, TIDE_RULES))
    classes = [row["id"] for row in breakdown.per_class if row["objects"]]
    metrics, counts = tidecv_numbers(gt, results, iou_type, classes)
    assert breakdown.counts == counts
    assert breakdown.metrics == pytest.approx(metrics, abs=1e-12)


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@pytest.mark.clients
def test_sample_equals_tidecv(iou_type):
    assert_as_tidecv(*sample(), iou_type)


@pytest.mark.parametrize(("folder", "name", "iou_type"), REAL)
def test_real_sets_equal_tidecv(real_data, folder, name, iou_type):
    gt, results = (json.loads((real_data / folder / n).read_bytes()) for n in ("gt.json", name))
    assert_as_tidecv(gt, results, iou_type)


@pytest.mark.parametrize("seed", range(15))
def test_a_cost_is_the_gain_from_mending_the_file(seed):
    """With tied scores, crowds and COCO's own rules."""
    gt, results = scene(seed, images=8)
    result = quietly(gt, results)
    breakdown = detmetrics.error_breakdown(result)
    assert breakdown.metrics["AP"] == pytest.approx(result.metrics["AP50"])
    assert sum(list(breakdown.counts.values())[:5]) == result.matches().false_positive.sum()
    for index, kind in list(enumerate(breakdown.counts))[2:5]:
        rest = [each for each, own in zip(results, breakdown.kinds, strict=True) if own != index]
        fixed = pycocotools(gt, rest, iouThrs=np.array([0.5])).stats[1]
        assert breakdown.metrics[kind] == pytest.approx(fixed - result.metrics["AP50"])


@pytest.mark.parametrize("protocol", ["coco", "voc07", "voc12"])
@pytest.mark.parametrize("iou_type", ["bbox", "obb"])
def test_one_error_of_each_kind(protocol, iou_type):
    def record(class_id, x, width=100, **more):
        corners = [x, 0, x + width, 0, x + width, 100, x, 100]
        return {
            "image_id": 1,
            "category_id": class_id,
            "bbox": [x, 0, width, 100],
            "poly": corners,
        } | more

    gt = {
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}],
        "annotations": [record(1, 200 * n, id=n + 1) for n in range(4)] + [record(2, 900, id=9)],
    }
    placed = [(1, 0), (2, 200), (1, 400, 30), (2, 600, 30), (1, 0, 90), (1, 2000), (2, 900)]
    results = [record(*each, score=0.9 - n / 10) for n, each in enumerate(placed)]
    breakdown = detmetrics.error_breakdown(quietly(gt, results, iou_type, protocol))
    assert list(breakdown.counts.values()) == [1] * 6
    assert breakdown.kinds.tolist() == [-1, 0, 1, 2, 3, 4, -1]
    assert breakdown.objects.tolist() == [-1, 1, 2, 3, 0, -1, -1]
    assert breakdown.missed.tolist() == [3]
    if protocol == "voc12":  # a finds 1 of 4 at once, and b its only object at the third try
        a, b = breakdown.per_class
        assert [a[key] for key in ("AP", "class", "localisation")] == [0.25] * 3
        assert (a["missed"], b["AP"], b["both"]) == pytest.approx((1 / 12, 1 / 3, 1 / 6))
