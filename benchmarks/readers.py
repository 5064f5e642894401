"""How long each reader of labels takes, beside globox and supervision, and at ten times the size.

python benchmarks/readers.py [--images 5000] [--runs 5] [FORMAT ...]
"""

import argparse
import collections
import gc
import random
import re
import sys
import tempfile
import time
from pathlib import Path

import globox
import supervision
from folder_workloads import blank_jpeg

import detmetrics
from detmetrics.geometry.boxes import Boxes

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support import exports, more_exports

OBJECTS_PER_IMAGE = 7  # as in COCO
SIZE = 640, 480
Set, Dataset = globox.AnnotationSet, supervision.DetectionDataset

# For each format: its writer, and how globox and supervision read it, given the images' folder.
READERS = {
    "voc": (
        exports.voc,
        lambda p, _: Set.from_pascal_voc(p),
        lambda p, i: Dataset.from_pascal_voc(i, p),
    ),
    "yolo": (
        exports.yolo_gt,
        lambda p, i: Set.from_yolo_v5(p, image_folder=i),
        lambda p, i: Dataset.from_yolo(i, p, f"{p}/../../data.yaml"),
    ),
    "cvat": (exports.cvat, lambda p, _: Set.from_cvat(p), None),
    "labelme": (
        exports.labelme,
        lambda p, _: Set.from_labelme(p),
        lambda p, i: Dataset.from_labelme(i, p),
    ),
    "createml": (more_exports.create_ml, None, lambda p, i: Dataset.from_createml(i, p)),
    "via": (
        more_exports.via,
        lambda p, i: Set.from_via_json(p, label_key="label", image_folder=i),
        None,
    ),
    "csv": (exports.open_images, lambda p, i: Set.from_openimage(p, image_folder=i), None),
    "txt": (exports.text_gt, lambda p, _: Set.from_txt(p), None),
}
UNRIVALLED = (
    exports.label_studio, exports.dota, more_exports.label_studio_min, more_exports.bdd100k,
    more_exports.supervisely, more_exports.crowdhuman, more_exports.keras, more_exports.retinanet,
    more_exports.kitti, more_exports.visdrone, more_exports.cvat_video,
)  # fmt: skip
READERS |= {writer.__name__: (writer, None, None) for writer in UNRIVALLED}


class LargeScene(exports.Scene):
    def __init__(self, *_):
        self.by_image = collections.defaultdict(list)
        for item in self.objects:
            self.by_image[item.image].append(item)

    def on(self, image, items):
        return self.by_image[image]


def make_scene(count):
    rng, sizes = random.Random(0), {f"frame_{n:06}": SIZE for n in range(1, count + 1)}

    def item(image):
        x, y = rng.randrange(400), rng.randrange(300)
        box = x, y, x + rng.randrange(5, 240), y + rng.randrange(5, 180)
        return exports.Item(image, rng.choice(exports.CLASSES), box)

    objects = [
        item(image) for image in sizes for _ in range(rng.randrange(1, 2 * OBJECTS_PER_IMAGE))
    ]
    return LargeScene(sizes, objects, [])


def seconds(runs, read, *arguments):
    def once():
        gc.collect()
        start = time.perf_counter()
        read(*arguments)
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def ours(path, images):
    """To validated boxes, with the images' sizes wherever a peer reads those too."""
    splits = detmetrics.load_ground_truth(path, images=images).contents
    return splits.alone("", Boxes)


def race(name, scene, runs, with_peers):
    write, *peers = READERS[name]
    with tempfile.TemporaryDirectory() as folder:
        path, images = str(write(scene, Path(folder))), Path(folder, "pictures")
        images.mkdir()
        for image in scene.sizes if any(peers) else ():
            (images / f"{image}.jpg").write_bytes(blank_jpeg(*SIZE))
        if name == "csv":  # globox needs the suffix
            Path(path).write_text(re.sub(r"(?m)^frame_\d+", r"\g<0>.jpg", Path(path).read_text()))
        own = seconds(runs, ours, path, images if name in ("yolo", "csv") else None)
        return own, [
            seconds(runs, p, path, str(images)) if p and with_peers else None for p in peers
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(READERS))
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    exports.CLASSES[:] = more_exports.VISDRONE_CLASSES
    scene, large = make_scene(options.images), make_scene(10 * options.images)
    gc.freeze()
    print(
        "| Format | detmetrics | globox | supervision | At ten times the size |\n"
        + "| --- " * 5
        + "|"
    )
    for name in options.formats:
        own, peers = race(name, scene, options.runs, True)
        cells = [f"{peer:.3f} s, {peer / own:.1f}x" if peer else "" for peer in peers]
        growth = race(name, large, 2, False)[0] / own
        print(
            f"| {name} | {own:.3f} s | {' | '.join(cells)} | {growth:.1f} times as long |",
            flush=True,
        )


if __name__ == "__main__":
    main()
