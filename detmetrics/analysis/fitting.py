"""Fitting thresholds to some images, and counting what they keep on others."""

import decimal
import itertools
import math
from typing import NamedTuple

import numpy as np

from detmetrics.analysis.goals import KEEP_NOTHING, Choice, Goal
from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.native import F64, I32, I64, Bools
from detmetrics.stats.counts import Counts
from detmetrics.stats.operating_points import OperatingPoints, operating_points
from detmetrics.util.arrays import gather, occurs


class ScoreCut(NamedTuple):
    threshold: float
    next_lower: float  # the best score that is dropped
    met: bool
    share_kept: float

    @classmethod
    def at(cls, points: OperatingPoints, choice: Choice) -> "ScoreCut":
        point, scores = choice.point, points.thresholds
        if point == KEEP_NOTHING:
            return cls(math.inf, -math.inf, choice.met, 0)
        kept, total = points.true_positives[[point, -1]] + points.false_positives[[point, -1]]
        next_lower = scores[point + 1] if kept < total else -math.inf
        return cls(float(scores[point]), float(next_lower), bool(choice.met), kept / total)

    @property
    def rounded(self) -> float:
        """The same cut in as few decimals as will do, and three at the least."""
        exact = decimal.Decimal(repr(self.threshold))
        for places in range(3, 18) if exact.is_finite() else ():
            floor = math.floor(exact.scaleb(places)) / 10**places
            if self.next_lower < floor <= self.threshold:
                return floor
        return self.threshold


class Fit(NamedTuple):
    points: OperatingPoints
    shared: ScoreCut
    by_label: list[ScoreCut]  # a class without objects takes the shared one


class JudgedDetections(NamedTuple):
    """The true and false positives in order of label, and the objects that count."""

    scores: F64
    tp: Bools
    images: I32
    labels: I32
    object_images: I32
    object_labels: I32
    label_count: int

    @classmethod
    def of(cls, matches: MatchesAtIou) -> "JudgedDetections":
        tp = occurs(matches.tp_pairs.ranks, len(matches.false_positive))
        judged = tp | matches.false_positive
        rows = matches.matching.ranking.rows[judged]
        columns = matches.detections.scores, matches.detections.images, matches.labels
        scores, images, labels = (gather(column, rows) for column in columns)
        objects = matches.truth.images[matches.to_find], matches.object_labels[matches.to_find]
        return cls(scores, tp[judged], images, labels, *objects, len(matches.objects))

    def fit(self, goal: Goal, images: Bools) -> Fit:
        scores, tp, labels, objects = self._within(images)
        image_count = int(np.count_nonzero(images))

        def cut(points: OperatingPoints) -> ScoreCut:
            return ScoreCut.at(points, goal.choose(points, image_count))

        shared = cut(points := operating_points(scores, tp, int(objects.sum())))
        starts = labels.searchsorted(np.arange(self.label_count + 1, dtype=np.int32))
        spans = itertools.starmap(slice, itertools.pairwise(starts.tolist()))
        by_label = [
            cut(operating_points(scores[own], tp[own], count)) if count else shared
            for own, count in zip(spans, objects.tolist(), strict=True)
        ]
        return Fit(points, shared, by_label)

    def kept_by(self, fit: Fit, images: Bools) -> tuple[Counts, Counts]:
        """At the shared threshold, and at each class's own."""
        scores, tp, labels, objects = self._within(images)

        def counts(kept: Bools) -> Counts:
            totals = np.bincount(2 * labels[kept] + tp[kept], minlength=2 * self.label_count)
            return Counts(totals[1::2], totals[::2], objects)

        own = np.array([each.threshold for each in fit.by_label])
        return counts(scores >= fit.shared.threshold), counts(scores >= own.take(labels))

    def _within(self, images: Bools) -> tuple[F64, Bools, I32, I64]:
        chosen = np.flatnonzero(images.take(self.images))
        object_labels = self.object_labels[images.take(self.object_images)]
        objects = np.bincount(object_labels, minlength=self.label_count)
        return self.scores.take(chosen), self.tp.take(chosen), self.labels.take(chosen), objects
