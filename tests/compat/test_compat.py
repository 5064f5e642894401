"""The ways in which real clients use pycocotools, each run against it and against us."""

import copy
import itertools
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from pycocotools import coco, cocoeval
from pycocotools import mask as their_mask

from detmetrics import InputError, compat
from detmetrics.compat.faster import COCOeval_faster
from detmetrics.compat.lvis import LVIS, LVISEval, LVISResults
from tests.compat.steps import finish
from tests.support.oracle import assert_alike, pycocotools
from tests.support.real_data import LAST_BITS, load
from tests.support.scenes import SAMPLE, pose_scene, sample, scene

THEIRS = SimpleNamespace(COCO=coco.COCO, COCOeval=cocoeval.COCOeval, mask=their_mask)


def in_memory(api, dataset):
    made = api.COCO()
    made.dataset = copy.deepcopy(dataset)
    made.createIndex()
    return made


def start(api, data, evaluation_class=None):
    gt = api.COCO(str(data.gt_path))
    return (evaluation_class or api.COCOeval)(gt, gt.loadRes(str(data.results_path)), data.iou_type)


def outcome(evaluation):
    return evaluation.stats, {
        key: evaluation.eval[key] for key in ("precision", "recall", "scores", "counts")
    }


def in_batches(api, data, evaluate_batch):
    gt = copy.deepcopy(api.COCO(str(data.gt_path)))
    evaluation, ids, parts = api.COCOeval(gt, iouType=data.iou_type), sorted(gt.getImgIds()), []
    for batch in np.array_split(ids, 4):
        results = [copy.deepcopy(r) for r in data.results if r["image_id"] in batch]
        evaluation.cocoDt = api.COCO.loadRes(gt, results) if results else api.COCO()
        evaluation.params.imgIds = list(batch)
        cells = np.asarray(evaluate_batch(evaluation))
        parts.append(cells.reshape(-1, len(evaluation.params.areaRng), len(batch)))
    evaluation.evalImgs = list(pickle.loads(pickle.dumps(np.concatenate(parts, 2))).flatten())
    evaluation.params.imgIds = ids
    evaluation._paramsEval = copy.deepcopy(evaluation.params)
    evaluation.accumulate()
    evaluation.summarize()
    return outcome(evaluation)


def torchvision(api, data):
    return in_batches(api, data, lambda evaluation: evaluation.evaluate() or evaluation.evalImgs)


def detr(api, data):
    def drive(evaluation):
        p = evaluation.params
        assert p.useSegm is None
        evaluation._prepare()
        compute = evaluation.computeOks if p.iouType == "keypoints" else evaluation.computeIoU
        evaluation.ious = {key: compute(*key) for key in itertools.product(p.imgIds, p.catIds)}
        cells = itertools.product(p.catIds, p.areaRng, p.imgIds)
        return [
            evaluation.evaluateImg(image, id_, area, p.maxDets[-1]) for id_, area, image in cells
        ]

    return in_batches(api, data, drive)


def torchmetrics(api, data):
    results = start(THEIRS, data).cocoDt.dataset["annotations"]
    sides = in_memory(api, data.gt), in_memory(api, data.gt | {"annotations": results})
    evaluation = api.COCOeval(*sides, iouType=data.iou_type)
    grids = {
        key: np.float64(np.float32(getattr(evaluation.params, key)))
        for key in ("iouThrs", "recThrs")
    }
    every = evaluation.params.catIds
    return [
        finish(evaluation, catIds=ids, **grids).stats
        for ids in (every, every[:1], every[2:3] or every)
    ]


def reading_ious(api, data):
    return finish(start(api, data)).ious


def edited_areas(api, data):
    evaluation = start(api, data)
    for annotation in evaluation.cocoDt.dataset["annotations"]:
        annotation["area"] = 1
    return outcome(finish(evaluation))


def own_summary(api, data):
    class MaxDets(api.COCOeval):
        def summarize(self):
            cells = self.eval["precision"][self.params.iouThrs == 0.75][..., 0, 2]
            self.stats = cells[cells > -1].mean()

    return outcome(finish(start(api, data, MaxDets), maxDets=[1, 10, 300]))


def own_overlaps(api, data):
    class Generous(api.COCOeval):
        def computeIoU(self, image_id, class_id):  # noqa: N802
            return np.ones((len(self._dts[image_id, class_id]), len(self._gts[image_id, class_id])))

    return outcome(finish(start(api, data, Generous)))


def prepared_cells(api, data):
    evaluation = start(api, data)
    evaluation._prepare()
    keys = "id", "area", "segmentation"
    sides = evaluation._gts, evaluation._dts
    return [
        {cell: [[r.get(k) for k in keys] for r in own] for cell, own in side.items()}
        for side in sides
    ]


def own_index(api, data):
    class Indexed(api.COCO):
        def createIndex(self):  # noqa: N802
            super().createIndex()
            self.indexed = len(self.anns)

    gt = Indexed(annotation_file=str(data.gt_path))
    evaluation = api.COCOeval(gt, gt.loadRes(copy.deepcopy(data.results)), data.iou_type)
    return gt.indexed, outcome(
        finish(evaluation, maxDets=[20, 100, 300, 1000][data.iou_type != "keypoints" :])
    )


def pooled_classes(api, data):
    if data.iou_type != "keypoints":  # for which pycocotools gives 0
        return outcome(finish(start(api, data), useCats=0))
    return outcome(finish(start(api, data), kpt_oks_sigmas=np.full(17, 0.05)))


def half_the_images(api, data):
    evaluation = start(api, data)
    return outcome(
        finish(evaluation, imgIds=evaluation.params.imgIds[: len(data.gt["images"]) // 2])
    )


def pickled(api, data):
    evaluation = finish(start(api, data))
    evaluation.cocoGt.label2cat = {0: 1}
    again = pickle.loads(pickle.dumps(copy.deepcopy(evaluation)))
    return (
        again.cocoGt.label2cat,
        len(again.cocoGt.anns),
        again.eval["params"].recThrs,
        outcome(finish(again)),
    )


def reading_cells(api, data):
    evaluation = finish(start(api, data))
    cells = evaluation.evalImgs
    evaluation.accumulate()
    return cells, outcome(evaluation)


def numpy_values(api, data):
    results = copy.deepcopy(data.results)
    for result in results:
        result.update(image_id=np.int64(result["image_id"]), score=np.float32(result["score"]))
        if data.iou_type == "segm":
            result.pop("bbox", None)
            mask = result["segmentation"]
            mask.update(size=tuple(mask["size"]), counts=mask["counts"].encode())
    gt = api.COCO(str(data.gt_path))
    return outcome(finish(api.COCOeval(gt, gt.loadRes(results), data.iou_type)))


def sparse_records_and_string_ids(api, data):
    def padded(records, key):
        return [record | {key: f"{record[key]:012}"} for record in copy.deepcopy(records)]

    categories = [{"id": category["id"]} for category in data.gt["categories"]]
    lists = {"images": padded(data.gt["images"], "id"), "categories": categories}
    gt = in_memory(api, lists | {"annotations": padded(data.gt["annotations"], "image_id")})
    return outcome(
        finish(api.COCOeval(gt, gt.loadRes(padded(data.results, "image_id")), data.iou_type))
    )


def no_detections(api, data):
    gt = api.COCO(str(data.gt_path))
    with pytest.raises(IndexError):
        gt.loadRes([])
    with pytest.raises(AssertionError):
        gt.loadRes([data.results[0] | {"image_id": -5}])
    return outcome(finish(api.COCOeval(gt, api.COCO(), data.iou_type)))


def queries(api, data):
    gt = api.COCO(str(data.gt_path))
    image, (first, *_, last) = gt.getImgIds()[1], gt.getCatIds() * 2
    own = gt.loadAnns(gt.getAnnIds([], [first], [100, 5000], False))
    found = gt.loadRes(str(data.results_path))
    return [
        gt.loadCats(first), gt.loadImgs([image]), gt.getAnnIds(image), own, dict(gt.catToImgs),
        sorted(gt.getImgIds(catIds=[first, last])), gt.getCatIds([gt.cats[last]["name"]]),
        [gt.annToMask(each) for each in own[:5] if "segmentation" in each], found.anns,
    ]  # fmt: skip


SCENARIOS = [
    torchvision, detr, torchmetrics, reading_ious, edited_areas, own_summary, own_overlaps,
    prepared_cells, own_index, pooled_classes, half_the_images, pickled, reading_cells,
    numpy_values, sparse_records_and_string_ids, no_detections, queries,
]  # fmt: skip


REAL = [pytest.param(f"real {kind}", marks=pytest.mark.data) for kind in ("bbox", "segm")]


@pytest.fixture(params=["bbox", "segm", "keypoints", *REAL])
def data(request, write):
    *real, iou_type = request.param.split()
    if real:
        folder = request.getfixturevalue("real_data") / "coco-val2014-100"
        paths = folder / "gt.json", folder / f"results_fake{iou_type}.json"
    else:
        gt, results = (
            pose_scene(3) if iou_type == "keypoints" else scene(3, iou_type == "segm", images=12)
        )
        paths = write(gt, "gt.json"), write(results, "results.json")
    return SimpleNamespace(
        iou_type=iou_type,
        gt_path=paths[0],
        results_path=paths[1],
        gt=load(paths[0]),
        results=load(paths[1]),
    )


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_scenario(scenario, data):
    assert_alike(scenario(compat, data), scenario(THEIRS, data))


def test_the_summary_is_the_same_text(data, capsys):
    texts = []
    for api in compat, THEIRS:
        finish(start(api, data))
        texts.append([line for line in capsys.readouterr().out.splitlines() if "@[" in line])
    assert texts[0] == texts[1] != []


def test_where_pycocotools_is_wrong(write):
    gt, results = sample()
    expected = finish(
        THEIRS.COCOeval(
            truth := in_memory(THEIRS, gt), truth.loadRes(copy.deepcopy(results)), "bbox"
        )
    )
    gt["annotations"][0]["id"] = 0
    data = SimpleNamespace(
        iou_type="bbox", gt_path=write(gt), results_path=SAMPLE / "results_a.json", results=results
    )
    assert torchvision(compat, data)[0].tolist() == expected.stats.tolist()
    assert finish(start(compat, data), maxDets=[1, 10, 500]).stats[0] == expected.stats[0]


def test_inputs_are_as_they_were_when_given(write):
    gt, results = sample()
    before, path = copy.deepcopy(results), write(gt)
    truth = compat.COCO(path)
    rows = np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results])
    found = [truth.loadRes(results), truth.loadRes(rows)]
    expected = finish(compat.COCOeval(truth, found[0], "bbox")).stats.tolist()
    assert results == before
    path.unlink()
    results.clear()
    rows[:] = 0
    assert [len(each.anns) for each in (truth, *found)] == [
        len(gt["annotations"]),
        len(before),
        len(before),
    ]
    assert [finish(compat.COCOeval(truth, each, "bbox")).stats.tolist() for each in found] == [
        expected
    ] * 2


def test_what_is_unsupported_raises():
    gt = compat.COCO(SAMPLE / "gt.json")
    evaluation = finish(compat.COCOeval(gt, gt.loadRes(SAMPLE / "results_a.json"), "bbox"))
    evaluation.params.imgIds = [1, 2]
    with pytest.raises(NotImplementedError, match="imgIds has changed"):
        evaluation.accumulate()
    rotated = gt.loadRes([{"image_id": 1, "category_id": 1, "bbox": [9, 9, 4, 4, 30], "score": 1}])
    assert rotated.anns[1]["bbox"][4] == 30
    with pytest.raises(InputError, match="four numbers"):
        compat.COCOeval(gt, rotated, "bbox").evaluate()


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_lvis_names(real_data, iou_type):
    folder = real_data / "lvis-val-100"
    expected, gt = (
        load(folder / "expected.json")["results"][iou_type],
        LVIS(str(folder / "gt.json")),
    )
    for results in (
        str(folder / expected["file"]),
        LVISResults(gt, load(folder / expected["file"]), max_dets=-1),
    ):
        evaluation = LVISEval(gt, results, iou_type)
        evaluation.params.maxDets = [1]  # as mmdetection does, to no effect
        evaluation.run()
        assert evaluation.get_results() == pytest.approx(expected["stats"], abs=LAST_BITS)
    assert evaluation.eval["precision"].shape == (10, 101, 1230, 4)
    assert (
        max(map(len, LVISResults(gt, str(folder / expected["file"]), 3).img_ann_map.values())) == 3
    )
    faster = COCOeval_faster(gt, gt.loadRes(folder / expected["file"]), iou_type, lvis_style=True)
    faster.run()
    assert faster.stats_as_dict["APc"] == pytest.approx(expected["stats"]["APc"], abs=1e-15)


SCRIPT = """
import importlib.metadata, sys
import pycocotools.mask, lvis
from faster_coco_eval import COCO, COCOeval_faster
from faster_coco_eval.core.mask import segmToRle
from pycocotools.cocoeval import COCOeval
assert not hasattr(pycocotools, "__version__") and importlib.metadata.version("faster-coco-eval")
gt = COCO(sys.argv[1])
evaluation = COCOeval_faster(gt, gt.loadRes(sys.argv[2]), iouType="bbox", print_function=len)
evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
print(COCOeval.__module__, f"{evaluation.stats_as_dict['AP_all']:.3f}")
"""


def test_running_a_script_unedited(write):
    arguments = [write(SCRIPT.encode(), "train.py"), SAMPLE / "gt.json", SAMPLE / "results_a.json"]
    output = subprocess.check_output(
        [sys.executable, "-m", "detmetrics.compat", *arguments], text=True
    )
    assert output == "detmetrics.compat.cocoeval 0.427\n"


def test_install_is_undone():
    compat.install()
    try:
        assert sys.modules["pycocotools"].coco.COCO is compat.COCO
    finally:
        compat.uninstall()
    assert sys.modules["pycocotools.coco"] is coco


@pytest.mark.parametrize("caps", [[2], [1, 3], [1, 100, 300], [1, 2, 3, 100, 500]])
def test_faster_coco_eval_takes_ap_at_its_last_cap(caps):
    gt, results = scene(2, objects=9, detections=900)
    reference = pycocotools(gt, results, maxDets=caps).eval
    truth = in_memory(compat, gt)
    ours = COCOeval_faster(truth, truth.loadRes(results), "bbox")
    ours.params.maxDets = caps
    ours.run()
    precision, recall = reference["precision"], reference["recall"]
    cells = [precision[..., 0, -1], precision[0, ..., 0, -1], precision[5, ..., 0, -1]]
    cells += [precision[..., area, -1] for area in (1, 2, 3)]
    cells += [recall[..., 0, cap] for cap in range(len(caps))]
    cells += [recall[..., area, -1] for area in (1, 2, 3)]
    assert ours.stats.tolist() == [own[own > -1].mean() for own in cells]
    assert ours.stats_as_dict[f"AR_{caps[-1]}"] == ours.stats[5 + len(caps)]
