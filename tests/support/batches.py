"""COCO data as the batches of a training loop."""

import numpy as np
from pycocotools import mask as rle

from detmetrics.api.evaluator import Evaluator


def dense(segmentation, size):
    if isinstance(segmentation, list):
        segmentation = rle.merge(rle.frPyObjects(segmentation, *size))
    elif isinstance(segmentation["counts"], list):
        segmentation = rle.frPyObjects(segmentation, *size)
    return rle.decode(segmentation)


def as_images(gt, results):
    """A prediction and a target for each image, as a model and a loader would give them."""

    def arrays(records, image):
        own = [record for record in records if record["image_id"] == image["id"]]
        columns = {
            "labels": "category_id",
            "boxes": "bbox",
            "scores": "score",
            "iscrowd": "iscrowd",
        }
        columns |= {"area": "area", "keypoints": "keypoints", "difficult": "ignore"}
        found = {
            key: np.array([r[name] for r in own])
            for key, name in columns.items()
            if name in records[0]
        }
        if "segmentation" in records[0]:
            found["masks"] = np.array(
                [dense(r["segmentation"], (image["height"], image["width"])) for r in own]
            )
        return found | {key: image[key] for key in image if key.endswith("_ids")}

    return [
        (arrays(results, i), arrays(gt["annotations"], i) | {"image_id": i["id"]})
        for i in gt["images"]
    ]


def fed(images, *arguments, **options):
    evaluator = Evaluator(*arguments, box_format="xywh", **options)
    for start in range(0, len(images), 4):
        evaluator.update(*zip(*images[start : start + 4], strict=True))
    return evaluator
