"""Oriented boxes against shapely, and outlines from annotation tools against pycocotools."""

import json

import numpy as np
import pytest
import shapely
from shapely import affinity

from detmetrics import InputError
from detmetrics.geometry.quads import Quads, quad_ious
from detmetrics.geometry.terms import Terms
from detmetrics.util.audit import Audit
from tests.support import exports
from tests.support.exports import lines, save, words
from tests.support.oracle import codes, pycocotools, quietly
from tests.support.scenes import sample

pytestmark = pytest.mark.bounds


def ious_of(corners, others):
    audit, rows = Audit("", str), np.arange(len(corners), dtype=np.int32)
    quads = Quads.build(corners, audit), Quads.build(others, audit)
    return quad_ious(quads[0], rows, quads[1], rows, Terms(np.zeros(len(rows), bool), rows))


def shapely_ious(shapes, others):
    shared = shapely.area(shapely.intersection(shapes, others))
    return shared / (shapely.area(shapes) + shapely.area(others) - shared)


def rectangles(rng, count):
    turns = np.exp(1j * rng.choice([0, np.pi / 2, *rng.uniform(0, 7, 8)], (count, 1)))
    sides = rng.uniform(1, 30, (2, count, 1))
    points = (sides[0] * [-1, 1, 1, -1] + 1j * sides[1] * [-1, -1, 1, 1]) * turns
    return np.stack([points.real, points.imag], axis=-1) + rng.uniform(0, 40, (count, 1, 2))


@pytest.mark.parametrize("offset", [0, 20_000])
def test_rectangles(offset):
    rng = np.random.default_rng(0)
    corners, others = rectangles(rng, 3000) + offset, rectangles(rng, 3000)[:, ::-1] + offset
    expected = shapely_ious(shapely.polygons(corners), shapely.polygons(others))
    np.testing.assert_allclose(ious_of(corners, others), expected, rtol=0, atol=1e-11)
    np.testing.assert_allclose(ious_of(corners, np.roll(corners, 1, 1)), 1, rtol=0, atol=1e-12)


def test_any_quadrilaterals_on_a_coarse_grid():
    """Shared sides and corners, triangles and dents all come up."""
    corners = np.random.default_rng(1).integers(0, 5, (20_000, 4, 2)).astype(float)
    corners = corners[shapely.is_valid(shapely.polygons(corners))]
    expected = shapely_ious(shapely.polygons(corners), shapely.polygons(corners[::-1]))
    np.testing.assert_allclose(ious_of(corners, corners[::-1]), expected, rtol=0, atol=1e-14)


def test_crossed_and_flat_quadrilaterals():
    square = [[0, 0], [2, 0], [2, 2], [0, 2]]
    odd = [[[0, 0], [2, 2], [2, 0], [0, 2]], [[0, 0], [1, 1], [2, 2], [1, 1]], [[1, 1]] * 4]
    assert ious_of(np.array(odd), np.array([square] * 3)).tolist() == [1, 0, 0]


@pytest.mark.parametrize("protocol", ["coco", "voc07"])
def test_turning_a_scene_changes_no_number(tmp_path, protocol):
    def turned(box):
        points = np.reshape(exports.corners(box), (4, 2)) @ [[0.8, 0.6], [-0.6, 0.8]]
        return points.ravel().tolist()

    scene = exports.make_scene()
    gt = exports.per_image(
        scene, scene.objects, tmp_path / "gt", lambda i: words(*turned(i.box), i.label, 0)
    )
    found = exports.devkit(scene, tmp_path, "Task1_", turned)
    options = {"iou_thresholds": [0.51, 0.77], "area_ranges": {}}
    upright = quietly(
        *exports.as_coco(scene),
        iou_thresholds=[0.51, 0.77],
        area_ranges={},
        integrator="11-point" if protocol == "voc07" else None,
    )
    result = quietly(gt, found, "obb", protocol, **options)
    assert result.stats[0] == pytest.approx(upright.stats[0], abs=1e-12)

    coco_gt, results = exports.as_coco(scene)
    for record, item in zip(coco_gt["annotations"], scene.objects, strict=True):
        record["segmentation"] = [turned(item.box)]
    for record, item in zip(results, scene.detections, strict=True):
        record["poly"] = turned(item.box)
    np.testing.assert_allclose(
        quietly(coco_gt, results, "obb", protocol, **options).stats, result.stats
    )


def test_difficult_objects_in_text(tmp_path):
    found = save(tmp_path / "Task2_ship.txt", "a 0.9 0 0 9 9\n")
    for name, text in {
        "dota": "0 0 9 0 9 9 0 9 ship 0\n20 0 29 0 29 9 20 9 ship 1\n",
        "txt": "ship 0 0 9 9\nship 20 0 29 9 difficult\n",
    }.items():
        gt = save(tmp_path / name / "a.txt", text).parent
        assert quietly(gt, found, protocol="voc12", gt_box_format="xyxy").metrics["mAP"] == 1
        assert quietly(gt, found, gt_box_format="xyxy").metrics["AR100"] == 0.5


def overlap_with(gt, shape):
    result = {"image_id": "a", "category_id": "cat", "score": 1}
    results = [result | {"poly": np.ravel(shape.exterior.coords[:4]).tolist()}]
    return quietly(gt, results, "obb", iou_thresholds=0.01).matches().ious[0]


def test_cvat_turns_a_box_about_its_centre(tmp_path):
    box = '<box label="cat" xtl="10" ytl="20" xbr="90" ybr="40" rotation="30"/>'
    gt = save(tmp_path / "a.xml", f'<annotations><image name="a.jpg">{box}</image></annotations>')
    assert overlap_with(gt, affinity.rotate(shapely.box(10, 20, 90, 40), 30)) == pytest.approx(1)


def test_label_studio_turns_a_box_about_its_corner(tmp_path):
    size = {"id": "r", "original_width": 200, "original_height": 100}
    value = {"x": 5, "y": 20, "width": 40, "height": 20, "rotation": 30}
    results = [
        size | {"type": "rectangle", "value": value},
        size | {"type": "labels", "value": value | {"labels": ["cat"]}},
    ]
    task = {
        "annotations": [{"result": results}],
        "data": {"photo": "/data/local-files/?d=x%2Fa.png"},
    }
    expected = affinity.rotate(shapely.box(10, 20, 90, 40), 30, origin=(10, 20))
    assert overlap_with(save(tmp_path / "a.json", [task]), expected) == pytest.approx(1)


def outlined_sample(write):
    """The sample's masks, with the ground truth saved by `write(image, [(class, points)])`."""
    gt, results = sample()
    names = {category["id"]: category["name"] for category in gt["categories"]}
    for image in gt["images"]:
        own = [a for a in gt["annotations"] if a["image_id"] == image["id"]]
        write(
            image, [(names[a["category_id"]], np.reshape(a["segmentation"], (-1, 2))) for a in own]
        )
    return gt | {"annotations": results}, pycocotools(gt, results, "segm").stats


def test_labelme_polygons(tmp_path):
    def write(image, outlines):
        shapes = [{"label": name, "points": points.tolist()} for name, points in outlines]
        shapes.append({"label": "disc", "points": [[1, 1]], "shape_type": "point"})
        document = {"shapes": shapes, "imageWidth": 320, "imageHeight": 240}
        save(tmp_path / image["file_name"].replace("png", "json"), document)

    results, expected = outlined_sample(write)
    result = quietly(tmp_path, results, "segm")
    np.testing.assert_allclose(result.stats, expected, rtol=0, atol=1e-14)
    assert codes(result)[0] == "unsupported-shape"
    with pytest.raises(InputError, match="other than four corners"):
        quietly(tmp_path, results, "obb")


def test_yolo_polygons(tmp_path):
    names = ["disc", "square", "triangle", "star"]

    def write(image, outlines):
        rows = [
            words(names.index(name), *(points / [320, 240]).ravel()) for name, points in outlines
        ]
        file_name = image["file_name"].replace("png", "txt")
        save(tmp_path / "gt" / file_name, lines(rows))
        save(tmp_path / "same" / file_name, lines(f"{row} 0.5" for row in rows))

    results, expected = outlined_sample(write)
    result = quietly(tmp_path / "gt", results, "segm", classes=names)
    # A coordinate on the rasteriser's grid can round either way once it has been a fraction.
    np.testing.assert_allclose(result.stats[:3], expected[:3], rtol=0, atol=0.005)
    with pytest.raises(InputError, match="unknown size"):
        quietly(tmp_path / "gt", tmp_path / "same", "segm")
    sizes = save(tmp_path / "s.csv", lines(["file,w,h", *(f"{n},320,240" for n in range(1, 25))]))
    assert quietly(tmp_path / "gt", tmp_path / "same", "segm", images=sizes).metrics["AP"] == 1


def test_grouped_outlines_circles_and_painted_masks(tmp_path):
    def shape(kind, points, group=None):
        return {"label": "cat", "shape_type": kind, "points": points, "group_id": group}

    shapes = [
        shape("polygon", [[0, 0], [9, 0], [9, 9]], group=1),
        shape("circle", [[50, 50], [56, 58]]),
        shape("polygon", [[20, 20], [30, 20], [30, 35]], group=1),
        shape("mask", [[70, 70], [79, 74]]),
    ]
    gt = save(
        tmp_path / "a.json", json.dumps({"shapes": shapes, "imageWidth": 99, "imageHeight": 99})
    )
    boxes = [[0, 0, 30, 35], [40, 40, 20, 20], [70, 70, 10, 5]]
    results = [{"image_id": "a", "category_id": "cat", "score": 1, "bbox": box} for box in boxes]
    matches = quietly(gt, results).matches()
    assert (matches.ious.tolist(), len(matches.missed)) == ([1, 1, 1], 0)
    with pytest.raises(InputError, match=r"shape 4 of a\.json has a painted mask .* no PNG"):
        quietly(gt, [], "segm")
