"""The protocols of Ultralytics and YOLOv5, and what each rule adds to a difference."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

import detmetrics
from detmetrics import COCO, ULTRALYTICS, OptionError, rule_effects
from detmetrics.cli import main
from detmetrics.geometry.gaussians import MOST_WHEN_APART, Gaussians, probious
from detmetrics.geometry.quads import Quads, turned_corners
from detmetrics.util.audit import audit_of
from tests.support import slow_protocols
from tests.support.batches import as_images, fed
from tests.support.exports import save
from tests.support.oracle import codes, pycocotools, quietly
from tests.support.real_data import load
from tests.support.scenes import pose_scene, sample, scene

pytestmark = pytest.mark.bounds

PROTOCOLS = ("ultralytics", "yolov5")
RUNS = [
    ("detect", "bbox"), ("segment", "bbox"), ("segment", "segm"), ("pose", "bbox"),
    ("pose", "keypoints"), ("obb", "obb"),
]  # fmt: skip


def assert_answer(result, answer, tolerance):
    for name, value in result.metrics.items():
        assert value == pytest.approx(answer[name], abs=tolerance), name
    by_name = {row["name"]: row["mAP50-95"] for row in result.per_class if row["objects"]}
    assert by_name == pytest.approx(answer["per_class"], abs=tolerance)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("saved", ["json", "txt"])
@pytest.mark.parametrize(("task", "iou_type"), RUNS)
def test_real_runs(real_data, task, iou_type, saved, protocol):
    root = real_data / "ultralytics-runs"
    answers = load(root / "expected.json")[task][iou_type]
    found = root / task / "run" / {"json": "predictions.json", "txt": "labels"}[saved]
    result = quietly(root / task / "data.yaml", found, iou_type, protocol)
    assert_answer(result, answers[saved][protocol], 1e-5)
    if iou_type == "segm":
        assert any("cannot be had from files" in each.message for each in result.findings)
    elif (task, saved) != ("segment", "txt"):  # which loses the boxes
        printed = {"ultralytics": "printed", "yolov5": "printed_8.4.36"}[protocol]
        assert_answer(result, answers[printed], 5e-5)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_coco128(real_data, protocol):
    answers, root = load(real_data / "ultralytics-runs/expected.json"), real_data / "yolo-coco128"
    sizes = root / "image_sizes.csv"
    result = quietly(root / "labels", root / "predictions", protocol=protocol, images=sizes)
    assert_answer(result, answers["yolo-coco128"]["bbox"]["txt"][protocol], 1e-5)
    says_border = any("touch the image's border" in each.message for each in result.findings)
    assert says_border == (protocol == "ultralytics")


def test_a_run_names_the_option(real_data):
    root = real_data / "ultralytics-runs/detect"
    for found in ("run", "run/predictions.json"):
        said = quietly(root / "data.yaml", root / found).findings
        assert any("--protocol ultralytics" in each.message for each in said)
    result = quietly(root / "data.yaml", root / "run", protocol="ultralytics")
    assert "other-protocol" not in codes(result)
    assert result.inputs["ground_truth"]["left_out"] == {"repeated_objects": 1}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("seed", range(30))
def test_scenes_follow_the_rules(seed, protocol):
    gt, results = scene(seed)
    expected = slow_protocols.ultralytics(gt, results, yolov5=protocol == "yolov5")
    np.testing.assert_allclose(
        quietly(gt, results, protocol=protocol).stats, expected, rtol=0, atol=1e-12
    )


def test_a_perfect_model_gets_0_995():
    gt, _ = sample()
    results = [a | {"score": 0.9} for a in gt["annotations"] if not a["iscrowd"]]
    assert quietly(gt, results, protocol="ultralytics").stats[0] == pytest.approx(0.995)


def test_poses_are_scaled_by_their_boxes_and_blank_ones_are_missed():
    gt, results = pose_scene(3)
    for n, each in enumerate(gt["annotations"]):
        x, y, width, height = each["bbox"]
        each |= {"iscrowd": 0, "bbox": [x + n / 1000, y, width, height]}
    labelled = [a for a in gt["annotations"] if any(a["keypoints"][2::3])]
    scaled = [
        a | {"area": 0.53 * a["bbox"][2] * a["bbox"][3], "num_keypoints": 1} for a in labelled
    ]
    reference = pycocotools(gt | {"annotations": scaled}, results, "keypoints", maxDets=[99])
    cells = (each for each in reference.evalImgs if each and each["aRng"][0] == 0)
    found = sum(np.count_nonzero(each["gtMatches"][0]) for each in cells)
    result = quietly(gt, results, "keypoints", "ultralytics")
    assert result.matches().true_positive.sum() == found > 0
    assert result.all_classes["objects"] == len(gt["annotations"]) > len(labelled)
    assert "differs-from-reference" in codes(result)


def gaussians(corners, in_pixels=True):
    return Gaussians.of(Quads.build(corners, audit_of("test", "box")), in_pixels)


def rectangles(seed, count=2000):
    rng = np.random.default_rng(seed)
    sides = rng.uniform(2, 60, (count, 2))
    return turned_corners(rng.uniform(0, 60, (count, 2)), sides, rng.uniform(0, 7, count))


def paired_probious(own, others):
    rows = np.arange(len(own.centres), dtype=np.int32)
    return probious(own, rows, others, rows, None, 0)


def test_a_quadrilateral_stands_as_its_smallest_rectangle():
    corners = rectangles(0, 200) + np.random.default_rng(1).uniform(-0.5, 0.5, (200, 4, 2))
    smallest = shapely.oriented_envelope(shapely.multipoints(corners))
    xx, xy, yy = gaussians(corners).covariances.T
    np.testing.assert_allclose(12 * np.sqrt(xx * yy - xy**2), shapely.area(smallest))


def test_probiou_is_the_same_in_fractions_and_small_for_boxes_apart():
    own, others = gaussians(rectangles(0)), gaussians(rectangles(1))
    similarities = paired_probious(own, others)
    squeezed = (gaussians(rectangles(seed) / [640, 200], in_pixels=False) for seed in (0, 1))
    np.testing.assert_allclose(paired_probious(*squeezed), similarities, atol=1e-9)
    apart = detmetrics.box_iou(own.boxes, others.boxes, box_format="xywh").diagonal() == 0
    assert 0 < similarities[apart].max() < MOST_WHEN_APART


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_analyses_and_the_evaluator_agree_with_the_result(protocol):
    gt, results = sample()
    result = quietly(gt, results, protocol=protocol)
    breakdown = detmetrics.error_breakdown(result)
    assert breakdown.metrics["AP"] == pytest.approx(result.metrics["mAP50"])
    right = [results[row] for row in result.matches().detections[result.matches().true_positive]]
    gain = quietly(gt, right, protocol=protocol).metrics["mAP50"] - result.metrics["mAP50"]
    assert breakdown.metrics["false_positives"] == pytest.approx(gain)
    evaluator = fed(as_images(gt, results), protocol=protocol)
    assert evaluator.compute().metrics == pytest.approx(result.metrics)


@pytest.mark.parametrize("other", ["voc07", "ultralytics", "yolov5", "openimages"])
@pytest.mark.parametrize("seed", range(3))
def test_the_effects_add_up_to_the_difference(seed, other):
    first, second = (quietly(*scene(seed), protocol=name) for name in ("coco", other))
    difference = second.stats[0] - first.stats[0]
    assert sum(rule_effects(first, other).values()) == pytest.approx(difference)
    assert sum(rule_effects(second, "coco").values()) == pytest.approx(-difference)


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("thresholds", {"iou_thresholds": [0.5]}),
        ("objects", {"crowds": "dropped"}),
        ("cap", {"max_dets": [2]}),
        ("overlap", {"inclusive_pixels": True}),
        ("matching", {"second_choice": False}),
        ("integration", {"integrator": ULTRALYTICS.integrator}),
    ],
)
def test_a_single_change_is_put_down_to_its_rule(rule, change):
    effects = rule_effects(quietly(*scene(5, images=30)), replace(COCO, **change))
    assert [name for name, effect in effects.items() if effect] == [rule]


def test_precision_needs_a_threshold():
    with pytest.raises(OptionError, match="needs an iou"):
        detmetrics.Metric("P", "precision")


def test_masks_repeat_only_if_their_pixels_do():
    band = np.abs(np.subtract.outer(range(40), range(40))) < 3
    evaluator = detmetrics.Evaluator("segm", "ultralytics")
    targets = {"masks": np.stack([band, band[:, ::-1], band]), "labels": [1, 1, 1]}
    evaluator.update([{"masks": band[None], "labels": [1], "scores": [0.9]}], [targets])
    assert evaluator.compute().all_classes["objects"] == 2


def test_all_protocols_keep_the_warning_that_only_one_has(tmp_path, capsys):
    for name, line in ("labels", "0 .5 .5 .2 .2"), ("found", "0 .5 .5 .2 .2 .9"):
        save(tmp_path / name / "a.txt", line)
    main(["eval", str(tmp_path / "labels"), str(tmp_path / "found"), "--protocol", "all"])
    assert "warning: VOC makes each box a pixel larger" in capsys.readouterr().err
