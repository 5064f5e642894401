"""Boundary AP as the users of boundary-iou-api and faster-coco-eval ask for it."""

import importlib
import sys

import numpy as np
import pytest
from pycocotools import coco, cocoeval

from detmetrics import InputError, compat
from detmetrics.compat import COCO, COCOeval
from detmetrics.compat.faster import COCOeval_faster
from detmetrics.compat.lvis import LVIS, LVISEval, LVISResults
from tests.compat.steps import finish
from tests.support.boundaries import ANSWERS, boundary_answer, slow_boundary_ious
from tests.support.real_data import LAST_BITS
from tests.support.scenes import scene

RATIO = 0.03


class SlowEvaluation(cocoeval.COCOeval):
    """pycocotools, with the slow boundary IoU in place of the masks'."""

    def computeIoU(self, *cell):  # noqa: N802
        found = sorted(self._dts[cell], key=lambda each: -each["score"])
        true = self._gts[cell]
        if not found or not true:
            return []
        bitmaps = ([self.cocoGt.annToMask(each) > 0 for each in side] for side in (found, true))
        return slow_boundary_ious(*bitmaps, [each["iscrowd"] for each in true], RATIO)


@pytest.fixture
def paths(write):
    gt, results = scene(3, masks=True)
    for image in gt["images"]:  # with which LVIS's rules are COCO's, but for crowds
        image["neg_category_ids"] = [category["id"] for category in gt["categories"]]
        image["not_exhaustive_category_ids"] = []
    for category in gt["categories"]:
        category["frequency"] = "f"
    return str(write(gt, "gt.json")), str(write(results, "results.json"))


def loaded(paths, dataset_class=COCO, **options):
    gt = dataset_class(paths[0], **options)
    return gt, gt.loadRes(paths[1])


def on_the_data(paths):
    return COCOeval(*loaded(paths, get_boundary=True, dilation_ratio=RATIO), "boundary")


def on_the_evaluation(paths):
    return COCOeval(*loaded(paths, dilation_ratio=0.5), iouType="boundary", dilation_ratio=RATIO)


def on_both(paths):
    return COCOeval(*loaded(paths, get_boundary=True, dilation_ratio=RATIO), "boundary", RATIO)


def after_another_ratio(paths):
    sides = loaded(paths)
    finish(COCOeval(*sides, "boundary"))
    return COCOeval(*sides, "boundary", RATIO)


def faster(paths):
    options = {"boundary_dilation_ratio": RATIO, "boundary_cpu_count": 2}
    return COCOeval_faster(*loaded(paths), "boundary", **options)


def faster_assigned(paths):
    evaluation = COCOeval_faster(*loaded(paths), "boundary")
    evaluation.boundary_dilation_ratio = RATIO
    return evaluation


def cell_by_cell(paths):
    class Own(COCOeval):
        def _prepare(self):
            super()._prepare()

    return Own(*loaded(paths), "boundary", RATIO)


WAYS = on_the_data, on_the_evaluation, on_both, after_another_ratio, faster, faster_assigned


@pytest.mark.parametrize("start", [*WAYS, cell_by_cell])
def test_every_way_to_give_the_ratio(paths, start):
    ours, theirs = finish(start(paths)), finish(SlowEvaluation(*loaded(paths, coco.COCO), "segm"))
    np.testing.assert_array_equal(ours.eval["precision"], theirs.eval["precision"])
    np.testing.assert_array_equal(ours.stats, theirs.stats)
    assert ours.stats[0] != finish(COCOeval(*loaded(paths), "boundary")).stats[0]
    assert ours.ious.keys() == theirs.ious.keys()
    for cell, expected in theirs.ious.items():
        for ious in (ours.ious[cell], ours.computeIoU(*cell), ours.computeBoundaryIoU(*cell)):
            np.testing.assert_array_equal(ious, expected)


@pytest.mark.parametrize(
    ("base", "step", "counts"),
    [
        (COCOeval, "computeBoundaryIoU", True),
        (COCOeval, "computeIoU", False),
        (COCOeval_faster, "computeIoU", True),
    ],
)
def test_the_step_that_each_package_calls_can_be_overridden(paths, base, step, counts):
    def no_overlap(self, *cell):
        return np.zeros_like(getattr(base, step)(self, *cell))

    evaluation = type("Own", (base,), {step: no_overlap})(*loaded(paths), "boundary")
    assert (finish(evaluation).stats[0] == 0) == counts


def test_unclear_ratios_are_refused(paths):
    with pytest.raises(InputError, match=r"0\.005 and 0\.02 at once"):
        COCOeval(*loaded(paths, get_boundary=True), "boundary", 0.005).evaluate()
    gt = LVIS(paths[0], get_boundary=True)
    with pytest.raises(InputError, match=r"0\.02 and 0\.1 at once"):
        LVISEval(gt, LVISResults(gt, paths[1], dilation_ratio=0.1), "boundary").run()
    with pytest.raises(InputError, match="dilation_ratio is -1"):
        COCOeval(*loaded(paths), "boundary", -1).computeBoundaryIoU(1, 1)


def test_lvis(paths, write):
    gt = coco.COCO(paths[0]).dataset
    gt["annotations"] = [each | {"iscrowd": 0, "area": 9} for each in gt["annotations"]]
    paths = str(write(gt, "lvis.json")), paths[1]
    expected = finish(SlowEvaluation(*loaded(paths, coco.COCO), "segm")).stats[0]
    for evaluation in (
        LVISEval(*paths, "boundary", dilation_ratio=RATIO),
        LVISEval(*paths, "boundary", max_dets=-1, dilation_ratio=RATIO),
        LVISEval(LVIS(paths[0], True, RATIO), paths[1], "boundary"),
        LVISEval(paths[0], LVISResults(*paths, 300, True, RATIO), "boundary"),
    ):
        evaluation.run()
        assert evaluation.results["AP"] == pytest.approx(expected, abs=1e-15)
        assert f"ARl@{evaluation.params.max_dets}" in evaluation.results
    limited = LVISEval(*paths, "boundary", max_dets=2, dilation_ratio=RATIO)
    limited.run()
    assert limited.results["AR@2"] < evaluation.results["AR@300"]


def test_install_serves_boundary_iou_and_keeps_its_other_modules(tmp_path, monkeypatch):
    def module(name):
        return importlib.import_module(f"boundary_iou.{name}")

    (tmp_path / "boundary_iou").mkdir()
    (tmp_path / "boundary_iou" / "coco_panoptic_api.py").write_text("OWN = True")
    monkeypatch.syspath_prepend(tmp_path)
    compat.install()
    try:
        assert module("coco_instance_api.coco").COCO is COCO
        assert module("coco_instance_api.cocoeval").COCOeval is COCOeval
        assert module("lvis_instance_api.eval").LVISEval is LVISEval
        assert module("coco_panoptic_api").OWN
    finally:
        compat.uninstall()
    assert "boundary_iou" not in sys.modules


@pytest.mark.parametrize("name", ANSWERS)
def test_answers_of_boundary_iou_api(real_data, name):
    answer = boundary_answer(real_data, name)
    sides = loaded([real_data / answer[key] for key in ("gt", "results")])
    stats = finish(COCOeval(*sides, "boundary", answer["dilation_ratio"])).stats.tolist()
    assert stats == pytest.approx(list(answer["stats"].values()), rel=0, abs=LAST_BITS)
