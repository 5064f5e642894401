"""Regression, clustering and the ties to detection, against scikit-learn and brute force."""

import math
import sys

import numpy as np
import pytest
from PIL import Image
from pytest import approx  # noqa: PT013
from sklearn import metrics as sk

import detmetrics
from detmetrics import general
from detmetrics.general import clusters
from tests.support.scenes import sample, scene


def undefined(result):
    """Each of them must be named in a note."""
    names = {name for name, value in result.metrics.items() if math.isnan(value)}
    noted = {name for note in result.findings for name in note.message.split(":")[0].split(", ")}
    assert noted == (names if result.rows else {"all scores"})
    return names


@pytest.mark.parametrize("seed", range(3))
def test_regression(seed):
    truth, predicted = pair = np.random.default_rng(seed).integers(1, 9, (2, 50)) / 2
    expected = {
        "MAE": sk.mean_absolute_error(*pair),
        "MSE": sk.mean_squared_error(*pair),
        "RMSE": sk.root_mean_squared_error(*pair),
        "MSLE": sk.mean_squared_log_error(*pair),
        "RMSLE": sk.root_mean_squared_log_error(*pair),
        "MAPE": sk.mean_absolute_percentage_error(*pair),
        "MAAPE": np.mean([math.atan(abs((t - p) / t)) for t, p in pair.T]),
        "bias": predicted.mean() - truth.mean(),
        "median_error": sk.median_absolute_error(*pair),
        "max_error": sk.max_error(*pair),
        "explained_variance": sk.explained_variance_score(*pair),
        "R2": sk.r2_score(*pair),
        "pinball_loss": sk.mean_pinball_loss(*pair, alpha=0.9),
        "poisson_deviance": sk.mean_poisson_deviance(*pair),
        "gamma_deviance": sk.mean_gamma_deviance(*pair),
        "tweedie_deviance": sk.mean_tweedie_deviance(*pair, power=3),
        "D2_absolute": sk.d2_absolute_error_score(*pair),
        "D2_pinball": sk.d2_pinball_score(*pair, alpha=0.9),
        "D2_tweedie": sk.d2_tweedie_score(*pair, power=3),
    }
    assert general.regression(*pair, power=3, quantile=0.9).metrics == approx(expected)


DEVIANCES = {"poisson_deviance", "gamma_deviance", "tweedie_deviance", "D2_tweedie"}
RELATIVE = {"R2", "explained_variance", "D2_absolute", "D2_pinball", "D2_tweedie"}


@pytest.mark.parametrize(
    ("truth", "predicted", "names"),
    [
        ([0, 1], [1, 2], {"MAPE", "gamma_deviance"}),
        ([1, 2], [0, 2], DEVIANCES),
        ([-1, 2], [1, 2], DEVIANCES | {"MSLE", "RMSLE"}),
        ([0.1] * 3, [1, 2, 3], RELATIVE),
        ([1], [2], RELATIVE),
        ([1e200, 1], [1, 1], {"MSE", "RMSE", "R2", "explained_variance"}),
    ],
)
def test_undefined_regression_scores(truth, predicted, names):
    assert undefined(general.regression(truth, predicted)) == names


def test_maape_at_zero():
    assert general.regression([0, 0], [0, 3]).metrics["MAAPE"] == approx(math.pi / 4)


@pytest.mark.parametrize("function", [general.regression, general.clustering])
def test_no_rows(function):
    result = function([], [])
    assert undefined(result) == set(result.metrics)


@pytest.mark.parametrize("function", [general.regression, general.clustering])
def test_intervals_are_seeded_and_hold_the_score(function):
    truth = np.arange(40) % 4 + 1
    predicted = np.where(np.arange(40) % 7, truth, 2)
    first, again, other = (
        function(truth, predicted, ci=True, samples=20, seed=seed) for seed in (1, 1, 2)
    )
    assert first.intervals == again.intervals != other.intervals
    assert all(low <= first.metrics[name] <= high for name, (low, high) in first.intervals.items())
    assert [line[:5] for line in first.to_csv().split()] == ["name,", "(all)", "(low)", "(high"]


def agreement(*pair):
    return {
        "Rand": sk.rand_score(*pair),
        "adjusted_Rand": sk.adjusted_rand_score(*pair),
        "MI": sk.mutual_info_score(*pair),
        "NMI": sk.normalized_mutual_info_score(*pair),
        "AMI": sk.adjusted_mutual_info_score(*pair),
        "Fowlkes_Mallows": sk.fowlkes_mallows_score(*pair),
        "homogeneity": sk.homogeneity_score(*pair),
        "completeness": sk.completeness_score(*pair),
        "V_measure": sk.v_measure_score(*pair),
    }


@pytest.mark.parametrize("seed", range(3))
def test_clustering(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=90)
    predicted = np.where(rng.random(90) < 0.6, truth, rng.integers(-1, 7, size=90))
    features = rng.normal(truth[:, None], size=(90, 3))
    expected = agreement(truth, predicted) | {
        "silhouette": sk.silhouette_score(features, predicted),
        "Davies_Bouldin": sk.davies_bouldin_score(features, predicted),
        "Calinski_Harabasz": sk.calinski_harabasz_score(features, predicted),
    }
    assert general.clustering(truth.astype(str), predicted, features).metrics == approx(expected)


@pytest.mark.parametrize(
    ("truth", "predicted", "names"),
    [
        ([0, 0, 0], [0, 0, 1], {"homogeneity"}),
        ([0, 0, 1], [0, 1, 2], {"Fowlkes_Mallows"}),
        ([0, 1, 2], [0, 1, 2], {"adjusted_Rand", "AMI", "Fowlkes_Mallows"}),
        ([0, 0], [1, 1], set(clusters.AGREEMENT) - {"Rand", "MI", "Fowlkes_Mallows"}),
    ],
)
def test_trivial_groupings(truth, predicted, names):
    result = general.clustering(truth, predicted)
    assert undefined(result) == names
    for name, value in agreement(truth, predicted).items():
        assert name in names or result.metrics[name] == approx(value, abs=1e-12)


@pytest.mark.parametrize(
    ("predicted", "features", "names"),
    [
        ([0, 0, 0, 0], [1, 2, 3, 4], set(clusters.SEPARATION)),
        ([0, 0, 1, 1], [1, 1, 3, 3], {"Calinski_Harabasz"}),
        ([0, 1, 1, 0], [1, 2, 3, 4], {"Davies_Bouldin"}),
    ],
)
def test_undefined_separation(predicted, features, names):
    assert undefined(general.clustering(None, predicted, features)) == names


def test_costly_scores_are_left_out():
    rows = np.arange(clusters.MAX_SILHOUETTE_ROWS + 2)
    assert undefined(general.clustering(None, rows % 2, rows)) == {"silhouette"}
    assert undefined(general.clustering(rows // 2, rows // 3)) == {"AMI"}


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.metrics", None)
    assert general.classification([0, 1], scores=[0, 1]).metrics["AUC"] == 1
    with pytest.raises(detmetrics.InputError, match=r"pip install \"\.\[general\]\""):
        general.regression([1], [1])


def test_instance_maps(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=(20, 30))
    predicted = np.where(rng.random(truth.shape) < 0.7, truth, 9) * 1000
    expected = agreement(truth[truth > 0], predicted[truth > 0])
    Image.fromarray(np.dstack([truth, truth * 9, truth]).astype(np.uint8)).save(tmp_path / "a.png")
    Image.fromarray(predicted.astype(np.uint16)).save(tmp_path / "b.png")
    for maps in ((truth, predicted), (tmp_path / "a.png", tmp_path / "b.png")):
        assert general.instance_clustering(*maps, ignore=0).metrics == approx(expected)
    with pytest.raises(detmetrics.InputError, match="30x20"):
        general.instance_clustering(truth, predicted.T)


@pytest.mark.filterwarnings("ignore::detmetrics.InputWarning")
@pytest.mark.parametrize("seed", range(4))
def test_presence_and_counts(seed):
    gt, detections = scene(seed, images=12, objects=3, detections=5)
    for annotation in gt["annotations"]:
        annotation["iscrowd"] = 0
    images = sorted(image["id"] for image in gt["images"])[1:]
    classes = sorted(category["id"] for category in gt["categories"])[-3:]

    def grid(records, reduce):
        def within(*cell):
            return [r for r in records if (r["image_id"], r["category_id"]) == cell]

        return np.array([[reduce(within(image, class_)) for class_ in classes] for image in images])

    objects = grid(gt["annotations"], len)
    counts = grid([d for d in detections if d["score"] >= 0.3], len)
    best = grid(detections, lambda own: max((d["score"] for d in own), default=-99))
    result = detmetrics.evaluate(
        gt, detections, only_images=images, only_classes=classes, max_dets=1
    )
    present, counted = general.presence(result, 0.3), general.object_counts(result, 0.3)
    for at, (row, count_row) in enumerate(zip(present.per_class, counted.per_class, strict=True)):
        there = objects[:, at] > 0
        assert row["id"] == count_row["id"] == classes[at]
        assert (present.confusion[at] == sk.confusion_matrix(there, counts[:, at] > 0)).all()
        assert row["AP"] == approx(sk.average_precision_score(there, best[:, at]))
        assert count_row["RMSE"] == approx(
            sk.root_mean_squared_error(objects[:, at], counts[:, at])
        )
    assert counted.metrics["MAE"] == approx(np.abs((objects - counts).sum(axis=1)).mean())


def test_a_crowd_is_present_but_not_counted():
    gt, _ = sample()
    crowd = gt["annotations"][0] | {"iscrowd": 1}
    detection = {key: crowd[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.9}
    with pytest.warns(detmetrics.InputWarning, match="all are crowds"):
        result = detmetrics.evaluate(gt | {"annotations": [crowd]}, [detection])
    assert general.presence(result).metrics["F1_micro"] == 1
    assert general.object_counts(result).metrics["max_error"] == 0
