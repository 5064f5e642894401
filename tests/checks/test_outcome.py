"""The look at a detector's outcome speaks of mistakes, and not of weakness."""

import random
import re

import numpy as np
import pytest

import detmetrics
from detmetrics import InputError
from detmetrics.cli import main
from tests.support.oracle import codes, pycocotools, quietly
from tests.support.scenes import SAMPLE

SEEDS = range(10)


def scene(seed, label_of=lambda label, count, rng: label, error=1):
    """Ground truth, and results that classify as `label_of` does. Classes count from 1."""
    rng = random.Random(seed)
    count, images = rng.choice([3, 5, 12]), range(1, rng.choice([20, 60]))
    objects, results = [], []
    for image in images:
        for _ in range(rng.randint(3, 6)):
            box = [*(rng.uniform(10, 380) for _ in "xy"), *(rng.uniform(30, 100) for _ in "wh")]
            own = {"image_id": image, "category_id": rng.randint(1, count), "bbox": box}
            objects.append(own | {"id": len(objects) + 1, "area": box[2] * box[3], "iscrowd": 0})
            found = [abs(value + rng.gauss(0, error)) for value in box]
            label = label_of(own["category_id"], count, rng)
            results.append(own | {"category_id": label, "bbox": found, "score": rng.random()})
    gt = {
        "images": [{"id": id_, "width": 500, "height": 500} for id_ in images],
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in range(1, count + 1)],
        "annotations": objects,
    }
    return gt, results


def warnings_of(result):
    return [each.code for each in result.findings if each.severity == "warning"]


MISTAKES = {
    "two swapped": lambda label, *_: {1: 2, 2: 1}.get(label, label),
    "reversed": lambda label, count, _: count + 1 - label,
    "turned": lambda label, count, _: label % count + 1,
}
WEAKNESSES = {
    "guesses": lambda _, count, rng: rng.randint(1, count),
    "one class only": lambda *_: 1,
    "takes one for another": lambda label, *_: 1 if label == 2 else label,
    "cannot tell two apart": lambda label, _, rng: rng.randint(1, 2) if label < 3 else label,
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("seed", SEEDS)
def test_classes_in_another_order_are_scored_as_written_with_a_warning(seed, mistake):
    gt, results = scene(seed, MISTAKES[mistake])
    result = quietly(gt, results)
    assert warnings_of(result) == ["classes-renumbered"]
    assert result.stats[0] == pycocotools(gt, results).stats[0]
    assert not detmetrics.check(results, gt).passed()


@pytest.mark.parametrize("error", [1, 15])
@pytest.mark.parametrize("weakness", WEAKNESSES)
@pytest.mark.parametrize("seed", SEEDS)
def test_weakness_gets_no_warning(seed, weakness, error):
    assert warnings_of(quietly(*scene(seed, WEAKNESSES[weakness], error))) == []


@pytest.mark.parametrize(("step", "cure"), [(1, "take 1 from"), (-1, "add 1 to")])
@pytest.mark.parametrize("seed", SEEDS)
def test_shifted_images_are_not_cured_by_ignoring_them(seed, step, cure):
    gt, results = scene(seed)
    shifted = [each | {"image_id": each["image_id"] + step} for each in results]
    with pytest.raises(InputError, match=cure) as refusal:
        quietly(gt, shifted)
    assert "ignore-unknown" not in str(refusal.value)
    assert "images-shifted" in codes(quietly(gt, shifted, ignore_unknown=True))


def test_a_part_of_the_ground_truth_is_cured_by_ignoring_the_rest():
    gt, results = scene(0)
    gt |= {"images": gt["images"][:9]}
    gt |= {"annotations": [each for each in gt["annotations"] if each["image_id"] <= 9]}
    with pytest.raises(InputError, match="--ignore-unknown"):
        quietly(gt, results)
    own, result = (
        [r for r in results if r["image_id"] <= 9],
        quietly(gt, results, ignore_unknown=True),
    )
    assert result.stats[0] == pycocotools(gt, own).stats[0]
    left_out = {"detections_on_unknown_images": len(results) - len(own)}
    assert result.inputs["predictions"]["left_out"] == left_out


@pytest.mark.parametrize(("objects", "is_costly"), [(100, False), (103, True), (250, True)])
def test_a_costly_limit_is_a_warning_with_the_number_without_it(objects, is_costly):
    boxes = [[20 * n, 0, 10, 10] for n in range(objects)]
    rows = [{"image_id": 1, "category_id": 1, "bbox": box} for box in boxes]
    gt = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": rows}
    junk = [rows[0] | {"bbox": [0, 50 + n, 5, 5], "score": 0.01} for n in range(9)]
    results = [row | {"score": 1 - n / 300} for n, row in enumerate(rows)] + junk
    result = quietly(gt, results)
    assert warnings_of(result) == ["cap-cuts-objects"] * is_costly
    assert warnings_of(quietly(gt, results, max_dets=[100, 300, 1000])) == warnings_of(result)
    if is_costly:
        assert f"1.000 without; for that, pass max_dets={objects + 9}" in result.findings[0].message
        assert quietly(gt, results, max_dets=objects + 9).metrics["AP"] == pytest.approx(1)
        assert "already-cut" not in codes(detmetrics.choose_threshold(result))


def one_object_each(seed, images, true_label, predicted_label):
    rng = random.Random(seed)
    rows = [{"image_id": id_, "bbox": [20, 30, 60, 50]} for id_ in range(images)]
    objects = [row | {"category_id": true_label(rng)} for row in rows]
    gt = {"images": [{"id": id_} for id_ in range(images)], "annotations": objects}
    results = [row | {"category_id": predicted_label(rng), "score": rng.random()} for row in rows]
    return gt | {"categories": [{"id": id_} for id_ in range(1, 9)]}, results


@pytest.mark.parametrize(("images", "classes"), [(20, 2), (20, 8), (50, 8)])
def test_guesses_in_small_sets_are_not_taken_for_another_order(images, classes):
    def guess(rng):
        return rng.randint(1, classes)

    for seed in range(40):
        assert "classes-renumbered" not in codes(
            quietly(*one_object_each(seed, images, guess, guess))
        )


def test_a_model_that_always_says_the_rare_class_is_not_renumbered(tmp_path):
    gt, results = one_object_each(0, 60, lambda rng: 1 + (rng.random() < 0.15), lambda _: 2)
    assert warnings_of(quietly(gt, results)) == []
    assert detmetrics.check(results, gt, fix=tmp_path / "a.json").changes == []


def large_objects(sides):
    rng = random.Random(0)
    images = [{"id": id_, "width": side, "height": side} for id_, side in enumerate(sides)]
    boxes = [
        [*(rng.uniform(0.05, 0.25) * s for _ in "xy"), *(rng.uniform(0.5, 0.75) * s for _ in "wh")]
        for s in sides
    ]
    rows = [{"image_id": id_, "category_id": 1, "bbox": box} for id_, box in enumerate(boxes)]
    gt = {"images": images, "categories": [{"id": 1}], "annotations": rows}
    return gt, [row | {"score": rng.random()} for row in rows]


def test_large_objects_in_images_of_many_sizes_are_not_taken_for_corners(tmp_path):
    gt, results = large_objects(range(200, 3000, 14))
    assert warnings_of(quietly(gt, results)) == []
    assert detmetrics.check(results, fix=tmp_path / "a.json").changes == []


def test_corners_of_large_objects_give_themselves_away_by_leaving_the_image():
    gt, results = large_objects([500] * 100)
    for row in results:
        x, y, width, height = row["bbox"]
        row["bbox"] = [x, y, x + width, y + height]
    assert warnings_of(quietly(gt, results)) == ["boxes-xyxy"]


def test_a_repair_without_labels_is_not_said_to_pass(tmp_path, capsys):
    assert (
        main(["check", str(SAMPLE / "results_xyxy.json"), "--fix", str(tmp_path / "a.json")]) == 0
    )
    assert capsys.readouterr().out.endswith("Repaired, but not confirmed.\n")


def test_the_cost_of_the_limit_is_estimated_on_large_inputs():
    rng, count = np.random.default_rng(0), 300
    images, places = np.divmod(np.arange(600 * count), count)
    boxes = np.column_stack([20 * places, *np.tile([[0], [10], [10]], len(places))])
    results = np.column_stack([images, boxes, rng.random(len(boxes)), np.ones(len(boxes))])
    kept = results[rng.random(len(boxes)) < 0.05].tolist()
    gt = {"images": [{"id": id_} for id_ in range(600)], "categories": [{"id": 1}]}
    gt["annotations"] = [{"image_id": row[0], "category_id": 1, "bbox": row[1:5]} for row in kept]
    (cost,) = [each for each in quietly(gt, results).findings if each.code == "cap-cuts-objects"]
    estimate = float(re.search(r"about ([\d.]+) without", cost.message)[1])
    assert estimate == pytest.approx(quietly(gt, results, max_dets=count).stats[0], abs=0.01)
