"""One timed evaluation by one library, in a process of its own.

    python contenders.py NAME GT RESULTS TASK

Each contender imports its library and returns a function from two paths to the summary's
numbers, using the quickest route that the library documents.
"""

import collections
import contextlib
import importlib
import io
import json
import os
import sys
import time
from functools import partial
from pathlib import Path

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
OUR_OPTIONS = {
    **{task: {"iou_type": task} for task in ("bbox", "segm", "keypoints", "boundary")},
    **{f"lvis {task}": {"iou_type": task, "protocol": "lvis"} for task in ("bbox", "segm")},
    "voc": {},  # VOC's files by COCO's rules, as no peer has VOC's
    "voc AP50": {"iou_thresholds": 0.5},
    "yolo": {},
}


def detmetrics(task):
    from detmetrics import evaluate, native

    native.load()
    if task.startswith(("voc", "yolo")):  # which it would otherwise import on meeting such files
        for module in (
            "recognise",
            "shapes.ground_truth",
            "cvat",
            "voc",
            "csv_boxes",
            "devkit",
            "yolo",
        ):
            importlib.import_module(f"detmetrics.formats.{module}")
    return lambda gt, results: evaluate(gt, results, **OUR_OPTIONS[task]).stats


def vernier(task):
    from vernier import instance

    def run(gt, results):
        gt, results, threads = Path(gt).read_bytes(), Path(results).read_bytes(), CORES
        if task.startswith("lvis"):
            truth = instance.CocoDataset.from_lvis_json(gt)
            match = getattr(instance, f"evaluate_{task.split()[1]}_grid")
            grid = match(
                truth,
                results,
                parity_mode="strict",
                max_dets_per_image=300,
                use_cats=True,
                num_threads=threads,
            )
            return grid.accumulate([300]).summarize_lvis(truth).stats
        evaluator = instance.Evaluator(iou=getattr(instance, task.title())(), parity_mode="strict")
        return evaluator.evaluate(gt, results, num_threads=threads).stats

    return run


def coco_api(dataset_module, evaluation_module, task, evaluation_name="COCOeval"):
    dataset_class = importlib.import_module(dataset_module).COCO
    evaluation_class = getattr(importlib.import_module(evaluation_module), evaluation_name)

    def run(gt, results):
        *protocol, iou_type = task.split()
        options = {"lvis_style": True} if protocol else {}
        with contextlib.redirect_stdout(io.StringIO()):
            truth = dataset_class(gt)
            evaluation = evaluation_class(truth, truth.loadRes(results), iou_type, **options)
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return evaluation.stats

    return run


def devkit_rows(folder):
    """Neither peer reads the devkit's files, so this is the least that a user must write."""
    for path in sorted(Path(folder).iterdir()):
        label = path.stem.removeprefix("comp4_det_test_")
        for image, score, *box in map(str.split, path.read_text().splitlines()):
            yield image, label, float(score), *map(float, box)


def globox(task):
    from globox import Annotation, AnnotationSet, BoundingBox, COCOEvaluator

    def run(gt, results):
        if task == "yolo":
            read = partial(AnnotationSet.from_yolo_v5, image_folder=Path(gt).with_name("images"))
            return [COCOEvaluator(ground_truths=read(gt), predictions=read(results)).ap()]
        truth, boxes = AnnotationSet.from_pascal_voc(gt), collections.defaultdict(list)
        for image, label, score, xmin, ymin, xmax, ymax in devkit_rows(results):
            boxes[image].append(
                BoundingBox(
                    label=label, xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax, confidence=score
                )
            )
        found = AnnotationSet(Annotation(f"{image}.jpg", boxes=own) for image, own in boxes.items())
        evaluator = COCOEvaluator(ground_truths=truth, predictions=found)
        return [evaluator.ap_50() if task.endswith("50") else evaluator.ap()]

    return run


def supervision(task):
    import numpy as np
    import supervision as sv
    from PIL import Image
    from supervision.metrics import MeanAveragePrecision

    def detections(rows):
        rows = np.array(rows, float).reshape(-1, 6)
        return sv.Detections(rows[:, 2:], class_id=rows[:, 0].astype(int), confidence=rows[:, 1])

    def yolo_detections(path, size):
        rows = np.array(path.read_text().split(), float).reshape(-1, 6)
        corners = np.hstack([rows[:, 1:3] - rows[:, 3:5] / 2, rows[:, 1:3] + rows[:, 3:5] / 2])
        return detections(np.column_stack([rows[:, 0], rows[:, 5], corners * (size * 2)]))

    def run(gt, results):
        images = str(Path(gt).with_name("images"))
        if task == "yolo":
            truth = sv.DetectionDataset.from_yolo(images, gt, str(Path(gt).with_name("data.yaml")))
            found = [
                yolo_detections(Path(results, f"{Path(path).stem}.txt"), Image.open(path).size)
                for path in truth.image_paths
            ]
        else:
            truth, rows = (
                sv.DetectionDataset.from_pascal_voc(images, gt),
                collections.defaultdict(list),
            )
            for image, label, score, x, y, *far in devkit_rows(
                results
            ):  # shifted as it shifts objects
                rows[image].append([truth.classes.index(label), score, x - 1, y - 1, *far])
            found = [detections(rows[Path(path).stem]) for path in truth.image_paths]
        targets = [truth.annotations[path] for path in truth.image_paths]
        result = MeanAveragePrecision().update(found, targets).compute()
        return [result.map50 if task.endswith("50") else result.map50_95]

    return run


CONTENDERS = {
    "detmetrics": detmetrics,
    "hotcoco": partial(coco_api, "hotcoco", "hotcoco"),
    "ultrafast-pycocotools": partial(coco_api, "ultrafast_pycocotools", "ultrafast_pycocotools"),
    "faster-coco-eval": partial(
        coco_api, "faster_coco_eval", "faster_coco_eval", evaluation_name="COCOeval_faster"
    ),
    "vernier": vernier,
    "globox": globox,
    "supervision": supervision,
    "pycocotools": partial(coco_api, "pycocotools.coco", "pycocotools.cocoeval"),
}

if __name__ == "__main__":
    name, *job, task = sys.argv[1:]
    if task.startswith(("miou", "batches", "panoptic")):
        run = importlib.import_module("label_contenders").CONTENDERS[name](task, *job)
    elif task.startswith(("training", "analysis", "protocol")):
        run = importlib.import_module(f"{task.split()[0]}_contenders").prepare(name, task, *job)
    else:
        run = partial(CONTENDERS[name](task), *job)
    start = time.perf_counter()
    stats = run()
    seconds = time.perf_counter() - start
    print(
        json.dumps(
            {
                "seconds": seconds,
                "stats": [stats] if isinstance(stats, float) else list(map(float, stats)),
            }
        )
    )
