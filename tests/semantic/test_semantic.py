"""Counts and scores of label maps in memory, against scikit-learn."""

import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

from detmetrics import (
    ConfusionMatrix,
    InputError,
    OptionError,
    SemanticEvaluator,
    evaluate_semantic,
)
from detmetrics.semantic.presets import LABEL_IDS
from tests.support.label_maps import blocks, expected_confusion, maps, quiet_semantic
from tests.support.oracle import codes

pytestmark = pytest.mark.bounds

LABEL_ID_OF = np.array([LABEL_IDS.classes.index(label) for label in range(19)])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("void_predictions", [False, True])
def test_scores(seed, void_predictions):
    truth, predicted = maps(6, seed=seed)
    truth[truth == 2], predicted[predicted == 2] = 0, 0  # absent
    truth[truth == 4] = 1  # only predicted
    predicted[:, :3] = 255 if void_predictions else 0
    result = quiet_semantic(truth, predicted, 8)
    actual, guessed = truth[truth != 255], predicted[truth != 255]
    present, true = [0, 1, 3, 4, 5], [0, 1, 3, 5]
    assert result.metrics == pytest.approx(
        {
            "mIoU": metrics.jaccard_score(actual, guessed, labels=present, average="macro"),
            "mean_dice": metrics.f1_score(actual, guessed, labels=present, average="macro"),
            "pixel_accuracy": metrics.accuracy_score(actual, guessed),
            "mean_accuracy": metrics.recall_score(actual, guessed, labels=true, average="macro"),
            "frequency_weighted_IoU": metrics.jaccard_score(
                actual, guessed, labels=true, average="weighted"
            ),
            "kappa": metrics.cohen_kappa_score(actual, guessed),
            "MCC": metrics.matthews_corrcoef(actual, guessed),
        },
        abs=1e-14,
    )
    precision = metrics.precision_score(
        actual, guessed, labels=range(8), average=None, zero_division=np.nan
    )
    np.testing.assert_allclose([row["precision"] for row in result.per_class], precision)
    assert [np.isnan(row["IoU"]) for row in result.per_class] == [
        c not in present for c in range(8)
    ]
    assert codes(result) == ["predicted-void"] * void_predictions


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", ">i2", "u4", "i4", "u8", "i8", "f4"])
@pytest.mark.parametrize(
    ("classes", "void"), [(7, 255), (7, -1), (100, -100), (200, -100), (900, 65535)]
)
def test_any_dtype_and_ignore_label(dtype, classes, void):
    rng = np.random.default_rng(0)
    truth, predicted = maps(classes, void=void)
    predicted[0] = rng.integers(classes, size=predicted[0].shape)
    if (truth.astype(dtype) != truth).any():
        truth, void = np.where(truth == void, 1, truth) % 100, None
    cast = predicted.astype(dtype) if classes < 128 else predicted
    result = quiet_semantic(truth.astype(dtype), cast, classes, ignore=void)
    np.testing.assert_array_equal(
        result.confusion, expected_confusion(truth, predicted, classes, void)
    )


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_every_length_and_run_length(dtype):
    rng, classes = np.random.default_rng(0), 4 if dtype == "u1" else 400
    for length in [*range(1, 140), 1000]:
        run = rng.choice([1, 3, 9, 70])
        a, b = (rng.choice([0, 1, classes - 1], length).repeat(run)[:length] for _ in range(2))
        expected = np.bincount(a * classes + b, minlength=classes**2).reshape(classes, classes)
        result = quiet_semantic(a.astype(dtype)[None], b.astype(dtype)[None], classes)
        assert (result.confusion == expected).all()


def test_no_pixels():
    assert codes(quiet_semantic(np.empty((0, 9), int), np.empty((0, 9), int))) == ["no-objects"]


def test_large_strided_and_read_only_arrays():
    truth = blocks(np.random.default_rng(0), range(3), (1500, 3000))[:, ::2]
    predicted = np.broadcast_to(truth[:1], truth.shape)
    expected = np.bincount((truth * 3 + predicted).ravel()).reshape(3, 3)
    assert (quiet_semantic(truth.T, predicted.T).confusion == expected).all()


def test_matrices_add_and_hold_64_bits():
    parts = [evaluate_semantic(*maps(classes, seed=classes)).matrix for classes in (3, 5)]
    expected = sum(expected_confusion(*maps(classes, seed=classes), 5) for classes in (3, 5))
    np.testing.assert_array_equal(sum(parts).counts, expected)
    assert ConfusionMatrix(expected * 10**12).metrics() == pytest.approx(sum(parts).metrics())
    with pytest.raises(InputError):
        ConfusionMatrix([[1, 2]])


def test_most_confused_and_worst_images():
    truth, predicted = maps()
    predicted[2][predicted[2] == 1] = 3
    result = evaluate_semantic(truth, predicted, classes=list("abcde"))
    count = np.count_nonzero((truth == 1) & (predicted == 3))
    share = count / np.count_nonzero(truth == 1)
    assert result.most_confused(1) == [
        {"true": "b", "predicted": "d", "pixels": count, "share": share}
    ]
    alone = [evaluate_semantic(*pair).miou for pair in zip(truth, predicted, strict=True)]
    worst = result.worst_images()
    assert [row["mIoU"] for row in worst] == pytest.approx(sorted(alone))
    assert worst[0]["name"] == "image 2"


@pytest.mark.parametrize("true_white", [1, 255, 65535, True])
@pytest.mark.parametrize("white", [1, 255, True])
@pytest.mark.parametrize("num_classes", [None, 2])
def test_binary_masks(true_white, white, num_classes):
    truth, predicted = maps(2, count=7, void=None)
    truth[::3] = 0  # so that a few images say nothing of the others
    inputs = [
        (side * on).astype(type(on)) for side, on in ((truth, true_white), (predicted, white))
    ]
    result = evaluate_semantic(*inputs, num_classes)
    np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 2))
    assert result.worst_images(None) == evaluate_semantic(truth, predicted).worst_images(None)


def test_255_stays_ignored_beside_1():
    truth, predicted = maps(2)
    for white in (1, 255):
        result = evaluate_semantic(truth, predicted * white)
        np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 2))


def test_unclear_uses_of_255():
    truth, predicted = maps(2, void=None)
    mixed = truth * np.array([1, 255, 1, 255])[:, None, None]
    with pytest.raises(InputError, match="some masks are 0 and 1 and others 0 and 255"):
        evaluate_semantic(mixed, predicted)
    expected = evaluate_semantic(truth, predicted).miou
    assert evaluate_semantic(mixed, predicted, gt_remap={255: 1}).miou == expected
    assert "white-ignored" in codes(quiet_semantic(truth * 255, predicted * 255, ignore=255))

    truth, predicted = maps(3, void=None)
    greys = [np.array([0, 128, 255])[side] for side in (truth, predicted)]
    with pytest.raises(InputError, match="--ignore none"):
        evaluate_semantic(*greys)
    assert evaluate_semantic(*greys, ignore=None).miou == evaluate_semantic(truth, predicted).miou


@pytest.mark.parametrize("threshold", [0.3, 0.5])
@pytest.mark.parametrize("white", [1, 255])
def test_probability_maps(threshold, white):
    truth, predicted = maps(2, void=None)
    levels = np.clip(
        predicted * 200 + np.random.default_rng(0).integers(-60, 120, truth.shape), 0, 255
    )
    expected = expected_confusion(truth, (levels / 255 > threshold).astype(int), 2)
    for probabilities in (levels, levels / 255, levels * 257):
        with pytest.raises(InputError, match="--threshold"):
            evaluate_semantic(truth * white, probabilities)
        result = evaluate_semantic(truth * white, probabilities, threshold=threshold)
        np.testing.assert_array_equal(result.confusion, expected)


def test_off_by_one():
    truth, predicted = maps(void=None)
    for inputs, advice in (
        ((truth, predicted + 1), "--pred-offset -1"),
        ((truth + 1, predicted), "--reduce-zero-label"),
    ):
        (finding,) = quiet_semantic(*inputs).findings
        assert (finding.code, advice in finding.message) == ("labels-shifted", True)
        with pytest.raises(InputError, match=f"outside the 5 classes: 5; .*{advice}"):
            evaluate_semantic(*inputs, 5)
    expected = expected_confusion(truth, predicted, 5)
    np.testing.assert_array_equal(
        evaluate_semantic(truth, predicted + 1, pred_offset=-1).confusion, expected
    )
    assert codes(quiet_semantic(truth % 2, 1 - predicted % 2)) == ["labels-shifted"]
    assert codes(evaluate_semantic(truth, maps(seed=9)[1])) == []  # merely a bad model


def test_reduce_zero_label():
    truth, predicted = maps()
    written = np.where(truth == 255, 255 * (np.arange(83) % 2), truth + 1)
    result = evaluate_semantic(written, predicted, reduce_zero_label=True)
    np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 5))
    assert (
        evaluate_semantic(written, predicted, ignore=[0, 255], reduce_zero_label=True).miou
        == result.miou
    )


@pytest.mark.parametrize("true_ids", ["label", "train"])
@pytest.mark.parametrize("ids", ["label", "train"])
def test_cityscapes(true_ids, ids):
    truth, predicted = maps(19)
    as_label_ids = np.where(truth == 255, np.arange(83) % 7, LABEL_ID_OF[truth % 255])
    inputs = (
        as_label_ids if true_ids == "label" else truth,
        LABEL_ID_OF[predicted] if ids == "label" else predicted,
    )
    result = evaluate_semantic(*inputs, preset="cityscapes")
    np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 19))
    assert (result.class_names[13], LABEL_ID_OF[13]) == ("car", 26)
    if true_ids == ids:
        assert evaluate_semantic(*inputs, preset=f"cityscapes_{ids}_ids").metrics == result.metrics
    else:
        assert "--preset cityscapes" in quiet_semantic(*inputs).findings[0].message


@pytest.mark.parametrize("first", [0, 1])
def test_ade20k(first):
    truth, predicted = maps(140)
    result = evaluate_semantic(
        np.where(truth == 255, 0, truth + 1), predicted + first, preset="ade20k"
    )
    np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 150))


def test_blended_labels():
    truth, predicted = (side * 6 for side in maps(3, void=None))
    predicted[0, 0, :13] = range(13)
    assert codes(quiet_semantic(truth, predicted)) == ["blended-labels"]


@pytest.mark.parametrize("size", [(45, 83), (17, 200), (320, 320), (1, 3)])
def test_resize_picks_pillows_pixels(size):
    truth = maps()[0][0]
    small = np.random.default_rng(0).integers(0, 5, size, np.uint8)
    expected = np.asarray(Image.fromarray(small).resize((83, 45), Image.Resampling.NEAREST))
    result = quiet_semantic(truth, small, resize=True)
    np.testing.assert_array_equal(result.confusion, expected_confusion(truth, expected, 5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p[:, :9], "image 0 of the predictions: its size is 9x83.*45x83.*--resize"),
        (lambda p: p.swapaxes(1, 2), "transposed"),
        (lambda p: np.stack([p] * 5, axis=1), "argmax"),
        (lambda p: p[:3], "4 true label maps and 3 predicted"),
        (lambda p: p - 1, "image 0 of the predictions: labels outside .*: -1"),
        (lambda p: p + 5000, "limit of 4,096 classes"),
        (lambda p: p * np.nan, "NaN"),
        (lambda p: p.astype(str), "expected integer labels"),
    ],
)
def test_refusals(change, message):
    truth, predicted = maps()
    with pytest.raises(InputError, match=message):
        evaluate_semantic(truth, change(predicted))


@pytest.mark.parametrize(
    "options",
    [
        {"num_classes": 0},
        {"num_classes": 2.5},
        {"ignore": "sky"},
        {"preset": "x"},
        {"gt_remap": [1]},
        {"threshold": 0.5, "num_classes": 3},
    ],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(OptionError):
        evaluate_semantic(*maps(), **options)


@pytest.mark.parametrize("with_ids", [False, True])
def test_evaluator_in_any_split(with_ids):
    truth, predicted = maps(count=9)
    whole, parts = evaluate_semantic(truth, predicted), []
    for rows in ([0, 1, 2], [8], [3, 4, 5, 6, 7] + [0] * with_ids):
        evaluator = SemanticEvaluator()
        batch = predicted[rows][:, None] if len(rows) == 3 else list(predicted[rows])
        evaluator.update(batch, truth[rows], np.array(rows) if with_ids else None)
        parts.append(pickle.loads(pickle.dumps(evaluator)))
    result = parts[2].merge(parts[0], parts[1]).compute()
    assert (result.metrics, result.image_count) == (whole.metrics, 9)
    if with_ids:
        assert f"image {result.worst_images()[0]['name']}" == whole.worst_images()[0]["name"]
    with pytest.raises(OptionError):
        parts[0].merge(SemanticEvaluator(7))


def test_a_refused_batch_leaves_no_trace():
    truth, predicted = maps()
    evaluator = SemanticEvaluator(5)
    evaluator.update(list(predicted), list(truth))
    for batch in (predicted + 1, predicted[:, 1:], predicted / 3):
        with pytest.raises(InputError, match="predictions: "):
            evaluator.update(batch, truth)
    np.testing.assert_array_equal(
        evaluator.compute().confusion, expected_confusion(truth, predicted, 5)
    )
    evaluator.reset()
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(evaluator.compute().miou)
