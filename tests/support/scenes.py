"""Seeded scenes full of the coincidences that evaluators get wrong."""

import itertools
import json
import random
from pathlib import Path

import numpy as np
from pycocotools import mask as rle

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "data"
HEIGHT, WIDTH = 150, 170


def sample():
    """Fresh copies of the sample's ground truth and results."""
    return [json.loads((SAMPLE / name).read_text()) for name in ("gt.json", "results_a.json")]


def scene(seed, masks=False, images=6, objects=9, detections=25):
    """Coarse grids make scores, IoUs and area limits tie all the time."""
    rng = random.Random(seed)
    image_ids = rng.sample(range(1, 20 * images), images)
    class_ids = rng.sample(range(30), rng.randint(1, 4))
    annotations, results = [], []
    for image_id in image_ids:
        placed = [(rng.choice(class_ids), _box(rng)) for _ in range(rng.randint(0, objects))]
        # A detection that is shifted by 4 has equal IoU with an object and with its neighbour.
        for class_id, (x, *rest) in rng.sample(placed, len(placed) // 2):
            placed.append((class_id, [x + rng.choice([0, 8, 8]), *rest]))
        for class_id, box in placed:
            area = rng.choice([box[2] * box[3]] * 4 + [32**2, 96**2, 0])
            record = {"image_id": image_id, "category_id": class_id, "bbox": box, "area": area}
            annotations.append(record | {"iscrowd": int(rng.random() < 0.15)})
        for _ in range(rng.randint(image_id == image_ids[0], detections)):
            class_id, box = rng.choice(class_ids), _box(rng)
            if placed and rng.random() < 0.75:
                own_class, (x, y, width, height) = rng.choice(placed)
                class_id = own_class if rng.random() < 0.85 else class_id
                shift = rng.choice([0, 0, 2, 4, 4, 8, rng.uniform(-3, 3)])
                box = [x + shift, y, width, height * rng.choice([1, 1, 0.5, 0.75, 0.9])]
            score = rng.choice([0.0, -0.0, -1.5, 0.3, 0.5, 0.9, 7, rng.random(), rng.random()])
            results.append(
                {"image_id": image_id, "category_id": class_id, "bbox": box, "score": score}
            )
    rng.shuffle(annotations)
    rng.shuffle(results)
    for number, annotation in enumerate(annotations, 1):
        annotation["id"] = number
    if masks:
        keep_boxes = rng.random() < 0.5
        for annotation in annotations:
            forms = [_outline(annotation["bbox"]), _string(annotation["bbox"])]
            annotation["segmentation"] = rng.choice([*forms, run_list(forms[1])])
        for result in results:
            result["segmentation"] = _string(result["bbox"] if keep_boxes else result.pop("bbox"))
    gt = {
        "images": [{"id": id_, "height": HEIGHT, "width": WIDTH} for id_ in image_ids],
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in class_ids],
        "annotations": annotations,
    }
    return gt, results


def run_list(mask):
    pixels = rle.decode(mask).ravel(order="F").tobytes()
    runs = [len(list(run)) for _, run in itertools.groupby(pixels)]
    return {"size": mask["size"], "counts": [0] * pixels[0] + runs}


def _box(rng):
    sides = [8, 16, 32, 32, 64, 96, 96, 120]
    return [rng.randrange(0, 80, 8), rng.randrange(0, 80, 8), rng.choice(sides), rng.choice(sides)]


def _outline(box):
    x, y, w, h = box
    notched = [x, y, x + w, y, x + w, y + h, x + w / 2, y + h * 0.8, x, y + h]
    return [notched, [x, y, x - 4, y + h / 2, x + 4, y + h]] if w == 64 else [notched]


def _string(box):
    mask = rle.merge(rle.frPyObjects(_outline(box), HEIGHT, WIDTH))
    return {"size": mask["size"], "counts": mask["counts"].decode()}


def federated_scene(seed):
    gt, results = scene(seed, objects=4)
    rng, class_ids = random.Random(seed), [category["id"] for category in gt["categories"]]
    for image in gt["images"]:
        for key in ("neg_category_ids", "not_exhaustive_category_ids"):
            image[key] = [id_ for id_ in class_ids if rng.random() < 0.3]
    for category in gt["categories"]:
        category["frequency"] = rng.choice("rcf")
    for annotation in gt["annotations"]:
        annotation["ignore"] = int(rng.random() < 0.1)
    for result in results[::9]:
        result["bbox"] = [*result["bbox"][:3], 0]
    return gt, results


def pose_scene(seed, count=17):
    gt, results = scene(seed)
    rng = np.random.default_rng(seed)
    skeleton = rng.random((count, 2))

    def pose(box, visibility):
        points = (
            box[:2] + (skeleton + rng.normal(0, rng.choice([0, 0.02, 0.06]), (count, 2))) * box[2:]
        )
        return np.column_stack([points, visibility]).ravel().tolist()

    for annotation in gt["annotations"]:
        visibility = rng.integers(1, 3, count) * (rng.random(count) < rng.choice([0, 0.3, 0.7, 1]))
        annotation["keypoints"] = pose(annotation["bbox"], visibility)
        annotation["num_keypoints"] = int(np.count_nonzero(visibility) * (rng.random() < 0.9))
    for result in results:
        result["keypoints"] = pose(
            result["bbox"] if seed % 2 else result.pop("bbox"), rng.random(count)
        )
    return gt, results
