"""Clustering: how alike two groupings are, and how well one of them fits the features."""

import math
import os
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import Finding, bad_option, finding, input_error, warn_of
from detmetrics.formats.images.label_maps import load_label_map
from detmetrics.general.inputs import check_lengths, coded, column, columns, look_alikes, numbers
from detmetrics.general.intervals import IntervalOptions, add_intervals, bootstrap_for
from detmetrics.general.result import GeneralResult, Metrics, undefined, undefined_among
from detmetrics.native import I64, F64Grid
from detmetrics.semantic.counting import wrong_size
from detmetrics.semantic.pairs import PairCounter
from detmetrics.util.arrays import ratio, starts_of
from detmetrics.util.colours import COLOUR
from detmetrics.util.extras import import_extra
from detmetrics.util.options import Unpack, check_number, checked_options

MAX_CHANCE_TERMS = 200_000_000  # of the expected mutual information; some ten seconds
MAX_SILHOUETTE_ROWS = 30_000  # it takes the distance between every two rows
MAX_CLUSTERS_WITH_FEATURES = 5_000
AGREEMENT = (
    "adjusted_Rand", "NMI", "AMI", "Rand", "MI", "Fowlkes_Mallows", "homogeneity", "completeness",
    "V_measure",
)  # fmt: skip
SEPARATION = ("silhouette", "Davies_Bouldin", "Calinski_Harabasz")


@checked_options(bootstrap_for)
def clustering(
    truth: Any,
    predicted: Any,
    features: Any = None,
    **intervals: Unpack[IntervalOptions],
) -> GeneralResult:
    """Score a grouping of rows. What the groups are called makes no difference.

    Args:
        truth: Each row's true group, as a whole number or text; None to judge by features alone.
        predicted: Each row's cluster.
        features: N x D numbers, for the silhouette, Davies-Bouldin and Calinski-Harabasz scores.
        ci: Add `intervals` at this `confidence`, from `samples` resamples drawn with `seed`.

    Returns:
        The scores of agreement with the truth, and those of separation by the features.

    >>> clustering([0, 0, 1, 1], ["b", "b", "a", "a"]).metrics["adjusted_Rand"]
    1.0
    """
    bootstrap = bootstrap_for(**intervals)
    if truth is None and (features is None or bootstrap):
        wanted = " for intervals" if bootstrap else ", or features"
        raise bad_option(f"give the true groups{wanted}")
    cluster_names, clusters = coded(column(predicted, "predicted"), "predicted")
    names, groups = ([], None) if truth is None else coded(column(truth, "truth"), "truth")
    points = None if features is None else numbers(columns(features, "features"), "features")
    check_lengths(truth=groups, predicted=clusters, features=points)
    cells = None if groups is None else _Contingency.of(groups, clusters)
    metrics, findings = _agreement(cells) if cells else ({}, [])
    if points is not None:
        separation, notes = _separation(np.column_stack([points]).astype(np.float64), clusters)
        metrics, findings = metrics | separation, findings + notes
    findings = [*look_alikes(names), *look_alikes(cluster_names), *findings]
    warn_of(findings)
    result = GeneralResult("clustering", len(clusters), metrics, findings)
    if bootstrap and groups is not None and cells:
        share = MAX_CHANCE_TERMS // bootstrap.samples
        affordable = cells.chance_terms() <= share

        def score(rows: I64) -> Metrics:
            return _agreement(_Contingency.of(groups[rows], clusters[rows]), affordable)[0]

        # Features have none, as a repeated row is its own neighbour.
        add_intervals(result, bootstrap, score, SEPARATION if affordable else (*SEPARATION, "AMI"))
    return result


@checked_options()
def instance_clustering(gt: Any, predictions: Any, *, ignore: int | None = None) -> GeneralResult:
    """How alike two instance label maps group their pixels.

    Args:
        gt, predictions: H x W arrays, or files. Each value or colour is an instance.
        ignore: Pixels with this true value are left out.

    Returns:
        The scores of `clustering`, in which a row is a pixel.

    >>> instance_clustering([[1, 1, 2]], [[7, 7, 4]]).metrics["adjusted_Rand"]
    1.0
    """
    given = {"gt": gt, "predictions": predictions}
    names = [os.fspath(v) if isinstance(v, str | os.PathLike) else k for k, v in given.items()]
    truth, predicted = map(load_label_map, given.values(), names)
    if truth.shape != predicted.shape:
        raise wrong_size(truth, predicted, names[1], "expected an instance for each pixel")
    if len(truth.shape) == 3 and truth.shape[-1] == 3:
        advice = "pass colour maps as files or Pillow images, and a volume with its depth first"
        raise input_error("not-labels", f"gt: the last axis may hold colours; {advice}")
    pairs = PairCounter().count(truth, predicted, names[1])
    if ignore is not None:
        check_number("ignore", ignore, whole=True)
        pairs = pairs[pairs[:, 0] != ignore + COLOUR * truth.coloured]
    metrics, findings = _agreement(_Contingency.among(*pairs.T))
    return GeneralResult("clustering", int(pairs[:, 2].sum()), metrics, findings)


class _Contingency(NamedTuple):
    """The contingency table: the cells that are not empty, and its margins."""

    groups: I64
    clusters: I64
    counts: I64
    group_sizes: I64
    cluster_sizes: I64

    @staticmethod
    def of(groups: I64, clusters: I64) -> "_Contingency":
        width = clusters.max(initial=0) + 1
        cells, counts = np.unique(groups * width + clusters, return_counts=True)
        return _Contingency.among(cells // width, cells % width, counts)

    @staticmethod
    def among(groups: I64, clusters: I64, counts: I64) -> "_Contingency":
        rows, columns = (np.unique(side, return_inverse=True)[1] for side in (groups, clusters))
        sizes = (np.bincount(side, counts).astype(np.int64) for side in (rows, columns))
        return _Contingency(rows, columns, counts, *sizes)

    def chance_terms(self) -> int:
        """The smaller size of each pair of a group and a cluster, summed."""
        ascending = np.sort(self.cluster_sizes)
        smaller = ascending.searchsorted(self.group_sizes)
        terms = starts_of(ascending)[smaller] + (len(ascending) - smaller) * self.group_sizes
        return int(terms.sum())


def _agreement(cells: _Contingency, with_chance: bool = True) -> tuple[Metrics, list[Finding]]:
    """scikit-learn's functions want a label for each row, and would each count them anew."""
    sklearn, total = import_extra("sklearn.metrics"), int(cells.counts.sum())
    if total == 0:
        return dict.fromkeys(AGREEMENT, math.nan), []
    from scipy.sparse import csr_matrix

    table = csr_matrix((cells.counts, (cells.groups, cells.clusters)))
    sizes = cells.group_sizes, cells.cluster_sizes
    true_entropy, entropy = (float(np.log(total / part) @ part) / total for part in sizes)
    shared = sklearn.mutual_info_score(None, None, contingency=table)
    shared = min(shared, true_entropy, entropy)  # which only rounding can pass
    mean_entropy = (true_entropy + entropy) / 2
    pairs = math.comb(total, 2)
    both, grouped, clustered = (int(part @ (part - 1)) // 2 for part in (cells.counts, *sizes))
    affordable = with_chance and cells.chance_terms() <= MAX_CHANCE_TERMS
    by_chance = math.nan
    if affordable and grouped + clustered:  # otherwise every row is alone on both sides
        by_chance = sklearn.cluster.expected_mutual_information(table, total)
    quotients = {
        "adjusted_Rand": (
            2 * (both * pairs - grouped * clustered),
            (grouped + clustered) * pairs - 2 * grouped * clustered,
        ),
        "NMI": (shared, mean_entropy),
        "AMI": (shared - by_chance, mean_entropy - by_chance),
        "Rand": (pairs + 2 * both - grouped - clustered, pairs),
        "MI": (shared, 1),
        "Fowlkes_Mallows": (both, math.sqrt(grouped * clustered)),
        "homogeneity": (shared, true_entropy),
        "completeness": (shared, entropy),
        "V_measure": (shared, mean_entropy),
    }
    metrics = {name: float(ratio(*np.array(quotients[name], float))) for name in AGREEMENT}
    reason = "one side has a single group, or a group for each row"
    if affordable:
        return metrics, undefined_among(metrics, reason)
    others = undefined_among(metrics | {"AMI": 0}, reason)
    return metrics, [_past_limit(["AMI"], f"{MAX_CHANCE_TERMS:,} terms"), *others]


def _separation(points: F64Grid, clusters: I64) -> tuple[Metrics, list[Finding]]:
    sklearn, metrics = import_extra("sklearn.metrics"), dict.fromkeys(SEPARATION, math.nan)
    _, firsts, sizes = np.unique(clusters, return_index=True, return_counts=True)
    if not 1 < len(sizes) < len(points):
        return metrics, undefined_among(metrics, "there is a single cluster, or one for each row")
    if len(sizes) > MAX_CLUSTERS_WITH_FEATURES:
        return metrics, [_past_limit(list(metrics), f"{MAX_CLUSTERS_WITH_FEATURES:,} clusters")]
    findings = []
    centres = np.column_stack([np.bincount(clusters, feature) / sizes for feature in points.T])
    # None of the scores depends on origin or scale, but scikit-learn's rounding does.
    scaled = (points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    if len(points) > MAX_SILHOUETTE_ROWS:
        findings.append(_past_limit(["silhouette"], f"{MAX_SILHOUETTE_ROWS:,} rows"))
    else:
        metrics["silhouette"] = float(sklearn.silhouette_score(scaled, clusters, working_memory=64))
    if len(np.unique(centres, axis=0)) < len(centres):
        findings.append(undefined(["Davies_Bouldin"], "two clusters have the same centre"))
    else:
        metrics["Davies_Bouldin"] = float(sklearn.davies_bouldin_score(scaled, clusters))
    if (points == points[firsts[clusters]]).all():
        findings.append(undefined(["Calinski_Harabasz"], "no cluster has any spread"))
    else:
        metrics["Calinski_Harabasz"] = float(sklearn.calinski_harabasz_score(scaled, clusters))
    return metrics, findings


def _past_limit(names: list[str], limit: str) -> Finding:
    message = f"{', '.join(names)}: left out, past the limit of {limit}; score a random sample"
    return finding("too-large", message, severity="note")
