"""What a file declares is read: splits, lists of classes, and a table's columns."""

import json
import math

import pytest

from detmetrics import InputError, OptionError
from detmetrics.formats.class_lists import read_class_list
from tests.support import exports
from tests.support.conventions import GT_WRITERS, random_scene
from tests.support.exports import CLASSES, as_coco, lines, save
from tests.support.oracle import pycocotools, quietly

SCENE = random_scene(1, "small", "strong")
AP = pytest.approx(pycocotools(*as_coco(SCENE)).stats[0])


@pytest.mark.parametrize("split", ["val", "test"])
def test_the_predicted_split_is_scored_with_the_names_of_its_yaml(tmp_path, split):
    gt, _ = GT_WRITERS[split](SCENE, tmp_path / "set")
    save(gt.parent / "classes.txt", lines(reversed(CLASSES)))
    run = exports.yolo_predictions(SCENE, tmp_path / "runs" / "a")
    result = quietly(gt, run)
    assert (result.metrics["AP"], result.inputs["ground_truth"]["split"]) == (AP, split)
    assert [row["name"] for row in result.per_class] == CLASSES
    assert quietly(gt, run, split="train").metrics["AP"] < 0.05
    with pytest.raises(OptionError, match="has labels for"):
        quietly(gt, run, split="other")


def test_splits_that_the_boxes_do_not_tell_apart_are_asked_about(tmp_path):
    for split in "val", "test":
        save(tmp_path / "labels" / split / "1.txt", "0 0.2 0.2 0.1 0.1\n")
    gt = save(tmp_path / "set.yaml", "val: images/val\ntest: images/test\n")
    with pytest.raises(InputError, match="--split"):
        quietly(gt, save(tmp_path / "run" / "1.txt", "0 0.7 0.7 0.1 0.1 0.9\n").parent)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "cat\r\n\r\nbig dog\r\n"),
        ("a.txt", "# my classes\ncat\nbig dog"),
        ("a.txt", "Classes:\ncat\nbig dog"),
        ("a.txt", "0 cat\n1 big dog"),
        ("a.txt", "0: cat\n1: big dog"),
        ("a.txt", "Pets\n0\tcat\n1\tbig dog"),
        ("a.txt", "__ignore__\ncat\nbig dog"),
        ("a.csv", "id,name\n1,big dog\n0,cat"),
        ("a.csv", "Pixel Value; Class\n0; cat\n1; big dog"),
        ("a.yml", "names:\n  1: big dog\n  0: cat"),
    ],
)
def test_lists_as_people_type_them(tmp_path, name, text):
    assert read_class_list(save(tmp_path / name, text)).names == {0: "cat", 1: "big dog"}


def table(path, header, cells, items):
    rows = (",".join(map(str, [*cells(item), *item.box])) for item in items)
    return save(path, lines([f"{header},x1,y1,x2,y2", *rows]))


@pytest.mark.parametrize(
    ("header", "cells", "unused"),
    [
        ("image,class_id,class_name", lambda i: [i.image, 9 - len(i.label), i.label], ["class_id"]),
        ("name,label", lambda i: [f"{i.image}.jpg", i.label], []),
        ("image,name,class", lambda i: [i.image, f"object {i.box[0]}", i.label], ["name"]),
        ("folder,file,label", lambda i: ["val", i.image, i.label], ["folder"]),
    ],
)
def test_the_cells_tell_which_column_is_which(tmp_path, header, cells, unused):
    scene = SCENE._replace(objects=[item for item in SCENE.objects if item.label != "ant"])
    gt = table(tmp_path / "gt.csv", header, cells, scene.objects)
    result = quietly(gt, exports.csv_predictions(scene, tmp_path))
    assert result.metrics["AP"] == pytest.approx(pycocotools(*as_coco(scene)).stats[0])
    assert result.inputs["ground_truth"]["unused_columns"] == unused


@pytest.mark.parametrize("header", ["image,label,score,confidence", "image,label,score,category"])
def test_columns_that_disagree_are_refused(tmp_path, header):
    found = table(tmp_path / "a.csv", header, lambda i: [*i[:2], i.score, 0.5], SCENE.detections)
    with pytest.raises(InputError, match="could each be"):
        quietly(as_coco(SCENE)[0], found)


@pytest.mark.parametrize(
    ("heading", "factor"),
    [
        ("angle_deg", 1),
        ("angle_rad", math.pi / 180),
        ("angle", 1),
        ("rotation", -1),
        ("theta", math.pi / 180),
    ],
)
def test_angles_in_either_unit_and_direction(tmp_path, heading, factor):
    angles, labels, rows = range(20, 70, 5), [], [f"image,label,score,cx,cy,w,h,{heading}"]
    for place, degrees in enumerate(angles, 1):
        turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
        points = [
            200 * place + 90j + corner * turn for corner in (-60 - 8j, 60 - 8j, 60 + 8j, -60 + 8j)
        ]
        labels.append(exports.words(*(v for p in points for v in (p.real, p.imag)), "ship", 0))
        rows.append(f"a,ship,{1 / place},{200 * place},90,120,16,{degrees * factor}")
    gt = save(tmp_path / "gt" / "a.txt", lines(labels)).parent
    assert quietly(gt, save(tmp_path / "a.csv", lines(rows)), "obb").metrics["AP"] == pytest.approx(
        1
    )


def test_files_of_results_are_shards_unless_they_disagree(tmp_path):
    gt, results = as_coco(SCENE)

    def score(*parts):
        return quietly(
            gt, [save(tmp_path / f"{n}.json", json.dumps(p)) for n, p in enumerate(parts)]
        )

    for key in "image_id", "category_id":
        split = ([r for r in results if (r[key] % 4 < 2) == half] for half in (True, False))
        assert score(*split).metrics["AP"] == AP
    assert score(results[:5], results[5:]).metrics["AP"] == AP
    assert score(results, [r for r in results if r["image_id"] == 1]).metrics["AP"] == AP
    with pytest.raises(InputError, match="two models"):
        score(results, [r | {"score": r["score"] / 2} for r in results])
