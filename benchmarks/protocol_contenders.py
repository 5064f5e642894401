"""Open Images' mAP and oLRP, and Ultralytics' metrics. Our time always includes the reading."""

import collections
import contextlib
import io
import json
from pathlib import Path

import numpy as np
from contenders import CORES


def ours(way, gt, results):
    import detmetrics as dm
    from detmetrics import native

    native.load()
    evaluate, optimal_lrp = dm.evaluate, dm.optimal_lrp
    if way != "olrp":
        return lambda: evaluate(gt, results, protocol=way).stats
    return lambda: optimal_lrp(evaluate(gt, results)).metrics["oLRP"]


def hotcoco(way, gt, results):
    from hotcoco import COCO, COCOeval

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            truth = COCO(gt)
            evaluation = COCOeval(truth, truth.loadRes(results), "bbox", oid_style=True)
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return evaluation.stats[:1]

    return run


def vernier(way, gt, results):
    from vernier.instance import Bbox, optimal_lrp

    return lambda: optimal_lrp(Path(gt).read_bytes(), Path(results).read_bytes(), iou=Bbox()).olrp


def ultralytics(way, gt, results):
    """Its matching and its AP alone, on tensors that are ready."""
    import torch
    from ultralytics.engine.validator import BaseValidator
    from ultralytics.utils.metrics import ap_per_class, box_iou

    torch.set_num_threads(CORES)
    validator = BaseValidator.__new__(BaseValidator)
    validator.iouv = torch.linspace(0.5, 0.95, 10)
    document, images = json.loads(Path(gt).read_bytes()), collections.defaultdict(lambda: ([], []))
    objects = [each for each in document["annotations"] if not each["iscrowd"]]
    found = sorted(json.loads(Path(results).read_bytes()), key=lambda each: -each["score"])
    for side, records in enumerate((objects, found)):
        for each in records:
            x, y, width, height = each["bbox"]
            row = x, y, x + width, y + height, each["category_id"], each.get("score", 1)
            images[each["image_id"]][side].append(row)
    pairs = [[torch.tensor(rows).reshape(-1, 6) for rows in images[key]] for key in sorted(images)]

    def run():
        hits = [
            validator.match_predictions(own[:, 4], true[:, 4], box_iou(true[:, :4], own[:, :4]))
            for true, own in pairs
        ]
        true, own = (torch.cat(side).numpy() for side in zip(*pairs, strict=True))
        scores = ap_per_class(np.concatenate(hits), own[:, 5], own[:, 4], true[:, 4])
        precision, recall, ap = scores[2], scores[3], scores[5]
        return [ap.mean(), ap[:, 0].mean(), precision.mean(), recall.mean()]

    return run


def prepare(name, task, gt, results):
    peers = {"hotcoco": hotcoco, "vernier": vernier, "ultralytics": ultralytics}
    return peers.get(name, ours)(task.removeprefix("protocol "), gt, results)
