"""One timed evaluation by one library, in a process of its own.

    python contenders.py NAME GT RESULTS IOU_TYPE

Each contender imports its library and returns a function from two paths to the twelve COCO
numbers, using the quickest route that the library documents.
"""

import contextlib
import importlib
import io
import json
import os
import sys
import time
from functools import partial
from pathlib import Path


def detmetrics():
    from detmetrics import evaluate, native

    native.load()
    return lambda gt, results, iou_type: evaluate(gt, results, iou_type=iou_type).stats


def vernier():
    from vernier.instance import Bbox, Evaluator, Segm

    def run(gt, results, iou_type):
        evaluator = Evaluator(iou=Bbox() if iou_type == "bbox" else Segm(), parity_mode="strict")
        gt, results = Path(gt).read_bytes(), Path(results).read_bytes()
        return evaluator.evaluate(gt, results, num_threads=os.cpu_count()).stats

    return run


def coco_api(dataset_module, evaluation_module):
    dataset_class = importlib.import_module(dataset_module).COCO
    evaluation_class = importlib.import_module(evaluation_module).COCOeval

    def run(gt, results, iou_type):
        with contextlib.redirect_stdout(io.StringIO()):
            truth = dataset_class(gt)
            evaluation = evaluation_class(truth, truth.loadRes(results), iou_type)
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return evaluation.stats

    return run


CONTENDERS = {
    "detmetrics": detmetrics,
    "hotcoco": partial(coco_api, "hotcoco", "hotcoco"),
    "ultrafast-pycocotools": partial(coco_api, "ultrafast_pycocotools", "ultrafast_pycocotools"),
    "vernier": vernier,
    "pycocotools": partial(coco_api, "pycocotools.coco", "pycocotools.cocoeval"),
}

if __name__ == "__main__":
    name, *job = sys.argv[1:]
    run = CONTENDERS[name]()
    start = time.perf_counter()
    stats = run(*job)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "stats": [float(value) for value in stats]}))
