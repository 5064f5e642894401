"""Race a classification report against the separate scikit-learn calls, and compare the numbers."""

import argparse
import time

import numpy as np
from sklearn import metrics as sk

from detmetrics.general import classification

CLASSES = 10


def workload(rows, size, as_text, with_scores):
    rng = np.random.default_rng(0)
    truth = rng.integers(size, size=rows)
    odds = np.exp(rng.normal(1.5 * np.eye(size)[truth]))
    scores = odds / odds.sum(axis=1, keepdims=True)
    labels = np.array([f"class {index}" if as_text else index for index in range(size)])
    arguments = {"truth": labels[truth], "predicted": labels[scores.argmax(axis=1)]}
    if size == 2:
        return arguments | {"scores": scores[:, 1].copy(), "positive": labels.tolist()[1]}
    return arguments | ({"scores": scores} if with_scores else {})


def separately(truth, predicted, scores=None, positive=None):
    """One call for each family of scores. Ours has more: the other averages, KS and so on."""
    macro = sk.precision_recall_fscore_support(truth, predicted, average="macro")
    found = {
        **dict(zip(["precision_macro", "recall_macro", "F1_macro"], macro[:3], strict=True)),
        "confusion": sk.confusion_matrix(truth, predicted),
        "accuracy": sk.accuracy_score(truth, predicted),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted),
        "kappa": sk.cohen_kappa_score(truth, predicted),
        "MCC": sk.matthews_corrcoef(truth, predicted),
        "Jaccard_macro": sk.jaccard_score(truth, predicted, average="macro"),
    }
    if positive is not None:
        found["AUC"] = sk.roc_auc_score(truth, scores)
        found["AP"] = sk.average_precision_score(truth, scores, pos_label=positive)
    elif scores is not None:
        found["AUC_macro"] = sk.roc_auc_score(truth, scores, multi_class="ovr")
        found["AP_macro"] = sk.average_precision_score(truth, scores)
        found["top5_accuracy"] = sk.top_k_accuracy_score(truth, scores, k=5)
    return found


def at_once(**arguments):
    result = classification(**arguments)
    return result.metrics | {"confusion": result.confusion}


def fastest(function, arguments, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        found = function(**arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Task | Labels | detmetrics | scikit-learn | Ratio |\n|---|---|---|---|---|")
    for size, with_scores in ((2, True), (CLASSES, False), (CLASSES, True)):
        for as_text in (False, True):
            arguments = workload(options.rows, size, as_text, with_scores)
            ours, found = fastest(at_once, arguments, options.repeats)
            theirs, expected = fastest(separately, arguments, options.repeats)
            for name, value in expected.items():
                np.testing.assert_allclose(found[name], value, rtol=1e-10, err_msg=name)
            task = f"{size} classes" + ", with scores" * with_scores
            times = f"{ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}"
            print(f"| {task} | {'text' if as_text else 'integers'} | {times} |", flush=True)


if __name__ == "__main__":
    main()
