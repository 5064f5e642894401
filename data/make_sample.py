"""Draw the sample: images of shapes, their ground truth, and two simulated detectors' output.

    python data/make_sample.py [FOLDER]

Needs Pillow and pycocotools. The masks come from pycocotools so that tests can rely on them.
"""

import json
import math
import random
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as rle

IMAGES, WIDTH, HEIGHT = 24, 320, 240
RADII = {"disc": [1] * 20, "square": [1] * 4, "triangle": [1] * 3, "star": [1, 0.5] * 5}
CLASS_IDS = {name: number for number, name in enumerate(RADII, 1)}
PANOPTIC_IMAGES, BACKGROUND_ID = 4, 5


class Shape(NamedTuple):
    name: str
    x: float
    y: float
    radius: float
    angle: float

    def polygon(self):
        radii = RADII[self.name]
        points = []
        for index, radius in enumerate(radii):
            angle = self.angle + 2 * math.pi * index / len(radii)
            points += [
                round(self.x + self.radius * radius * math.cos(angle), 1),
                round(self.y + self.radius * radius * math.sin(angle), 1),
            ]
        return points

    def box(self):
        xs, ys = self.polygon()[::2], self.polygon()[1::2]
        return [min(xs), min(ys), round(max(xs) - min(xs), 1), round(max(ys) - min(ys), 1)]

    def mask(self):
        return rle.frPyObjects([self.polygon()], HEIGHT, WIDTH)[0]


class Detector(NamedTuple):
    finds: float  # the share of objects
    confuses: float
    jitter: float  # in radii
    false_alarms: int  # at most, in each image


DETECTORS = {"a": Detector(0.85, 0.12, 0.09, 3), "b": Detector(0.95, 0.04, 0.05, 2)}


def random_shape(rng):
    radius = rng.choice([12, 18, 28, 40, 55, 75]) * rng.uniform(0.9, 1.1)
    x, y = rng.uniform(radius, WIDTH - radius), rng.uniform(radius, HEIGHT - radius)
    return Shape(rng.choice(list(RADII)), x, y, radius, rng.uniform(0, 2 * math.pi))


def scene(rng):
    shapes = []
    for shape in (random_shape(rng) for _ in range(rng.randint(5, 10))):
        if all(math.dist(shape[1:3], s[1:3]) > shape.radius + s.radius for s in shapes):
            shapes.append(shape)
    return shapes


def detect(rng, detector, shapes):
    """Scored shapes, best first."""
    found = []
    for shape in shapes:
        if rng.random() < detector.finds:
            dx, dy, growth = (rng.gauss(0, detector.jitter) * shape.radius for _ in range(3))
            name = rng.choice(list(RADII)) if rng.random() < detector.confuses else shape.name
            guess = Shape(name, shape.x + dx, shape.y + dy, shape.radius + growth, shape.angle)
            found.append((round(rng.betavariate(5, 2), 3), guess))
    for _ in range(rng.randint(0, detector.false_alarms)):
        found.append((round(rng.betavariate(2, 4), 3), random_shape(rng)))
    return sorted(found, reverse=True)


def picture(rng, shapes):
    image = Image.new("RGB", (WIDTH, HEIGHT), tuple(rng.randint(215, 245) for _ in "rgb"))
    for shape in shapes:
        colour = tuple(rng.randint(30, 190) for _ in "rgb")
        ImageDraw.Draw(image).polygon(shape.polygon(), fill=colour)
    return image


def label_map(shapes):
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for shape in shapes:
        labels[rle.decode(shape.mask()) > 0] = CLASS_IDS[shape.name]
    return Image.fromarray(labels)


def save_image(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, optimize=True)


def save_panoptic(shapes, path):
    """Later shapes cover earlier ones, and the background is stuff. Returns the annotation."""
    ids = np.ones((HEIGHT, WIDTH), np.uint8)
    for id_, shape in enumerate(shapes, 2):
        ids[rle.decode(shape.mask()) > 0] = id_
    save_image(Image.fromarray(np.dstack([ids, 0 * ids, 0 * ids])), path)
    categories = [BACKGROUND_ID, *(CLASS_IDS[shape.name] for shape in shapes)]
    segments = [{"id": id_, "category_id": categories[id_ - 1]} for id_ in np.unique(ids).tolist()]
    return {"image_id": int(path.stem), "file_name": path.name, "segments_info": segments}


def instance_image(shapes):
    """Each shape has its own number, whatever its class."""
    ids = np.zeros((HEIGHT, WIDTH), np.uint16)
    for id_, shape in enumerate(shapes, 1):
        ids[rle.decode(shape.mask()) > 0] = id_
    return Image.fromarray(ids)


def as_lines(records):
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"


def yolo_line(shape):
    x, y, width, height = shape.box()
    box = (x + width / 2) / WIDTH, (y + height / 2) / HEIGHT, width / WIDTH, height / HEIGHT
    return " ".join([str(list(CLASS_IDS).index(shape.name)), *(f"{value:g}" for value in box)])


def save_lines(lines, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def main(folder):
    rng = random.Random(7)
    images, annotations, results = [], [], {name: [] for name in DETECTORS}
    panoptic = {"gt": [], "pred": []}
    for image_id in range(1, IMAGES + 1):
        shapes, file_name = scene(rng), f"{image_id:03}.png"
        images.append({"id": image_id, "file_name": file_name, "width": WIDTH, "height": HEIGHT})
        save_image(picture(rng, shapes), folder / "images" / file_name)
        save_image(label_map(shapes), folder / "masks" / "gt" / file_name)
        save_lines(map(yolo_line, shapes), folder / "labels" / f"{image_id:03}.txt")
        for shape in shapes:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": CLASS_IDS[shape.name],
                    "bbox": shape.box(),
                    "area": int(rle.area(shape.mask())),
                    "iscrowd": 0,
                    "segmentation": [shape.polygon()],
                }
            )
        for name, detector in DETECTORS.items():
            found = detect(rng, detector, shapes)
            if name == "a":
                lines = [f"{yolo_line(shape)} {score}" for score, shape in found]
                save_lines(lines, folder / "predictions_a" / f"{image_id:03}.txt")
            confident = [shape for score, shape in reversed(found) if score >= 0.4]
            save_image(label_map(confident), folder / "masks" / f"pred_{name}" / file_name)
            if name == "b" and image_id <= PANOPTIC_IMAGES:
                for side, own in ("gt", shapes), ("pred", confident):
                    path = folder / "panoptic" / side / file_name
                    panoptic[side].append(save_panoptic(own, path))
                    save_image(instance_image(own), folder / "instances" / side / file_name)
            results[name] += [
                {
                    "image_id": image_id,
                    "category_id": CLASS_IDS[shape.name],
                    "bbox": shape.box(),
                    "score": score,
                    "segmentation": shape.mask() | {"counts": shape.mask()["counts"].decode()},
                }
                for score, shape in found
            ]
    save_lines(CLASS_IDS, folder / "classes.txt")
    categories = [{"id": number, "name": name} for name, number in CLASS_IDS.items()]
    lists = {"images": images, "categories": categories, "annotations": annotations}
    members = ",\n".join(f'"{key}": {as_lines(records)}' for key, records in lists.items())
    (folder / "gt.json").write_text(f"{{\n{members}\n}}\n")
    kinds = [category | {"isthing": 1} for category in categories]
    kinds.append({"id": BACKGROUND_ID, "name": "background", "isthing": 0})
    for side, records in panoptic.items():
        text = f'{{"categories": {as_lines(kinds)},\n"annotations": {as_lines(records)}}}\n'
        (folder / "panoptic" / f"{side}.json").write_text(text)
    corners = [
        r | {"bbox": [*r["bbox"][:2], *(round(sum(r["bbox"][n::2]), 2) for n in (0, 1))]}
        for r in results["a"]
    ]
    results["xyxy"] = [{key: r[key] for key in r if key != "segmentation"} for r in corners]
    for name, records in results.items():
        (folder / f"results_{name}.json").write_text(as_lines(records) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
