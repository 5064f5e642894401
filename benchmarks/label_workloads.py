"""Write a synthetic workload of label maps: the folders gt/ and pred/, with JSON if panoptic."""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from make_workload import outline, random_boxes
from PIL import Image, ImageDraw


class LabelMaps(NamedTuple):
    images: int
    classes: int
    width: int
    height: int
    noise: float = 0  # the share of predicted pixels that are drawn at random
    panoptic: bool = False


WORKLOADS = {
    "ade": LabelMaps(2000, 150, 683, 512),
    "cityscapes": LabelMaps(500, 19, 2048, 1024),
    "noisy": LabelMaps(500, 21, 512, 512, noise=0.3),
    "panoptic": LabelMaps(2000, 133, 640, 480, panoptic=True),
}


def draw(spec, rng):
    size, background = (spec.width, spec.height), int(rng.integers(spec.classes))
    truth, guess = Image.new("L", size, background), Image.new("L", size, background)
    boxes = random_boxes(rng, 12 if spec.panoptic else 40, 640, 480)
    for box in boxes * ([spec.width / 640, spec.height / 480] * 2):
        shape, label = outline(rng, box), int(rng.integers(spec.classes))
        ImageDraw.Draw(truth).polygon(shape.ravel().tolist(), fill=label, outline=255)
        label = label if rng.random() < 0.8 else int(rng.integers(spec.classes))
        shaken = shape + rng.normal(0, 3, shape.shape)
        ImageDraw.Draw(guess).polygon(shaken.ravel().tolist(), fill=label)
    truth, guess = np.array(truth), np.array(guess)
    if spec.noise:
        speckled = rng.random(guess.shape) < spec.noise
        guess[speckled] = rng.integers(spec.classes, size=speckled.sum())
    return truth, guess


def as_segments(labels, rng):
    """Each class of an image becomes a segment with a colour of its own."""
    ids = np.append(rng.choice(2**24 - 1, 255, replace=False) + 1, 0)
    segments = [
        {"id": int(ids[label]), "category_id": label + 1, "iscrowd": 0, "area": area}
        for label, area in enumerate(np.bincount(labels.ravel())[:255].tolist())
        if area
    ]
    return np.uint8(np.column_stack([ids, ids >> 8, ids >> 16]))[labels], segments


def write(spec, out, rng):
    annotations = {"gt": [], "pred": []}
    for index in range(spec.images):
        for side, pixels in zip(annotations, draw(spec, rng), strict=True):
            name = f"{index:06}.png"
            if spec.panoptic:
                pixels, segments = as_segments(pixels, rng)
                annotations[side].append(
                    {"image_id": index, "file_name": name, "segments_info": segments}
                )
            (out / side).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(out / side / name)
    categories = [
        {"id": n + 1, "name": f"class {n}", "isthing": int(n < 80)} for n in range(spec.classes)
    ]
    images = [
        {"id": n, "file_name": f"{n:06}.jpg", "width": spec.width, "height": spec.height}
        for n in range(spec.images)
    ]
    for side, own in annotations.items() if spec.panoptic else ():
        document = {"images": images, "annotations": own, "categories": categories}
        (out / f"{side}.json").write_text(json.dumps(document))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write(WORKLOADS[arguments.name], arguments.out, np.random.default_rng(arguments.seed))
