"""The named numbers of a protocol, overall and for each class."""

import re
from typing import NamedTuple

import numpy as np

from detmetrics import threads
from detmetrics.detection.curve_kernels import Samples
from detmetrics.detection.curves import sample_curves
from detmetrics.detection.matching import Matching
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.scope import Scope
from detmetrics.native import F64, I64, Bools
from detmetrics.tables import FREQUENCIES

STANDARD_CAP = 100


class Metric(NamedTuple):
    name: str
    is_precision: bool  # otherwise recall
    iou: float | None  # None for the mean over all thresholds
    area: int
    cap: int
    frequency: str | None = None  # of the classes that it covers

    @property
    def column(self) -> str:
        """Its name for a single class."""
        return "AP" if self.name == "mAP" else self.name

    def thresholds(self, protocol: Protocol) -> list[int]:
        """The indices of those that it is the mean over; none if the protocol lacks its IoU."""
        if self.iou is None:
            return list(range(len(protocol.iou_thresholds)))
        return [] if (index := protocol.threshold_index(self.iou)) is None else [index]

    def covers(self, scope: Scope) -> Bools:
        """By label."""
        return np.array([self.frequency in (None, own) for own in scope.label_frequencies], bool)


class Score(NamedTuple):
    overall: float
    by_label: F64


def metrics_of(protocol: Protocol) -> list[Metric]:
    summaries = {"coco": _coco, "keypoints": _keypoints, "lvis": _lvis, "voc": _voc}
    return summaries[protocol.summary](protocol)


def _coco(protocol: Protocol) -> list[Metric]:
    """COCO's twelve numbers, extended to any caps and area ranges.

    As in pycocotools, AP itself is at a cap of 100 and the others are at the third cap. Where
    there is no such cap, the largest stands in.
    """
    caps = protocol.max_dets
    headline_cap = STANDARD_CAP if STANDARD_CAP in caps else caps[-1]
    cap = caps[:3][-1]
    return [
        Metric("AP", True, None, 0, headline_cap),
        *_by_threshold("AP", cap)[1:],
        *_by_size("AP", cap, protocol),
        *(Metric(f"AR{each}", False, None, 0, each) for each in caps),
        *_by_size("AR", cap, protocol),
    ]


def _keypoints(protocol: Protocol) -> list[Metric]:
    cap = protocol.max_dets[-1]
    return [
        metric
        for kind in ("AP", "AR")
        for metric in (*_by_threshold(kind, cap), *_by_size(kind, cap, protocol))
    ]


def _lvis(protocol: Protocol) -> list[Metric]:
    cap = protocol.max_dets[-1]

    def renamed(metric: Metric) -> Metric:
        name = re.sub("_(small|medium|large)$", lambda size: size[1][0], metric.name)
        return metric._replace(name=name if metric.is_precision else f"{name}@{cap}")

    metrics = [
        *_by_threshold("AP", cap),
        *_by_size("AP", cap, protocol),
        *(Metric(f"AP{frequency}", True, None, 0, cap, frequency) for frequency in FREQUENCIES),
        Metric("AR", False, None, 0, cap),
        *_by_size("AR", cap, protocol),
    ]
    return list(map(renamed, metrics))


def _voc(protocol: Protocol) -> list[Metric]:
    cap = protocol.max_dets[-1]
    return [Metric("mAP", True, None, 0, cap), *_by_size("AP", cap, protocol)]


def _by_threshold(kind: str, cap: int) -> list[Metric]:
    thresholds = {"": None, "50": 0.5, "75": 0.75}
    return [Metric(kind + end, kind == "AP", iou, 0, cap) for end, iou in thresholds.items()]


def _by_size(kind: str, cap: int, protocol: Protocol) -> list[Metric]:
    sizes = list(enumerate(protocol.area_ranges))[1:]
    return [Metric(f"{kind}_{size.name}", kind == "AP", None, area, cap) for area, size in sizes]


def summarise(matching: Matching) -> dict[Metric, Score]:
    metrics = metrics_of(matching.protocol)

    def score_view(view: tuple[int, int]) -> dict[Metric, Score]:
        own = [metric for metric in metrics if (metric.area, metric.cap) == view]
        labels, samples = sample_curves(matching, *view, precision=any(m.is_precision for m in own))
        return {metric: _score(metric, matching, labels, samples) for metric in own}

    views = list(dict.fromkeys((metric.area, metric.cap) for metric in metrics))
    parts = threads.run("summarising", score_view, views)
    scores = {metric: score for part in parts for metric, score in part.items()}
    return {metric: scores[metric] for metric in metrics}


def _score(metric: Metric, matching: Matching, labels: I64, samples: Samples) -> Score:
    cells = samples.precision if metric.is_precision else samples.recall
    if metric.iou is not None:
        cells = cells[metric.thresholds(matching.protocol)]
    if metric.frequency:
        covered = metric.covers(matching.scope)[labels]
        labels, cells = labels[covered], cells.compress(covered, axis=-1)
    by_label = np.full(len(matching.scope.label_ids), np.nan)
    if not cells.size:
        return Score(np.nan, by_label)
    # Means over flat copies add in the same order as pycocotools, to the last bit.
    by_label[labels] = cells.reshape(-1, len(labels)).T.copy().mean(axis=1)
    return Score(float(cells.ravel().mean()), by_label)
