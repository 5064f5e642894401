"""Logits and probabilities of several classes score as their argmax does."""

import numpy as np
import pytest
import tifffile
from scipy.special import softmax

from detmetrics import InputError, SemanticEvaluator, evaluate_semantic, write_report
from tests.support.label_maps import expected_confusion, maps, quiet_semantic, save_maps


def scene(classes=5):
    """The truth, logits of N x C x H x W, and the matrix of their argmax."""
    truth, predicted = maps(classes)
    logits = np.random.default_rng(0).normal(3 * np.eye(classes)[predicted]).astype(np.float32)
    return truth, np.moveaxis(logits, -1, 1), expected_confusion(truth, logits.argmax(-1), classes)


@pytest.mark.parametrize("classes", [2, 3, 4, 5])
@pytest.mark.parametrize("axis", [1, 3])
@pytest.mark.parametrize("are_probabilities", [False, True])
def test_arrays_batches_and_files(tmp_path, classes, axis, are_probabilities):
    truth, logits, expected = scene(classes)
    scores = np.moveaxis(softmax(logits, 1) if are_probabilities else logits, 1, axis)
    gt, evaluator = save_maps(tmp_path / "gt", truth), SemanticEvaluator()
    evaluator.update(scores[:1], truth[:1])
    evaluator.update(scores[1], truth[1])
    evaluator.update(scores[2:], truth[2:, None])
    (tmp_path / "tiff").mkdir()
    for index, image in enumerate(scores):
        layout = {
            "photometric": "minisblack",
            "planarconfig": "separate" if axis == 1 else "contig",
        }
        tifffile.imwrite(tmp_path / "tiff" / f"shot{index}.tif", image, **layout)
    for result in (
        evaluator.compute(),
        evaluate_semantic(truth, scores),
        evaluate_semantic(list(truth), list(scores), classes),
        evaluate_semantic(gt, save_maps(tmp_path / "npy", scores[:, None], "{}.npy", np.array)),
        evaluate_semantic(gt, tmp_path / "tiff"),
    ):
        np.testing.assert_array_equal(result.confusion, expected)
        assert result.inputs["predictions"]["layout"].startswith(f"scores of {classes} classes")
    single = evaluate_semantic(truth[0], logits[0].argmax(0))
    assert evaluate_semantic(truth[0], scores[0]).metrics == single.metrics


def test_ties_whole_numbers_and_logarithms_of_zero():
    truth, predicted = maps(3)
    one_hot = np.moveaxis(np.eye(3)[predicted], -1, 1)
    tied = np.where(np.arange(3)[:, None, None] >= predicted[:, None], 0.5, 0.25)
    for scores in tied, one_hot * 10 - 5, np.where(one_hot, -0.1, -np.inf):
        result = evaluate_semantic(truth, scores)
        np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 3))


def test_smaller_scores_need_the_number_of_classes():
    truth, logits, _ = scene()
    small = logits[..., ::2, ::2]
    expected = evaluate_semantic(truth, small.argmax(1), resize=True).metrics
    with pytest.raises(InputError, match=r"more than one axis.*--num-classes"):
        evaluate_semantic(truth, small, resize=True)
    assert evaluate_semantic(truth, small, 5, resize=True).metrics == expected
    assert evaluate_semantic(truth, softmax(small, 1), resize=True).metrics == expected


def test_a_cube_is_clear_only_as_probabilities():
    logits = np.random.default_rng(0).normal(size=(5, 5, 5))
    for axis in 0, 2:
        assert quiet_semantic(logits.argmax(axis), softmax(logits, axis), 5).miou == 1
        with pytest.raises(InputError, match="more than one axis"):
            evaluate_semantic(logits.argmax(axis), logits, 5)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda s: s, {"num_classes": 6}, "no score for each of the 6 classes"),
        (lambda s: s, {"threshold": 0.5}, "a threshold is for one class"),
        (lambda s: s[:, 1:], {}, "scores of 4 classes, but the true labels go up to 4"),
        (lambda s: [s[0, :4], *s[1:]], {}, "different numbers of classes: 4, 5"),
        (lambda s: s[..., ::2], {}, "need its size.*--resize"),
        (lambda s: np.where(s > 6, np.nan, s), {}, "NaN"),
        (lambda s: np.moveaxis(np.where(s > 6, np.nan, s), 1, 3), {}, "NaN"),
        (lambda s: (s > 1).astype(float), {}, "masks or colours"),
        (lambda s: np.arange(15).reshape(5, 3)[s.argmax(1)] / 255, {}, "masks or colours"),
    ],
)
def test_refusals(change, options, message):
    truth, logits, _ = scene()
    with pytest.raises(InputError, match=message):
        evaluate_semantic(truth, change(logits), **options)


def test_the_report_shows_the_argmax_and_the_chosen_classes(tmp_path):
    truth, logits, _ = scene()
    gt, pred = (
        save_maps(tmp_path / "gt", truth),
        save_maps(tmp_path / "pred", logits, "{}.npy", np.array),
    )
    result = evaluate_semantic(gt, pred, only_classes=[1])
    write_report(result, page := tmp_path / "report.html")
    worst = result.worst_images()[0]
    assert f"{worst['name']}: mIoU {worst['mIoU']:.3f}" in page.read_text("utf-8")


@pytest.mark.parametrize("axis", [0, 2])
def test_a_grey_map_in_three_channels_is_no_scores(axis):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, (16, 17))
    grey = np.stack([0.8 * truth + 0.2 * rng.random(truth.shape)] * 3, axis)
    with pytest.raises(InputError, match="its channels are all the same map"):
        evaluate_semantic([truth], [grey])
