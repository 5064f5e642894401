"""One scene, saved as each tool saves it. Coordinates are exact in pixels and in fractions."""

import json
import random
from typing import NamedTuple

SIZES = [(512, 256), (256, 512), (512, 512)]  # width, height
CLASSES = ["traffic light", "cat", "bus 2", "ant"]


class Item(NamedTuple):
    image: str
    label: str
    box: tuple  # left, top, right, bottom
    score: float = 1


class Scene(NamedTuple):
    sizes: dict
    objects: list
    detections: list

    def on(self, image, items):
        return [item for item in items if item.image == image]

    def fractions(self, item):
        width, height = self.sizes[item.image]
        return [value / side for value, side in zip(item.box, [width, height] * 2, strict=True)]


def make_scene(seed=0, images=12):
    """The second image has no objects, and the third no detections."""
    rng = random.Random(seed)
    sizes = {f"shot.{number:02}": rng.choice(SIZES) for number in range(images)}
    objects, detections = [], []
    for number, (image, (width, height)) in enumerate(sizes.items()):
        for _ in range(8):
            across, down = rng.choice([12, 40, 120]), rng.choice([20, 64, 150])
            x = rng.choice([0, width - across - 8, rng.randrange(width - across - 8)])
            y = rng.choice([0, height - down, rng.randrange(height - down)])
            item = Item(image, rng.choice(CLASSES), (x, y, x + across, y + down))
            objects += [item] * (number != 1 and rng.random() < 0.8)
            for shift in rng.sample([0, 0.5, 2.25, 7.5], rng.randint(0, 2) * (number != 2)):
                box = x + shift, y, x + across + shift, y + down
                detections.append(item._replace(box=box, score=round(rng.random(), 6)))
    return Scene(sizes, objects, detections)


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def centred(box):
    return [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2, *xywh(box)[2:]]


def corners(box):
    left, top, right, bottom = box
    return [left, top, right, top, right, bottom, left, bottom]


def words(*values):
    return " ".join(map(str, values))


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


def per_image(scene, items, folder, line, head=""):
    folder.mkdir(parents=True, exist_ok=True)
    for image in scene.sizes:
        save(folder / f"{image}.txt", head + lines(map(line, scene.on(image, items))))
    return folder


def coco_lists(scene, image_ids, class_ids):
    images = [
        {"id": image_ids[name], "file_name": f"val/{name}.jpg", "width": width, "height": height}
        for name, (width, height) in scene.sizes.items()
    ]
    categories = [{"id": id_, "name": name} for name, id_ in class_ids.items()]
    return {"images": images, "categories": categories}


def coco_records(items, image_ids, class_ids):
    return [
        {
            "id": number,
            "image_id": image_ids[item.image],
            "category_id": class_ids[item.label],
            "bbox": xywh(item.box),
            "area": xywh(item.box)[2] * xywh(item.box)[3],
            "iscrowd": 0,
            "score": item.score,
        }
        for number, item in enumerate(items, 1)
    ]


def as_coco(scene):
    """Ground truth and results that pycocotools can score."""
    ids = {n: i for i, n in enumerate(scene.sizes, 1)}, {n: 2 * i for i, n in enumerate(CLASSES, 1)}
    gt = coco_lists(scene, *ids) | {"annotations": coco_records(scene.objects, *ids)}
    return gt, coco_records(scene.detections, *ids)


def sizes_csv(scene, folder):
    rows = [f"{name}.jpg,{width},{height}" for name, (width, height) in scene.sizes.items()]
    return save(folder / "sizes.csv", lines(["image,width,height", *rows]))


def coco_gt(scene, folder):
    return save(folder / "gt.json", as_coco(scene)[0])


def voc(scene, folder):
    for image, (width, height) in scene.sizes.items():
        objects = [
            f"<object><name>{item.label}</name><difficult>0</difficult>"
            "<part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax>"
            "<ymax>5</ymax></bndbox></part>\n<bndbox><ymin>{1}</ymin><xmin>{0}.0</xmin>"
            "<xmax>{2}</xmax><ymax>{3}</ymax></bndbox></object>".format(*item.box)
            for item in scene.on(image, scene.objects)
        ]
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        head = f"<annotation><filename>stale-{image}.jpg</filename><!-- a remark -->{size}"
        save(folder / "Annotations" / f"{image}.xml", lines([head, *objects, "</annotation>"]))
    return folder / "Annotations"


def cvat(scene, folder):
    body = ["<annotations><version>1.1</version>"]
    for image, (width, height) in scene.sizes.items():
        body.append(f'<image name="{image}.png" width="{width}" height="{height}"><tag label="x"/>')
        body += [
            '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(item.label, *item.box)
            for item in scene.on(image, scene.objects)
        ]
        body.append("</image>")
    return save(folder / "annotations.xml", lines([*body, "</annotations>"]))


def labelme(scene, folder):
    for image, (width, height) in scene.sizes.items():
        shapes = [
            {"label": item.label, "points": [item.box[2:], item.box[:2]], "shape_type": "rectangle"}
            for item in scene.on(image, scene.objects)
        ]
        document = {
            "shapes": shapes,
            "imagePath": f"{image}.jpg",
            "imageWidth": width,
            "imageHeight": height,
        }
        save(folder / "labelme" / f"{image}.json", document)
    return folder / "labelme"


def label_studio(scene, folder):
    def region(item):
        percentages = (100 * value for value in xywh(scene.fractions(item)))
        value = dict(zip(["x", "y", "width", "height"], percentages, strict=True))
        width, height = scene.sizes[item.image]
        return {
            "type": "rectanglelabels",
            "value": value | {"rectanglelabels": [item.label]},
            "original_width": width,
            "original_height": height,
        }

    tasks = [
        {
            "annotations": [{"result": list(map(region, scene.on(image, scene.objects)))}],
            "data": {"image": f"/data/upload/3/0a1b2c3d-{image}.jpg"},
        }
        for image in scene.sizes
    ]
    return save(folder / "project.json", tasks)


def open_images(scene, folder):
    rows = [
        "{0},x,{1},1,{2},{4},{3},{5},0".format(item.image, item.label, *scene.fractions(item))
        for item in scene.objects
    ]
    header = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf"
    return save(folder / "boxes.csv", lines([header, *rows]))


def yolo_gt(scene, folder, region=centred):
    def line(item):
        return words(CLASSES.index(item.label), *region(scene.fractions(item)))

    save(folder / "data.yaml", f"val: images/val\nnames: {CLASSES}\n")
    return per_image(scene, scene.objects, folder / "labels" / "val", line)


def yolo_outlines(scene, folder):
    return yolo_gt(scene, folder, corners)


def dota(scene, folder):
    def line(item):
        return words(*corners(item.box), item.label, 0)

    head = "imagesource:GoogleEarth\ngsd:0.146\n"
    return per_image(scene, scene.objects, folder / "labelTxt", line, head)


def text_gt(scene, folder):
    return per_image(scene, scene.objects, folder / "gt", lambda item: words(item.label, *item.box))


def coco_dataset(scene, folder):
    """Numbered in its own way, as a converter does it."""
    ids = (
        {n: i for i, n in enumerate(reversed(scene.sizes))},
        {n: 3 - i for i, n in enumerate(CLASSES)},
    )
    records = coco_records(scene.detections, *ids)
    return save(folder / "found.json", coco_lists(scene, *ids) | {"annotations": records})


def ultralytics(scene, folder, first=1):
    ids = {name: name for name in scene.sizes}, {n: i for i, n in enumerate(CLASSES, first)}
    return save(folder / "predictions.json", coco_records(scene.detections, *ids))


def yolo_predictions(scene, folder, region=centred):
    def line(item):
        return words(CLASSES.index(item.label), *region(scene.fractions(item)), item.score)

    return per_image(scene, scene.detections, folder / "labels", line)


def text_predictions(scene, folder, region=tuple):
    def line(item):
        return words(item.label, item.score, *region(item.box))

    return per_image(scene, scene.detections, folder / "found", line)


def devkit(scene, folder, prefix="comp4_det_test_", region=tuple):
    for label in CLASSES:
        own = [item for item in scene.detections if item.label == label]
        rows = [words(item.image, item.score, *region(item.box)) for item in own]
        save(folder / "results" / f"{prefix}{label}.txt", lines(rows))
    return folder / "results"


def dota_devkit(scene, folder):
    return devkit(scene, folder, "Task1_", corners)


def csv_predictions(scene, folder, header="xmin,ymin,xmax,ymax", region=tuple):
    rows = [
        ",".join(map(str, [*region(item.box), item.score, f"{item.image}.jpg", item.label]))
        for item in scene.detections
    ]
    return save(folder / "found.csv", lines([f"{header},confidence,file_name,name", *rows]))


GROUND_TRUTH = [
    coco_gt, voc, cvat, labelme, label_studio, open_images, yolo_gt, yolo_outlines, dota, text_gt,
]  # fmt: skip
PREDICTIONS = [
    coco_dataset, ultralytics, yolo_predictions, text_predictions, devkit, dota_devkit,
    csv_predictions,
]  # fmt: skip
