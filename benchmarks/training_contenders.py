"""The contenders inside training: pycocotools' API, torchvision's loop, and streams of batches.

Each prepares the input that its library likes best, untimed, and returns the function to time.
"""

import collections
import contextlib
import copy
import gc
import importlib
import io
import json
import os
from pathlib import Path

import numpy as np

BATCH = 16
MODULES = {
    "detmetrics": ("detmetrics.compat", "detmetrics.compat"),
    "hotcoco": ("hotcoco", "hotcoco"),
    "ultrafast-pycocotools": ("ultrafast_pycocotools", "ultrafast_pycocotools"),
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval"),
}


def classes_of(name):
    datasets, evaluations = map(importlib.import_module, MODULES[name])
    return datasets.COCO, evaluations.COCOeval


def load(path):
    return json.loads(Path(path).read_bytes())


def by_image(records):
    groups = collections.defaultdict(list)
    for record in records:
        groups[record["image_id"]].append(record)
    return groups


def batches_of(images):
    return [images[start : start + BATCH] for start in range(0, len(images), BATCH)]


def summary(evaluation):
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats


def script(name, iou_type, gt, results):
    dataset_class, evaluation_class = classes_of(name)

    def run():
        truth = dataset_class(gt)
        evaluation = evaluation_class(truth, truth.loadRes(results), iou_type)
        evaluation.evaluate()
        return summary(evaluation)

    return run


def script_with_dicts(name, iou_type, gt, results):
    return script(name, iou_type, gt, load(results))


def loop(name, iou_type, gt, results):
    """torchvision evaluates each batch, keeps its `evalImgs`, and accumulates them at the end."""
    dataset_class, evaluation_class = classes_of(name)
    truth, found = dataset_class(gt), by_image(load(results))

    def run():
        evaluation = evaluation_class(copy.deepcopy(truth), iouType=iou_type)
        ids, parts = sorted(truth.getImgIds()), []
        for batch in batches_of(ids):
            evaluation.cocoDt = evaluation.cocoGt.loadRes([r for id_ in batch for r in found[id_]])
            evaluation.params.imgIds = batch
            evaluation.evaluate()
            shape = -1, len(evaluation.params.areaRng), len(batch)
            parts.append(np.asarray(evaluation.evalImgs).reshape(shape))
        evaluation.evalImgs = list(np.concatenate(parts, 2).flatten())
        evaluation.params.imgIds = ids
        evaluation._paramsEval = copy.deepcopy(evaluation.params)
        return summary(evaluation)

    return run


def as_arrays(id_, records, **others):
    fields = {"labels": "category_id", **others}
    arrays = {key: np.array([record[field] for record in records]) for key, field in fields.items()}
    boxes = np.array([record["bbox"] for record in records], float).reshape(-1, 4)
    return arrays | {"boxes": boxes, "image_id": id_}


def stream(name, iou_type, gt, results):
    truth, found = load(gt), by_image(load(results))
    objects, batches = by_image(truth["annotations"]), batches_of(truth["images"])
    ids = [[image["id"] for image in batch] for batch in batches]
    predictions = [[as_arrays(id_, found[id_], scores="score") for id_ in own] for own in ids]

    def ours():
        targets = [
            [as_arrays(id_, objects[id_], area="area", iscrowd="iscrowd") for id_ in own]
            for own in ids
        ]
        evaluator = importlib.import_module("detmetrics").Evaluator(box_format="xywh")

        def run():
            for batch in zip(predictions, targets, strict=True):
                evaluator.update(*batch)
            return evaluator.compute().stats

        return run

    def hotcoco():
        def rows(image):
            image_ids = np.full(len(image["scores"]), image["image_id"])
            return np.column_stack([image_ids, image["boxes"], image["scores"], image["labels"]])

        targets = [[each for id_ in own for each in objects[id_]] for own in ids]
        arrays = [np.vstack(list(map(rows, batch))) for batch in predictions]
        evaluator = importlib.import_module("hotcoco").StreamingEval(truth["categories"], iou_type)

        def run():
            for batch in zip(batches, targets, arrays, strict=True):
                evaluator.update(*batch)
            return summary(evaluator.finalize())

        return run

    def vernier():
        """It takes the whole ground truth in advance, which is not timed."""
        instance = importlib.import_module("vernier.instance")
        rules = instance.Evaluator(iou=instance.Bbox(), parity_mode="strict")
        evaluator = rules.background(Path(gt).read_bytes(), num_threads=os.cpu_count())

        def run():
            for batch in predictions:
                evaluator.submit(batch)
            return evaluator.finalize().stats

        return run

    return {"detmetrics": ours, "hotcoco": hotcoco, "vernier": vernier}[name]()


WAYS = {"script": script, "dicts": script_with_dicts, "loop": loop, "stream": stream}


def prepare(name, task, gt, results):
    _, way, iou_type = task.split()
    if name == "detmetrics":
        importlib.import_module("detmetrics.native").load()
    with contextlib.redirect_stdout(io.StringIO()):
        run = WAYS[way](name, iou_type, gt, results)
    gc.collect()  # or whoever allocates next pays for the preparation

    def quietly():
        with contextlib.redirect_stdout(io.StringIO()):
            return run()

    return quietly
