"""The same scene in the formats of further tools and benchmarks. `scored` writes its detections."""

import csv
import io
import json

from tests.support import exports
from tests.support.exports import CLASSES, centred, lines, per_image, save, words, xywh

VISDRONE_CLASSES = [
    "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus",
    "motor",
]  # fmt: skip


def _by_image(scene, scored):
    items = scene.detections if scored else scene.objects
    return [(image, scene.on(image, items)) for image in scene.sizes]


def _named(keys, values):
    return dict(zip(keys.split(), values, strict=True))


def _last_pixel(box):
    return [*box[:2], box[2] - 1, box[3] - 1]


def _commas(*values):
    return ",".join(map(str, values))


def create_ml(scene, folder, scored=False):
    def box(item):
        record = {"label": item.label, "coordinates": _named("x y width height", centred(item.box))}
        return record | ({"confidence": item.score} if scored else {})

    entries = [
        {"image": f"{image}.jpg", "annotations": list(map(box, own))}
        for image, own in _by_image(scene, scored)
    ]
    return save(folder / "_annotations.createml.json", entries)


def bdd100k(scene, folder, scored=False):
    def label(item):
        record = {"category": item.label, "box2d": _named("x1 y1 x2 y2", _last_pixel(item.box))}
        return record | ({"score": item.score} if scored else {"attributes": {"crowd": False}})

    frames = [
        {"name": f"{image}.jpg", "labels": list(map(label, own)) or None}
        for image, own in _by_image(scene, scored)
    ]
    return save(folder / "det_val.json", frames)


def bdd100k_2018(scene, folder, scored=True):
    results = [
        _named(
            "name timestamp category bbox score",
            [i.image, 1000, i.label, _last_pixel(i.box), i.score],
        )
        for i in scene.detections
    ]
    return save(folder / "det_2018.json", results)


def _via_region(item):
    shape = {"name": "rect"} | _named("x y width height", xywh(item.box))
    return {"shape_attributes": shape, "region_attributes": {"label": item.label}}


def via(scene, folder):
    entries = {
        f"{image}.jpg99": {
            "filename": f"{image}.jpg",
            "size": 99,
            "regions": list(map(_via_region, own)),
            "file_attributes": {},
        }
        for image, own in _by_image(scene, False)
    }
    return save(folder / "via_region_data.json", entries)


def via_table(scene, folder):
    writer = csv.writer(text := io.StringIO())
    head = "filename file_size file_attributes region_count region_id region_shape_attributes"
    writer.writerow([*head.split(), "region_attributes"])
    for image, own in _by_image(scene, False):
        regions = [_via_region(item).values() for item in own] or [({}, {})]
        for number, cells in enumerate(regions):
            writer.writerow([f"{image}.jpg", 99, "{}", len(own), number, *map(json.dumps, cells)])
    return save(folder / "via_export.csv", text.getvalue())


def supervisely(scene, folder, scored=False):
    def shape(item):
        box = _last_pixel(item.box)
        return {
            "geometryType": "rectangle",
            "tags": [{"name": "confidence", "value": item.score}] * scored,
            "classTitle": item.label,
            "points": {"exterior": [box[:2], box[2:]], "interior": []},
        }

    save(
        folder / "project" / "meta.json",
        {"classes": [{"title": name} for name in CLASSES], "tags": []},
    )
    for image, own in _by_image(scene, scored):
        size = _named("width height", scene.sizes[image])
        document = {"tags": [], "size": size, "objects": list(map(shape, own))}
        save(folder / "project" / "ds0" / "ann" / f"{image}.jpg.json", document)
    return folder / "project"


def label_studio_min(scene, folder):
    def region(item):
        percentages = (100 * value for value in xywh(scene.fractions(item)))
        size = _named("original_width original_height", scene.sizes[item.image])
        return _named("x y width height", percentages) | {"rectanglelabels": [item.label]} | size

    records = [
        {"image": f"/data/upload/3/0a1b2c3d-{image}.jpg", "id": number, "annotation_id": number}
        | ({"label": list(map(region, own))} if own else {})
        for number, (image, own) in enumerate(_by_image(scene, False))
    ]
    return save(folder / "project-min.json", records)


def label_studio_yolo(scene, folder):
    labels = exports.yolo_gt(scene, folder / "scratch")
    for number, path in enumerate(sorted(labels.iterdir())):
        prefix = f"{number:08}__" if number % 2 else f"{number:07}a__0a1b2c3d-"
        save(folder / "export" / "labels" / f"{prefix}{path.name}", path.read_text())
    save(folder / "export" / "notes.json", {"categories": [], "info": {}})
    return save(folder / "export" / "classes.txt", lines(CLASSES)).parent


def keras(scene, folder):
    rows = [
        words(f"my data/{image}.jpg", *(_commas(*i.box, CLASSES.index(i.label)) for i in own))
        for image, own in _by_image(scene, False)
    ]
    save(folder / "valid" / "_classes.txt", "\n".join(CLASSES))
    return save(folder / "valid" / "_annotations.txt", lines(rows))


def retinanet(scene, folder, scored=False):
    rows = [
        row
        for image, own in _by_image(scene, scored)
        for row in [_commas(f"{image}.jpg", *i.box, i.label, *[i.score] * scored) for i in own]
        or [f"{image}.jpg,,,,,"] * (not scored)
    ]
    return save(folder / "_annotations.csv", lines(rows))


def headless(scene, folder, scored=False):
    items = scene.detections if scored else scene.objects
    rows = [
        _commas(f"{i.image}.jpg", CLASSES.index(i.label), *[i.score] * scored, *map(float, i.box))
        for i in items
    ]
    return save(folder / "rows.csv", lines(rows))


def makesense(scene, folder):
    rows = [
        _commas(i.label, *xywh(i.box), f"{i.image}.jpg", *scene.sizes[i.image])
        for i in scene.objects
    ]
    return save(folder / "labels_project.csv", lines(rows))


def other_headings(scene, folder):
    rows = [
        _commas(i.image, "lab", i.label, f'"{list(i.box)}"', n) for n, i in enumerate(scene.objects)
    ]
    return save(folder / "cells.csv", lines(["image,source,cell_type,bbox,number", *rows]))


def kitti(scene, folder, scored=False):
    def line(item):
        about_3d = 1.5, 1.6, 3.7, -3, 1.7, 12.4, -1.3
        name = item.label.replace(" ", "_")
        return words(name, 0.0, 0, -1.2, *item.box, *about_3d, *[item.score] * scored)

    return per_image(scene, scene.detections if scored else scene.objects, folder / "label_2", line)


def darknet(scene, folder, scored=True):
    def found(item):
        box = _named("center_x center_y width height", centred(scene.fractions(item)))
        named = {"class_id": CLASSES.index(item.label), "name": item.label}
        return named | {"relative_coordinates": box, "confidence": item.score}

    frames = [
        f'{{\n "frame_id":{number}, \n "filename":"data\\new\\{image}.jpg", \n "objects": '
        f"{json.dumps(list(map(found, own)))} \n}}"
        for number, (image, own) in enumerate(_by_image(scene, True), 1)
    ]
    return save(folder / "result.json", "[\n" + ", \n".join(frames) + "\n]")


def mmdetection(scene, folder, scored=True):
    for image, own in _by_image(scene, True):
        columns = (
            [CLASSES.index(i.label) for i in own],
            [i.score for i in own],
            [i.box for i in own],
        )
        save(folder / "preds" / f"{image}.json", _named("labels scores bboxes", columns))
    return folder


def crowdhuman(scene, folder, scored=False):
    def box(item):
        labelled = {"tag": item.label, "fbox": xywh(item.box), "vbox": [0, 0, 1, 1], "extra": {}}
        return {"box": xywh(item.box), "score": item.score} if scored else labelled

    entries = [
        json.dumps({"ID": image, "dtboxes" if scored else "gtboxes": list(map(box, own))})
        for image, own in _by_image(scene, scored)
    ]
    return save(folder / "annotation_val.odgt", lines(entries))


def visdrone(scene, folder, scored=False):
    def line(item):
        category = VISDRONE_CLASSES.index(item.label) + 1
        return _commas(*xywh(item.box), item.score, category, *[-1 if scored else 0] * 2)

    return per_image(scene, scene.detections if scored else scene.objects, folder / "drone", line)


def cvat_video(scene, folder):
    """Of a scene whose images are called frame_000001 and so on. Each object is a track."""
    body = [f"<annotations><meta><task><size>{len(scene.sizes)}</size><start_frame>1</start_frame>"]
    body.append("</task></meta>")
    for item in scene.objects:
        frame, box = int(item.image[-6:]), 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*item.box)
        body.append(f'<track label="{item.label}"><box frame="{frame}" outside="0" {box}/>')
        body.append(f'<box frame="{frame + 1}" outside="1" {box}/></track>')
    return save(folder / "annotations.xml", lines([*body, "</annotations>"]))


def xywhr(scene, folder, scored=False):
    def line(item):
        return words(item.label, *centred(item.box), 0, *[item.score] * scored)

    return per_image(scene, scene.detections if scored else scene.objects, folder / "turned", line)


GROUND_TRUTH = [
    create_ml, bdd100k, via, via_table, supervisely, label_studio_min, label_studio_yolo, keras,
    retinanet, headless, other_headings, kitti, crowdhuman, makesense,
]  # fmt: skip
PREDICTIONS = [
    create_ml,
    bdd100k,
    bdd100k_2018,
    supervisely,
    retinanet,
    headless,
    kitti,
    darknet,
    mmdetection,
]
