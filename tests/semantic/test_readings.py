"""What label maps' values are taken for: the right number, or advice that gives it."""

import ast
import contextlib
import re

import numpy as np
import pytest
from sklearn.metrics import jaccard_score

from detmetrics import InputError, SemanticEvaluator
from detmetrics.semantic.presets import LABEL_IDS
from tests.support.label_maps import quiet_semantic

SEEDS = range(12)


def scene(seed, wrong=0.15, classes=None):
    """Blocks of classes, of which a share is predicted at random."""
    rng = np.random.default_rng(seed)
    classes = classes or int(rng.choice([3, 4, 7, 12]))
    truth = rng.integers(0, classes, (rng.choice([2, 5]), 12, 16))
    predicted = np.where(
        rng.random(truth.shape) < wrong, rng.integers(0, classes, truth.shape), truth
    )
    return *(side.repeat(2, 1).repeat(2, 2) for side in (truth, predicted)), classes


def miou(truth, predicted):
    return pytest.approx(jaccard_score(truth.ravel(), predicted.ravel(), average="macro"))


def complaints(*maps, **options):
    try:
        findings = quiet_semantic(*maps, **options).findings
    except InputError as error:
        findings = error.findings
    return " ".join(each.message for each in findings if each.severity != "note")


def advised(message):
    """The options that a message spells out."""
    return {k: ast.literal_eval(v) for k, v in re.findall(r"(\w+)=(.+?) \(--", message)}


def greys(count):
    return np.linspace(0, 250, count).astype(int)


MISTAKES = {
    "one too high": lambda truth, predicted, _: (truth, predicted + 1),
    "one too low": lambda truth, predicted, _: (truth + 1, predicted),
    "two swapped": lambda truth, predicted, k: (truth, np.r_[0, 2, 1, 3:k][predicted]),
    "reversed": lambda truth, predicted, k: (truth, k - 1 - predicted),
    "turned": lambda truth, predicted, k: (truth, (predicted + 2) % k),
    "grey predictions": lambda truth, predicted, k: (truth, greys(k)[predicted]),
    "grey truth": lambda truth, predicted, k: (greys(k)[truth], predicted),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_advice_for_another_numbering_gives_the_right_number(seed, mistake):
    truth, predicted, classes = scene(seed)
    written = MISTAKES[mistake](truth, predicted, classes)
    options = advised(complaints(*written))
    assert options
    assert quiet_semantic(*written, **options).miou == miou(truth, predicted)
    assert complaints(*written, **options) == ""


@pytest.mark.parametrize("wrong", [0.5, 0.8, 1])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_weak_model_gets_no_warning(seed, wrong):
    truth, predicted, _ = scene(seed, wrong)
    assert complaints(truth, predicted) == ""
    assert quiet_semantic(truth, predicted).miou == miou(truth, predicted)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_confused_model_gets_no_warning(seed):
    truth, predicted, _ = scene(seed)
    coin = np.random.default_rng(seed).random(truth.shape) < 0.6
    halfway = np.where(coin & np.isin(predicted, (1, 2)), 3 - predicted, predicted)
    for confused in np.where(predicted == 2, 1, predicted), halfway, np.zeros_like(truth):
        assert complaints(truth, confused) == ""


@pytest.mark.parametrize("kind", [bool, np.uint8, np.float32])
@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("is_told", [False, True])
def test_one_hot_batches(kind, axis, classes, is_told):
    truth, predicted, _ = scene(classes, classes=classes)
    encoded = [np.moveaxis(np.eye(classes, dtype=kind)[s], -1, axis) for s in (predicted, truth)]
    for batch in encoded, (predicted, encoded[1]), (encoded[0], truth):
        evaluator = SemanticEvaluator(classes if is_told else None)
        evaluator.update(*batch)
        assert evaluator.compute().miou == miou(truth, predicted)


SCALES = {
    "probabilities": lambda p: p,
    "just past the ends": lambda p: np.float32(p * 1.0002 - 0.0001),
    "bytes": lambda p: np.uint8((p * 255).round()),
    "bytes as floats": lambda p: p * 255,
    "16 bits": lambda p: np.uint16((p * 65535).round()),
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("threshold", [0.3, 0.5])
def test_a_threshold_is_a_share_of_any_scale(scale, threshold):
    truth, predicted, _ = scene(0, classes=2)
    doubt = np.random.default_rng(0).choice([0, 0.1, 0.2, 0.4], truth.shape)
    shares = np.abs(predicted - doubt)
    result = quiet_semantic(truth, SCALES[scale](shares), threshold=threshold)
    assert result.miou == miou(truth, shares > threshold)


def test_logits_are_refused_with_their_threshold():
    truth, predicted, _ = scene(1, classes=2)
    logits = (2 * predicted - 1) * np.random.default_rng(1).uniform(0.01, 6, truth.shape)
    options = advised(complaints(truth, logits, threshold=0.5))
    assert quiet_semantic(truth, logits, **options).miou == miou(truth, predicted)


@pytest.mark.parametrize("as_label_ids", [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize(("name", "label"), [("road", 0), ("person", 11), ("bicycle", 18)])
def test_a_name_means_its_class_under_every_numbering(as_label_ids, name, label):
    truth, predicted, _ = scene(2, classes=19)
    ids = np.array([LABEL_IDS.classes.index(own) for own in range(19)])
    written = (
        ids[s] if own else s for s, own in zip((truth, predicted), as_label_ids, strict=True)
    )
    result = quiet_semantic(*written, preset="cityscapes", ignore=name)
    kept, others = truth != label, [own for own in range(19) if own != label]
    expected = jaccard_score(truth[kept], predicted[kept], labels=others, average="macro")
    assert result.miou == pytest.approx(expected)


def test_remapping_comes_before_ignoring_and_that_before_the_offset():
    options = {"gt_remap": {9: 3, 3: 2}, "ignore": [3, "c"], "reduce_zero_label": True}
    truth, predicted = [[0, 1, 2, 3, 9, 4]], [[1, 1, 2, 1, 1, 1]]
    result = quiet_semantic(truth, predicted, classes=list("abdc"), pred_offset=-1, **options)
    assert result.confusion[:2, :2].tolist() == [[1, 0], [1, 1]]
    assert result.ignored_pixels == 3


@pytest.mark.parametrize(("flipped", "is_same"), [(0, True), (1, True), (100, False)])
def test_an_image_may_come_again_but_for_rounding(flipped, is_same):
    truth, predicted, classes = scene(3)
    evaluator, again = SemanticEvaluator(classes), predicted[:1].copy()
    evaluator.update(predicted, truth, image_ids=range(len(truth)))
    again.ravel()[:flipped] = (again.ravel()[:flipped] + 1) % classes
    with contextlib.nullcontext() if is_same else pytest.raises(InputError, match=r"reset\(\)"):
        evaluator.update(again, truth[:1], image_ids=[0])
    with pytest.raises(InputError, match="other targets"):
        evaluator.update(predicted[:1], truth[:1], image_ids=[1])
    assert evaluator.compute().miou == miou(truth, predicted)


def test_a_small_object_tells_two_images_of_one_id_apart():
    empty, first, second = np.zeros((3, 256, 256), np.uint8)
    first[:10, :10] = second[50:60, :10] = 1
    evaluator = SemanticEvaluator(2)
    evaluator.update(first, first, ["a"])
    for again, cause in ((empty, first), "other predictions"), ((second, second), "other targets"):
        with pytest.raises(InputError, match=cause):
            evaluator.update(*again, ["a"])


def test_one_hot_images_and_channels_with_gaps():
    truth, predicted, _ = scene(0, classes=4)
    encoded = [np.eye(4, dtype=np.uint8)[side] for side in (truth, predicted)]
    assert quiet_semantic(*map(list, encoded)).miou == miou(truth, predicted)
    assert "leave gaps" in complaints(*(np.moveaxis(side[..., 1:], -1, 1) for side in encoded))


def test_one_probability_far_beyond_1_does_not_blank_its_image():
    truth, _, _ = scene(0, classes=2)
    shares = np.where(truth, 0.8, 0.1)
    shares[0, 0, 0] = 1.6
    assert "clip probabilities" in complaints(truth, shares, threshold=0.5)


def test_ade20k_asks_where_both_sides_may_count_from_0():
    truth, predicted, _ = scene(0, classes=12)
    assert advised(complaints(truth, predicted, preset="ade20k")) == {
        "ignore": 0,
        "num_classes": 150,
    }
    assert quiet_semantic(truth, predicted, 150).miou == miou(truth, predicted)
