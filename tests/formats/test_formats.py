"""Any two formats give pycocotools' numbers, however the files were saved."""

import json
import pickle
import re
import shutil
from typing import get_args

import numpy as np
import pytest

import detmetrics
from detmetrics import InputError, OptionError, load_ground_truth
from detmetrics.formats.options import GtFormat, PredFormat
from detmetrics.formats.recognise import FORMATS
from tests.support import exports
from tests.support.exported_scene import SCENE, assert_right
from tests.support.exports import CLASSES, GROUND_TRUTH, PREDICTIONS, save, sizes_csv
from tests.support.oracle import codes, quietly

TEXT_WRITERS = [
    exports.yolo_gt, exports.dota, exports.text_gt, exports.yolo_predictions,
    exports.text_predictions, exports.devkit,
]  # fmt: skip


def by_name(value):
    return value.__name__


def scored(tmp_path, writer, edit=lambda path: None, **options):
    """Evaluate the scene with one side in the writer's format, after editing that side's files."""
    path = writer(SCENE, tmp_path / "own")
    edit(path)
    gt, predictions = path, exports.coco_dataset(SCENE, tmp_path)
    if writer not in GROUND_TRUTH:
        gt, predictions = exports.coco_gt(SCENE, tmp_path), path
    return quietly(gt, predictions, classes=CLASSES, images=sizes_csv(SCENE, tmp_path), **options)


def rewriting(change):
    def edit(path):
        for file in path.iterdir() if path.is_dir() else [path]:
            file.write_bytes(change(file.read_text()).encode())

    return edit


@pytest.mark.parametrize("write_gt", GROUND_TRUTH, ids=by_name)
@pytest.mark.parametrize("write_predictions", PREDICTIONS, ids=by_name)
def test_any_two_formats(tmp_path, write_gt, write_predictions):
    gt, predictions = write_gt(SCENE, tmp_path / "a"), write_predictions(SCENE, tmp_path / "b")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    result = quietly(gt, predictions, classes=CLASSES, images=sizes_csv(SCENE, tmp_path))
    assert_right(result)
    assert sorted(row["name"] for row in result.per_class) == sorted(CLASSES)
    assert result.image_count == len(SCENE.sizes)
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize("writer", GROUND_TRUTH + PREDICTIONS, ids=by_name)
def test_saved_on_windows(tmp_path, writer):
    def edit(path):
        rewriting(lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"))(path)
        for file in list(path.iterdir()) if path.is_dir() else []:
            file.rename(file.with_suffix(file.suffix.upper()))

    assert_right(scored(tmp_path, writer, edit))


def between_numbers(separator):
    return lambda text: re.sub(r" (?=\d+\.\d)|(?<=\d) ", separator, text)


SPELLINGS = {
    "tabs": between_numbers("\t"),
    "commas": between_numbers(","),
    "commas and spaces": between_numbers(", "),
    "semicolons": between_numbers(";"),
    "padding": lambda text: "  " + between_numbers("   ")(text).replace("\n", " \n "),
    "decimal commas": lambda text: re.sub(r"(?<=\d)\.(?=\d)", ",", text),
    "old line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "a header": lambda text: (
        text.strip() and f"# made today\nclass and box\n{text}" if "gsd" not in text else text
    ),
    "capitals": lambda text: text.upper().replace("TRAFFIC LIGHT", "Traffic_Light"),
}


@pytest.mark.parametrize("writer", TEXT_WRITERS, ids=by_name)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_as_people_type_it(tmp_path, writer, spelling):
    assert_right(scored(tmp_path, writer, rewriting(SPELLINGS[spelling])))


TABLES = {
    "semicolons and decimal commas": lambda t: re.sub(r"(?<=\d)\.(?=\d)", ",", t.replace(",", ";")),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "a title and empty rows": lambda text: "Boxes, final\n\n" + text.replace("\n", "\n,,,\n"),
    "capitals": str.upper,
    "a spare column": lambda text: text.replace("\n", ",\n"),
}


@pytest.mark.parametrize("writer", [exports.open_images, exports.csv_predictions], ids=by_name)
@pytest.mark.parametrize("spelling", TABLES)
def test_tables_as_people_save_them(tmp_path, writer, spelling):
    assert_right(scored(tmp_path, writer, rewriting(TABLES[spelling])))


@pytest.mark.parametrize("writer", [exports.voc, exports.labelme, *TEXT_WRITERS], ids=by_name)
def test_stray_files(tmp_path, writer):
    def edit(folder):
        (folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1\xff")
        (folder / f"._{next(folder.iterdir()).name}").write_bytes(b"\0\5\x16\7\xff")
        save(folder / "classes.txt", exports.lines(CLASSES))
        save(folder / "README.txt", "Exported on 3 May 2024\n")
        save(folder / "labels.cache", "anything")

    assert_right(scored(tmp_path, writer, edit))


@pytest.mark.parametrize("region", [tuple, exports.xywh, exports.centred], ids=by_name)
@pytest.mark.parametrize("score_last", [False, True])
@pytest.mark.parametrize("relative", [False, True])
def test_layout_of_text_is_told_from_the_numbers(tmp_path, region, score_last, relative):
    def line(item):
        box = region(SCENE.fractions(item) if relative else item.box)
        numbers = [*box, item.score] if score_last else [item.score, *box]
        return exports.words(CLASSES.index(item.label), *numbers)

    found = exports.per_image(SCENE, SCENE.detections, tmp_path / "found", line)
    assert_right(quietly(exports.voc(SCENE, tmp_path), found, classes=CLASSES))


@pytest.mark.parametrize(
    ("header", "region"),
    [
        ("left,top,width,height", exports.xywh),
        ("x_center,y_center,w,h", exports.centred),
        ("x,y,width,height", exports.xywh),
        ("x,y,width,height", exports.centred),
    ],
)
def test_layout_of_tables(tmp_path, header, region):
    found = exports.csv_predictions(SCENE, tmp_path, header, region)
    assert_right(quietly(exports.coco_gt(SCENE, tmp_path), found))


def test_a_layout_that_cannot_be_told_is_asked_for(tmp_path):
    gt = save(tmp_path / "gt" / "a.txt", "cat 100 100 150 150\n").parent
    found = save(tmp_path / "found" / "a.txt", "cat 0.9 100 100 150 120\n").parent
    with pytest.raises(InputError, match=r"could be xywh .* or xyxy .*--gt-box-format"):
        quietly(gt, found)
    with pytest.raises(InputError, match="--pred-box-format"):
        quietly(gt, found, gt_box_format="xyxy")
    for box_format, iou in ("xyxy", 0.4), ("xywh", 0.8):
        options = {"gt_box_format": box_format, "pred_box_format": box_format}
        assert quietly(gt, found, iou_thresholds=0.1, **options).matches().ious.tolist() == [iou]
    with pytest.raises(OptionError, match="are left, top, right, bottom"):
        scored(tmp_path, exports.voc, gt_box_format="xywh")


def test_one_faulty_box_does_not_change_the_layout(tmp_path):
    def edit(folder):
        save(folder / "shot.01.txt", "cat 0.5 90 90 20 20\n")

    with pytest.raises(InputError, match=r"line 1 of shot\.01\.txt has a negative width"):
        scored(tmp_path, exports.text_predictions, edit)


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        *zip(
            GROUND_TRUTH,
            ["coco", "voc", "cvat", "labelme", "labelstudio", "csv", "yolo", "yolo", "dota", "txt"],
            strict=True,
        ),
        *zip(
            PREDICTIONS,
            ["coco", "ultralytics", "yolo", "txt", "devkit", "devkit", "csv"],
            strict=True,
        ),
    ],
)
def test_forced_formats(tmp_path, writer, name):
    option = "gt_format" if writer in GROUND_TRUTH else "pred_format"
    assert_right(scored(tmp_path, writer, **{option: name}))
    with pytest.raises(InputError):
        scored(tmp_path, writer, **{option: "yolo" if name == "csv" else "csv"})


def test_from_the_root_of_a_data_set(tmp_path):
    found = exports.coco_dataset(SCENE, tmp_path)
    save(tmp_path / "voc" / "ImageSets" / "Main" / "val.txt", "shot.00\n")
    assert_right(quietly(exports.voc(SCENE, tmp_path / "voc").parent, found))
    labels, options = (
        exports.yolo_gt(SCENE, tmp_path / "yolo"),
        {"images": sizes_csv(SCENE, tmp_path)},
    )
    assert_right(quietly(tmp_path / "yolo", found, **options))
    shutil.copytree(labels, labels.with_name("train"))
    assert_right(quietly(tmp_path / "yolo" / "data.yaml", found, **options))
    assert_right(quietly(tmp_path / "yolo", found, **options))


def test_two_formats_in_one_folder(tmp_path):
    folder, found = exports.voc(SCENE, tmp_path), exports.coco_dataset(SCENE, tmp_path)
    shutil.copytree(exports.yolo_gt(SCENE, tmp_path / "yolo"), folder, dirs_exist_ok=True)
    with pytest.raises(InputError, match="--gt-format"):
        quietly(folder, found)
    assert_right(quietly(folder, found, gt_format="voc"))


def test_class_files_without_a_prefix(tmp_path):
    assert_right(quietly(exports.voc(SCENE, tmp_path), exports.devkit(SCENE, tmp_path, prefix="")))


def test_labels_may_be_called_like_stray_files(tmp_path):
    gt = save(tmp_path / "gt" / "train.txt", "0 0.5 0.5 0.2 0.2\n").parent
    found = save(tmp_path / "found" / "train.txt", "0 0.5 0.5 0.2 0.2 0.9\n").parent
    assert quietly(gt, found).metrics["AR100"] == 1


def test_loaded_labels_serve_any_predictions(tmp_path):
    gt = load_ground_truth(
        exports.yolo_gt(SCENE, tmp_path / "a"), images=sizes_csv(SCENE, tmp_path)
    )
    assert f"12 images, {len(SCENE.objects)} objects, 4 classes" in repr(gt)
    for writer in PREDICTIONS:
        assert_right(quietly(gt, writer(SCENE, tmp_path / writer.__name__)))


def test_no_detections_and_no_objects(tmp_path):
    (tmp_path / "empty").mkdir()
    for writer in GROUND_TRUTH:
        result = quietly(writer(SCENE, tmp_path / writer.__name__), tmp_path / "empty")
        assert (result.metrics["AP"], codes(result)[-1]) == (0, "no-detections")
    for writer in set(GROUND_TRUTH) - {exports.open_images}:
        gt = writer(SCENE._replace(objects=[]), tmp_path / "none" / writer.__name__)
        result = quietly(gt, exports.coco_dataset(SCENE, tmp_path))
        assert np.isnan(result.stats).all()
        assert "no-objects" in codes(result)


@pytest.mark.parametrize(
    "writer", [w for w in GROUND_TRUTH if w != exports.open_images], ids=by_name
)
def test_predictions_without_scores(tmp_path, writer):
    path = writer(SCENE, tmp_path / "own")
    rewriting(lambda text: text.replace('"score"', '"other"'))(path)
    with pytest.raises(InputError, match=r"score.*AP needs one to rank"):
        quietly(exports.voc(SCENE, tmp_path), path, classes=CLASSES)


@pytest.mark.parametrize(
    "writer", [exports.yolo_predictions, exports.text_predictions], ids=by_name
)
def test_predictions_as_ground_truth(tmp_path, writer):
    with pytest.raises(InputError, match=r"line 1 of shot\.00\.txt is .*; expected a class"):
        quietly(writer(SCENE, tmp_path), [])


def replacing(name, old, new):
    def edit(path):
        file = path / name if name else path
        save(file, re.sub(old, new, file.read_text(), count=1))

    return edit


@pytest.mark.parametrize(
    ("writer", "name", "old", "new", "message"),
    [
        (exports.voc, "shot.03.xml", "</annotation>", "", r"shot\.03\.xml: not sound XML.*line"),
        (
            exports.voc,
            "shot.03.xml",
            r"\.0</xmin>",
            "px</xmin>",
            r"object 1 of shot\.03.*not a number",
        ),
        (exports.voc, "shot.03.xml", r"\.0</xmin>", "9999</xmin>", "object 1 .*negative width"),
        (exports.voc, "shot.03.xml", r"\n<bndbox>.*</bndbox>", "", "object 1 .*has no 'bndbox'"),
        (exports.voc, "shot.03.xml", r"<name>[^<]*", "<name>", "object 1 .*its class is None"),
        (exports.cvat, "", r'xtl="\d+"', "", "the box at line 3 has no 'xtl'"),
        (exports.cvat, "", r"shot\.01", "shot.00", "labels the image 'shot.00.png' a second time"),
        (exports.cvat, "", "</version>", "</version><track/>", "CVAT for images"),
        (
            exports.labelme,
            "shot.03.json",
            r"\[\[",
            "[[7], [",
            r"shape 1 of shot\.03\.json is malformed",
        ),
        (exports.labelme, "shot.03.json", "}$", "", r"shot\.03\.json: at line 1, column"),
        (exports.label_studio, "", '"x"', '"z"', "result 1 of task 1 has no 'x'"),
        (
            exports.open_images,
            "",
            r",1,0\.\d+",
            ",1,left",
            "line 2: 'XMin' is 'left': not a number",
        ),
        (exports.open_images, "", r",0\n", ",0,7,7\n", "line 2 has 11 cells, and the table has 9"),
        (exports.yolo_gt, "shot.03.txt", r" \S+\n", "\n", r"line 1 of shot\.03\.txt is"),
        (exports.yolo_gt, "shot.03.txt", r"\n\d", "\n\n\n1.5", r"line 4 of shot\.03.*whole number"),
        (exports.yolo_gt, "shot.03.txt", r"\n\d", "\n4", "line 2 .*class number 4.*--gt-classes"),
        (
            exports.yolo_gt,
            "shot.03.txt",
            r"\n",
            "\n0 30 30 9 9\n",
            "line 2 .*seems to be in pixels",
        ),
        (exports.yolo_gt, "shot.03.txt", r" \S+\n", " nan\n", "line 1 .*NaN"),
        (exports.yolo_gt, "shot.03.txt", r"(?s).*", "\0\0\0", r"shot\.03\.txt: it holds no labels"),
        (
            exports.yolo_predictions,
            "shot.03.txt",
            r" \S+\n",
            " nan\n",
            "line 1 .*score that is NaN",
        ),
        (
            exports.yolo_predictions,
            "shot.03.txt",
            r" \S+\n",
            " O.5\n",
            r"line 1 of shot\.03\.txt is",
        ),
        (exports.text_predictions, "shot.03.txt", r"\n", "\n0.5 1 1 9 9\n", r"line 2 of shot\.03"),
        (exports.text_predictions, "shot.03.txt", r"\n", " 5\n", r"line 1 of shot\.03\.txt is"),
        (exports.dota, "shot.03.txt", r"\n\d+ ", "\n", r"line 3 of shot\.03\.txt is"),
        (exports.csv_predictions, "", "confidence", "other", "no score or confidence column"),
    ],
)
def test_faults_are_named(tmp_path, writer, name, old, new, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, writer, replacing(name, old, new))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("kind", ["plain", "nested", "external"])
def test_xml_entities_are_refused(tmp_path, kind, encoding):
    secret = save(tmp_path / "secret", "cat")
    nested = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(12))
    entities = {
        "plain": '<!ENTITY e0 "cat">',
        "nested": nested + '<!ENTITY e12 "cat">',
        "external": f'<!ENTITY e0 SYSTEM "{secret.as_uri()}">',
    }
    text = f"<!DOCTYPE annotation [{entities[kind]}]><annotation><folder>&e0;</folder></annotation>"
    (tmp_path / "a.xml").write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match=r"a\.xml: .*entit"):
        quietly(tmp_path / "a.xml", [])


def test_xml_in_its_declared_encoding(tmp_path):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    text = f"<annotation><object><name>猫</name>{box}</object></annotation>"
    (tmp_path / "a.xml").write_bytes(f'<?xml version="1.0" encoding="GBK"?>{text}'.encode("gbk"))
    assert quietly(tmp_path, []).per_class[0]["name"] == "猫"


def test_label_studio_counts_one_annotation_of_each_task(tmp_path):
    def edit(path):
        tasks = json.loads(path.read_text())
        wrong = tasks[3]["annotations"][0]
        tasks[0]["annotations"].append(wrong | {"was_cancelled": True})
        tasks[4]["annotations"][0]["ground_truth"] = True
        tasks[4]["annotations"].append(wrong | {"updated_at": "2024"})
        tasks[5]["annotations"][0]["updated_at"] = "2024"
        tasks[5]["annotations"].append(wrong | {"updated_at": "2023"})
        save(path, [*tasks, {"annotations": [], "data": {"image": "new.jpg"}}])

    result = scored(tmp_path, exports.label_studio, edit)
    assert_right(result)
    assert [(f.code, f.examples) for f in result.findings[:2]] == [
        ("several-annotations", ("task 6",)),
        ("unlabelled-task", ("task 13",)),
    ]


@pytest.mark.parametrize("writer", GROUND_TRUTH, ids=by_name)
def test_loaded_ground_truth_pickles(writer, tmp_path):
    loaded = detmetrics.load_ground_truth(
        writer(SCENE, tmp_path), images=sizes_csv(SCENE, tmp_path)
    )
    assert_right(
        quietly(
            pickle.loads(pickle.dumps(loaded)), exports.text_predictions(SCENE, tmp_path / "found")
        )
    )


def test_the_options_name_the_formats_of_the_table():
    for side, choices in ("gt_format", GtFormat), ("pred_format", PredFormat):
        in_table = {name for name, each in FORMATS.items() if side in each.sides}
        assert in_table == set(get_args(choices)) - {"coco", "ultralytics"}
