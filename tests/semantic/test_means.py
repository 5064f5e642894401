"""Which classes and images count, means over images, categories and boundaries."""

import json
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn import metrics

import detmetrics
from detmetrics import InputError, OptionError, SemanticEvaluator, evaluate_semantic
from detmetrics.cli import main
from tests.support.label_maps import blocks, maps, quiet_semantic, save_maps
from tests.support.oracle import codes
from tests.support.real_data import load

pytestmark = pytest.mark.bounds

CATEGORY_OF = np.repeat(range(7), [2, 3, 3, 2, 1, 2, 6])
EVERYTHING = {"preset": "cityscapes_train_ids", "boundary": True, "only_classes": [0, 3, 4, 13]}


def column(result, name):
    return np.array([row[name] for row in result.per_class])


def run(capsys, *arguments):
    status = main([*map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def slow_boundary_ious(truth, predicted, classes):
    counts = np.zeros((classes, 2))
    for actual, guessed in zip(truth, predicted, strict=True):
        reach = max(1, round(0.02 * np.hypot(*actual.shape)))
        for label in range(classes):
            masks = actual == label, (guessed == label) & (actual != 255)
            a, b = (m & ~ndimage.binary_erosion(m, np.ones((3, 3)), reach) for m in masks)
            counts[label] += (a & b).sum(), (a | b).sum()
    return counts[:, 0] / np.where(counts[:, 1], counts[:, 1], np.nan)


@pytest.mark.parametrize("keys", [[1, 3], ["b", "D"], ["1", "d"], np.array([3, 1])])
def test_only_classes_keeps_all_pixels(keys):
    truth, predicted = maps()
    result = evaluate_semantic(truth, predicted, classes=list("abcde"), only_classes=keys)
    sides = truth[truth != 255], predicted[truth != 255]
    assert result.metrics == pytest.approx(
        evaluate_semantic(truth, predicted).metrics
        | {
            "mIoU": metrics.jaccard_score(*sides, labels=[1, 3], average="macro"),
            "mean_dice": metrics.f1_score(*sides, labels=[1, 3], average="macro"),
            "mean_accuracy": metrics.recall_score(*sides, labels=[1, 3], average="macro"),
            "frequency_weighted_IoU": metrics.jaccard_score(
                *sides, labels=[1, 3], average="weighted"
            ),
        }
    )
    assert (result.all_classes["IoU"], result.to_dict()["only_classes"]) == (result.miou, [1, 3])
    pairs = zip(truth, predicted, strict=True)
    alone = [evaluate_semantic(*pair, 5, only_classes=[1, 3]).miou for pair in pairs]
    assert [row["mIoU"] for row in result.worst_images()] == pytest.approx(sorted(alone))


@pytest.mark.parametrize(
    "options",
    [{"only_classes": keys} for keys in ([], [5], "foreground", [1.5], -1)]
    + [{"only_classes": [0, 1], "ignore": [0, 255]}],
)
def test_classes_that_cannot_be_chosen(options):
    with pytest.raises(OptionError, match="only_classes"):
        quiet_semantic(*maps(), **options)


def test_an_evaluator_refuses_an_unknown_class_at_once():
    with pytest.raises(OptionError, match="only_classes"):
        SemanticEvaluator(preset="voc", only_classes="unicorn")


def test_two_classes_lead_with_the_foreground(tmp_path, capsys):
    truth, predicted = maps(2, void=None)
    folders = save_maps(tmp_path / "gt", truth * 255), save_maps(tmp_path / "pred", predicted)
    iou = metrics.jaccard_score(truth.ravel(), predicted.ravel())
    main(["miou", *map(str, folders)])
    text = capsys.readouterr().out
    assert (
        text.index(f"Foreground: IoU {iou:.3f}, dice") < text.index("mIoU, is") < text.index("--")
    )
    assert (
        run(capsys, "miou", *folders, "--only-classes", "foreground")[1]["metrics"]["mIoU"] == iou
    )


@pytest.mark.parametrize("seed", range(3))
def test_means_over_images(seed):
    truth, predicted = maps(5, count=6, seed=seed)
    truth[:3][truth[:3] == 2] = 0
    predicted[1:4][predicted[1:4] == 2] = 0  # so that either side lacks it, and both do
    result = quiet_semantic(truth, predicted, 6, ignore=[4, 255])
    for name, score in ("image_dice", metrics.f1_score), ("image_IoU", metrics.jaccard_score):
        scored = [(a[a < 4], b[a < 4]) for a, b in zip(truth, predicted, strict=True)]
        expected = [
            np.mean([score(a == k, b == k) for a, b in scored if k in a or k in b])
            for k in range(4)
        ]
        np.testing.assert_allclose(column(result, name), [*expected, np.nan, np.nan])
        assert result.image_means[name] == pytest.approx(np.mean(expected))


def test_categories():
    truth, predicted = maps(19)
    predicted[:, :2] = 255
    result = quiet_semantic(truth, predicted, preset="cityscapes_train_ids", ignore=["bus", 255])
    table = np.append(CATEGORY_OF, np.full(256 - 19, -1))
    table[15] = -1
    scored = table[truth] >= 0
    sides = table[truth][scored], table[predicted][scored]
    ious = metrics.jaccard_score(*sides, labels=range(7), average=None)
    assert [row["IoU"] for row in result.categories()] == pytest.approx(ious)
    assert result.metrics["category_mIoU"] == pytest.approx(ious.mean())
    options = {"preset": "cityscapes_train_ids", "ignore": ["bus", 255]}
    chosen = quiet_semantic(truth, predicted, only_classes=["road", "car"], **options)
    assert chosen.metrics["category_mIoU"] == pytest.approx(ious[[0, 6]].mean())
    renamed = quiet_semantic(
        truth, predicted, preset="cityscapes", classes=list("abcdefghijklmnopqrs")
    )
    assert "category_mIoU" not in renamed.metrics


@pytest.mark.parametrize("shape", [(45, 83), (1, 9), (3, 3), (9, 2), (75, 100), (140, 30)])
def test_boundary_iou(shape):
    rng = np.random.default_rng(shape)
    truth = np.array([blocks(rng, [0, 0, 0, 1, 1, 2, 255], shape) for _ in range(3)])
    predicted = np.roll(truth, (1, 2), axis=(1, 2))
    predicted[rng.random(truth.shape) < 0.003] = 3
    result = quiet_semantic(truth, predicted, 5, boundary=True)
    expected = slow_boundary_ious(truth, predicted, 5)
    np.testing.assert_array_equal(column(result, "boundary_IoU"), expected)
    assert result.metrics["mean_boundary_IoU"] == pytest.approx(np.nanmean(expected))


def test_bands_lie_between_classes_and_not_between_values(tmp_path):
    truth, predicted = maps(2, count=7, void=None)
    truth[::3] = 0  # so that the guess from a few images is overturned
    expected = slow_boundary_ious(truth, predicted, 2)
    noise = np.random.default_rng(0).integers(100, size=truth.shape)
    colours = np.array([[9, 0, 0], [0, 200, 9]], np.uint8)
    painted = save_maps(tmp_path, colours[truth], convert=Image.fromarray)
    for inputs, options in (
        ((truth * 255, predicted * 150 + noise), {"threshold": 0.5}),
        ((truth * 255, predicted > 0), {}),
        ((truth + 2 * (noise > 50), predicted), {"gt_remap": {2: 0, 3: 1}}),
        ((sorted(painted.iterdir()), predicted), {"colors": colours.tolist()}),
        ((truth[..., None], predicted.repeat(2, axis=2)[..., ::2]), {}),
    ):
        result = quiet_semantic(*inputs, boundary=True, **options)
        np.testing.assert_array_equal(column(result, "boundary_IoU"), expected)


def test_volumes_have_no_boundary_iou():
    truth, predicted = maps()
    with pytest.raises(OptionError, match=r"boundary.*single images"):
        evaluate_semantic([truth], [predicted], boundary=True)


@pytest.mark.parametrize("with_ids", [False, True])
def test_merged_evaluators(with_ids):
    truth, predicted = maps(19, count=6)
    whole, parts = evaluate_semantic(truth, predicted, **EVERYTHING), []
    for rows in ([0, 1, 2], [3, 4, 5] + [0] * with_ids):
        evaluator = SemanticEvaluator(**EVERYTHING)
        evaluator.update(predicted[rows][:, None], truth[rows], rows if with_ids else None)
        parts.append(pickle.loads(pickle.dumps(evaluator)))
    result = parts[0].merge(parts[1]).gather().compute()
    assert result.metrics == whole.metrics
    expected = column(whole, "image_dice") if with_ids else np.full(19, np.nan)
    np.testing.assert_array_equal(column(result, "image_dice"), expected)
    with pytest.raises(OptionError):
        parts[0].merge(SemanticEvaluator(**EVERYTHING | {"only_classes": [0]}))


def test_bands_of_a_batch_that_was_read_otherwise():
    truth, predicted = maps(3)
    evaluator = SemanticEvaluator(boundary=True)
    evaluator.update(predicted * 0, np.where(truth == 255, 255, 0))  # as if black and white
    evaluator.update(predicted, truth)
    with pytest.raises(InputError, match="boundary: later batches"):
        evaluator.compute()


def test_slices_intervals_and_comparisons():
    truth, predicted = maps(19, count=24)
    result = evaluate_semantic(truth, predicted, **EVERYTHING)
    rows = detmetrics.slices(result, {f"image {at}": at % 2 for at in range(24)}).rows
    for first, row in enumerate(rows):
        alone = evaluate_semantic(truth[first::2], predicted[first::2], **EVERYTHING).metrics
        assert {name: row[name] for name in alone} == pytest.approx(alone)
    for name, (low, high) in detmetrics.confidence_intervals(result, samples=99).intervals.items():
        assert low < result.metrics[name] < high
    perfect = evaluate_semantic(truth, truth, **EVERYTHING)
    assert detmetrics.compare(result, perfect, samples=99).intervals["mean_boundary_IoU"][0] > 0
    for change in {"only_classes": [0]}, {"boundary": False}:
        with pytest.raises(InputError, match="different rules"):
            detmetrics.compare(result, evaluate_semantic(truth, predicted, **EVERYTHING | change))


@pytest.fixture
def folders(tmp_path):
    truth, predicted = maps(19, count=5)
    gt = save_maps(tmp_path / "gt", truth, "{}_mask.png")
    return gt, save_maps(tmp_path / "pred", predicted, "{}_pred.png")


def test_other_processes(folders):
    with ProcessPoolExecutor(1) as executor:
        result = evaluate_semantic(*folders, executor=executor, **EVERYTHING)
    assert result.to_dict() == evaluate_semantic(*folders, **EVERYTHING).to_dict()


def test_image_set(folders, write):
    truth, predicted = maps(19, count=5)
    expected = evaluate_semantic(truth[[1, 3]], predicted[[1, 3]]).metrics
    listed = write(b"images/shot3.jpg\nshot1\nshot1\n", "val.txt")
    lists = [sorted(folder.iterdir()) for folder in folders]
    assert evaluate_semantic(*lists, image_set=listed).metrics == expected
    (folders[1] / "shot0_pred.png").unlink()
    result = evaluate_semantic(*folders, image_set=listed)
    assert (result.metrics, codes(result)) == (expected, [])
    assert result.inputs["ground_truth"]["left_out"] == {"files": 3}

    listed = write(b"shot3\nshot1\nshot0\nshot9\n", "val.txt")
    with pytest.raises(InputError, match=r"no prediction for 1 of the 3 .*shot0"):
        evaluate_semantic(*folders, image_set=listed)
    result = quiet_semantic(*folders, image_set=listed, only_common=True)
    assert (result.metrics, set(codes(result))) == (
        expected,
        {"missing-prediction", "unknown-image"},
    )
    for content, message in (b"", "empty"), (b"other", "no single image"):
        with pytest.raises(InputError, match=message):
            evaluate_semantic(*folders, image_set=write(content, "val.txt"))
    with pytest.raises(OptionError, match="image_set"):
        evaluate_semantic(truth, predicted, image_set=listed)


def test_the_commands(folders, write, tmp_path, capsys):
    listed, page = write(b"shot1\nshot2\nshot4", "val.txt"), tmp_path / "report.html"
    expected = evaluate_semantic(*folders, image_set=listed, **EVERYTHING).metrics
    flags = ["--preset", "cityscapes_train_ids", "--only-classes", "road,3,4,car", "--boundary"]
    flags += ["--image-set", listed]
    for name in "category_mIoU", "mean_boundary_IoU":
        for margin in -0.01, 0.01:
            limit = f"{name}={expected[name] + margin}"
            status, output = run(capsys, "miou", *folders, *flags, "--ci", "--fail-under", limit)
            assert (status, output["metrics"]) == (margin > 0, expected)
    assert run(capsys, "compare", *folders, folders[1], *flags)[1]["b"] == expected
    assert run(capsys, "report", *folders, *flags, "-o", page)[0] == 0
    assert all(text in page.read_text("utf-8") for text in ("boundary_IoU", "4 of the 19", "flat"))


REAL_SETS = [("semantic-binary-saliency", {"threshold": 127}), ("semantic-voc2012-val", {})]


@pytest.mark.data
@pytest.mark.parametrize(("name", "options"), REAL_SETS)
def test_real_means_over_images_and_boundaries(real_data, name, options):
    answers = load(real_data / "more-answers.json")
    of_images = answers["per_image_dice"]["sets"][name]
    bands = answers["label_map_boundary_iou"]["sets"][name]["void_first"]
    folders, foreground = (
        (real_data / name / side for side in ("gt", "pred")),
        range(1, len(bands["union"])),
    )
    result = quiet_semantic(*folders, boundary=True, only_classes=foreground, **options)
    assert column(result, "boundary_IoU").tolist() == bands["by_class"]
    assert result.metrics["mean_boundary_IoU"] == pytest.approx(np.mean(bands["by_class"][1:]))
    for ours, theirs in ("image_dice", of_images["Dice"]), ("image_IoU", of_images["IoU"]):
        assert result.image_means[ours] == pytest.approx(theirs["official"]["nnunet"], abs=1e-14)
        by_class = list(theirs.get("nnunet_by_class", {1: theirs["official"]["nnunet"]}).values())
        assert column(result, ours)[1:] == pytest.approx(by_class, abs=1e-14)
    own = np.nanmean([row["mIoU"] for row in result.worst_images(None)])
    assert own == pytest.approx(of_images["IoU"]["float64"]["skip_both_empty_per_image"])


@pytest.mark.data
def test_real_categories(real_data):
    root = real_data / "cityscapes-synthetic"
    expected, result = load(root / "expected.json"), quiet_semantic(root, root / "pred")
    assert result.metrics["category_mIoU"] == pytest.approx(expected["category_mIoU"], abs=1e-15)
    assert {row["name"]: row["IoU"] for row in result.categories()} == expected["IoU_by_category"]
