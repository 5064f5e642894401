"""What the formats of tools and benchmarks have besides plain boxes."""

import base64
import io
import json
import math
import random
import zlib
from typing import get_args

import numpy as np
import pytest
import shapely
import shapely.affinity
from PIL import Image
from pycocotools import mask as coco_mask

from detmetrics import InputError
from detmetrics.formats.options import GtFormat, PredFormat
from detmetrics.formats.table import FORMATS, GT, PREDICTIONS
from tests.support import exports, more_exports
from tests.support.exports import lines, make_scene, save, words
from tests.support.oracle import codes, pycocotools, quietly, with_minus_one
from tests.support.scenes import ROOT

HEADER = "image,class,score,xmin,ymin,xmax,ymax"
SIDE = 40


def test_the_options_and_the_docs_list_every_format():
    page = (ROOT / "docs" / "formats.md").read_text("utf-8")
    for side, names in (GT, GtFormat), (PREDICTIONS, PredFormat):
        listed = {name for name, each in FORMATS.items() if side in each.sides}
        assert set(get_args(names)) - {"coco", "ultralytics"} == listed
        assert all(f"`{name}`" in page for name in listed)


def kitti_line(name, box):
    return words(name, 0, 0, 0, *box, *[1] * 7)


REGIONS = {  # a car, a van, and a region from 200, 0 to 400, 200
    "a.txt": lines([
        kitti_line("car", (0, 0, 50, 50)),
        kitti_line("van", (60, 0, 110, 50)),
        kitti_line("DontCare", (200, 0, 400, 200)),
    ]),
    "a.TXT": "0,0,50,50,1,4,0,0,\n60,0,50,50,1,5,0,0\n200,0,99,99,0,0,0,0\n300,0,99,99,1,11,0,0\n",
    "a.tsv": "image kind x1 y1 x2 y2\na car 0 0 50 50\na van 60 0 110 50\na DontCare 200 0 400 200",
    "a.csv": "a.jpg,0,0,50,50,car\na.jpg,60,0,110,50,van\na.jpg,200,0,400,200,ignored regions\n",
    "a.odgt": json.dumps({"ID": "a", "gtboxes": [
        {"tag": "car", "fbox": [0, 0, 50, 50]},
        {"tag": "van", "fbox": [60, 0, 50, 50], "head_attr": {"ignore": 1}},
        {"tag": "mask", "fbox": [200, 0, 100, 200]},
        {"tag": "car", "fbox": [300, 0, 100, 200], "extra": {"ignore": 1}},
    ]}),
}  # fmt: skip


@pytest.mark.parametrize("name", REGIONS)
def test_regions_excuse_detections_of_any_class(tmp_path, name):
    rows = [
        "car,0.9,210,10,240,40",
        "van,0.9,310,10,340,40",
        "car,0.8,0,0,50,50",
        "van,0.8,60,0,110,50",
    ]
    rows.append("van,0.85,500,10,540,40")  # outside the region, and so false
    found = save(tmp_path / "found.csv", lines([HEADER, *(f"a.jpg,{row}" for row in rows)]))
    result = quietly(save(tmp_path / "gt" / name, REGIONS[name]).parent, found)
    scored = {row["name"]: row["AP"] for row in result.per_class if row["objects"]}
    assert scored == pytest.approx({"car": 1, "van": 0.5})
    assert ("other-protocol" in codes(result)) == (not name.endswith("sv"))
    assert result.inputs["ground_truth"]["ignored"]["regions"] in (1, 2)


def test_the_crowds_of_bdd100k(tmp_path):
    def label(name, x, **more):
        return {"category": name, "box2d": {"x1": x, "y1": 0, "x2": x + 49, "y2": 49}, **more}

    labels = [
        label("car", 0),
        label("other vehicle", 100),
        label("car", 200, attributes={"crowd": True}),
    ]
    gt = save(
        tmp_path / "gt.json",
        {"frames": [{"name": "a.jpg", "labels": [*labels, {"category": "lane"}]}]},
    )
    rows = [
        f"a.jpg,car,{score},{x},0,{x + 50},50" for x, score in ((0, 0.5), (100, 0.9), (200, 0.9))
    ]
    result = quietly(gt, save(tmp_path / "found.csv", lines([HEADER, *rows])))
    assert (result.metrics["AP"], result.per_class[0]["objects"]) == (pytest.approx(1), 1)
    assert result.inputs["ground_truth"]["left_out"] == {"points_and_lines": 1}


def png(pixels, mode):
    image = Image.fromarray(pixels.astype(np.uint8))
    image.convert(mode).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def painted_in_cvat(pixels, x, y):
    changes = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
    runs = ", ".join(map(str, np.diff([0, *changes, pixels.size])))
    height, width = pixels.shape
    mask = (
        f'<mask label="cat" rle="{runs}" left="{x}" top="{y}" width="{width}" height="{height}"/>'
    )
    return (
        f'<annotations><image name="a" width="{SIDE}" height="{SIDE}">{mask}</image></annotations>'
    )


def painted_in_labelme(pixels, x, y):
    corners = [[x, y], [x + pixels.shape[1] - 1, y + pixels.shape[0] - 1]]
    shape = {
        "label": "cat",
        "shape_type": "mask",
        "points": corners,
        "mask": base64.b64encode(png(pixels, "L")).decode(),
    }
    return {"shapes": [shape], "imageWidth": SIDE, "imageHeight": SIDE}


def in_supervisely(kind, **shape):
    return {
        "size": {"width": SIDE, "height": SIDE},
        "objects": [{"classTitle": "cat", "geometryType": kind, **shape}],
    }


def painted_in_supervisely(pixels, x, y):
    data = base64.b64encode(zlib.compress(png(pixels, "P"))).decode()
    return in_supervisely("bitmap", bitmap={"origin": [x, y], "data": data})


def iou_with(gt, pixels):
    rle = coco_mask.encode(np.asfortranarray(pixels, np.uint8))
    results = [{"image_id": "a", "category_id": "cat", "score": 1, "segmentation": rle}]
    return quietly(gt, results, "segm").matches().ious.tolist()


@pytest.mark.parametrize("paint", [painted_in_cvat, painted_in_labelme, painted_in_supervisely])
def test_painted_masks_keep_every_pixel(tmp_path, paint):
    rng = np.random.default_rng(0)
    for x, y, height, width in (0, 0, 9, 5), (7, 3, 20, 31), (30, 35, 5, 10), (39, 0, 40, 1):
        whole, pixels = np.zeros((SIDE, SIDE), bool), rng.random((height, width)) < 0.6
        whole[y : y + height, x : x + width] = pixels
        assert iou_with(save(tmp_path / "a", paint(pixels, x, y)), whole) == [1]


def test_holes_of_a_polygon(tmp_path):
    rings = [
        np.reshape(exports.corners(box), (4, 2)).tolist()
        for box in ((2, 3, 38, 37), (5, 20, 15, 30), (21, 6, 33, 13))
    ]
    gt = save(
        tmp_path / "a.json",
        in_supervisely("polygon", points={"exterior": rings[0], "interior": rings[1:]}),
    )
    whole = np.zeros((SIDE, SIDE), bool)
    whole[3:37, 2:38] = True
    whole[20:30, 5:15] = whole[6:13, 21:33] = False
    assert iou_with(gt, whole) == [1]


def turned(x, y, width, height, degrees):
    """Clockwise on the screen."""
    box = shapely.box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return shapely.affinity.rotate(box, degrees)


@pytest.mark.parametrize(
    "how", ["radians", "degrees", "anticlockwise", "detectron2", "cvat", "supervisely"]
)
def test_boxes_with_an_angle(tmp_path, how):
    rng = random.Random(how)
    boxes = [
        (60 + 100 * n, 90, 80, 20, rng.choice([-1, 1]) * rng.uniform(20, 70)) for n in range(12)
    ]
    moved = [turned(x + 1, y + 1, *rest) for x, y, *rest in boxes]
    coco = {"images": [{"id": "a"}], "categories": [{"id": "ship"}]}
    about = {"image_id": "a", "category_id": "ship"}
    if how == "detectron2":
        gt = coco | {"annotations": [about | {"bbox": [*box[:4], -box[4]]} for box in boxes]}
    elif how == "cvat":
        own = [
            {"bbox": [x - w / 2, y - h / 2, w, h], "attributes": {"rotation": a % 360}}
            for x, y, w, h, a in boxes
        ]
        gt = save(tmp_path / "gt.json", coco | {"annotations": [about | each for each in own]})
    elif how == "supervisely":
        own = [
            {
                "points": [[x - w / 2, y - h / 2], [x + w / 2 - 1, y + h / 2 - 1]],
                "angle": math.radians(a),
            }
            for x, y, w, h, a in boxes
        ]
        objects = [{"classTitle": "ship", "geometryType": "oriented_bbox"} | each for each in own]
        gt = save(tmp_path / "a.json", {"size": {"width": 1300, "height": 200}, "objects": objects})
    else:
        scale = {"radians": math.pi / 180, "degrees": 1, "anticlockwise": -1}[how]
        gt = save(
            tmp_path / "gt" / "a.txt", lines(words("ship", *b[:4], scale * b[4]) for b in boxes)
        ).parent
    rows = (words("ship", 0.5, *np.ravel(each.exterior.coords[:4])) for each in moved)
    result = quietly(gt, save(tmp_path / "found" / "a.txt", lines(rows)).parent, "obb")
    pairs = zip((turned(*box) for box in boxes), moved, strict=True)
    assert result.matches().ious == pytest.approx([(a & b).area / (a | b).area for a, b in pairs])


def test_five_numbers_that_could_be_radians():
    results = [{"image_id": 1, "category_id": 1, "bbox": [9, 9, 8, 2, 0.6], "score": 1}]
    gt = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": []}
    with pytest.raises(InputError, match="could be radians"):
        quietly(gt, results, "obb")


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize(
    ("count", "size", "declared"), [(17, 3, False), (17, 3, True), (5, 2, True)]
)
def test_the_keypoints_of_yolo_poses(tmp_path, count, size, declared, tracked):
    rng, scene, sigmas = np.random.default_rng(count), make_scene(3, 6), [0.05] * count
    gt, _ = exports.as_coco(scene)
    results, labels, found = [], {}, {}
    for number, (item, record) in enumerate(zip(scene.objects, gt["annotations"], strict=True), 1):
        corner, sides, extent = np.array(item.box[:2]), record["bbox"][2:], scene.sizes[item.image]
        points, flags = corner + rng.random((count, 2)) * sides, rng.choice([0, 1, 2, 2], count)
        flags[0], guess = 2, points + rng.normal(0, 0.03, (count, 2)) * sides
        start = exports.CLASSES.index(item.label), *exports.centred(scene.fractions(item))
        written = np.column_stack([np.where(flags[:, None], points / extent, -1), flags])[:, :size]
        labels.setdefault(item.image, []).append(words(*start, *written.ravel()))
        written, score = (
            np.column_stack([guess / extent, rng.random(count)])[:, :size],
            rng.random(),
        )
        found.setdefault(item.image, []).append(
            words(*start, *written.ravel(), score, *[number] * tracked)
        )
        results.append(
            record | {"keypoints": np.column_stack([guess, flags]).ravel().tolist(), "score": score}
        )
        record |= {
            "keypoints": np.column_stack([points, flags]).ravel().tolist(),
            "num_keypoints": 1,
        }
        record["area"] *= 0.53
    for folder, side in ("labels", labels), ("run", found):
        for image, own in side.items():
            save(tmp_path / folder / f"{image}.txt", lines(own))
    settings = {"val": "images", "kpt_oks_sigmas": sigmas} | (
        {"kpt_shape": [count, size]} if declared else {}
    )
    path, sizes = save(tmp_path / "pose.yaml", settings), exports.sizes_csv(scene, tmp_path)
    result = quietly(path, tmp_path / "run", "keypoints", images=sizes)
    expected = pycocotools(gt, results, "keypoints", kpt_oks_sigmas=np.array(sigmas)).stats
    assert 0.1 < expected[0] < 0.99
    assert with_minus_one(result.stats) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("labels", "found", "outcome"),
    [
        (("", "", ""), (",class", ",cat", ",cat"), {"cat": 1}),
        ((",class", ",cat", ",cat"), ("", "", ""), {"cat": 1}),
        ((",source", ",lab", ",lab"), ("", "", ""), {"object": 1}),
        ((",kind", ",cat", ",dog"), ("", "", ""), "other side has 'cat', 'dog'"),
        ((",class", ",cat", ",cat"), (",kind", ",cat", ",cat"), {"cat": 1}),
        (
            (",kind,source", ",cat,lab", ",dog,field"),
            (",class", ",cat", ",cat"),
            {"cat": 1, "dog": 0},
        ),
        ((",kind", ",cat", ",dog"), (",kind", ",dog", ",cat"), {"cat": 0, "dog": 0}),
        ((",class", ",cat", ",dog"), ("", "", ""), "other side has 'cat', 'dog'"),
        (("", "", ""), (",class", ",cat", ",dog"), "other side has 'cat', 'dog'"),
        ((",kind", ",cat", ",dog"), (",class", ",0", ",0"), "among 'kind'"),
    ],
)
def test_tables_without_a_heading_for_the_class(tmp_path, labels, found, outcome):
    starts = "image,xmin,ymin,xmax,ymax,score", "a,0,0,20,20,0.9", "a,50,0,70,20,0.8"
    gt, run = (
        save(tmp_path / f"{n}.csv", lines(map(str.__add__, starts, ends)))
        for n, ends in enumerate([labels, found])
    )
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            quietly(gt, run)
    else:
        assert {row["name"]: row["AP"] for row in quietly(gt, run).per_class} == pytest.approx(
            outcome
        )


def test_the_frames_of_a_cvat_project(tmp_path):
    size = "<original_size><width>99</width><height>99</height></original_size>"
    stepped = "<start_frame>4</start_frame><frame_filter>step=2</frame_filter>"
    first = f"<task><size>3</size>{stepped}{size}</task>"
    track = '<track label="cat"><polygon frame="11" outside="0" points="0,0;9,0;9,9"/></track>'
    meta = (
        f"<meta><project><tasks>{first}<task><size>2</size>{size}</task></tasks></project></meta>"
    )
    result = quietly(save(tmp_path / "a.xml", f"<annotations>{meta}{track}</annotations>"), [])
    assert result.truth.catalogue.image_names == tuple(f"frame_{n:06}" for n in (4, 6, 8, 10, 11))
    assert result.truth.images.tolist() == [4]


@pytest.mark.parametrize(
    ("write", "old", "new", "message"),
    [
        (more_exports.create_ml, '"width"', '"w"', "box 1 of image 1 has no 'width'"),
        (
            more_exports.create_ml,
            '"x": ',
            '"x": null, "z": ',
            "box 1 of image 1 is malformed: None is not a number",
        ),
        (
            more_exports.bdd100k,
            '"category": ',
            '"category": 1.5, "z": ',
            r"label 1 of frame 1 is malformed: its class is 1.5",
        ),
        (
            more_exports.via,
            '"rect"',
            '"star"',
            "region 1 of shot.00.jpg is a 'star', which is not read",
        ),
        (more_exports.via_table, '""x""', '""x"" 1', "line 2 is malformed"),
        (
            more_exports.supervisely,
            '"exterior"',
            '"outer"',
            r"object 1 of .*shot\.00\.jpg\.json has no 'exterior'",
        ),
        (more_exports.label_studio_min, '"y"', '"z"', "result 1 of record 1 has no 'y'"),
        (
            more_exports.crowdhuman,
            '"fbox": [',
            '"fbox": [1, ',
            "box 1 of line 1 is malformed: .* is not 4 numbers",
        ),
        (more_exports.crowdhuman, '\n{"ID"', "\n{ID", "at line 2, column 2"),
        (more_exports.keras, "\n", " 1,2,3\n", "line 1 is malformed: .* is not 4 numbers"),
        (
            more_exports.retinanet,
            "\n",
            "\nshot.00.jpg,1,2,x,4,cat\n",
            "line 2: 'column 4' is 'x': not a number",
        ),
        (
            more_exports.kitti,
            "\n",
            "\nCar 1 2 3\n",
            r"line 2 of shot\.00\.txt is 'Car 1 2 3'; expected a class, trunc",
        ),
        (
            more_exports.retinanet,
            ".jpg,",
            ".jpg,about ",
            "line 1: 'column 2' is 'about .*not a number",
        ),
    ],
)
def test_faults_are_named(tmp_path, write, old, new, message):
    path = write(make_scene(), tmp_path)
    file = min(path.rglob("shot*")) if path.is_dir() else path
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        quietly(path, [])


def test_headings_that_are_not_known_are_no_title(tmp_path):
    path = save(
        tmp_path / "a.csv", "pic,top_px,left_px,low_px,right_px,kind\na.jpg,1,2,30,40,cat\n"
    )
    with pytest.raises(InputError, match=r"headings 'pic', 'top_px'.* are not known"):
        quietly(path, [])


def test_a_lone_file_of_the_devkit_is_no_table(tmp_path):
    found = save(tmp_path / "cat.txt", "a.jpg 0.9 10 10 50 60\n")
    gt = save(tmp_path / "gt.csv", "a.jpg,10,10,50,60,cat\n")
    assert quietly(gt, found).metrics["AP"] == pytest.approx(1)


def test_labelme_files_that_start_with_their_image(tmp_path):
    for path in (folder := exports.labelme(scene := make_scene(), tmp_path)).iterdir():
        save(path, {"imageData": "A" * 100_000} | json.loads(path.read_text()))
    assert len(quietly(folder, []).truth.images) == len(scene.objects)


def test_the_attribute_of_via_that_shares_the_predicted_classes(tmp_path):
    scene, path = make_scene(), more_exports.via(make_scene(), tmp_path)
    path.write_text(path.read_text().replace('"label"', '"name": "not_defined", "type"'))
    result = quietly(path, exports.csv_predictions(scene, tmp_path))
    assert result.stats[0] == pycocotools(*exports.as_coco(scene)).stats[0]
