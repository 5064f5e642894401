"""VOC, LVIS and keypoints against slow, obvious versions and against pycocotools."""

import collections
import contextlib
import copy
import io
import json
import re

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detmetrics import InputError, OptionError, evaluate, evaluate_protocols, load_ground_truth
from tests.support.oracle import assert_same_bits, codes, pycocotools, quietly, with_minus_one
from tests.support.scenes import federated_scene, pose_scene, sample, scene

pytestmark = pytest.mark.bounds


def inclusive_iou(a, b):
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]) + 1
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]) + 1
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[2] + 1) * (a[3] + 1) + (b[2] + 1) * (b[3] + 1) - shared)


def slow_voc(objects, detections, threshold):
    """The 11-point and the all-point AP of one class."""
    positives = sum(not each["difficult"] for each in objects)
    if not positives:
        return np.nan, np.nan
    taken, false_positives, points = set(), 0, []
    for detection in sorted(detections, key=lambda each: -each["score"]):
        own = [each for each in objects if each["image_id"] == detection["image_id"]]
        ious = [inclusive_iou(detection["bbox"], each["bbox"]) for each in own]
        best = own[np.argmax(ious)] if max(ious, default=0) >= threshold else None
        if best and best["difficult"]:
            continue
        if best and best["id"] not in taken:
            taken.add(best["id"])
        else:
            false_positives += 1
        points.append((len(taken) / positives, len(taken) / (len(taken) + false_positives)))

    def envelope(level):
        return max((precision for recall, precision in points if recall >= level), default=0)

    steps = [envelope(hits / positives) for hits in range(1, len(taken) + 1)]
    return sum(map(envelope, np.arange(0, 1.1, 0.1))) / 11, sum(steps) / positives


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("threshold", [0.3, 0.5, 1 / 3])
def test_voc(seed, threshold):
    gt, results = scene(seed, objects=14, detections=40)
    for record in gt["annotations"] + results:  # inclusive sides of 8, 16, ... hit the thresholds
        x, y, width, height = record["bbox"]
        record["bbox"] = [round(x), y, width - 1, round(height) - 1]
    for annotation in gt["annotations"]:
        annotation["difficult"] = annotation.pop("iscrowd")
    both = evaluate_protocols(gt, results, protocols=["voc07", "voc12"], iou_thresholds=threshold)
    for which, result in enumerate(both.values()):
        expected = [
            slow_voc(
                *(
                    [r for r in side if r["category_id"] == row["id"]]
                    for side in (gt["annotations"], results)
                ),
                threshold,
            )[which]
            for row in result.per_class
        ]
        np.testing.assert_allclose([row["AP"] for row in result.per_class], expected, atol=1e-14)
        assert result.metrics == {"mAP": pytest.approx(np.nanmean(expected), abs=1e-14)}


def test_voc_has_no_max_dets():
    boxes = [{"image_id": 1, "category_id": 1, "bbox": [20 * x, 0, 9, 9]} for x in range(400)]
    gt = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": boxes}
    assert quietly(gt, [box | {"score": 1} for box in boxes], protocol="voc12").metrics["mAP"] == 1


def test_protocols_side_by_side_equal_each_alone():
    results = evaluate_protocols(*sample(), only_classes=[1, 2])
    assert list(results) == ["coco", "voc07", "voc12"]
    for name, result in results.items():
        assert result.to_dict() == evaluate(*sample(), protocol=name, only_classes=[1, 2]).to_dict()


def slow_lvis(gt, results, cap):
    """pycocotools, with LVIS's rules applied before and after its matching."""
    gt, images = copy.deepcopy(gt), {image["id"]: image for image in gt["images"]}
    gt["annotations"] = [a | {"iscrowd": 0} for a in gt["annotations"] if a["area"] > 0]
    checked = {(a["image_id"], a["category_id"]) for a in gt["annotations"]}
    checked |= {(id_, absent) for id_ in images for absent in images[id_]["neg_category_ids"]}
    seen, kept = collections.Counter(), []
    for result in sorted(results, key=lambda each: -each["score"]):
        seen[result["image_id"]] += 1
        is_checked = (result["image_id"], result["category_id"]) in checked
        kept += [dict(result)] * (
            seen[result["image_id"]] <= cap and is_checked and result["bbox"][3] > 0
        )
    for annotation in (a for a in gt["annotations"] if a["ignore"]):
        annotation["area"] = -1  # outside every range
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = gt
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(kept), "bbox")
        evaluation.params.maxDets = [cap]
        evaluation.evaluate()
        for cell in filter(None, evaluation.evalImgs):
            if cell["category_id"] in images[cell["image_id"]]["not_exhaustive_category_ids"]:
                cell["dtIgnore"] |= cell["dtMatches"] == 0
        evaluation.accumulate()
    return evaluation.eval


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("cap", [9, 300])
def test_lvis(seed, cap):
    gt, results = federated_scene(seed)
    result, expected = (
        quietly(gt, results, protocol="lvis", max_dets=cap),
        slow_lvis(gt, results, cap),
    )
    for name in ("precision", "recall"):
        np.testing.assert_array_equal(with_minus_one(getattr(result, name)), expected[name])
    frequencies = np.array(
        [c["frequency"] for c in sorted(gt["categories"], key=lambda c: c["id"])]
    )
    for frequency in "rcf":
        cells = expected["precision"][:, :, frequencies == frequency, 0]
        mean = cells[cells > -1].mean() if (cells > -1).any() else -1
        assert with_minus_one(result.metrics[f"AP{frequency}"]) == mean


def test_lvis_and_coco_are_not_mixed_up_silently():
    assert "federated-labels" in codes(quietly(*federated_scene(0)))
    with pytest.raises(InputError, match="neg_category_ids"):
        evaluate(*sample(), protocol="lvis")


@pytest.mark.parametrize("seed", range(30))
def test_keypoints(seed):
    gt, results = pose_scene(seed)
    assert_same_bits(quietly(gt, results, "keypoints"), pycocotools(gt, results, "keypoints"))


@pytest.mark.parametrize("count", [1, 5, 133])
def test_custom_sigmas_and_the_bits_of_oks(count):
    gt, results = pose_scene(5, count)
    sigmas = np.linspace(0.02, 0.1, count)
    reference = pycocotools(gt, results, "keypoints", kpt_oks_sigmas=sigmas)
    result = quietly(load_ground_truth(gt, "keypoints"), results, "keypoints", sigmas=sigmas)
    assert_same_bits(result, reference)
    similarities = result.matches().ious
    assert len(found := set(similarities[similarities > 0])) > 3
    assert found <= {value for cell in reference.ious.values() for value in np.ravel(cell)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"keypoints": [1, 2, 1] * 5}, "result 3 .*5 keypoints, but there are 17 sigmas.*--sigmas"),
        ({"keypoints": [1, 2] * 17}, "result 3 .*34 numbers.*triples"),
        ({"keypoints": [[1, 2, 1]] * 17}, "result 3 .*one flat list"),
        ({"keypoints": [1, None, 1] * 17}, "result 3 .*NaN, null or infinite"),
        ({"keypoints": []}, 'result 3 .*no "keypoints"'),
    ],
)
def test_faulty_poses(change, message):
    gt, results = pose_scene(1)
    results[2] |= change
    with pytest.raises(InputError, match=message):
        evaluate(gt, results, "keypoints")


def test_objects_without_keypoints_need_not_be_found():
    gt, results = pose_scene(2)
    reference = pycocotools(gt, results, "keypoints")
    for annotation in (a for a in gt["annotations"] if not any(a["keypoints"][2::3])):
        del annotation["keypoints"]
    result = quietly(gt, results, "keypoints")
    assert_same_bits(result, reference)
    assert codes(result) == ["no-keypoints"]


@pytest.mark.parametrize(
    "options",
    [
        {"iou_type": "keypoints", "protocol": "voc07"},
        {"protocol": "lvis", "max_dets": [1, 300]},
        {"sigmas": [0.1, 0]},
        {"gt_format": "voc"},
        {"pred_box_format": "xyxy"},
        {"first_class_id": 2},
    ],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(OptionError):
        evaluate(*sample(), **options)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("lowest", [0.001, 0.06])
def test_keypoints_at_low_thresholds(seed, lowest):
    gt, results = pose_scene(seed)
    thresholds = np.array([lowest, 0.2])
    result = quietly(gt, results, "keypoints", iou_thresholds=thresholds)
    assert_same_bits(result, pycocotools(gt, results, "keypoints", iouThrs=thresholds))


@pytest.mark.parametrize(("version", "use_ignore_flag"), [("v1.0", None), ("v1.5", False)])
def test_the_options_that_the_note_on_dota_names(real_data, version, use_ignore_flag):
    root = real_data / "dota-example"
    files = root / "row_DOTA_labels", root / "result_classname"
    (note,) = (each for each in quietly(*files).findings if each.code == "other-protocol")
    assert re.search("--iou-type obb.*--protocol voc07.*v1.5.*--no-use-ignore-flag", note.message)
    answers = json.loads((root / "expected.json").read_text())["results"][version]
    for protocol, name in ("voc07", "11_point"), ("voc12", "all_point"):
        result = quietly(*files, "obb", protocol, use_ignore_flag=use_ignore_flag)
        assert result.metrics["mAP"] == pytest.approx(answers["ties_in_file_order"][name]["mAP"])
