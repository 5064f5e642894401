"""Random scenes of several kinds, and every convention in which either side may be written.

A writer returns its path, and the options that say truly what a refusal may ask about it.
"""

import random
from functools import partial

from tests.support import exports, more_exports
from tests.support.exports import CLASSES, SIZES, Item, Scene, lines, per_image, save, words

REGIONS = {"xyxy": tuple, "xywh": exports.xywh, "cxcywh": exports.centred}
OBJECTS = ("small", "large", "centred")
MODELS = {"strong": (0.03, 0.9, 0.95, 1), "weak": (0.12, 0.6, 0.6, 4)}  # error, recall, class, junk


def random_scene(seed, objects, model):
    """Coordinates are quarters of a pixel, and so exact as fractions too."""
    rng, (error, recall, right_class, junk) = random.Random(seed), MODELS[model]
    sizes = {f"{n:04}": rng.choice(SIZES) for n in range(1, rng.choice([4, 8, 25]) + 1)}
    classes = rng.sample(CLASSES, rng.randint(min(2, len(CLASSES)), len(CLASSES)))
    truth, found = [], []
    for image, size in sizes.items():
        for _ in range(1 if objects == "centred" else rng.randint(1, 5)):
            truth.append(item := Item(image, rng.choice(classes), _box(rng, objects, size)))
            if rng.random() < recall:
                label = item.label if rng.random() < right_class else rng.choice(classes)
                box = _jittered(rng, item.box, error, size)
                found.append(Item(image, label, box, round(rng.uniform(0.2, 1), 7)))
        for _ in range(rng.randint(1, junk)):
            box = _box(rng, rng.choice([objects, "small"]), size)
            found.append(Item(image, rng.choice(classes), box, round(rng.uniform(0, 0.6), 7)))
    return Scene(sizes, truth, found)


def _box(rng, objects, size):
    shares = {"small": (0.03, 0.12), "large": (0.3, 0.8), "centred": (0.35, 0.7)}[objects]
    sides = [round(rng.uniform(*shares) * length) for length in size]
    places = (0.4, 0.6) if objects == "centred" else (0, 1)
    x, y = (round(rng.uniform(*places) * (a - b)) for a, b in zip(size, sides, strict=True))
    return x, y, x + sides[0], y + sides[1]


def _jittered(rng, box, error, size):
    moved = (
        v + rng.gauss(0, error * side)
        for v, side in zip(box, exports.xywh(box)[2:] * 2, strict=True)
    )
    x, y, right, bottom = (
        min(max(round(4 * v) / 4, 0), side) for v, side in zip(moved, size * 2, strict=True)
    )
    return min(x, right), min(y, bottom), max(x, right), max(y, bottom)


def _pose(count, numbers):
    def region(box):
        rng = random.Random(str(box))
        x, y, width, height = exports.xywh(box)
        points = ([x + rng.random() * width, y + rng.random() * height, 1] for _ in range(count))
        return [*exports.centred(box), *(value for point in points for value in point[:numbers])]

    return region


def _octagon(box):
    (left, top, right, bottom), (_, _, width, height) = box, exports.xywh(box)
    xs = [left + width / 4, right - width / 4, right, right]
    ys = [top, top, top + height / 4, bottom - height / 4]
    turned = ((left + right - x, top + bottom - y) for x, y in zip(xs, ys, strict=True))
    return [value for point in (*zip(xs, ys, strict=True), *turned) for value in point]


def _text(scene, folder, scored, how):
    box_format, relative, numbered, score_last = how

    def line(item):
        box = REGIONS[box_format](scene.fractions(item) if relative else item.box)
        score = [item.score] if scored else []
        numbers = [*box, *score] if score_last else [*score, *box]
        return words(CLASSES.index(item.label) if numbered else item.label, *numbers)

    path = per_image(scene, scene.detections if scored else scene.objects, folder / "text", line)
    if not scored:
        return path, {"gt_box_format": box_format}
    return path, {"pred_box_format": box_format, "score_place": "last" if score_last else "first"}


def _table(scene, folder, scored, box_format):
    items = scene.detections if scored else scene.objects
    rows = [
        ",".join(map(str, [i.image, i.label, i.score, *REGIONS[box_format](i.box)])) for i in items
    ]
    path = save(folder / "boxes.csv", lines(["image,label,score,x,y,w,h", *rows]))
    return path, {"pred_box_format" if scored else "gt_box_format": box_format}


def _yolo(scene, folder, scored, region, shape=None):
    path = (exports.yolo_predictions if scored else exports.yolo_gt)(scene, folder, region)
    if shape is None:
        told = {"pred_format": "yolo", "pred_box_format": "cxcywh", "score_place": "last"}
        return path, told if scored else {"gt_format": "yolo", "gt_box_format": "cxcywh"}
    declared = save(folder / "poses.yaml", f"kpt_shape: {list(shape)}\nnames: {CLASSES}\n")
    return path, {"classes" if scored else "gt_classes": declared}


def _one_of_three_splits(scene, folder, split):
    """They all number their images alike."""
    rng = random.Random(str(scene.objects))

    def line(item, name):
        if name != split:
            item = item._replace(box=_box(rng, rng.choice(OBJECTS), scene.sizes[item.image]))
        return words(CLASSES.index(item.label), *exports.centred(scene.fractions(item)))

    for name in "train", "val", "test":
        per_image(scene, scene.objects, folder / "labels" / name, partial(line, name=name))
    text = f"train: images/train\nval: images/val\ntest: images/test\nnames: {CLASSES}\n"
    return save(folder / "parts.yaml", text), {"split": split, "gt_box_format": "cxcywh"}


def _ultralytics(scene, folder, first):
    return exports.ultralytics(scene, folder, first), {"first_class_id": first}


def _plain(scene, folder, writer):
    return writer(scene, folder), {}


def of_tool(scene, folder, writer, scored=False):
    """Some are tables, which leave the layout of their boxes open."""
    path = writer(scene, folder, scored=True) if scored else writer(scene, folder)
    is_open = writer.__name__ in ("retinanet", "headless", "other_headings")
    answers = {"pred_box_format" if scored else "gt_box_format": "xyxy"} if is_open else {}
    if writer is more_exports.makesense:
        answers = {"gt_box_format": "xywh"}
    if writer is more_exports.headless:
        header = f"image,class,{'score,' * scored}xmin,ymin,xmax,ymax\n"
        save(path.with_name("headed.csv"), header + path.read_text())
    if writer is more_exports.other_headings:
        save(path.with_name("headed.csv"), path.read_text().replace("cell_type", "class"))
    return path, answers


def _either_side(scored):
    writers = {
        f"table of {box_format}": partial(_table, scored=scored, box_format=box_format)
        for box_format in ("xywh", "cxcywh")
    }
    for name, region in (
        ("boxes", exports.centred),
        ("corners", exports.corners),
        ("outlines", _octagon),
    ):
        writers[f"yolo {name}"] = partial(_yolo, scored=scored, region=region)
    for shape in (1, 2), (4, 2), (4, 3), (12, 2), (17, 3):
        writers[f"poses {shape}"] = partial(_yolo, scored=scored, region=_pose(*shape), shape=shape)
    for box_format in REGIONS:
        for relative, numbered in (False, False), (False, True), (True, False), (True, True):
            for last in (False, True) if scored else (False,):
                if scored or not (relative and numbered):  # such labels are YOLO's
                    how = box_format, relative, numbered, last
                    writers[f"text {how}"] = partial(_text, scored=scored, how=how)
    return writers


GT_WRITERS = {
    **{w.__name__: partial(_plain, writer=w) for w in exports.GROUND_TRUTH[:6]},
    "dota": partial(_plain, writer=exports.dota),
    **{split: partial(_one_of_three_splits, split=split) for split in ("val", "test")},
    **_either_side(scored=False),
    **{w.__name__: partial(of_tool, writer=w) for w in more_exports.GROUND_TRUTH},
}
PREDICTION_WRITERS = {
    **{
        w.__name__: partial(_plain, writer=w)
        for w in (exports.coco_dataset, exports.devkit, exports.csv_predictions)
    },
    **{f"ultralytics from {first}": partial(_ultralytics, first=first) for first in (0, 1)},
    **_either_side(scored=True),
    **{w.__name__: partial(of_tool, writer=w, scored=True) for w in more_exports.PREDICTIONS},
}
