"""Matching the objects of instance label images, by StarDist's rule."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from detmetrics.native import F64, I64
from detmetrics.panoptic.survey import Survey, survey
from detmetrics.semantic.counting import wrong_size
from detmetrics.semantic.pairs import PairCounter
from detmetrics.tables import ImagePairs, LabelMap
from detmetrics.util import threads
from detmetrics.util.colours import COLOUR

Loader = Callable[[Any, str], LabelMap]  # from a path or an array, and its name in messages
LOWEST_IOU = 0.5  # below it objects compete for partners, which takes an optimal assignment
MOST_IMAGES_PER_TASK = 16
IMAGES_SAMPLED = 8


class MatchedImage(NamedTuple):
    iou_sum: float
    tp: int
    truth: Survey
    predicted: Survey

    @property
    def totals(self) -> tuple[float, int, int, int]:
        """The sum of the matches' IoUs, and TP, FP and FN."""
        return self.iou_sum, self.tp, self.predicted.objects - self.tp, self.truth.objects - self.tp


class LabelAreas(NamedTuple):
    """One side of an image's pixel counts."""

    labels: I64  # in order, with 0 for any background
    areas: F64  # by label
    of_pair: I64  # an index into those


def match_instances(images: ImagePairs, iou: float, load: Loader) -> list[MatchedImage]:
    tasks = threads.batches(len(images.names), MOST_IMAGES_PER_TASK)
    done = threads.run("reading label images", partial(_match, images, iou, load), tasks)
    return [image for task in done for image in task]


def _match(images: ImagePairs, iou: float, load: Loader, indices: range) -> list[MatchedImage]:
    counter, matched = PairCounter(), []
    stride = -(-len(images.names) // IMAGES_SAMPLED)
    for index in indices:
        threads.stop_if_abandoned()
        true_name, name = images.side_names(index)
        maps = load(images.truth[index], true_name), load(images.predicted[index], name)
        if maps[0].shape != maps[1].shape:
            raise wrong_size(*maps, name, "save it at that size, by nearest-neighbour sampling")
        true_values, values, shared = counter.count(*maps, name).T
        truth, predicted = _label_areas(true_values, shared), _label_areas(values, shared)
        ious = _matched_ious(truth, predicted, shared, iou)
        surveys = (
            survey(image, side.labels, side.areas, is_sampled=index % stride == 0)
            for image, side in zip(maps, (truth, predicted), strict=True)
        )
        matched.append(MatchedImage(float(ious.sum()), len(ious), *surveys))
    return matched


def _label_areas(values: I64, pixels: I64) -> LabelAreas:
    labels, of_pair = np.unique(values % COLOUR, return_inverse=True)  # black becomes 0
    return LabelAreas(labels, np.bincount(of_pair, pixels).astype(np.float64), of_pair)


def _matched_ious(truth: LabelAreas, predicted: LabelAreas, shared: I64, threshold: float) -> F64:
    ious = shared / (truth.areas[truth.of_pair] + predicted.areas[predicted.of_pair] - shared)
    # StarDist compares in float32. Its roundings decide the pairs that lie at the threshold.
    reaches = ious.astype(np.float32) >= np.float32(threshold)
    are_objects = (truth.labels[truth.of_pair] != 0) & (predicted.labels[predicted.of_pair] != 0)
    pairs = np.flatnonzero(reaches & are_objects)
    # At an IoU of one half an object can have two partners, its halves. Neither half can have
    # another, so keeping one of them is an optimal assignment.
    for side in (truth, predicted):
        if len(pairs) and np.bincount(side.of_pair[pairs]).max() > 1:
            pairs = pairs[np.unique(side.of_pair[pairs], return_index=True)[1]]
    return ious[pairs]
