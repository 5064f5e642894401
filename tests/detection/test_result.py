"""Integrators, curves, matches and exports."""

import csv
import gc
import io
import json
import pickle
import weakref

import numpy as np
import pytest

import detmetrics
from detmetrics import OptionError, evaluate
from detmetrics.util.memory import collector_paused
from tests.support.oracle import codes, pycocotools, quietly
from tests.support.scenes import sample, scene

pytestmark = pytest.mark.bounds

ELEVEN_LEVELS = np.arange(0, 1.1, 0.1)


def slow_curve(reference, class_id, threshold):
    """Recall, precision and score at each counted detection, from pycocotools' matches."""
    cells = [
        cell
        for cell in reference.evalImgs
        if cell and cell["category_id"] == class_id and cell["aRng"] == [0, 1e10]
    ]
    objects = sum(int((cell["gtIgnore"] == 0).sum()) for cell in cells)
    counted = [
        (score, match > 0)
        for cell in cells
        for score, match, ignored in zip(
            cell["dtScores"], cell["dtMatches"][threshold], cell["dtIgnore"][threshold], strict=True
        )
        if not ignored
    ]
    counted.sort(key=lambda detection: -detection[0])
    hits, points = 0, []
    for seen, (score, is_hit) in enumerate(counted, 1):
        hits += is_hit
        points.append((hits / objects, hits / seen, score, is_hit))
    return points


def best_precision(points, level):
    return max((precision for recall, precision, *_ in points if recall >= level), default=0)


@pytest.mark.parametrize("seed", range(10))
def test_curves_and_integrators(seed):
    gt, results = scene(seed, objects=20)
    reference = pycocotools(gt, results)
    eleven, exact = (quietly(gt, results, integrator=name) for name in ("11-point", "all-point"))
    for row, exact_row in zip(eleven.per_class, exact.per_class, strict=True):
        points = slow_curve(reference, row["id"], threshold=5)
        hits = [point[:3] for point in points if point[3]]
        assert list(zip(*exact.pr_curve(row["name"], iou=0.75), strict=True)) == hits
        sampled = [best_precision(points, level) for level in ELEVEN_LEVELS]
        assert row["AP75"] == pytest.approx(np.mean(sampled), abs=1e-15)
        area = sum(best_precision(points, recall) for recall, *_ in hits) / row["objects"]
        assert exact_row["AP75"] == pytest.approx(area, abs=1e-15)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("area", "bounds"), [("all", [0, 1e10]), ("medium", [1024, 9216])])
def test_matches(seed, area, bounds):
    gt, results = scene(seed)
    theirs, missed = {}, []
    for cell in pycocotools(gt, results).evalImgs:
        if cell and cell["aRng"] == bounds:
            fates = zip(cell["dtIds"], cell["dtMatches"][8], cell["dtIgnore"][8], strict=True)
            for id_, match, ignored in fates:
                theirs[id_ - 1] = (match - 1, match > 0 and not ignored, match == 0 and not ignored)
            fates = zip(cell["gtIds"], cell["gtMatches"][8], cell["gtIgnore"], strict=True)
            missed += [id_ - 1 for id_, match, ignored in fates if not match and not ignored]
    ours = quietly(gt, results).matches(iou=0.9, area=area)
    fates = zip(ours.objects, ours.true_positive, ours.false_positive, strict=True)
    assert dict(zip(ours.detections, fates, strict=True)) == theirs
    assert ours.missed.tolist() == sorted(missed)
    for row, taken, iou in zip(ours.detections, ours.objects, ours.ious, strict=True):
        if taken >= 0:
            other = gt["annotations"][taken]
            boxes = [results[row]["bbox"]], [other["bbox"]]
            assert iou == detmetrics.box_iou(*boxes, box_format="xywh", crowd=[other["iscrowd"]])
        else:
            assert np.isnan(iou)


def test_bad_questions():
    result = evaluate(*sample())
    for options in (
        {},
        {"category": "cat"},
        {"category": 1, "iou": 0.33},
        {"category": 1, "area": "x"},
        {"category": 1, "max_dets": 101},
    ):
        with pytest.raises(OptionError):
            result.pr_curve(**options)


def test_metrics_are_named_after_max_dets_and_ranges():
    result = evaluate(*sample(), max_dets=[300, 5], area_ranges={"tiny": (0, 400)})
    assert list(result.metrics) == ["AP", "AP50", "AP75", "AP_tiny", "AR5", "AR300", "AR_tiny"]
    assert result.metrics["AP"] == evaluate(*sample()).metrics["AP"]
    assert codes(result) == ["cap-of-ap"]


def test_subsets_by_name():
    by_name = evaluate(*sample(), only_images=["001.png", "002.png"], only_classes="star")
    by_id = evaluate(*sample(), only_images=np.array([1, 2]), only_classes=[4])
    assert by_name.to_dict() == by_id.to_dict()
    assert (by_name.image_count, len(by_name.per_class)) == (2, 1)


def test_digits_as_class_names():
    gt, results = sample()
    gt["categories"] = [{"id": id_, "name": str(id_ - 1)} for id_ in range(1, 5)]
    picked = evaluate(gt, results, only_classes=["1", 1, "4"]).per_class
    assert [row["id"] for row in picked] == [1, 2, 4]
    assert [row["id"] for row in evaluate(gt, results, only_classes="1").per_class] == [2]


def test_exports(tmp_path):
    gt, results = sample()
    gt["categories"][0]["name"] = gt["categories"][1]["name"] = '=SUM(1,"猫")'
    gt["categories"].append({"id": 9})
    result = evaluate(gt, results)
    objects = [sum(a["category_id"] == id_ for a in gt["annotations"]) for id_ in (1, 2, 3, 4, 9)]
    assert [row["objects"] for row in result.per_class] == objects

    flat = result.flat("val/", per_class=True)
    assert flat["val/AP"] == result.metrics["AP"]
    assert flat['val/AP/=SUM(1,"猫") (2)'] == result.per_class[1]["AP"]
    assert len(flat) == 12 + 4

    text = result.to_csv(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().decode() == text
    overall, first, *_, last = csv.DictReader(io.StringIO(text))
    assert (float(overall["AP"]), int(overall["objects"])) == (result.metrics["AP"], sum(objects))
    assert first["name"] == '\'=SUM(1,"猫")'
    assert (last["name"], last["AP"]) == ("9", "")

    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_class"][-1]["AP"] is None
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_nothing_waits_for_the_collector(write):
    """A cycle through the thread pools would hold on to every buffer."""
    gt, results = sample()
    path = write(results * 100)
    quietly(gt, path, "segm", threads=2)
    gc.collect()
    with collector_paused():
        quietly(gt, path, "segm", threads=2)
        assert gc.collect() == 0


def test_analyses_share_matches_and_leave_none_behind():
    result = quietly(*sample())
    before = len(pickle.dumps(result))
    held = result.at_iou()
    assert result.at_iou(0.5) is held
    assert result.at_iou(0.75).iou == 0.75
    detmetrics.confusion_matrix(result)
    assert len(pickle.dumps(result)) == before
    watch = weakref.ref(held)
    del held
    assert watch() is None
