"""What a file declares is read: splits, lists of classes, and a table's columns."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from detmetrics import InputError, OptionError, encode_mask
from detmetrics.formats.class_lists import read_class_list
from tests.support import exports
from tests.support.conventions import GT_WRITERS, random_scene
from tests.support.exports import CLASSES, as_coco, lines, save
from tests.support.oracle import codes, pycocotools, quietly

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


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_names_that_look_like_remarks_or_headings(tmp_path, name):
    names = ["bolt", "#10 screw", "label", "nut"]
    assert list(read_class_list(save(tmp_path / name, lines(names))).names.values()) == names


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


@pytest.mark.parametrize("entry", ["[images/test]", "[images/test, more/images]", "test.txt"])
def test_a_split_may_be_a_list_or_a_text_file(tmp_path, entry):
    gt, _ = GT_WRITERS["test"](SCENE, tmp_path)
    (tmp_path / "more" / "labels").mkdir(parents=True)
    names = [f"images/test/{name}.png" for name in [*SCENE.sizes, "empty"]]
    for name in [*names, "images/train/other.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9)).save(tmp_path / name)
    save(tmp_path / "test.txt", lines(f"./{name}" for name in names))
    save(gt, gt.read_text().replace("test: images/test", f"test: {entry}"))
    result = quietly(gt, exports.yolo_predictions(SCENE, tmp_path / "runs" / "a"))
    assert (result.metrics["AP"], result.inputs["ground_truth"]["split"]) == (AP, "test")
    assert result.image_count == len(names)


def test_a_column_of_splits_or_models_is_not_pooled(tmp_path):
    others = [item._replace(box=(0, 0, 5, 5), score=0) for item in SCENE.objects]
    found = exports.csv_predictions(SCENE, tmp_path)
    gt = table(
        tmp_path / "gt.csv",
        "image,label,split",
        lambda i: [*i[:2], "valid" if i.score else "train"],
        SCENE.objects + others,
    )
    with pytest.raises(InputError, match="--split"):
        quietly(gt, found)
    result = quietly(gt, found, split="val")
    assert result.metrics["AP"] == AP
    assert result.inputs["ground_truth"]["left_out"] == {"rows_of_other_splits": len(others)}
    both = table(
        found,
        "image,label,score,model",
        lambda i: [*i[:2], i.score, i.score > 0],
        SCENE.detections + others,
    )
    with pytest.raises(InputError, match="for the same images"):
        quietly(as_coco(SCENE)[0], both)


@pytest.mark.parametrize("heading", ["path", "url", "seq", "orientation"])
def test_a_column_about_each_box_does_not_divide_images(tmp_path, heading):
    gt = table(
        tmp_path / "gt.csv",
        f"filename,label,{heading}",
        lambda i: [*i[:2], hash(i.box)],
        SCENE.objects,
    )
    assert quietly(gt, exports.csv_predictions(SCENE, tmp_path)).metrics["AP"] == AP


def test_two_models_of_masks_alone_are_no_repeats(tmp_path):
    def result(rows):
        mask = np.zeros((8, 8), bool)
        mask[rows] = True
        return [{"image_id": 1, "category_id": 1, "score": 0.9, "segmentation": encode_mask(mask)}]

    gt = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": result(slice(4))}
    paths = [save(tmp_path / f"{n}.json", result(slice(n, n + 4))) for n in (0, 4)]
    with pytest.raises(InputError, match="two models"):
        quietly(gt, paths, "segm")


def test_a_track_id_is_no_score(tmp_path):
    gt, run = (
        exports.yolo_gt(SCENE, tmp_path),
        exports.yolo_predictions(SCENE, tmp_path / "a" / "b"),
    )
    for path in run.iterdir():
        save(path, lines(f"{row} {n}" for n, row in enumerate(path.read_text().splitlines(), 1)))
    assert quietly(gt, run).metrics["AP"] == AP
    for path in run.iterdir():
        save(
            path,
            lines(
                exports.words(*row.split()[:5], row.split()[6])
                for row in path.read_text().splitlines()
            ),
        )
    assert "unclear-scores" in codes(quietly(gt, run))


def test_a_listed_split_without_labels_does_not_hinder_the_others(tmp_path):
    scene = random_scene(1, "small", "weak")
    exports.yolo_gt(scene, tmp_path)
    save(tmp_path / "test-dev.txt", "./images/test/a.jpg\n")
    gt = save(tmp_path / "data.yaml", "val: images/val\ntest: test-dev.txt\n")
    result = quietly(gt, exports.yolo_predictions(scene, tmp_path / "runs" / "a"))
    assert result.metrics["AP"] == pytest.approx(pycocotools(*as_coco(scene)).stats[0])
