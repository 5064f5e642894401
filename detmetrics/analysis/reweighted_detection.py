"""AP and AR with weights on the images."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics import threads
from detmetrics.analysis.integration import empty_curve, make_tally, rule_of, totals
from detmetrics.analysis.precision_kernels import Tally, Ties, weighted_precisions
from detmetrics.arrays import distinct, gather, occurs, ratio, starts_of
from detmetrics.detection.matching import Matching
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.summary import Metric, metrics_of
from detmetrics.formats.names import image_labels
from detmetrics.native import I32, I64, F64Cube, F64Grid, I64Grid
from detmetrics.tables import Id

STAGE = "preparing the curves"


class ReweightedDetection:
    def __init__(self, result: DetectionResult) -> None:
        truth, matching = result._truth, result._matching
        self._matching, self._metrics, scope = matching, metrics_of(result.protocol), matching.scope
        self.rules: Any = result.protocol, result.iou_type
        self.class_score = self._metrics[0].column
        self.image_ids: Sequence[Id] = list(
            itertools.compress(truth.catalogue.image_ids, scope.images)
        )
        self.image_names: Sequence[Id] = list(
            itertools.compress(image_labels(truth.catalogue), scope.images)
        )

        numbers = scope.images.cumsum(dtype=np.int32) - 1  # of the images that are covered
        self._images = gather(numbers, gather(result._detections.images, matching.ranking.rows))
        self._labels = np.arange(len(scope.label_ids), dtype=np.int32).repeat(
            np.diff(matching.ranking.label_starts)
        )
        images, labels = numbers.take(truth.images), scope.labels_of(truth)
        self._objects = [
            make_tally(labels[own], len(scope.label_ids), images[own], np.ones(own.sum(), np.int64))
            for own in matching.counted
        ]
        recalls = [metric for metric in self._metrics if not metric.is_precision]
        self._hits = dict(zip(recalls, threads.run(STAGE, self._hits_of, recalls), strict=True))
        views = list({(m.area, m.cap) for m in self._metrics if m.is_precision})
        curves_of = partial(_Curves, matching, self._images, self._labels, self._tie_starts())
        self._curves = dict(zip(views, threads.run(STAGE, curves_of, views), strict=True))

        count, counted = len(self.image_ids), matching.counted
        self.truth_sizes = np.bincount(images[counted[0]], minlength=count)
        self.metric_images = np.array(
            [
                occurs(images[counted[m.area] & m.covers(scope).take(labels)], count).sum()
                for m in self._metrics
            ]
        )
        cells = distinct(labels[counted[0]].astype(np.int64) << 32 | images[counted[0]])
        self.class_images = np.bincount(cells >> 32, minlength=len(scope.label_ids))

    def scores(self, weights: I64Grid) -> F64Grid:
        objects = [totals(tally, weights) for tally in self._objects]
        precision = {v: each.score(weights, objects[v[0]]) for v, each in self._curves.items()}

        def by_label(metric: Metric) -> F64Grid:
            if not (thresholds := metric.thresholds(self._matching.protocol)):
                return np.full(objects[0].shape, np.nan)
            if metric.is_precision:
                return precision[metric.area, metric.cap][:, thresholds].mean(axis=1)
            return ratio(
                totals(self._hits[metric], weights), len(thresholds) * objects[metric.area]
            )

        def overall(metric: Metric) -> NDArray[Any]:
            values = by_label(metric)[:, metric.covers(self._matching.scope)]
            return ratio(np.nansum(values, axis=1), np.count_nonzero(values >= 0, axis=1))

        return np.column_stack([*map(overall, self._metrics), by_label(self._metrics[0])])

    def _hits_of(self, metric: Metric) -> Tally:
        """At how many of the metric's thresholds each pair is a hit."""
        matching = self._matching
        pairs, times = matching.pairs, np.zeros(len(matching.pairs.places), np.int64)
        for threshold in metric.thresholds(matching.protocol):
            times += pairs.wins(matching.lane(metric.area, threshold))
        times *= gather(matching.counted[metric.area], pairs.objects)
        kept = (times > 0) & (gather(matching.ranking.turns, pairs.places) < metric.cap)
        places = pairs.places[kept]
        label_count = len(matching.scope.label_ids)
        return make_tally(self._labels[places], label_count, self._images[places], times[kept])

    def _tie_starts(self) -> I64:
        """Where each run of one label, score and image starts, and where the last one stops.

        If ties go by the input's order, a detection's copies follow it, and so it is its own run.
        """
        differs = np.ones(len(self._labels) + 1, bool)
        if self._matching.protocol.ties_by_image:
            scores = gather(self._matching.scores, self._matching.ranking.rows)
            keys = scores, self._images, self._labels
            differs[1:-1] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
        return np.flatnonzero(differs)


class _Curves:
    """What the curves of one area range and cap are made of, at every threshold."""

    def __init__(
        self, matching: Matching, images: I32, labels: I32, tie_starts: I64, view: tuple[int, int]
    ) -> None:
        protocol, ranking, (area, cap) = matching.protocol, matching.ranking, view
        self._rule, self._thresholds = rule_of(protocol.integrator), len(protocol.iou_thresholds)
        within_cap = ranking.turns < cap
        listed = within_cap & protocol.area_ranges[area].holds(matching.ranked_areas)
        above = starts_of(listed)
        self._listed, self._label_starts = images[listed], above[ranking.label_starts]

        def runs_at(threshold: int) -> tuple[NDArray[Any], ...]:
            pairs = matching.pairs.in_lane(matching.lane(area, threshold))
            is_hit = matching.counted[area].take(pairs.objects) & within_cap.take(pairs.places)
            matters = is_hit | listed.take(pairs.places)
            places, is_hit = pairs.places[matters], is_hit[matters]
            ties, firsts, tie_of = np.unique(
                tie_starts.searchsorted(places, "right") - 1, return_index=True, return_inverse=True
            )
            starts, stops, ends = (
                tie_starts[ties],
                tie_starts[ties + 1],
                np.append(firsts, len(places)),
            )
            matched_above = starts_of(listed.take(places))
            matched = np.diff(matched_above[ends])
            false_above = above[places] - matched_above[:-1]
            false_before = false_above - (above[starts] - matched_above[firsts])[tie_of]
            return (
                np.bincount(labels[starts], minlength=len(self._label_starts) - 1),
                np.diff(starts_of(is_hit)[ends]),
                images[starts],
                above[starts] - self._label_starts[labels[starts]],
                matched,
                above[stops] - above[starts] - matched,
                false_before[is_hit],
            )

        parts = zip(*map(runs_at, range(self._thresholds)), strict=True)
        runs, hits, run_images, positions, matched, false, false_before = (
            np.concatenate(part, dtype=np.int32, casting="unsafe") for part in parts
        )
        self._most_runs = int(runs.max())
        self._ties = Ties(
            starts_of(runs), run_images, positions, matched, false, starts_of(hits), false_before
        )

    def score(self, weights: I64Grid, objects: I64Grid) -> F64Cube:
        """AP by sample, threshold and label."""
        starts = self._label_starts
        out = np.full((len(weights), self._thresholds, len(starts) - 1), np.nan)
        before = np.empty(np.diff(starts).max() + 1, np.int64)
        curve = empty_curve(self._most_runs + int(objects.max()))
        weighted_precisions(
            weights, starts, self._listed, self._ties, objects, self._rule, before, curve, out
        )
        return out
