"""Classification against scikit-learn, SciPy and brute force."""

import json
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.stats import ks_2samp
from sklearn import metrics as sk

from detmetrics import InputError, InputWarning, OptionError
from detmetrics.general import classification
from detmetrics.general.curves import CURVE_KINDS

NAN = float("nan")


def assert_scores(found, expected):
    assert {name: found[name] for name in expected} == approx(expected, abs=1e-12, nan_ok=True)


def tied_scores(rng, signal):
    return np.clip(rng.normal(0.35 + 0.3 * signal, 0.3), 0, 1).round(1)


def binary(seed, rows=80):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=rows)
    return truth, tied_scores(rng, truth * (1 if seed % 3 else -1))


def averages(truth, predicted, beta, labels=None):
    expected = {}
    for average in ("micro", "macro", "weighted"):
        options = {"average": average, "labels": labels}
        scores = sk.precision_recall_fscore_support(
            truth, predicted, beta=beta, zero_division=NAN, **options
        )
        for name, value in zip(("precision", "recall", f"F{beta}"), scores, strict=False):
            expected[f"{name}_{average}"] = value
        expected[f"Jaccard_{average}"] = sk.jaccard_score(truth, predicted, **options)
    (tn, fp), _ = sk.multilabel_confusion_matrix(truth, predicted).transpose(1, 2, 0)
    return expected | {
        "specificity_macro": np.mean(tn / (tn + fp)),
        "FPR_micro": fp.sum() / (tn + fp).sum(),
        "accuracy": sk.accuracy_score(truth, predicted),
        "error_rate": sk.zero_one_loss(truth, predicted),
        "hamming_loss": sk.hamming_loss(truth, predicted),
    }


def test_known_values():
    assert classification([2, 0, 2, 2, 0, 1], [0, 0, 2, 2, 0, 2]).metrics["kappa"] == approx(3 / 7)
    assert classification([0, 0, 1, 1], scores=[0.1, 0.4, 0.35, 0.8]).metrics["AUC"] == 0.75
    truth, predicted = np.repeat([[1, 0, 0, 1], [1, 1, 0, 0]], [90, 4, 1, 5], axis=1)
    assert round(classification(truth, predicted).metrics["MCC"], 3) == 0.135


@pytest.mark.parametrize("seed", range(6))
def test_binary(seed):
    truth, scores = binary(seed)
    predicted = scores >= 0.5
    points = [
        (truth[scores >= cut].mean(), truth[scores >= cut].sum() / truth.sum())
        for cut in np.unique(scores)[::-1]
    ]

    def envelope(level):
        return max(precision for precision, recall in points if recall >= level)

    even = min((point for point in points if point[1]), key=lambda p: abs(p[0] - p[1]))
    steps = [Fraction(hits, truth.sum()) for hits in range(1, truth.sum() + 1)]
    expected = averages(truth, predicted, 2) | {
        "precision": sk.precision_score(truth, predicted),
        "specificity": sk.recall_score(truth, predicted, pos_label=0),
        "F2": sk.fbeta_score(truth, predicted, beta=2),
        "AUC": sk.roc_auc_score(truth, scores),
        "Gini": 2 * sk.roc_auc_score(truth, scores) - 1,
        "AP": sk.average_precision_score(truth, scores),
        "AP_11_point": np.mean([envelope(level * 0.1) for level in range(11)]),
        "AP_all_point": np.mean([envelope(float(step)) for step in steps]),
        "break_even": np.mean(even),
        "KS": ks_2samp(scores[truth == 1], scores[truth == 0], method="asymp").statistic,
        "cost_sensitive_error": np.mean(np.where(truth, 5, 2) * (truth != predicted)),
    }
    assert_scores(classification(truth, scores=scores, beta=2, costs=(5, 2)).metrics, expected)


@pytest.mark.parametrize("seed", range(6))
def test_curves(seed):
    truth, scores = binary(seed)
    result = classification(truth, scores=scores)
    fpr, tpr, thresholds = sk.roc_curve(truth, scores, drop_intermediate=False)
    precision, recall, cuts = sk.precision_recall_curve(truth, scores)
    np.testing.assert_allclose(result.curve("roc"), [fpr, tpr, thresholds])
    np.testing.assert_allclose(result.curve("pr"), np.fliplr([recall[:-1], precision[:-1], cuts]))
    np.testing.assert_allclose(result.curve("det"), [fpr, 1 - tpr, thresholds])
    np.testing.assert_allclose(result.curve("ks")[:2], [thresholds[1:], (tpr - fpr)[1:]])
    grid = np.linspace(0, 1, 2001)
    cheapest = (np.outer(grid, 1 - tpr) + np.outer(1 - grid, fpr)).min(axis=1)
    x, y, cuts = result.curve("cost")
    assert np.interp(grid, x, y) == approx(cheapest)
    assert result.metrics["cost_curve_area"] == approx(sk.auc(grid, cheapest), abs=1e-6)
    used = (-thresholds).searchsorted(-cuts)
    assert x * (1 - tpr[used]) + (1 - x) * fpr[used] == approx(y)


@pytest.mark.parametrize("seed", range(4))
def test_multiclass(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(6, size=120)
    scores, costs = tied_scores(rng, np.eye(6)[truth]), rng.random((6, 6))
    scores[:, 5] *= seed % 2  # a class that is never predicted
    predicted = scores.argmax(axis=1)
    expected = averages(truth, predicted, 0.5) | {
        "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted),
        "balanced_error_rate": 1 - sk.balanced_accuracy_score(truth, predicted),
        "kappa": sk.cohen_kappa_score(truth, predicted),
        "MCC": sk.matthews_corrcoef(truth, predicted),
        "AUC_weighted": sk.roc_auc_score(np.eye(6)[truth], scores, average="weighted"),
        "AP_macro": sk.average_precision_score(np.eye(6)[truth], scores),
        "cost_sensitive_error": costs[truth, predicted].mean(),
        **{f"top{k}_accuracy": sk.top_k_accuracy_score(truth, scores, k=k) for k in (2, 5)},
    }
    names = np.array(list("fedcba"))
    for labels in (truth, truth.astype(float), names[truth], names[truth].tolist()):
        result = classification(labels, scores=scores, classes=names, beta=0.5, costs=costs)
        assert_scores(result.metrics, expected)
        assert (result.confusion == sk.confusion_matrix(truth, predicted)).all()
    assert [finding.examples for finding in result.findings] == [("a",)] * (1 - seed % 2)


@pytest.mark.parametrize("seed", range(4))
def test_multilabel(seed, monkeypatch):
    monkeypatch.setattr("detmetrics.general.class_scores.CELLS_AT_A_TIME", 50)
    rng = np.random.default_rng(seed)
    truth = rng.random((60, 4)) < 0.4
    truth[0], truth[1] = True, False
    scores = tied_scores(rng, truth)
    predicted = scores >= 0.6
    pairs = list(zip(truth.T, predicted.T, strict=True))
    expected = averages(truth, predicted, 1) | {
        "coverage_error": sk.coverage_error(truth, scores),
        "label_ranking_AP": sk.label_ranking_average_precision_score(truth, scores),
        "AUC_macro": sk.roc_auc_score(truth, scores),
        "MCC_macro": np.mean([sk.matthews_corrcoef(*pair) for pair in pairs]),
        "balanced_accuracy_macro": np.mean([sk.balanced_accuracy_score(*pair) for pair in pairs]),
        "cost_sensitive_error": (np.where(truth, 3, 1) * (truth != predicted)).sum() / 60,
    }
    result = classification(truth.astype(int), scores=scores, threshold=0.6, costs=[3, 1])
    assert_scores(result.metrics, expected)
    assert (result.confusion == sk.multilabel_confusion_matrix(truth, predicted)).all()


def test_the_positive_class_may_come_first():
    truth, scores = binary(1)
    expected = classification(truth, scores=scores, threshold=0.4).metrics
    names, both = np.array(["well", "ill"])[truth], np.column_stack([scores, 1 - scores])
    for own in (scores, both):
        found = classification(names, scores=own, positive="ill", threshold=0.4).metrics
        assert_scores(found, expected)


@pytest.mark.parametrize(("label", "ap"), [(0, NAN), (1, 1)])
def test_one_class_only(label, ap):
    result = classification([label] * 3, scores=[0.2, 0.7, 0.7])
    expected = {"AUC": NAN, "KS": NAN, "MCC": NAN, "AP": ap, "accuracy": (1 + label) / 3}
    assert_scores(result.metrics, expected | {"cost_curve_area": NAN, "kappa": 0})
    assert "AUC" in result.findings[0].message
    assert all(result.plot(kind).axes for kind in CURVE_KINDS)


@pytest.mark.parametrize("shapes", [[(0,), (0,)], [(0,), (0, 3)], [(0, 3), (0, 3)]])
def test_no_rows(shapes):
    result = classification(np.empty(shapes[0]), scores=np.empty(shapes[1]), ci=True)
    assert np.isnan(list(result.metrics.values())).all()
    assert "no rows" in result.findings[0].message
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"] == 0


def test_intervals_agree_with_the_binomial_formula_and_stay_in_range():
    truth, scores = binary(1, rows=400)
    result = classification(truth, scores=scores, ci=True, samples=300)
    accuracy, (low, high) = result.metrics["accuracy"], result.intervals["accuracy"]
    assert (high - low) / 2 == approx(1.96 * np.sqrt(accuracy * (1 - accuracy) / 400), rel=0.12)
    assert result.to_dict()["intervals"]["accuracy"] == [low, high]
    nearly = classification([0, 1] * 15, [0, 1] * 14 + [1, 1], ci=True, samples=50)
    assert nearly.intervals["accuracy"][1] == nearly.intervals["MCC"][1] == 1
    assert [finding.code for finding in nearly.findings] == ["narrow-interval"]


def test_exports_and_plots_keep_text_as_text(tmp_path):
    scores = np.eye(3)
    result = classification([0, 1, 2], scores=scores, classes=["=1+1", "$\\x$", "_a"])
    scores[:] = 0
    assert "\n'=1+1,0,1,1," in result.to_csv()
    assert result.flat("val/", per_class=True)["val/F1/_a"] == 1
    plot = result.plot()
    plot.savefig(tmp_path / "roc.png")
    legend = [text.get_text() for text in plot.axes[0].get_legend().get_texts()]
    assert legend == ["=1+1: AUC 1.000", "\\$\\x\\$: AUC 1.000", " _a: AUC 1.000"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0.2, 0.9]), r"predicted\[0\] is 0.2.*scores"),
        (([0, 1], [0]), "truth has 2, predicted has 1"),
        (([0, 1], ["0", "1"]), "numbers and the other text"),
        ((["a", NAN], ["a", "a"]), r"truth\[1\] is nan"),
        (([1, None], [1, 1]), r"truth\[1\] is None"),
        (([0, 1], None, [0.1, NAN]), r"scores\[1\] is nan"),
        ((["a", "b"], None, [0.1, 0.9]), "--positive"),
        (([0, 1, 2], None, [0.1, 0.9, 0.5]), "a column for each"),
        ((["a", "b"], None, np.eye(2, 3)), "3 columns"),
        (([[0, 2], [1, 0]], [[0, 1], [1, 0]]), r"truth\[0, 1\] is 2"),
        ((np.eye(2), [0, 1]), "a column for each of 2"),
        ((range(5001), range(5001)), "limit of 5,000"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        classification(*arguments)


def test_the_columns_of_a_data_frame_name_the_classes():
    class Frame(np.ndarray):
        columns = ("b", "a")

    scores = np.array([[0.1, 0.9], [0.8, 0.2]])
    assert classification(["a", "b"], scores=scores.view(Frame)).metrics["accuracy"] == 1
    assert classification(["a", "b"], scores=scores).findings[0].code == "read-as"
    assert classification(np.eye(2).view(Frame), scores=scores).classes == ["b", "a"]
    with pytest.raises(InputError, match="two orders"):
        classification(["a", "b"], scores=scores.view(Frame), classes=["a", "b"])


def test_numbers_are_not_taken_as_places_among_names_that_are_numbers():
    with pytest.raises(InputError, match="not among the classes"):
        classification([1, 2], [1, 2], classes=["1", "2", "3"])


@pytest.mark.parametrize(
    "options",
    [{"top_k": 1}, {"costs": [1]}, {"costs": [1, -1]}, {"positive": 2}, {"threshold": 0.5}],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(OptionError, match=next(iter(options))[:4]):
        classification([0, 1], [0, 1], **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["cat", "dog"], ["Cat", "dog"]), "spellings of one"),
        (([1, 2], [3, 4]), "no predicted label"),
        (([0, 1], None, [-2, 3]), "logits"),
        (([0, 1], [0, 1], [0.9, 0.8]), "confidence in whichever"),
        (([0, 1, 2], [0, 1, 2], np.eye(3)[::-1]), "check the columns"),
    ],
)
def test_warnings(arguments, message):
    with pytest.warns(InputWarning, match=message):
        classification(*arguments)
