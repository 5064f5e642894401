"""The contenders on label maps, for the tasks "miou N", "batches N DTYPE" and "panoptic".

Each returns a function from two paths to mIoU or PQ. What comes before that is not timed.
"""

import json
import os
from pathlib import Path

import numpy as np

BATCH, BATCHES, ROUNDS = 16, 8, 8


def batches(task, *folders):
    from PIL import Image

    paths = [sorted(Path(folder).iterdir())[: BATCH * BATCHES] for folder in folders]
    sides = [
        np.array([np.array(Image.open(path)) for path in side], task.split()[2]) for side in paths
    ]
    return list(zip(*(np.split(side, BATCHES) for side in sides), strict=True)) * ROUNDS


def detmetrics(task, gt, predictions):
    from detmetrics import SemanticEvaluator, evaluate_panoptic, evaluate_semantic, native

    native.load()
    if task == "panoptic":
        return lambda: evaluate_panoptic(gt, predictions).metrics["PQ"]
    if task.startswith("miou"):
        return lambda: evaluate_semantic(gt, predictions, int(task.split()[1])).miou
    pairs, evaluator = batches(task, gt, predictions), SemanticEvaluator(int(task.split()[1]))

    def run():
        for truth, predicted in pairs:
            evaluator.update(predicted, truth)
        return evaluator.compute().miou

    return run


def hotcoco(task, gt, predictions):
    from hotcoco import panoptic, semantic

    pairs = batches(task, gt, predictions) if task.startswith("batches") else None

    def run():
        if task == "panoptic":
            evaluation = panoptic.PanopticEval(gt, predictions)
            evaluation.evaluate()
            return evaluation.results()["All"]["pq"]
        evaluation = semantic.SemanticEval(int(task.split()[1]))
        if pairs is None:
            evaluation.update_folders(gt, predictions)
        for pair in pairs or ():
            evaluation.update(*pair)
        return evaluation.stats[0]

    return run


def vernier(task, gt, predictions):
    from vernier import panoptic, semantic

    def panoptic_side(path):
        document, folder = json.loads(Path(path).read_bytes()), Path(path).with_suffix("")
        images = {each["image_id"]: each for each in document["annotations"]}
        maps = {
            id_: panoptic.decode_label_map_png(folder / each["file_name"])
            for id_, each in images.items()
        }
        segments = {id_: each["segments_info"] for id_, each in images.items()}
        return maps, json.dumps(segments).encode(), json.dumps(document.get("categories")).encode()

    def run():
        if task == "panoptic":
            truth = panoptic.Dataset.from_arrays(*panoptic_side(gt))
            predicted = panoptic.Predictions.from_arrays(*panoptic_side(predictions)[:2])
            return panoptic.Evaluator().evaluate(truth, predicted, num_threads=os.cpu_count()).pq
        paths = [dict(enumerate(sorted(Path(side).iterdir()))) for side in (gt, predictions)]
        options = {
            "n_classes": int(task.split()[1]),
            "ignore_label": 255,
            "num_threads": os.cpu_count(),
        }
        return semantic.Evaluator().evaluate_from_pngs(*paths, **options).miou

    return run


CONTENDERS = {"detmetrics": detmetrics, "hotcoco": hotcoco, "vernier": vernier}
