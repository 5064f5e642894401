"""Resamples, intervals, verdicts and slices."""

import dataclasses
import json
import math
import shutil

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, jaccard_score

import detmetrics
from detmetrics import InputError, OptionError
from detmetrics.analysis.reweighting import reweighted
from detmetrics.stats.bootstrap import Bootstrap, student_quantile
from tests.support.batches import as_images, fed
from tests.support.oracle import codes, pycocotools, quietly, with_minus_one
from tests.support.scenes import SAMPLE, sample, scene

pytestmark = pytest.mark.bounds

MASKS = SAMPLE / "masks"


def resampled(gt, results, weights):
    """The files with each image repeated, under new ids that keep the images' order."""
    times = dict(zip(sorted(image["id"] for image in gt["images"]), weights.tolist(), strict=True))

    def copies(records, key):
        return [r | {key: 100 * r[key] + n} for r in records for n in range(times[r[key]])]

    objects = [a | {"id": n} for n, a in enumerate(copies(gt["annotations"], "image_id"), 1)]
    truth = gt | {"images": copies(gt["images"], "id"), "annotations": objects}
    return truth, copies(results, "image_id")


def numbers(result):
    return [*result.stats, *(row[result.class_column] for row in result.per_class)]


@pytest.mark.parametrize("seed", range(20))
def test_a_resample_equals_pycocotools_on_the_resampled_files(seed):
    iou_type = "segm" if seed % 4 == 0 else "bbox"
    gt, results = scene(seed, masks=iou_type == "segm", images=8)
    weights = np.array([Bootstrap(seed=seed).weights(n, 8) for n in range(2)])
    scores = reweighted(quietly(gt, results, iou_type)).scores(weights)
    for own, ours in zip(weights, scores, strict=True):
        expected = pycocotools(*resampled(gt, results, own), iou_type).stats
        np.testing.assert_allclose(with_minus_one(ours[:12]), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "rules",
    [
        {"protocol": "voc07"},
        {"protocol": "voc12"},
        {"protocol": "ultralytics"},
        {"protocol": "yolov5"},
        {"protocol": "openimages"},
        {"class_agnostic": True},
        {"max_dets": [1, 2, 3, 5], "iou_thresholds": np.linspace(0.1, 0.9, 33)},
    ],
    ids=lambda rules: str(list(rules.values())[:1]),
)
def test_resamples_under_other_rules(seed, rules):
    gt, results = scene(seed, images=8)
    weights = Bootstrap(seed=seed).weights(0, 8)
    ours = reweighted(quietly(gt, results, **rules)).scores(weights[None])[0]
    expected = numbers(quietly(*resampled(gt, results, weights), **rules))
    np.testing.assert_allclose(ours, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("folder", "name", "options"),
    [
        ("lvis-val-100", "results_synthetic_bbox.json", ("bbox", "lvis")),
        ("keypoints-val2017-250", "results.json", ("keypoints",)),
        ("coco-val2014-100", "results_yolov5s.json", ()),
    ],
)
def test_resamples_of_real_sets(real_data, folder, name, options):
    gt, results = (json.loads((real_data / folder / n).read_bytes()) for n in ("gt.json", name))
    weights = Bootstrap().weights(0, len(gt["images"]))
    result = quietly(gt, results, *options)
    expected = numbers(quietly(*resampled(gt, results, weights), *options))
    np.testing.assert_allclose(reweighted(result).scores(weights[None])[0], expected, atol=1e-12)
    assert sum(detmetrics.error_breakdown(result).counts.values()) > 0


def test_a_resample_of_label_maps_equals_scikit_learn():
    generator = np.random.default_rng(0)
    truth, predicted = (
        generator.choice([0, 1, 2, 3, 255], (9, 8, 8)),
        generator.integers(4, size=(9, 8, 8)),
    )
    weights = Bootstrap().weights(0, 9)
    result = detmetrics.evaluate_semantic(truth, predicted)
    (scores,) = reweighted(result).scores(weights[None])
    truth, predicted = truth.repeat(weights, axis=0), predicted.repeat(weights, axis=0)
    pixels = truth[truth != 255], predicted[truth != 255]
    ious = jaccard_score(*pixels, average=None)
    named = dict(zip(result.metrics, scores, strict=False))
    assert scores[-4:] == pytest.approx(ious)
    assert (named["mIoU"], named["kappa"]) == pytest.approx(
        (ious.mean(), cohen_kappa_score(*pixels))
    )


@pytest.mark.parametrize("probability", [0.75, 0.975, 1 - 0.025 / 80, 1 - 0.025 / 1203])
def test_student_quantile(probability):
    freedom = np.array([9, 12, 30, 5000])
    expected = stats.t.ppf(probability, freedom)
    np.testing.assert_allclose(student_quantile(probability, freedom), expected, rtol=5e-4)


def simulated(generator, images, *skills):
    """Detectors that find each object with some probability, on images that vary in hardness."""
    owners = np.arange(images).repeat(3)
    classes, xs = generator.integers(4, size=len(owners)), np.tile([0, 100, 200], images)
    objects = zip(owners.tolist(), classes.tolist(), xs.tolist(), strict=True)
    gt = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": id_, "name": f"c{id_}"} for id_ in range(4)],
        "annotations": [
            {"image_id": i, "category_id": c, "bbox": [x, 0, 50, 50]} for i, c, x in objects
        ],
    }
    hardness, sides = generator.normal(0, 0.15, images)[owners], np.full((len(xs), 2), 50)
    for skill in skills:
        found = generator.random(len(xs)) < skill - hardness
        scores = generator.random(len(xs)) + 0.3 * found
        rows = np.column_stack([owners, xs, 80 * ~found, sides, scores, classes])
        yield quietly(gt, rows, iou_thresholds=0.5, area_ranges={}, max_dets=100)


def test_equal_models_are_told_apart_as_seldom_as_the_level_says():
    """In 300 trials at 90%, chance alone gives 17 to 44 claims, 99 times in 100."""
    generator, overall, any_class = np.random.default_rng(0), 0, 0
    for trial in range(300):
        pair = simulated(generator, 60, 0.7, 0.7)
        comparison = detmetrics.compare(*pair, samples=100, confidence=0.9, seed=trial)
        overall += comparison.verdict != "unclear"
        any_class += any(row["verdict"] != "unclear" for row in comparison.per_class)
    assert 17 <= overall <= 44
    assert 10 <= any_class <= 44


def test_verdicts():
    weak, strong = simulated(np.random.default_rng(1), 100, 0.5, 0.8)
    better, worse = detmetrics.compare(weak, strong), detmetrics.compare(strong, weak)
    assert (better.verdict, worse.verdict) == ("better", "worse")
    assert better.metrics["AP"] == strong.metrics["AP"] - weak.metrics["AP"]
    assert better.intervals["AP"] == pytest.approx([-end for end in worse.intervals["AP"][::-1]])
    same = detmetrics.compare(weak, weak)
    assert (same.verdict, same.intervals["AP"]) == ("unclear", (0, 0))


def test_an_interval_is_t_times_the_spread_of_full_evaluations():
    gt, results = sample()
    intervals = detmetrics.confidence_intervals(quietly(gt, results), samples=30, seed=7)
    draws = (Bootstrap(seed=7).weights(n, 24) for n in range(30))
    spread = np.std([quietly(*resampled(gt, results, w)).metrics["AP"] for w in draws], ddof=1)
    margin, ap = stats.t.ppf(0.975, 23) * spread * (24 / 23) ** 0.5, intervals.metrics["AP"]
    assert intervals.intervals["AP"] == pytest.approx((ap - margin, ap + margin), abs=1e-6)


def test_the_seed_alone_decides():
    a, b = (quietly(SAMPLE / "gt.json", SAMPLE / f"results_{name}.json") for name in "ab")
    on_one_thread = quietly(SAMPLE / "gt.json", SAMPLE / "results_a.json", threads=1)
    alone = detmetrics.compare(on_one_thread, b, samples=50).to_dict()
    assert detmetrics.compare(a, b, samples=50).to_dict() == alone
    assert detmetrics.compare(a, b, samples=50, seed=1).to_dict() != alone


def test_few_images_give_no_verdict():
    comparison = detmetrics.compare(*simulated(np.random.default_rng(2), 9, 0, 9))
    assert comparison.metrics["AP"] > 0.9
    assert (comparison.verdict, codes(comparison)[-1]) == ("unclear", "few-images")
    assert all(map(math.isnan, comparison.intervals["AP"]))


def test_results_that_cannot_be_compared():
    gt, results = sample()
    whole, maps = quietly(gt, results), detmetrics.evaluate_semantic(MASKS / "gt", MASKS / "pred_a")
    for other, problem in [
        (quietly(gt, results, only_images=range(1, 24)), "ground truth of the images '24'"),
        (quietly(gt, results, protocol="voc07"), "different rules"),
        (maps, "different rules"),
    ]:
        with pytest.raises(InputError, match=problem):
            detmetrics.compare(whole, other)
    orders = ["001", "001", "002"], ["001", "002", "001"]
    repeated = (
        detmetrics.evaluate_semantic(
            *([MASKS / side / f"{n}.png" for n in order] for side in ("gt", "pred_a"))
        )
        for order in orders
    )
    with pytest.raises(InputError, match="share a name"):
        detmetrics.compare(*repeated)
    evaluator = detmetrics.SemanticEvaluator(2)
    evaluator.update([[0, 1]], [[0, 1]])
    with pytest.raises(OptionError, match="image_ids"):
        detmetrics.confidence_intervals(evaluator.compute())


def test_predictions_that_add_an_image_without_labels(tmp_path):
    shutil.copytree(SAMPLE / "labels", tmp_path / "labels")
    shutil.copytree(SAMPLE / "predictions_a", tmp_path / "b")
    (tmp_path / "b" / "000.txt").write_text("0 0.5 0.5 0.2 0.2 0.99\n")
    a, b = (quietly(tmp_path / "labels", p) for p in (SAMPLE / "predictions_a", tmp_path / "b"))
    comparison = detmetrics.compare(a, b)
    assert (a.image_count, b.image_count, comparison.images) == (24, 25, 25)
    assert comparison.per_class[0]["difference"] < 0
    assert [(row["low"], row["high"]) for row in comparison.per_class[1:]] == [(0, 0)] * 3


def weather(image_id):
    return ["fog", "rain", "sun"][image_id % 3]


@pytest.mark.parametrize("given", ["ids", "names", "coco", "table", "table of ids"])
def test_slices_equal_pycocotools_on_those_images(given, write):
    gt, results = sample()
    for image in gt["images"]:
        image["weather"] = weather(image["id"])
    arguments = {
        "ids": [{n: weather(n) for n in range(1, 25)}],
        "names": [{f"{n:03}.png": weather(n) for n in range(1, 25)}],
        "coco": ["weather", write(gt)],
        "table": [
            "weather",
            write(
                (
                    "\ufeffMy data\r\nFile;Weather\r\n"
                    + "".join(
                        f"{n:03};{weather(n).upper() if n > 9 else weather(n)}\r\n"
                        for n in range(1, 25)
                    )
                ).encode(),
                "a.csv",
            ),
        ],
        "table of ids": [
            "weather",
            write(
                (
                    "image_id,weather\n" + "".join(f"{n},{weather(n)}\n" for n in range(1, 25))
                ).encode(),
                "b.csv",
            ),
        ],
    }
    rows = detmetrics.slices(quietly(gt, results), *arguments[given]).rows
    assert [(row["name"], row["images"]) for row in rows] == [("fog", 8), ("rain", 8), ("sun", 8)]
    for row in rows:
        own = [n for n in range(1, 25) if weather(n) == row["name"]]
        expected = pycocotools(gt, results, imgIds=own).stats
        np.testing.assert_allclose(with_minus_one(list(row.values())[2:]), expected, atol=1e-12)


def test_slices_of_numbers_and_gaps(write):
    result = detmetrics.evaluate_semantic(MASKS / "gt", MASKS / "pred_a")
    table = "image;speed\n023;#N/A\n" + "".join(f"{n:03};{n},5\n" for n in range(1, 23))
    sliced = detmetrics.slices(result, "speed", write(table.encode(), "speeds.csv"))
    names = ["1.5 to 6.5", "7.5 to 11.5", "12.5 to 16.5", "17.5 to 22.5", "(none)"]
    assert ([row["name"] for row in sliced.rows], codes(sliced)) == (names, ["no-metadata"])
    last = ([MASKS / side / f"0{n}.png" for n in (23, 24)] for side in ("gt", "pred_a"))
    assert sliced.rows[-1]["mIoU"] == pytest.approx(detmetrics.evaluate_semantic(*last).miou)
    with pytest.raises(InputError, match="no value for any image"):
        detmetrics.slices(result, {"other.png": 1})
    with pytest.raises(InputError, match=r"no field 'lens'; they have 'file_name'"):
        detmetrics.slices(result, "lens", SAMPLE / "gt.json")
    with pytest.raises(InputError, match="has both"):
        detmetrics.slices(result, {"001.png": "a", "001": "b"})


@pytest.mark.parametrize("protocol", ["voc07", "voc12", "coco"])
def test_an_evaluator_compares_with_evaluate(protocol):
    gt, results = sample()
    names = {category["id"]: category["name"] for category in gt["categories"]}
    streamed = fed(as_images(gt, results), "bbox", protocol, classes=names).compute()
    comparison = detmetrics.compare(streamed, quietly(gt, results, protocol=protocol), samples=20)
    assert comparison.verdict == "unclear"
    assert comparison.metrics[comparison.headline] == pytest.approx(0, abs=1e-12)


def test_a_rise_is_worse_where_lower_is_better():
    metrics = [detmetrics.Metric("AP", "AP", higher_is_better=False)]
    protocol = dataclasses.replace(detmetrics.COCO, metrics=metrics)
    a, b = (
        quietly(SAMPLE / "gt.json", SAMPLE / f"results_{n}.json", protocol=protocol) for n in "ab"
    )
    comparison = detmetrics.compare(a, b, samples=50)
    assert (comparison.metrics["AP"] > 0, comparison.verdict) == (True, "worse")
