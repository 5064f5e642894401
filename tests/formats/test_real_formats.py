"""Real files in every format and protocol must give their recorded numbers."""

import json
import tarfile

import numpy as np
import pytest

from detmetrics import load_ground_truth
from tests.support.oracle import assert_same_bits, codes, pycocotools, quietly
from tests.support.real_data import LAST_BITS, load

VOC_KEYS = {"voc07": "11point", "voc12": "allpoint"}
MANY_GTS = ["coco_format_v1", "coco_format_v2", "cvat_format", "labelme_format", "pascalvoc_format"]
MANY_PREDICTIONS = ["abs_xywh", "abs_xyx2y2", "coco_format", "rel_xywh"]


def assert_voc(expected, *inputs, **options):
    for protocol, key in VOC_KEYS.items():
        result = quietly(*inputs, protocol=protocol, **options)
        assert result.metrics == {"mAP": pytest.approx(expected[f"mAP_{key}"], abs=1e-14)}
        found = {row["name"]: (row["objects"], row["AP"]) for row in result.per_class}
        for name, row in expected["per_class"].items():
            assert found[name] == (row["positives"], pytest.approx(row[f"AP_{key}"], abs=1e-14))
    matches, rows = result.matches(), expected["per_class"].values()
    assert matches.true_positive.sum() == sum(row["tp"] for row in rows)
    assert matches.false_positive.sum() == sum(row["fp"] for row in rows)


def assert_stats(result, expected, tolerance=LAST_BITS):
    assert list(result.metrics) == list(expected)
    np.testing.assert_allclose(result.stats, list(expected.values()), rtol=0, atol=tolerance)


@pytest.fixture(scope="module")
def voc2007(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("voc")
    with tarfile.open(real_data / "voc2007-test" / "Annotations.tar.gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name.split("/")[-1]).write_bytes(archive.extractfile(member).read())
    return load_ground_truth(folder)


@pytest.mark.parametrize("run", ["results_a", "results_b"])
def test_voc2007(real_data, voc2007, run):
    folder = real_data / "voc2007-test"
    expected = load(folder / "expected.json")["results"][run]
    options = {
        "only_classes": list(expected["iou_ge"]["per_class"]),
        "image_set": folder / "test.txt",
    }
    assert_voc(expected["iou_ge"], voc2007, folder / run, **options)
    counted = expected["iou_ge_difficult_counted"]
    assert_voc(counted, voc2007, folder / run, use_ignore_flag=False, **options)


def test_a_class_without_a_file_scores_zero(real_data, voc2007):
    published = load(real_data / "voc2007-test" / "expected.json")["published"]["AP_11point"]
    result = quietly(voc2007, real_data / "voc2007-test" / "results_b", protocol="voc07")
    by_class = {row["name"]: row["AP"] for row in result.per_class}
    assert by_class == pytest.approx(published | {"person": 0}, abs=1e-14)
    assert result.findings[-1].examples == ("person",)


@pytest.mark.parametrize("name", ["voc-txt-cartucho", "voc-txt-worked-example"])
def test_text_files(real_data, name):
    expected = load(real_data / name / "expected.json")
    inputs = real_data / name / "gt", real_data / name / "detections"
    assert_voc(expected["iou_ge"], *inputs, iou_thresholds=expected["iou_threshold"])


@pytest.fixture(scope="module")
def many(real_data):
    return real_data / "voc2012-100-many-formats"


@pytest.mark.parametrize("gt", MANY_GTS)
@pytest.mark.parametrize("predictions", MANY_PREDICTIONS)
def test_the_same_images_in_every_format(many, gt, predictions):
    """Only VOC's XML keeps `difficult`; one of the COCO files has "ignore": 0 throughout."""
    expected, inputs = (
        load(many / "expected.json"),
        (many / "gts" / gt, many / "dets" / predictions),
    )
    assert quietly(*inputs).metrics["AP"] == pytest.approx(
        expected["coco"]["stats"]["AP"], abs=1e-14
    )
    key = "iou_ge" if gt == "pascalvoc_format" else "iou_ge_difficult_counted"
    assert_voc(expected["voc"][key], *inputs)
    if predictions != "rel_xywh":  # rounding moves a box across a size limit
        assert_stats(quietly(*inputs), expected["coco"]["stats"], 1e-14)


@pytest.mark.parametrize("gt", ["openimages_format", "yolo_format"])
def test_fractions_differ_only_by_rounding(many, gt):
    """Some IoUs of whole-pixel boxes equal a threshold, and rounded fractions fall either side."""
    inputs, images = (many / "gts" / gt, many / "dets" / "abs_xyx2y2"), many / "image_sizes.csv"
    exact = many / "gts" / "coco_format_v1", inputs[1]
    assert 0 < abs(quietly(*inputs, images=images).stats[0] - quietly(*exact).stats[0]) < 1e-4
    nudged = np.linspace(0.5, 0.95, 10) - 3e-5
    result = quietly(*inputs, images=images, iou_thresholds=nudged)
    assert result.stats[0] == pytest.approx(quietly(*exact).stats[0], abs=1e-14)


@pytest.mark.parametrize("predictions", ["predictions", "yolov5s_predictions.json"])
def test_yolo(real_data, predictions):
    folder = real_data / "yolo-coco128"
    expected = load(folder / "expected.json")
    result = quietly(folder / "labels", folder / predictions, images=folder / "image_sizes.csv")
    assert_stats(result, expected["stats"], 1e-14)
    assert [
        list(finding.examples) for finding in result.findings if finding.code != "other-protocol"
    ] == [
        expected["label_files_without_image"],
        expected["images_without_label_file"],
    ]


def test_keypoints(real_data):
    folder = real_data / "keypoints-val2017-250"
    paths = folder / "gt.json", folder / "results.json"
    result = quietly(*paths, "keypoints")
    assert_stats(result, load(folder / "expected.json")["results"]["keypoints"]["stats"])
    assert_same_bits(result, pycocotools(*map(load, paths), "keypoints"))


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_lvis(real_data, iou_type):
    folder = real_data / "lvis-val-100"
    expected = load(folder / "expected.json")["results"][iou_type]
    assert_stats(
        quietly(folder / "gt.json", folder / expected["file"], iou_type, "lvis"), expected["stats"]
    )


@pytest.mark.parametrize(
    ("name", "iou_type"),
    [("data.json", "bbox"), ("data_obb.json", "obb"), ("data_polygons.json", "segm")],
)
def test_label_studio(real_data, name, iou_type):
    path = real_data / "label-studio-export" / name
    expected = load(path.with_name("expected.json"))[name]
    tasks, result = json.loads(path.read_text()), quietly(path, [], iou_type)
    superseded = sum(len(each["result"]) for task in tasks for each in task["annotations"][1:])
    assert result.image_count == expected["tasks"]
    assert result.all_classes["objects"] == sum(expected["regions_by_type"].values()) - superseded
    assert ("several-annotations" in codes(result)) == bool(superseded)
