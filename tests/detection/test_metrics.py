"""Protocols that users put together."""

from dataclasses import replace

import pytest

from detmetrics import COCO, VOC12, Metric, OptionError
from tests.support.oracle import assert_same_bits, pycocotools, quietly
from tests.support.scenes import pose_scene, scene


def scored_by(*metrics):
    return quietly(*scene(0), protocol=replace(COCO, metrics=metrics))


def test_own_metrics_are_those_of_pycocotools_under_other_names():
    result = scored_by(Metric("loose", "AP", iou=0.5), Metric("found_{area}", "AR", area="each"))
    assert list(result.metrics) == ["loose", "found_small", "found_medium", "found_large"]
    expected = pycocotools(*scene(0)).stats[[1, 9, 10, 11]]
    assert list(result.flat().values()) == [value for value in expected if value >= 0]


def test_a_threshold_cannot_be_taken_for_another_field():
    with pytest.raises(TypeError):
        Metric("AP50", "AP", 0.5)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("AP{iou}", {}, "braces may hold"),
        ("AP{", {}, "braces may hold"),
        ("", {}, "name is ''"),
        ("AP", {"iou": 50}, "iou is 50"),
        ("AP", {"iou": "0.5"}, "iou is '0.5'"),
        ("AP", {"frequency": "rare"}, "use one of: r, c, f"),
        ("AP", {"area": "each"}, "distinct names"),
        ("objects", {}, "distinct names"),
    ],
)
def test_impossible_metrics(name, options, message):
    with pytest.raises(OptionError, match=message):
        scored_by(Metric(name, "AP", **options))


def test_two_metrics_cannot_share_a_column():
    with pytest.raises(OptionError, match="distinct names"):
        scored_by(Metric("AP", "AP", iou=0.5), Metric("mAP", "AP"))


def test_keypoints_under_the_value_coco_as_under_its_name():
    gt, results = pose_scene(0)
    expected = pycocotools(gt, results, "keypoints")
    assert_same_bits(quietly(gt, results, "keypoints", COCO), expected)


@pytest.mark.parametrize("protocol", [VOC12, replace(COCO, sigmas=(0.05,) * 17)])
def test_rules_for_boxes_do_not_score_keypoints(protocol):
    with pytest.raises(OptionError, match="COCO_KEYPOINTS"):
        quietly(*pose_scene(0), "keypoints", protocol)
