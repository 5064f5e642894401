"""Thresholds, the confusion matrix and calibration, against brute force on pycocotools' matches."""

import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from pycocotools import mask as rle
from sklearn.calibration import calibration_curve

import detmetrics
from detmetrics import InputError, OptionError
from tests.support.oracle import codes, pycocotools, quietly
from tests.support.scenes import sample, scene

pytestmark = pytest.mark.bounds

GOALS = [
    {},
    {"beta": 2},
    {"beta": 0.5},
    {"precision": 0.5},
    {"precision": 1},
    {"recall": 0.25},
    {"recall": 1},
    {"fp_per_image": 0},
    {"fp_per_image": 1.5},
    {"break_even": True},
    {"costs": (5, 1)},
    {"costs": (1, 20)},
]


def choose(result, **goal):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", detmetrics.InputWarning)
        return detmetrics.choose_threshold(result, **goal)


def judged(gt, results):
    """Detections as (image, class, score, is a hit), and objects as (image, class), at IoU 0.5."""
    detections, objects = [], []
    for cell in pycocotools(gt, results, areaRng=[[0, 1e10]], maxDets=[100]).evalImgs:
        if cell:
            key = cell["image_id"], cell["category_id"]
            objects += [key] * int(sum(np.logical_not(cell["gtIgnore"])))
            fates = zip(cell["dtScores"], cell["dtMatches"][0], cell["dtIgnore"][0], strict=True)
            detections += [
                (*key, score, bool(taken)) for score, taken, ignored in fates if not ignored
            ]
    return detections, objects


def counts_at(threshold, detections):
    kept = [hit for *_, score, hit in detections if score >= threshold]
    return sum(kept), len(kept) - sum(kept)


def brute_force(detections, objects, images, goal):
    """Tries every score, in exact fractions. Of equally good thresholds the highest wins."""
    ((name, value),) = (goal or {"beta": 1}).items()

    def merit(threshold):
        tp, fp = counts_at(threshold, detections)
        precision, recall = Fraction(tp, max(tp + fp, 1)), Fraction(tp, max(objects, 1))
        if name == "beta":
            square = Fraction(value) ** 2
            return (1 + square) * tp / max(square * objects + tp + fp, Fraction(1, 99))
        if name == "precision":
            return min(precision, value), tp
        if name == "recall":
            return min(recall, value), precision
        if name == "fp_per_image":
            return tp if fp <= value * images else -1
        if name == "break_even":
            return -round(abs(precision - recall), 12) if tp else -2
        return -(value[0] * (objects - tp) + value[1] * fp)

    return max([math.inf, *sorted({score for *_, score, _ in detections}, reverse=True)], key=merit)


def only(rows, column, value, wanted=True):
    return [row for row in rows if (row[column] == value) == wanted]


@pytest.mark.parametrize("seed", range(12))
def test_every_goal_equals_brute_force(seed):
    gt, results = scene(seed)
    result, (detections, objects) = quietly(gt, results), judged(gt, results)
    for goal in GOALS:
        choice = choose(result, **goal, folds=0)
        best = brute_force(detections, len(objects), 6, goal)
        tp, fp = counts_at(best, detections)
        assert choice.threshold == best, goal
        assert [choice.metrics[key] for key in ("TP", "FP", "FN")] == [tp, fp, len(objects) - tp]
        assert counts_at(choice.metrics["rounded_threshold"], detections) == (tp, fp)
        f1s = []
        for row in choice.per_class:
            own, count = only(detections, 1, row["id"]), row["objects"]
            assert count == len(only(objects, 1, row["id"]))
            assert row["threshold"] == (brute_force(own, count, 6, goal) if count else best)
            assert (row["TP"], row["FP"]) == counts_at(row["threshold"], own)
            hits, false = counts_at(best, own)
            f1s += [2 * hits / (count + hits + false)] if count else []
        assert choice.metrics["macro_F1"] == pytest.approx(np.mean(f1s))
        assert choice.metrics["micro_F1"] == pytest.approx(2 * tp / (len(objects) + tp + fp))


@pytest.mark.parametrize("goal", GOALS, ids=str)
def test_held_out_with_a_fold_for_each_image(goal):
    gt, results = scene(3)
    (detections, objects), total = judged(gt, results), np.zeros(2, int)
    for image in (image["id"] for image in gt["images"]):
        others = only(detections, 0, image, False), len(only(objects, 0, image, False))
        total += counts_at(brute_force(*others, 5, goal), only(detections, 0, image))
    choice = choose(quietly(gt, results), **goal, folds=50)
    assert (choice.folds, choice.held_out["TP"], choice.held_out["FP"]) == (6, *total)


def test_a_goal_out_of_reach_and_a_file_that_was_cut():
    gt, results = sample()
    result = quietly(gt, results)
    assert codes(choose(result)) == []
    with pytest.warns(detmetrics.InputWarning, match="a recall of 0.9, cannot be met"):
        choice = detmetrics.choose_threshold(result, recall=0.9)
    assert (choice.met, choice.metrics["TP"]) == (False, result.matches().true_positive.sum())
    cut = choose(quietly(gt, [each for each in results if each["score"] > 0.7]))
    assert (cut.met, codes(cut)) == (True, ["score-cut", "already-cut"])
    nothing = choose(quietly(gt, []))
    assert (nothing.met, nothing.threshold) == (False, math.inf)
    assert nothing.to_dict()["metrics"]["threshold"] is None


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 90},
        {"beta": math.nan},
        {"beta": 2, "recall": 0.5},
        {"costs": [1]},
        {"costs": (1, -1)},
        {"folds": 1},
        {"seed": -1},
        {"iou": 0.33},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(OptionError):
        detmetrics.choose_threshold(quietly(*sample()), **options)


def test_ground_truth_without_objects():
    gt, results = sample()
    for annotation in gt["annotations"]:
        annotation["iscrowd"] = 1
    with pytest.raises(InputError, match="no object"):
        detmetrics.choose_threshold(quietly(gt, results))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("threshold", [-9, 0.5])
def test_confusion_matrix(seed, threshold):
    """The oracle scores the cut file afresh, and pairs what is left over one by one."""
    gt, results = scene(seed, images=10)
    confusion = detmetrics.confusion_matrix(quietly(gt, results), threshold)
    results = [each for each in results if each["score"] >= threshold]
    place = {row["id"]: index for index, row in enumerate(confusion.per_class)}
    expected, false, unfound = np.zeros((len(place) + 1,) * 2, int), [], []
    for cell in filter(None, pycocotools(gt, results, areaRng=[[0, 1e10]], maxDets=[100]).evalImgs):
        for id_, taken, ignored in zip(
            cell["dtIds"], cell["dtMatches"][0], cell["dtIgnore"][0], strict=True
        ):
            expected[(place[cell["category_id"]],) * 2] += taken > 0 and not ignored
            false += [id_ - 1] * (not taken and not ignored)
        for id_, taken, ignored in zip(
            cell["gtIds"], cell["gtMatches"][0], cell["gtIgnore"], strict=True
        ):
            unfound += [id_ - 1] * (not taken and not ignored)
    left = [gt["annotations"][row] for row in sorted(unfound)]
    for found in sorted((results[row] for row in sorted(false)), key=lambda each: -each["score"]):
        ious = [
            rle.iou([found["bbox"]], [o["bbox"]], [0]).item() * (o["image_id"] == found["image_id"])
            for o in left
        ]
        best = max(reversed(range(len(left))), key=ious.__getitem__, default=None)
        true = place[left.pop(best)["category_id"]] if left and ious[best] >= 0.5 else -1
        expected[true, place[found["category_id"]]] += 1
    for annotation in left:
        expected[place[annotation["category_id"]], -1] += 1

    np.testing.assert_array_equal(confusion.confusion, expected)
    for index, row in enumerate(confusion.per_class):
        assert expected[index].sum() == row["objects"] == row["TP"] + row["FN"]
        assert expected[:, index].sum() == row["TP"] + row["FP"]


@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_the_analyses_agree_at_the_default_threshold(protocol):
    result = quietly(*scene(5, images=20), protocol=protocol)
    choice, confusion = choose(result), detmetrics.confusion_matrix(result)
    images = detmetrics.worst_images(result, None)
    assert confusion.threshold == choice.threshold
    assert confusion.metrics == {key: choice.metrics[key] for key in confusion.metrics}
    for key in ("TP", "FP", "FN"):
        assert sum(row[key] for row in images) == choice.metrics[key]


def test_worst_images():
    gt, results = sample()
    detections, objects = judged(gt, results)
    rows = detmetrics.worst_images(quietly(gt, results), None, threshold=0.6)
    assert sorted(row["name"] for row in rows) == [image["file_name"] for image in gt["images"]]
    for row in rows:
        assert (row["TP"], row["FP"]) == counts_at(0.6, only(detections, 0, row["id"]))
        assert row["TP"] + row["FN"] == len(only(objects, 0, row["id"]))
    errors = [row["FP"] + row["FN"] for row in rows]
    assert errors == sorted(errors, reverse=True)


def test_calibration():
    gt, results = sample()
    _, classes, scores, hits = np.array(judged(gt, results)[0]).T
    calibration = detmetrics.calibration(quietly(gt, results), bins=7)

    def gaps(chosen):
        precision, mean_scores = calibration_curve(
            hits[chosen], scores[chosen], n_bins=7, strategy="uniform"
        )
        sizes = np.histogram(scores[chosen], 7, (0, 1))[0]
        return precision, abs(precision - mean_scores), sizes[sizes > 0]

    precision, gap, sizes = gaps(scores >= 0)
    assert [each["precision"] for each in calibration.bins] == pytest.approx(precision)
    assert calibration.metrics == pytest.approx(
        {"ECE": np.average(gap, weights=sizes), "MCE": gap.max()}
    )
    for row in calibration.per_class:
        _, gap, sizes = gaps(classes == row["id"])
        assert row["ECE"] == pytest.approx(np.average(gap, weights=sizes))

    logits = detmetrics.calibration(quietly(gt, [r | {"score": 9 * r["score"]} for r in results]))
    assert math.isnan(logits.metrics["ECE"])
    assert codes(logits)[-1] == "not-probabilities"
