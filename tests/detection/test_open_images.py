"""Open Images' protocol, with its groups, hierarchy and image-level labels."""

import json
from pathlib import Path

import numpy as np
import pytest

from detmetrics import InputError, OptionError, error_breakdown
from tests.support import slow_protocols
from tests.support.oracle import codes, quietly
from tests.support.real_data import load
from tests.support.scenes import sample, scene

pytestmark = pytest.mark.bounds

FILES = {"hierarchy": "hierarchy.json", "image_labels": "image-labels.csv"}
USED = {
    "challenge": ("hierarchy", "image_labels"),
    "no_hierarchy": ("image_labels",),
    "no_image_labels": ("hierarchy",),
    "boxes_only": (),
}


def score(root, used=FILES, found="predictions.csv"):
    files = {option: root / FILES[option] for option in used}
    return quietly(root / "boxes.csv", root / found, protocol="openimages", **files)


def assert_answer(result, answer):
    assert result.metrics == {"mAP": pytest.approx(answer["mAP"], abs=1e-15)}
    by_name = {row["name"]: row["AP"] for row in result.per_class if row["objects"]}
    assert by_name == pytest.approx(
        {k: ap for k, ap in answer["AP"].items() if ap is not None}, abs=1e-15
    )


@pytest.mark.parametrize("name", USED)
def test_the_challenges_evaluator(real_data, name):
    root = real_data / "open-images-synthetic"
    result = score(root, USED[name])
    assert_answer(result, load(root / "expected.json")["results"][name])
    assert "labels-differ" not in codes(result)
    assert codes(result).count("differs-from-reference") == 2 - len(USED[name])


def test_the_outcome_of_each_prediction(real_data):
    root = real_data / "open-images-synthetic"
    words = [
        text.split()[0].strip(":")
        for text in load(root / "expected.json")["outcome_of_each_prediction"]
    ]
    matches, ours = score(root).matches(), np.full(len(words), "dropped", object)
    kinds = [matches.true_positive, matches.false_positive]
    ours[matches.detections] = np.select(kinds, ["TP", "FP"], "absorbed")
    assert ours.tolist() == words


def test_predictions_that_were_copied_to_their_ancestors(real_data, tmp_path):
    root, ancestors = real_data / "open-images-synthetic", {}

    def visit(node, above):
        for child in node.get("Subcategory", []):
            ancestors.setdefault(child["LabelName"], set()).update(above)
            visit(child, [*above, child["LabelName"]])

    visit(load(root / "hierarchy.json"), [])
    header, *lines = (root / "predictions.csv").read_text().splitlines()
    named = ((line, line.split(",")[1]) for line in lines)
    copies = [line.replace(name, up) for line, name in named for up in ancestors.get(name, ())]
    (tmp_path / "all.csv").write_text("\n".join([header, *lines, *copies]))
    answer = load(root / "expected.json")["results"]["predictions_expanded"]
    assert_answer(score(root, found=tmp_path / "all.csv"), answer)


@pytest.mark.parametrize("seed", range(40))
def test_scenes_follow_the_rules(seed):
    gt, results = scene(seed)
    results[0]["bbox"] = [*results[0]["bbox"][:3], 0]
    expected = slow_protocols.open_images(gt, results)
    assert quietly(gt, results, protocol="openimages").stats[0] == pytest.approx(expected)


@pytest.fixture
def root(tmp_path):
    """A dog that is found, and one that is seen where there is no animal."""
    tree = {"Subcategory": [{"LabelName": "animal", "Subcategory": [{"LabelName": "dog"}]}]}
    files = {
        "boxes.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,dog,.1,.5,.2,.7,0\n",
        "predictions.csv": "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n"
        "a,dog,.8,.1,.5,.2,.7\nb,dog,.9,.1,.5,.2,.7\n",
        "image-labels.csv": "ImageID,LabelName,Confidence\na,dog,1\nb,animal,0\n",
        "hierarchy.json": json.dumps(tree),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def aps(result):
    return {row["name"]: row["AP"] for row in result.per_class}


def test_files_as_people_save_them(root):
    assert aps(score(root)) == {"animal": 0, "dog": 0.5}
    labels = "Verified\r\nimageid;labelname;confidence\r\na.jpg;Dog;1,0\r\n\r\nb.jpg;Animal;0\r\n"
    (root / "image-labels.csv").write_bytes(labels.encode("utf-8-sig"))
    (root / "hierarchy.json").write_text((root / "hierarchy.json").read_text(), "utf-16")
    assert aps(score(root)) == {"animal": 0, "dog": 0.5}


def test_boxes_are_not_copied_twice(root):
    with Path.open(root / "boxes.csv", "a") as file:
        file.write("a,animal,.1,.5,.2,.7,0\n")
    assert [row["objects"] for row in score(root).per_class] == [1, 1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("hierarchy.json", "[1]", "expected a hierarchy"),
        ("hierarchy.json", "{}", 'no "Subcategory"'),
        ("hierarchy.json", '{"Subcategory": [{"LabelName": "/m/1"}]}', "none of the classes 'dog'"),
        ("image-labels.csv", "ImageID,LabelName\na,dog", "expected image-level labels"),
        ("image-labels.csv", "ImageID,LabelName,Confidence\na,dog,0.7", "line 2.*expected 1 or 0"),
        ("image-labels.csv", "ImageID,LabelName,Confidence\nz,dog,1", "none of its images"),
        ("image-labels.csv", "ImageID,LabelName,Confidence,XMin\na,dog,1,0", "and no boxes"),
    ],
)
def test_a_wrong_file_is_refused(root, name, text, message):
    (root / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        score(root)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "openimages", "iou_thresholds": [0.5, 0.75]}, "single IoU threshold"),
        ({"protocol": "openimages", "iou_type": "segm"}, "are for boxes"),
        ({"protocol": "openimages", "class_agnostic": True}, "cannot be class_agnostic"),
        ({"hierarchy": "hierarchy.json"}, "for the protocol openimages"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(options, message):
    with pytest.raises(OptionError, match=message):
        quietly(*sample(), **options)


def test_its_boxes_name_the_option(root):
    said = quietly(root / "boxes.csv", root / "predictions.csv").findings
    assert any("--protocol openimages" in each.message for each in said)


def test_coco_files_must_list_the_parents_and_may_go_by_ids(root):
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5]}
    gt = {
        "images": [{"id": n, "file_name": f"photo{n}x.jpg"} for n in (1, 2)],
        "annotations": [box],
    }
    found = [box | {"score": 0.8}, box | {"image_id": 2, "score": 0.9}]
    (root / "image-labels.csv").write_text("ImageID,LabelName,Confidence\n1,dog,1\n2,animal,0")
    options = {"protocol": "openimages"} | {key: root / name for key, name in FILES.items()}
    classes = [{"id": 1, "name": "dog"}, {"id": 2, "name": "animal"}]
    assert aps(quietly(gt | {"categories": classes}, found, **options)) == {"dog": 0.5, "animal": 0}
    with pytest.raises(InputError, match="parents 'animal', which the ground truth does not list"):
        quietly(gt | {"categories": classes[:1]}, found, **options)


def test_labels_of_other_images_are_warned_of(root):
    (root / "image-labels.csv").write_text("ImageID,LabelName,Confidence\nb,dog,1")
    assert "labels-differ" in codes(score(root))


def test_ids_that_differ_by_an_underscore_are_two_classes(root):
    for name in ("boxes.csv", "predictions.csv"):
        (root / name).write_text((root / name).read_text().replace("dog", "/m/0_k2"))
    (root / "image-labels.csv").write_text("ImageID,LabelName,Confidence\na,/m/0_k2,1\nb,/m/0k2,0")
    assert score(root, ["image_labels"]).metrics == {"mAP": 1}


def test_a_parent_is_no_wrong_class(root):
    with Path.open(root / "predictions.csv", "a") as file:
        file.write("a,dog,.7,.1,.5,.2,.7\n")
    counts = error_breakdown(score(root)).counts
    assert (counts["duplicate"], counts["class"]) == (1, 0)


def test_a_deep_folder_beside_the_tables_is_no_obstacle(root):
    root.joinpath(*"abcdefghijkl").mkdir(parents=True)
    assert aps(score(root)) == {"animal": 0, "dog": 0.5}
