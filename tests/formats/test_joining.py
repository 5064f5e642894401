"""Images and classes find their partners by id or name, and what cannot be told is asked for."""

import numpy as np
import pytest
from PIL import Image

from detmetrics import InputError
from detmetrics.formats.images.sizes import ImageList
from tests.support import exports
from tests.support.exported_scene import EXPECTED, SCENE, assert_right
from tests.support.exports import CLASSES, as_coco, lines, make_scene, save, sizes_csv
from tests.support.oracle import codes, pycocotools, quietly

WITHOUT_SIZES = [0, 1, 2, 6, 7, 8]


def finding(result, code):
    (found,) = (each for each in result.findings if each.code == code)
    return found


def astray(scene):
    """With detections that lie on no object, and so give no evidence."""
    return scene._replace(
        detections=[d._replace(box=(900, 900, 905, 905)) for d in scene.detections]
    )


def numbered_files(stems):
    """Ground truth whose files are named by these numbers, and results that use them as ids."""
    gt, results = as_coco(SCENE)
    for image in gt["images"]:
        image["file_name"] = f"{stems[image['id'] - 1]:06}.jpg"
    return gt, [result | {"image_id": stems[result["image_id"] - 1]} for result in results]


def test_stems_as_image_ids():
    assert_right(quietly(*numbered_files(range(5, 17))))


def test_stems_that_are_also_ids(tmp_path):
    gt, results = numbered_files(range(12, 0, -1))
    assert_right(quietly(gt, results))
    assert codes(quietly(gt, as_coco(SCENE)[1])) == []
    nowhere = [result | {"bbox": [900, 900, 5, 5]} for result in results]
    assert "--pred-format ultralytics" in finding(quietly(gt, nowhere), "ids-or-stems").message
    assert_right(quietly(gt, results, pred_format="ultralytics"))
    named = [result | {"file_name": f"{result['image_id']:06}.jpg"} for result in results]
    assert_right(quietly(gt, named))
    assert_right(quietly(gt, save(tmp_path / "predictions.json", named)))


def test_a_table_of_coco_results_keeps_its_ids(tmp_path):
    gt, results = as_coco(SCENE)
    rows = [[r["image_id"], r["category_id"], *r["bbox"], r["score"]] for r in results]
    text = lines(["image_id,category_id,x,y,w,h,score", *(",".join(map(str, r)) for r in rows)])
    assert_right(quietly(gt, save(tmp_path / "found.csv", text)))


def test_equal_stems_in_different_folders(tmp_path):
    scene = make_scene()
    moved = {name: f"day{i % 2}/{i // 2}" for i, name in enumerate(scene.sizes)}
    scene = exports.Scene(
        {moved[name]: size for name, size in scene.sizes.items()},
        *([item._replace(image=moved[item.image]) for item in side] for side in scene[1:]),
    )
    gt = exports.coco_gt(scene, tmp_path)
    assert_right(quietly(gt, exports.text_predictions(scene, tmp_path)))
    with pytest.raises(InputError, match=r"image '0', whose stem two images share"):
        quietly(gt, tmp_path / "found" / "day0")


def test_unknown_images(tmp_path):
    gt, found = exports.voc(SCENE, tmp_path), exports.text_predictions(SCENE, tmp_path)
    save(found / "other.txt", "cat 0.99 1 1 50 50\n")
    with pytest.raises(InputError, match=r"line 1 of other\.txt is for an image that is not in"):
        quietly(gt, found)
    assert_right(quietly(gt, found, ignore_unknown=True))


def test_folders_that_share_no_image(tmp_path):
    found = save(tmp_path / "found" / "other.txt", "0 0.5 0.5 0.1 0.1 0.9\n").parent
    with pytest.raises(InputError, match=r"not in the ground truth, whose image names are 'shot"):
        quietly(exports.yolo_gt(SCENE, tmp_path / "a"), found)


def test_yolo_without_sizes_and_with_a_missing_label_file(tmp_path):
    gt, found = (
        exports.yolo_gt(SCENE, tmp_path / "a"),
        exports.yolo_predictions(SCENE, tmp_path / "b"),
    )
    (gt / "shot.01.txt").unlink()
    (found / "shot.02.txt").unlink()
    result = quietly(gt, found)
    np.testing.assert_allclose(result.stats[WITHOUT_SIZES], EXPECTED[WITHOUT_SIZES], atol=1e-14)
    assert np.isnan(np.delete(result.stats, WITHOUT_SIZES)).all()
    assert "--images" in finding(result, "no-image-sizes").message
    assert finding(result, "images-without-labels").examples == ("shot.01",)
    assert finding(result, "images-without-detections").examples == ("shot.02",)
    with pytest.raises(InputError, match=r"in fractions of an image of unknown size.*--images"):
        quietly(gt, exports.text_predictions(SCENE, tmp_path))


def test_sizes_from_the_predictions(tmp_path):
    """They know only the images with detections, which is enough for all but the size rows."""
    result = quietly(exports.yolo_gt(SCENE, tmp_path), exports.coco_dataset(SCENE, tmp_path))
    np.testing.assert_allclose(result.stats[WITHOUT_SIZES], EXPECTED[WITHOUT_SIZES], atol=1e-14)
    assert finding(result, "no-image-sizes").examples == ("shot.02",)


def save_turned(path, width, height, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (height, width) if orientation > 4 else (width, height)).save(path, exif=exif)


def test_sizes_from_the_images_beside_the_labels(tmp_path):
    for number, (name, size) in enumerate(SCENE.sizes.items()):
        save_turned(tmp_path / "images" / "val" / f"{name}.JPG", *size, orientation=number % 8 + 1)
    gt, found = exports.yolo_gt(SCENE, tmp_path), exports.text_predictions(SCENE, tmp_path / "b")
    save(gt / "gone.txt", "0 0.5 0.5 0.1 0.1\n")
    result = quietly(gt, found)
    assert_right(result)
    assert finding(result, "labels-without-image").examples == ("gone",)
    (tmp_path / "images" / "val" / "shot.04.JPG").write_bytes(b"no image")
    with pytest.raises(InputError, match=r"shot\.04\.JPG: cannot be read"):
        quietly(gt, found)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_sizes_are_those_of_the_upright_image(tmp_path, suffix, orientation):
    save_turned(tmp_path / f"a.{suffix}", 30, 20, orientation)
    assert ImageList(tmp_path).complete(["a"], np.full((1, 2), np.nan)).tolist() == [[20, 30]]


def test_huge_images_have_a_size(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 30000 20000 255 ")
    assert ImageList(tmp_path).complete(["a"], np.full((1, 2), np.nan)).tolist() == [[20000, 30000]]
    assert Image.MAX_IMAGE_PIXELS is not None


@pytest.mark.parametrize("line", ["{}", "{} -1", "./images/val/{}.jpg"])
def test_image_set(tmp_path, line):
    chosen = save(tmp_path / "val.txt", lines(map(line.format, list(SCENE.sizes)[3:9])))
    result = quietly(
        exports.voc(SCENE, tmp_path), exports.devkit(SCENE, tmp_path), image_set=chosen
    )
    expected = pycocotools(*as_coco(SCENE), imgIds=list(range(4, 10))).stats
    np.testing.assert_allclose(result.stats, expected, rtol=0, atol=1e-14)
    assert (result.image_count, codes(result)) == (6, [])


@pytest.mark.parametrize("write_gt", [exports.voc, exports.coco_gt], ids=lambda w: w.__name__)
def test_class_numbers_need_names(tmp_path, write_gt):
    with pytest.raises(InputError, match=r"its classes are numbers.*--classes"):
        quietly(write_gt(SCENE, tmp_path), exports.yolo_predictions(SCENE, tmp_path / "b"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("classes.txt", "\ufeff" + "\r\n\r\n".join(CLASSES)),
        ("model.names", lines(f"{number}: {name}" for number, name in enumerate(CLASSES))),
        ("data.yaml", "names:\n" + lines(f"  {n}: {CLASSES[n]}" for n in (3, 1, 0, 2))),
        ("data.yaml", "nc: 4\nnames:\n" + lines(f"- {name}" for name in CLASSES)),
        ("other.json", as_coco(SCENE)[0]),
    ],
)
def test_class_lists(tmp_path, name, content):
    gt, found = exports.voc(SCENE, tmp_path / "a"), exports.yolo_predictions(SCENE, tmp_path / "b")
    assert_right(quietly(gt, found, classes=save(tmp_path / name, content)))
    if not name.endswith("json"):
        save(found.parent / name, content)
        assert_right(quietly(gt, found))


def test_names_that_yaml_would_take_for_other_things(tmp_path):
    gt = save(tmp_path / "labels" / "a.txt", "0 0.5 0.5 0.1 0.1\n").parent
    save(tmp_path / "data.yaml", "names: [no, on, 010]")
    assert [row["name"] for row in quietly(gt, []).per_class] == ["no", "on", "010"]
    save(tmp_path / "classes.txt", "cat\n")
    with pytest.raises(InputError, match=r"other classes than .*--gt-classes"):
        quietly(gt, [])
    assert quietly(gt, [], gt_classes=["dog"]).per_class[0]["name"] == "dog"


def test_two_sides_with_differently_ordered_lists(tmp_path):
    def line(item):
        box = exports.centred(SCENE.fractions(item))
        return exports.words(3 - CLASSES.index(item.label), *box, item.score)

    found = exports.per_image(SCENE, SCENE.detections, tmp_path / "found", line)
    gt, sizes = exports.yolo_gt(SCENE, tmp_path / "a"), sizes_csv(SCENE, tmp_path)
    assert_right(quietly(gt, found, classes=CLASSES[::-1], images=sizes))


@pytest.mark.parametrize("first", [0, 1])
def test_first_category_id(tmp_path, first):
    gt, options = exports.yolo_gt(SCENE, tmp_path), {"images": sizes_csv(SCENE, tmp_path)}
    assert_right(quietly(gt, exports.ultralytics(SCENE, tmp_path, first), **options))
    middle = SCENE._replace(detections=[d for d in SCENE.detections if d.label in CLASSES[1:3]])
    found = exports.ultralytics(astray(middle), tmp_path, first)
    with pytest.raises(InputError, match=r"from 0 or counted from 1.*--first-class-id"):
        quietly(gt, found, **options)
    found = exports.ultralytics(middle, tmp_path, first)
    for told in {}, {"first_class_id": first}:
        result = quietly(gt, found, **told, **options)
        assert result.stats.tolist() == pycocotools(*as_coco(middle)).stats.tolist()
    assert finding(result, "classes-without-detections").examples == (CLASSES[0], CLASSES[3])


def test_coco_ids_against_yolo_labels(tmp_path):
    _, results = as_coco(SCENE)
    results = [result | {"image_id": f"shot.{result['image_id'] - 1:02}"} for result in results]
    gt, options = exports.yolo_gt(SCENE, tmp_path), {"images": sizes_csv(SCENE, tmp_path)}
    with pytest.raises(InputError, match="a COCO file"):
        quietly(gt, results, **options)
    assert_right(quietly(gt, results, classes=exports.coco_gt(SCENE, tmp_path), **options))


def test_class_indices_beside_an_unused_first_category(tmp_path):
    """Roboflow lists a parent category with id 0, so indices from 0 are all valid ids."""
    gt, _ = as_coco(SCENE)
    gt["categories"] = [{"id": i, "name": name} for i, name in enumerate(["things", *CLASSES])]
    for annotation in gt["annotations"]:
        annotation["category_id"] //= 2
    with pytest.raises(InputError, match=r"ids minus 1.*--classes"):
        quietly(gt, exports.ultralytics(astray(SCENE), tmp_path, first=0))
    found = exports.ultralytics(SCENE, tmp_path, first=0)
    assert_right(quietly(gt, found))
    assert_right(quietly(gt, found, classes=CLASSES))


def test_unknown_class_names(tmp_path):
    extra = SCENE._replace(
        detections=[*SCENE.detections, exports.Item("shot.00", "yak", (1, 1, 9, 9))]
    )
    gt = exports.voc(SCENE, tmp_path)
    result = quietly(gt, exports.text_predictions(extra, tmp_path))
    assert_right(result)
    assert "is of class 'yak'" in finding(result, "unknown-category").message
    with pytest.raises(InputError, match="no predicted class is in the ground truth"):
        quietly(gt, exports.yolo_predictions(SCENE, tmp_path), classes=list("abcd"))


def test_a_renumbered_class_is_reported_by_its_name():
    gt, results = as_coco(SCENE)
    names = [{"id": 2, "name": "yak"}, {"id": 4, "name": "ant"}]
    result = quietly(
        gt, {"categories": names, "annotations": [r for r in results if r["category_id"] <= 4]}
    )
    assert "is of class 'yak'" in finding(result, "unknown-category").message


def test_spellings_of_one_class(tmp_path):
    typed = {"traffic light": "Traffic\u00a0light", "cat": "CAT"}
    objects = [o._replace(label=typed.get(o.label, o.label)) for o in SCENE.objects[:25]]
    scene = SCENE._replace(objects=objects + SCENE.objects[25:])
    gt = exports.voc(scene, tmp_path)
    result = quietly(gt, exports.yolo_predictions(SCENE, tmp_path), classes=CLASSES)
    assert_right(result)
    assert set(finding(result, "classes-merged").examples) == set(typed.values())
    told_apart = exports.text_predictions(scene._replace(detections=scene.objects), tmp_path)
    assert len(quietly(gt, told_apart).per_class) == len(CLASSES) + 2
