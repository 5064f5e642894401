"""Batches, merges, shards and other machines all give the bits of a single evaluation."""

import json
import os
import pickle
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from detmetrics import Evaluator, InputError, OptionError, evaluate, evaluate_semantic
from detmetrics.cli import main
from tests.support import exports
from tests.support.batches import as_images, fed
from tests.support.label_maps import maps, save_maps
from tests.support.oracle import assert_same_bits, codes, pycocotools, quietly
from tests.support.scenes import (
    HEIGHT,
    ROOT,
    SAMPLE,
    WIDTH,
    federated_scene,
    pose_scene,
    sample,
    scene,
)

pytestmark = pytest.mark.filterwarnings("ignore::detmetrics.InputWarning")


def tidied(gt):
    """An area of 0 means none here, and a pose is blank by its points alone."""
    for annotation in gt["annotations"]:
        annotation["area"] = annotation["area"] or 7
        annotation["num_keypoints"] = np.count_nonzero(annotation.get("keypoints", [])[2::3])
    return {category["id"]: category["name"] for category in gt["categories"]}


@pytest.mark.parametrize("seed", [0, 2, 4, 6])
@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints"])
def test_any_split_and_order(seed, iou_type):
    gt, results = (
        pose_scene(seed) if iou_type == "keypoints" else scene(seed, iou_type == "segm", images=11)
    )
    results = [{k: r[k] for k in r if k != "bbox" or iou_type == "bbox"} for r in results]
    names, rng = tidied(gt), random.Random(seed)
    images = as_images(gt, results)
    images += rng.sample(images, 2)  # as a distributed sampler pads
    rng.shuffle(images)
    parts = [
        pickle.loads(pickle.dumps(fed(images[n::3], iou_type, classes=names))) for n in range(3)
    ]
    assert_same_bits(
        parts[2].merge(*parts[:2]).gather().compute(), pycocotools(gt, results, iou_type)
    )


@pytest.mark.parametrize("label", [int, np.int64])
@pytest.mark.parametrize("protocol", ["voc07", "voc12", "lvis"])
def test_other_protocols(protocol, label):
    gt, results = federated_scene(1)
    tidied(gt)
    results.sort(key=lambda result: result["image_id"])
    frequencies = {label(each["id"]): each["frequency"] for each in gt["categories"]}
    result = fed(as_images(gt, results)[::-1], "bbox", protocol, frequencies=frequencies).compute()
    np.testing.assert_array_equal(result.stats, quietly(gt, results, protocol=protocol).stats)


def test_oriented_boxes_and_images_without_ids():
    gt, results = exports.as_coco(exports.make_scene())
    images = as_images(gt, results)
    for side in (side for image in images for side in image):
        boxes = side.pop("boxes").reshape(-1, 4)
        side["corners"] = [exports.corners([x, y, x + w, y + h]) for x, y, w, h in boxes]
        side.pop("image_id", None)
    np.testing.assert_allclose(fed(images, "obb").compute().stats, pycocotools(gt, results).stats)


def test_it_copies_and_keeps_no_dense_masks():
    images = as_images(*sample())
    evaluator = fed(images, "segm")
    expected = evaluator.compute().metrics
    for array in (value for image in images for side in image for value in side.values()):
        np.asarray(array)[...] = 0
    assert evaluator.compute().metrics == expected
    assert len(pickle.dumps(evaluator)) < 100_000


@pytest.mark.parametrize(
    ("iou_type", "change", "message"),
    [
        (
            "bbox",
            {"boxes": [[5, 5, -1, 2]]},
            "entry 0 of image 1 of the batch has a negative width",
        ),
        ("bbox", {"boxes": [[1, 2, 3]]}, r'"boxes" of .* with shape \(1, 3\)'),
        ("bbox", {"scores": [np.nan]}, "score that is NaN"),
        ("bbox", {"scores": None}, 'image 1 of the batch has no "scores"'),
        ("bbox", {"labels": [1.5]}, "no integer"),
        ("bbox", {"labels": [9]}, "not among the classes: 9"),
        ("bbox", {"image_id": 77}, "different image ids"),
        ("segm", {"masks": np.ones((1, HEIGHT, WIDTH))}, "masks of 240x320 and of 150x170"),
        ("segm", {"masks": np.full((1, 240, 320), 4.2)}, "logits"),
    ],
)
def test_a_refused_batch_leaves_no_trace(iou_type, change, message):
    images = as_images(*sample())
    evaluator = fed(images[2:], iou_type, classes=list("_abcd"))
    before = pickle.dumps(evaluator)
    one = {key: value[:1] for key, value in images[1][0].items()}
    with pytest.raises(InputError, match=message):
        evaluator.update([images[0][0], one | change], [images[0][1], images[1][1]])
    assert pickle.dumps(evaluator) == before


def test_options():
    with pytest.raises(OptionError, match="box_format"):
        Evaluator()
    with pytest.raises(OptionError, match="same options"):
        Evaluator("segm").merge(Evaluator("segm", max_dets=5))
    with pytest.raises(InputError, match="no image"):
        Evaluator("segm").compute()


def shard_files(write, results):
    return [
        write([r for r in results if r["image_id"] % 3 == n or r["image_id"] == 3], f"{n}.json")
        for n in range(3)
    ]


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_shards(write, iou_type):
    gt, results = sample()
    with ThreadPoolExecutor(2) as executor:
        result = evaluate(gt, shard_files(write, results), iou_type, executor=executor)
    assert_same_bits(result, pycocotools(gt, results, iou_type))
    assert codes(result)[0] == "repeated-images"
    by_class = [
        write([r for r in results if r["category_id"] % 2 == n], f"{n}.json") for n in range(2)
    ]
    assert_same_bits(evaluate(gt, by_class, iou_type), pycocotools(gt, results, iou_type))
    odd = [result for result in results if result["category_id"] % 2]
    with pytest.raises(InputError, match=r"result 2 of .*bad\.json"):
        evaluate(gt, [by_class[0], write([odd[0], odd[1] | {"score": None}], "bad.json")])


@pytest.mark.clients
def test_tensors():
    torch = pytest.importorskip("torch")
    images, converted = as_images(*sample()), []
    for predicted, target in images:
        predicted["scores"] = torch.tensor(predicted["scores"]).bfloat16().float().numpy()
        tensors = {key: torch.tensor(value) for key, value in predicted.items()}
        tensors["scores"] = tensors["scores"].bfloat16().requires_grad_()
        tensors["masks"] = (
            (tensors["masks"][:, None] * 0.6).half() if len(tensors["masks"]) else tensors["masks"]
        )
        converted.append((tensors, {key: torch.tensor(value) for key, value in target.items()}))
    assert fed(converted, "segm").compute().metrics == fed(images, "segm").compute().metrics


CLIENTS = "tests.support.clients"


def client(*arguments):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True, cwd=ROOT
    )


@pytest.mark.clients
def test_torchmetrics_with_and_without_install():
    pytest.importorskip("torchmetrics")
    runs = [
        client(*prefix, "-m", CLIENTS, "torchmetrics")
        for prefix in ([], ["-m", "detmetrics.compat"])
    ]
    theirs, ours = (json.loads(run.communicate(timeout=200)[0]) for run in runs)
    assert (theirs.pop("module"), ours.pop("module")) == (
        "pycocotools.coco",
        "detmetrics.compat.coco",
    )
    assert ours == theirs
    assert ours["segm_map"] > 0.3


@pytest.mark.clients
def test_two_gloo_ranks(tmp_path):
    pytest.importorskip("torch")
    ranks = [client("-m", CLIENTS, "rank", rank, tmp_path / "store") for rank in range(2)]
    expected = [evaluate(*sample()).metrics, evaluate_semantic(*maps(count=5)).metrics]
    assert [json.loads(rank.communicate(timeout=200)[0].splitlines()[-1]) for rank in ranks] == [
        expected
    ] * 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.clients
def test_a_dask_cluster_that_loses_a_worker(tmp_path, write, capsys):
    distributed = pytest.importorskip("distributed")
    folders = [
        save_maps(tmp_path / name, side) for name, side in zip("ab", maps(count=60), strict=True)
    ]
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **settings) as cluster, cluster.get_client() as dask:
        inner, victim = dask.get_executor(pure=False), next(iter(dask.run(os.getpid).values()))
        started = tmp_path / "killed"

        class Murderous:
            def submit(self, work, task):
                def doomed(task):
                    if os.getpid() == victim:
                        started.touch()
                        os.kill(victim, signal.SIGKILL)
                    time.sleep(0.05)
                    return work(task)

                return inner.submit(doomed, task)

        result = evaluate_semantic(*folders, executor=Murderous())
        assert started.exists()
        assert result.to_dict() == evaluate_semantic(*folders).to_dict()
        shards = map(str, shard_files(write, sample()[1]))
        arguments = [
            "eval",
            str(SAMPLE / "gt.json"),
            *shards,
            "--scheduler",
            cluster.scheduler_address,
        ]
        assert main([*arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"] == evaluate(*sample()).metrics


def test_a_repeat_may_differ_by_rounding_but_not_in_its_mask():
    def computed(iou_type, key, target, *regions):
        evaluator = Evaluator(iou_type, box_format="xyxy")
        for region in regions:
            image = {"labels": [1], "scores": [0.9], "image_id": 1}
            evaluator.update([image | {key: [region]}], [image | {key: [target]}])
        return evaluator.compute()

    box, square = [301, 301, 331, 331], np.ones((20, 20), bool)
    assert computed("bbox", "boxes", box, box, [300, 300, 332, 332]).image_count == 1
    with pytest.raises(InputError, match="other predictions"):
        computed("segm", "masks", square, square, np.pad(~square[2:, 2:], 1, constant_values=True))
