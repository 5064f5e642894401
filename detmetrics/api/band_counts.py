"""The boundary bands of an evaluator's batches."""

from typing import NamedTuple

import numpy as np

from detmetrics.findings import input_error
from detmetrics.native import I64Grid
from detmetrics.semantic.bands import count_bands
from detmetrics.semantic.mapping import LabelMappings, labelled
from detmetrics.semantic.pairs import NO_ROWS, PairCounter, summed
from detmetrics.semantic.settings import LabelSettings
from detmetrics.tables import LabelMap
from detmetrics.util import threads

IMAGES_PER_TASK = 4


class BandReadings(NamedTuple):
    """Bands are drawn between classes, so a batch must be read before the epoch is complete."""

    rows: I64Grid = NO_ROWS  # the pairs of values so far
    labels: frozenset[tuple[int, int, int]] = frozenset()  # side, value, and what it was taken for

    @classmethod
    def of(cls, rows: I64Grid, mappings: LabelMappings) -> "BandReadings":
        sides = rows[:, 0], rows[labelled(rows, mappings).rows, 1]
        labels = (
            (side, value, label)
            for side, raw in enumerate(sides)
            for value, label in np.column_stack([raw, mappings.side(side).labels(raw)]).tolist()
        )
        return cls(rows, frozenset(labels))

    def merged(self, other: "BandReadings") -> "BandReadings":
        return BandReadings(summed([self.rows, other.rows]), self.labels | other.labels)

    def require(self, mappings: LabelMappings) -> None:
        """That all batches together mean what each was taken to."""
        if not self.labels <= self.of(self.rows, mappings).labels:
            problem = "later batches changed what the values of earlier ones mean"
            advice = "pass num_classes and ignore, or a preset with one numbering"
            raise input_error("unclear-classes", f"boundary: {problem}; {advice}")


def batch_bands(
    batches: list[tuple[LabelMap, LabelMap]], mappings: LabelMappings, settings: LabelSettings
) -> list[I64Grid]:
    """Of each image."""
    images = [
        pair
        for truth, predicted in batches
        for pair in zip(_images(truth, truth.shape), _images(predicted, truth.shape), strict=True)
    ]

    def count(task: range) -> list[I64Grid]:
        counter = PairCounter()
        return [count_bands(counter, images[at], mappings, settings, "an image") for at in task]

    tasks = threads.batches(len(images), IMAGES_PER_TASK)
    return (
        [rows for part in threads.run("counting", count, tasks) for rows in part] if images else []
    )


def _images(batch: LabelMap, shape: tuple[int, ...]) -> list[LabelMap]:
    pixels = batch.pixels.reshape(-1, *shape[-2:], *batch.flat.shape[1:])
    return [LabelMap(image, batch.coloured) for image in pixels]
