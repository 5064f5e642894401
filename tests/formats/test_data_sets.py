"""Data sets and run folders as they lie on disk."""

import json
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import detmetrics
from detmetrics import InputError
from detmetrics.formats.coco_classes import BUILT_IN
from tests.support import exports, more_exports
from tests.support.exports import (
    CLASSES,
    Scene,
    as_coco,
    centred,
    lines,
    make_scene,
    per_image,
    save,
    words,
)
from tests.support.oracle import codes, pycocotools, quietly, with_minus_one

SCENE, OTHER = make_scene(0, 6), make_scene(1, 9)  # which share the names of images
EXPECTED = pycocotools(*as_coco(SCENE)).stats


@pytest.fixture(autouse=True)
def _in_the_project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path / "config"))


def assert_right(gt, found="run", **options):
    result = quietly(gt, found, **options)
    np.testing.assert_allclose(with_minus_one(result.stats), EXPECTED, rtol=0, atol=1e-12)
    return result


def renamed(scene, name):
    items = ([item._replace(image=name(item.image)) for item in side] for side in scene[1:])
    return Scene({name(image): size for image, size in scene.sizes.items()}, *items)


def yolo_split(scene, images, labels):
    def line(item):
        return words(CLASSES.index(item.label), *centred(scene.fractions(item)))

    for image, size in scene.sizes.items():
        (path := Path(images, f"{image}.png")).parent.mkdir(parents=True, exist_ok=True)
        Image.new("1", size).save(path)
    for path in list(per_image(scene, scene.objects, Path(labels), line).rglob("*.txt")):
        if not path.read_text():
            path.unlink()


@pytest.mark.parametrize(
    ("declaration", "root", "path"),
    [
        ("ds/parts.yml", "ds", None),
        ("ds/parts.yml", "ds", "."),
        ("configs/parts.yaml", "ds", "ds"),
        ("data/parts.yaml", "../datasets/parts", "../datasets/parts"),
        ("parts.yaml", "datasets/parts", "parts"),
        ("parts.yaml", "../elsewhere/parts", "parts"),
        ("parts.yaml", "data", "/content/drive/My Drive/project/data"),
        ("parts.yaml", "my data", r"C:\Users\someone\My Data"),
        ("ds/data.yaml", "ds", "/kaggle/input/renamed-since"),
    ],
)
@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}"])
@pytest.mark.parametrize("in_entries", [False, True])
def test_paths_of_a_data_yaml(tmp_path, declaration, root, path, layout, in_entries):
    save(tmp_path / "config" / "settings.json", {"datasets_dir": str(tmp_path / "elsewhere")})
    settings = {"names": CLASSES} | ({"path": path} if path and not in_entries else {})
    for split, scene in ("val", SCENE), ("train", OTHER):
        images, labels = (layout.format(kind=kind, split=split) for kind in ("images", "labels"))
        yolo_split(scene, Path(root, images), Path(root, labels))
        settings[split] = f"{path or '..'}/{images}" if in_entries else images
    exports.ultralytics(SCENE, Path("run"))
    result = assert_right(save(Path(declaration), settings))
    assert Path(result.inputs["ground_truth"]["labels"]).samefile(
        Path(root, layout.format(kind="labels", split="val"))
    )


def test_another_splits_labels_never_stand_in():
    yolo_split(OTHER, "images", "labels")
    exports.ultralytics(SCENE, Path("run"))
    with pytest.raises(InputError, match='no folder of labels is found for its "val" images'):
        quietly(save(Path("data.yaml"), "val: /content/valid/images\n"), "run")


@pytest.mark.parametrize(
    "start", ["./images", "ds/images", "/home/someone/ds/images", r"D:\ds\images"]
)
def test_lists_of_images(start):
    yolo_split(SCENE, "ds/images", "ds/labels")
    yolo_split(renamed(OTHER, "other {}".format), "ds/images", "ds/labels")
    save(Path("ds/val.txt"), lines(f"{start}/{image}.png" for image in SCENE.sizes))
    save(Path("ds/names.names"), lines(CLASSES))
    exports.ultralytics(SCENE, Path("run"))
    assert_right(
        save(Path("ds/parts.data"), "classes= 4\nvalid  = ds/val.txt\nnames = x/names.names\n")
    )
    Path("ds/parts.data").unlink()
    assert_right("ds")
    assert_right(save(Path("ds/parts.yaml"), {"val": ["val.txt"], "names": CLASSES}))


def test_folders_with_equal_names_and_flattened_predictions():
    def place(image):
        return f"{'day' if int(image[-1]) < 3 else 'night'}/{int(image[-1]) % 3}"

    yolo_split(renamed(SCENE, place), "ds/images", "ds/labels")
    exports.yolo_predictions(
        renamed(SCENE, lambda image: place(image).replace("/", "_")), Path("run")
    )
    for val in "images", ["images/day", "images/night"]:
        assert_right(save(Path("ds/data.yaml"), {"val": val, "names": CLASSES}))
    assert_right("ds/images")


def test_splits_that_share_their_labels():
    weak = SCENE._replace(detections=SCENE.detections[::4])
    weak.detections[1:] = [item._replace(box=(0, 0, 9, 9)) for item in weak.detections[1:]]
    yolo_split(SCENE, "images/all", "labels/all")
    path = save(Path("data.yaml"), {"train": "images/all", "val": "images/all", "names": CLASSES})
    result = quietly(path, exports.csv_predictions(weak, Path("run")))
    assert result.inputs["ground_truth"]["split"] == "val"
    assert result.metrics["AP"] == pytest.approx(pycocotools(*as_coco(weak)).stats[0], abs=1e-12)


@pytest.mark.parametrize(
    "write",
    [
        exports.coco_gt,
        exports.voc,
        more_exports.create_ml,
        more_exports.keras,
        more_exports.retinanet,
    ],
)
@pytest.mark.parametrize("meant", ["valid", "test"])
def test_roots_with_a_folder_for_each_split(write, meant):
    for split in "train", "valid", "test":
        written = write(SCENE if split == meant else OTHER, Path("scratch", split))
        shutil.copytree(written if written.is_dir() else written.parent, Path("export", split))
    save(Path("export/README.roboflow.txt"), "Exported on January 1, 2024 at 1:00 PM\n")
    found = save(Path("results.json"), as_coco(SCENE)[1]) if write is exports.coco_gt else None
    result = assert_right("export", found or exports.csv_predictions(SCENE, Path("run")))
    assert result.inputs["ground_truth"]["split"] == meant


def test_a_coco_root():
    for name, scene in (
        ("instances_train2017", OTHER),
        ("instances_val2017", SCENE),
        ("captions_val2017", OTHER),
    ):
        save(Path(f"coco/annotations/{name}.json"), as_coco(scene)[0])
    found = save(Path("results.json"), as_coco(SCENE)[1])
    assert assert_right("coco", found).inputs["ground_truth"]["split"] == "val2017"
    assert quietly("coco", found, split="train2017").metrics["AP"] < EXPECTED[0] / 2


def test_image_sets_of_a_voc_root():
    other, root = renamed(OTHER, "other_{}".format), Path("VOCdevkit/VOC2007")
    for scene in SCENE, other:
        exports.voc(scene, root)
    sets = {"val": SCENE.sizes, "train": other.sizes, "trainval": SCENE.sizes | other.sizes}
    for name, images in sets.items():
        save(root / "ImageSets" / "Main" / f"{name}.txt", lines(images))
    found = exports.devkit(SCENE, Path("run"))
    assert assert_right("VOCdevkit", found).inputs["ground_truth"]["split"] == "val"
    both = Scene(sets["trainval"], SCENE.objects + other.objects, SCENE.detections)
    for options in {"split": "trainval"}, {"image_set": root / "ImageSets/Main/trainval.txt"}:
        assert quietly(root, found, **options).stats[0] == pycocotools(*as_coco(both)).stats[0]


@pytest.mark.parametrize("text", ["none", "empty", "with scores", "without scores"])
def test_an_ultralytics_run(text):
    yolo_split(SCENE, "images/val", "labels/val")
    exports.ultralytics(SCENE, run := Path("run"))
    save(run / "results.csv", "epoch,time,train/box_loss,train/cls_loss,lr\n1,3.5,1.2,2.5,0.01\n")
    save(run / "log.txt", "Class Images Instances P R\nall 6 31 0.64 0.53\n")
    save(run / "metrics.json", {"mAP": 0.4})
    if text != "none":
        for path in exports.yolo_predictions(SCENE, run).iterdir():
            kept = {"empty": 0, "with scores": 6, "without scores": 5}[text]
            save(path, lines(words(*line.split()[:kept]) for line in path.read_text().splitlines()))
    result = assert_right(save(Path("data.yaml"), {"val": "images/val", "names": CLASSES}))
    assert result.inputs["predictions"]["format"] == ("yolo" if text == "with scores" else "coco")


def test_a_run_that_saved_no_predictions():
    save(
        Path("run/results.csv"), "epoch,time,train/box_loss,train/cls_loss,lr\n1,3.5,1.2,2.5,0.01\n"
    )
    save(Path("run/weights/best.pt"), "")
    with pytest.raises(InputError, match=r"holds no predictions, only '\.csv', '\.pt'.*save_json"):
        quietly(exports.coco_gt(SCENE, Path()), "run")


def test_the_folders_of_detectron2_and_mmdetection():
    gt, results = as_coco(SCENE)
    save(Path("d2/inference/coco_instances_results.json"), results)
    save(Path("d2/metrics.json"), lines([json.dumps({"iteration": 19, "bbox/AP": 1})] * 2))
    assert_right(save(Path("d2/inference/val_coco_format.json"), gt), "d2")
    save(Path("mm/test.bbox.json"), results)
    save(Path("mm/test.segm.json"), results[:5])
    assert_right(save(Path("mm/test.gt.json"), gt), "mm")
    save(Path("mm/other.bbox.json"), results)
    with pytest.raises(InputError, match=r"'other\.bbox\.json', 'test\.bbox\.json'; give one"):
        quietly(gt, "mm")


@pytest.mark.parametrize(
    ("classes", "numbers"), [("coco80", [9, 15, 79]), ("coco91", [10, 17, 90])]
)
def test_the_classes_of_coco(classes, numbers):
    names = ["traffic light", "cat", "toothbrush"]
    save(Path("gt/a.txt"), lines(f"{name} {n}0 5 {n}8 15" for n, name in enumerate(names, 1)))
    results = [
        {"image_id": "a", "category_id": number, "bbox": [10 * n, 5, 8, 10], "score": 1}
        for n, number in enumerate(numbers, 1)
    ]
    assert quietly("gt", results, classes=classes).metrics["AP"] == pytest.approx(1)


def test_the_built_in_names_are_cocos(real_data):
    path = real_data / "coco-val2014-100" / "gt.json"
    categories = json.loads(path.read_text())["categories"]
    assert BUILT_IN["coco91"] == {each["id"]: each["name"] for each in categories}


def test_a_swap_is_suggested_only_if_it_works():
    gt, found = exports.voc(SCENE, Path()), exports.csv_predictions(SCENE, Path())
    with pytest.raises(InputError, match=r"gives no score.*swapped"):
        quietly(found, gt)
    for pair in (gt, gt), (save(Path("odd.json"), [{"frame": 1, "rects": []}]), found):
        with pytest.raises(InputError) as refusal:
            quietly(*pair)
        assert "swapped" not in str(refusal.value)
    assert "keys 'frame', 'rects' is in no known format" in str(refusal.value)
    assert "KITTI" in str(refusal.value)


def test_check_takes_labels_in_any_format():
    yolo_split(SCENE, "images/val", "labels/val")
    yolo_split(OTHER, "images/train", "labels/train")
    path = save(Path("data.yaml"), {"val": "images/val", "train": "images/train", "names": CLASSES})
    found = exports.ultralytics(SCENE, Path("run"))
    checked = detmetrics.check(found, path)
    assert (checked.passed(), checked.metrics["bbox/AP"]) == (True, pytest.approx(EXPECTED[0]))

    spoiled = [
        r | {"bbox": [*r["bbox"][:2], *np.add(r["bbox"][:2], r["bbox"][2:]).tolist()]}
        for r in json.loads(found.read_text())
    ]
    checked = detmetrics.check(spoiled, path, first_class_id=1, fix="fixed.json")
    assert "boxes-xyxy" in codes(checked)
    assert json.loads(Path("fixed.json").read_text()) == json.loads(found.read_text())

    save(
        Path("labels/train/shot.00.txt"),
        "0 0.5 0.5 0.2 0.2\n1 0.9 0.5 0.4 0.2\n0 0.5 0.5 0.2 0.2\n",
    )
    warnings = {
        f.code: f.examples
        for f in detmetrics.check(path)
        if "train" in f.message and f.severity == "warning"
    }
    assert warnings["duplicate-objects"][0] == "line 3 of shot.00.txt"
    assert warnings["box-outside-image"][0] == "line 2 of shot.00.txt"


def test_check_finds_repeats_and_corners_in_coco_labels():
    gt, _ = as_coco(make_scene(2, 40))
    objects = [{k: v for k, v in each.items() if k != "score"} for each in gt["annotations"]]
    distinct = list(
        {str((o["image_id"], o["category_id"], o["bbox"])): o for o in objects}.values()
    )
    assert codes(detmetrics.check(gt | {"annotations": distinct})) == []
    (repeat,) = detmetrics.check(gt | {"annotations": [*distinct, distinct[3] | {"id": 999}]})
    assert (repeat.code, repeat.count, "id 999" in repeat.message) == ("duplicate-objects", 1, True)
    cornered = [
        o | {"bbox": [*o["bbox"][:2], *np.add(o["bbox"][:2], o["bbox"][2:]).tolist()]}
        for o in distinct
    ]
    assert "boxes-xyxy" in codes(detmetrics.check(gt | {"annotations": cornered}))


def test_a_root_among_other_folders():
    for scene in SCENE, renamed(OTHER, "other_{}".format):
        exports.voc(scene, root := Path("VOCdevkit/VOC2007"))
    save(root / "ImageSets/Main/test.txt", lines(SCENE.sizes))
    save(Path("VOCdevkit/VOCcode/VOCinit.m"), "")
    assert_right("VOCdevkit", found := exports.devkit(SCENE, Path("VOCdevkit")))
    shutil.copytree(root, root.with_name("VOC2012"))
    with pytest.raises(InputError, match="'VOC2007', 'VOC2012'; give one"):
        quietly("VOCdevkit", found)


def test_a_kitti_root():
    for scene in SCENE, renamed(OTHER, "other_{}".format):
        more_exports.kitti(scene, Path("kitti/training"))
    save(Path("kitti/testing/calib/shot.00.txt"), "P0: 7.2 0 6.0 0 0 7.2 1.7 0 0 0 1 0\n")
    save(Path("kitti/ImageSets/val.txt"), lines(SCENE.sizes))
    assert_right("kitti", more_exports.kitti(SCENE, Path("run"), scored=True))


@pytest.mark.parametrize("name", ["{}", "other_{}"])
def test_the_subsets_of_a_cvat_project(name):
    texts = [
        exports.cvat(scene, Path()).read_text().replace("<image ", f'<image subset="{subset}" ')
        for subset, scene in (("Train", renamed(OTHER, name.format)), ("Test", SCENE))
    ]
    save(Path("export/annotations.xml"), texts[0].replace("</annotations>", texts[1][13:]))
    found = exports.csv_predictions(SCENE, Path())
    assert assert_right("export", found).inputs["ground_truth"]["split"] == "Test"
    assert_right("export/annotations.xml", found, split="test")


def test_a_copy_of_a_root_is_not_its_original():
    for root, scene in ("original", OTHER), ("copy", SCENE):
        yolo_split(scene, f"{root}/images/val", f"{root}/labels/val")
    save(
        Path("copy/data.yaml"),
        {"path": str(Path("original").resolve()), "val": "images/val", "names": CLASSES},
    )
    assert_right("copy", exports.csv_predictions(SCENE, Path()))


def test_predictions_about_two_splits():
    other = renamed(OTHER, "other_{}".format)
    for split, scene in ("val", SCENE), ("test", other):
        yolo_split(scene, f"ds/images/{split}", f"ds/labels/{split}")
        exports.yolo_predictions(scene, Path("run"))
    with pytest.raises(InputError, match=r"about the splits 'val', 'test'.*--ignore-unknown"):
        quietly("ds", "run")
    assert_right("ds", split="val", ignore_unknown=True)


@pytest.mark.parametrize("name", ["test_{}", "test/{}"])
def test_images_that_are_named_like_splits(name):
    scene = renamed(
        SCENE, lambda image: name.format(image[-1]) if image[-1] < "3" or "_" in name else image
    )
    shutil.copytree(exports.labelme(scene, Path("scratch")), "ds/annotations")
    assert_right("ds", exports.csv_predictions(scene, Path()))


def test_check_misses_a_declared_split():
    yolo_split(SCENE, "images/train", "labels/train")
    path = save(Path("data.yaml"), {"val": "images/val", "train": "images/train", "test": "a"})
    found = {f.message[-12:]: f.severity for f in detmetrics.check(path) if f.code == "not-checked"}
    assert found == {'"val" images': "warning", 'test" images': "note"}


BOX, FOUND = "0 .3 .35 .4 .5\n", "0 .3 .35 .4 .5 .9\n"
VOC_FILE = (
    "<annotation><object><name>cat</name><bndbox><xmin>10</xmin><ymin>10</ymin><xmax>50</xmax>"
    "<ymax>60</ymax></bndbox></object></annotation>"
)


def table_of(names, score=""):
    header = f"image,class,xmin,ymin,xmax,ymax{score and ',score'}\n"
    return header + "".join(f"{name}.jpg,cat,10,10,50,60{score}\n" for name in names)


def cvat_project(**subsets):
    box = '<box label="cat" xtl="10" ytl="10" xbr="50" ybr="60"/>'
    images = (
        f'<image name="{name}.jpg" subset="{subset}" width="99" height="99">{box}</image>'
        for subset, names in subsets.items()
        for name in names
    )
    return f"<annotations><version>1.1</version>{''.join(images)}</annotations>"


VOC_FILES = {f"gt/{name}.xml": VOC_FILE for name in string.ascii_lowercase}
TREES = {
    "frames that share their stems": (
        {"gt/a.xml": cvat_project(val=["s1/1", "s1/2"], test=["s2/1", "s2/2"])}
        | {"run/p.csv": table_of(["s2/1", "s2/2"], ",.9")},
        ("test", 2, 2),
    ),
    "subsets under a top folder": (
        {"gt/top/p.xml": cvat_project(Train="abc", Test="de"), "run/p.csv": table_of("de", ",.9")},
        ("Test", 2, 2),
    ),
    "a second export": (
        {"gt/annotations.xml": cvat_project(Train="a", Test="b"), "run/p.csv": table_of("b", ",.9")}
        | {"gt/annotations (1).xml": cvat_project(Train="c", Test="d")},
        (None, 4, 1),
    ),
    "labelled images beside a root": (
        {"gt/s1/labels/a.txt": BOX, "gt/s2/labels/b.txt": BOX, "run/a.txt": FOUND}
        | {"gt/s1/data.yaml": "val: images", "gt/s1/images/.keep": "", "gt/s2/images/.keep": ""},
        (None, 2, 1),
    ),
    "predictions beside their folder": (
        {"gt/a.txt": BOX, "gt/b.txt": BOX, "run/labels/a.txt": FOUND, "run/2/labels/b.txt": FOUND},
        (None, 2, 2),
    ),
    "one table with lists": (
        {"gt/labels/all.csv": table_of("abc"), "gt/train.txt": "a.jpg", "gt/val.txt": "b.jpg"}
        | {"run/p.csv": table_of("abc", ",.9")},
        (None, 3, 3),
    ),
    "lists in CSV beside XML": (
        VOC_FILES
        | {"gt/train.csv": "filename\na.jpg", "gt/val.csv": "filename\nb.jpg"}
        | {"run/p.csv": table_of("abc", ",.9")},
        (None, 26, 3),
    ),
    "lists with the labels' paths": (
        {f"gt/annotations/{name}.xml": VOC_FILE for name in "ab"}
        | {"gt/valid.txt": "./images/a.jpg ./annotations/a.xml", "run/p.csv": table_of("a", ",.9")},
        ("valid", 1, 1),
    ),
    "a YAML that leads to no labels": (
        {"gt/Annotations/a.xml": VOC_FILE, "gt/Annotations/b.xml": VOC_FILE}
        | {"gt/val.txt": "./images/a.jpg", "gt/images/a.jpg": ""}
        | {"gt/data.yaml": "val: val.txt\nnames: [cat]", "run/p.csv": table_of("a", ",.9")},
        ("val", 1, 1),
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_nothing_beside_a_data_set_is_lost_or_mistaken_for_it(name):
    files, (split, objects, detections) = TREES[name]
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    result = quietly("gt", "run/p.csv" if "run/p.csv" in files else "run")
    assert result.inputs["ground_truth"].get("split") == split
    assert (result.all_classes["objects"], result.all_classes["detections"]) == (
        objects,
        detections,
    )


def test_converting_does_not_merge_what_may_be_classes():
    Path("gt.csv").write_text(
        "image,species,xmin,ymin,xmax,ymax\na,1,1,1,5,6\na,2,6,6,9,9\nb,1,1,1,4,4\n"
    )
    with pytest.raises(InputError, match="if it is among 'species', rename that"):
        detmetrics.convert("gt.csv", output="out")
