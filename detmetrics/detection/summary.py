"""The named numbers of a protocol, overall and for each class."""

from typing import NamedTuple

import numpy as np

from detmetrics import threads
from detmetrics.detection.curves import sample_curves
from detmetrics.detection.matching import Matching
from detmetrics.detection.protocol import Protocol
from detmetrics.native import F64

STANDARD_CAP = 100


class Metric(NamedTuple):
    name: str
    is_precision: bool  # otherwise recall
    iou: float | None  # None for the mean over all thresholds
    area: int
    cap: int


class Score(NamedTuple):
    overall: float
    by_label: F64


def metrics_of(protocol: Protocol) -> list[Metric]:
    """COCO's twelve numbers, extended to any caps and area ranges.

    As in pycocotools, AP itself is at a cap of 100 and the others are at the third cap. Where
    there is no such cap, the largest stands in.
    """
    caps = protocol.max_dets
    headline_cap = STANDARD_CAP if STANDARD_CAP in caps else caps[-1]
    cap = caps[:3][-1]
    sizes = list(enumerate(protocol.area_ranges))[1:]
    return [
        Metric("AP", True, None, 0, headline_cap),
        Metric("AP50", True, 0.5, 0, cap),
        Metric("AP75", True, 0.75, 0, cap),
        *(Metric(f"AP_{size.name}", True, None, area, cap) for area, size in sizes),
        *(Metric(f"AR{each}", False, None, 0, each) for each in caps),
        *(Metric(f"AR_{size.name}", False, None, area, cap) for area, size in sizes),
    ]


def summarise(matching: Matching) -> dict[str, Score]:
    metrics = metrics_of(matching.protocol)

    def score_view(view: tuple[int, int]) -> dict[str, Score]:
        own = [metric for metric in metrics if (metric.area, metric.cap) == view]
        labels, samples = sample_curves(matching, *view, precision=any(m.is_precision for m in own))
        scores = {}
        for metric in own:
            cells = samples.precision if metric.is_precision else samples.recall
            if metric.iou is not None:
                index = matching.protocol.threshold_index(metric.iou)
                cells = cells[:0] if index is None else cells[index]
            by_label = np.full(len(matching.scope.label_ids), np.nan)
            if cells.size:
                # Means over flat copies add in the same order as pycocotools, to the last bit.
                by_label[labels] = cells.reshape(-1, len(labels)).T.copy().mean(axis=1)
            overall = float(cells.ravel().mean()) if cells.size else np.nan
            scores[metric.name] = Score(overall, by_label)
        return scores

    views = list(dict.fromkeys((metric.area, metric.cap) for metric in metrics))
    parts = threads.run("summarising", score_view, views)
    scores = {name: score for part in parts for name, score in part.items()}
    return {metric.name: scores[metric.name] for metric in metrics}
