"""AP and AR with weights on the images."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.analysis.amounts import image_amounts, totals
from detmetrics.analysis.reweighting_kernels import ImageAmounts, TiedRuns, weighted_precisions
from detmetrics.detection.best_f1 import BestF1, best_f1_cells
from detmetrics.detection.matching import Matching
from detmetrics.detection.metrics import SummaryRow
from detmetrics.detection.result import DetectionResult
from detmetrics.native import I32, I64, F64Cube, F64Grid, I64Grid
from detmetrics.stats.average_precision import curve_buffer
from detmetrics.util import threads
from detmetrics.util.arrays import distinct, gather, occurs, pair_keys, ratio, starts_of
from detmetrics.util.ids import Id

STAGE = "preparing the curves"


class ReweightedDetection:
    def __init__(self, result: DetectionResult) -> None:
        truth, matching = result.truth, result.matching
        self._matching, self._summary, scope = matching, result.protocol.summary, matching.scope
        self.rules: Any = result.protocol, result.iou_type
        self.higher_is_better = self._summary[0].metric.higher_is_better
        covered = partial(itertools.compress, selectors=scope.images)
        self.image_ids: Sequence[Id] = list(covered(truth.catalogue.image_ids))
        self.image_names: Sequence[Id] = list(covered(truth.catalogue.image_labels))

        numbers = scope.images.cumsum(dtype=np.int32) - 1  # of the images that are covered
        self._images = gather(numbers, gather(result.detections.images, matching.ranking.rows))
        by_label = np.diff(matching.ranking.label_starts)
        self._labels = np.arange(len(by_label), dtype=np.int32).repeat(by_label)
        images, labels = numbers.take(truth.images), scope.labels_of(truth)
        self._objects = [
            image_amounts(labels[own], len(by_label), images[own], np.ones(own.sum(), np.int64))
            for own in ~matching.gt_ignore
        ]
        recalls = [row for row in self._summary if row.metric.reducer == "AR"]
        true_positives = threads.run(STAGE, self._true_positives_of, recalls)
        self._tp = dict(zip(recalls, true_positives, strict=True))
        selections = list({(row.area, row.max_dets) for row in self._summary if row.is_precision})
        tie_starts = self._tie_starts()
        curves_of = partial(_WeightedCurves, matching, self._images, self._labels, tie_starts)
        self._curves = dict(zip(selections, threads.run(STAGE, curves_of, selections), strict=True))

        self._cells = best_f1_cells(self._summary)
        self._best_f1 = {
            cell: BestF1(matching, self._images, *cell) for cell in set(self._cells.values())
        }

        count, to_find = len(self.image_ids), ~matching.gt_ignore
        self.truth_sizes = np.bincount(images[to_find[0]], minlength=count)
        frequencies = scope.label_frequencies
        counted = (
            to_find[row.area] & row.covers(frequencies).take(labels) for row in self._summary
        )
        self.metric_images = np.array([occurs(images[own], count).sum() for own in counted])
        cells = distinct(pair_keys(labels[to_find[0]], images[to_find[0]]))
        self.class_images = np.bincount(cells >> 32, minlength=len(scope.label_ids))

    def scores(self, weights: I64Grid) -> F64Grid:
        objects = [totals(amounts, weights) for amounts in self._objects]
        precision = {v: each.score(weights, objects[v[0]]) for v, each in self._curves.items()}

        at_best_f1 = {
            cell: list(map(each.scores, weights, objects[cell[1]]))
            for cell, each in self._best_f1.items()
        }

        def by_label(row: SummaryRow) -> F64Grid:
            if not (thresholds := list(row.thresholds)):
                return np.full(objects[0].shape, np.nan)
            if row.is_at_best_f1:
                return np.array([own[row.metric.reducer] for own in at_best_f1[self._cells[row]]])
            if row.is_precision:
                return precision[row.area, row.max_dets][:, thresholds].mean(axis=1)
            return ratio(totals(self._tp[row], weights), len(thresholds) * objects[row.area])

        def overall(row: SummaryRow) -> NDArray[Any]:
            values = by_label(row)[:, row.covers(self._matching.scope.label_frequencies)]
            return ratio(np.nansum(values, axis=1), np.count_nonzero(values >= 0, axis=1))

        return np.column_stack([*map(overall, self._summary), by_label(self._summary[0])])

    def _true_positives_of(self, row: SummaryRow) -> ImageAmounts:
        """At how many of the metric's thresholds each pair is a true positive."""
        matching = self._matching
        pairs, times = matching.pairs, np.zeros(len(matching.pairs.ranks), np.int64)
        for threshold in row.thresholds:
            times += pairs.wins(matching.lane(row.area, threshold))
        times *= ~gather(matching.gt_ignore[row.area], pairs.objects)
        kept = (times > 0) & (gather(matching.ranking.ranks_in_image, pairs.ranks) < row.max_dets)
        ranks = pairs.ranks[kept]
        label_count = len(matching.scope.label_ids)
        return image_amounts(self._labels[ranks], label_count, self._images[ranks], times[kept])

    def _tie_starts(self) -> I64:
        """Where each run of one label, score and image starts, and where the last one stops.

        If ties go by the input's order, a detection's copies follow it, and so it is its own run.
        """
        differs = np.ones(len(self._labels) + 1, bool)
        if self._matching.ranking.ties_by_image:
            scores = gather(self._matching.scores, self._matching.ranking.rows)
            keys = scores, self._images, self._labels
            differs[1:-1] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
        return np.flatnonzero(differs)


class _WeightedCurves:
    """What the curves of one area range and max_dets are made of, at every threshold."""

    def __init__(
        self,
        matching: Matching,
        images: I32,
        labels: I32,
        tie_starts: I64,
        selection: tuple[int, int],
    ) -> None:
        protocol, ranking, (area, max_dets) = matching.protocol, matching.ranking, selection
        self._rule, self._thresholds = protocol.integrator.rule, len(protocol.iou_thresholds)
        within_max_dets = ranking.ranks_in_image < max_dets
        listed = within_max_dets & protocol.area_ranges[area].holds(matching.ranked_areas)
        above = starts_of(listed)
        self._listed, self._label_starts = images[listed], above[ranking.label_starts]

        def runs_at(threshold: int) -> tuple[NDArray[Any], ...]:
            pairs = matching.pairs.in_lane(matching.lane(area, threshold))
            is_tp = ~matching.gt_ignore[area].take(pairs.objects)
            is_tp &= within_max_dets.take(pairs.ranks)
            matters = is_tp | listed.take(pairs.ranks)
            ranks, is_tp = pairs.ranks[matters], is_tp[matters]
            own_ties = tie_starts.searchsorted(ranks, "right") - 1
            ties, firsts, tie_of = np.unique(own_ties, return_index=True, return_inverse=True)
            starts, stops = tie_starts[ties], tie_starts[ties + 1]
            ends = np.append(firsts, len(ranks))
            matched_above = starts_of(listed.take(ranks))
            matched = np.diff(matched_above[ends])
            fp_above = above[ranks] - matched_above[:-1]
            fp_before = fp_above - (above[starts] - matched_above[firsts])[tie_of]
            runs = np.bincount(labels[starts], minlength=len(self._label_starts) - 1)
            tp, fp = np.diff(starts_of(is_tp)[ends]), above[stops] - above[starts] - matched
            positions = above[starts] - self._label_starts[labels[starts]]
            return runs, tp, images[starts], positions, matched, fp, fp_before[is_tp]

        parts = zip(*map(runs_at, range(self._thresholds)), strict=True)
        runs, tp, *by_run, fp_before = (np.concatenate(part).astype(np.int32) for part in parts)
        self._most_runs = int(runs.max())
        self._runs = TiedRuns._make([starts_of(runs), *by_run, starts_of(tp), fp_before])

    def score(self, weights: I64Grid, objects: I64Grid) -> F64Cube:
        """AP by sample, threshold and label."""
        starts = self._label_starts
        out = np.full((len(weights), self._thresholds, len(starts) - 1), np.nan)
        before = np.empty(np.diff(starts).max() + 1, np.int64)
        curve = curve_buffer(self._most_runs + objects.max(), objects.max(), self._rule)
        curves = starts, self._listed, self._runs
        weighted_precisions(weights, *curves, objects, self._rule, before, curve, out)
        return out
