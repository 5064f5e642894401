"""What an evaluation of label maps returns."""

from typing import Any

import numpy as np

from detmetrics.findings import Finding
from detmetrics.native import I64, I64Grid
from detmetrics.results import MOST_CLASSES_IN_JSON, Result, totals_row
from detmetrics.semantic.mapping import LabelMapping, LabelMappings
from detmetrics.semantic.presets import FROM_ZERO, VOID
from detmetrics.semantic.scores import ImageCells, confusion_of
from detmetrics.semantic.settings import LabelSettings
from detmetrics.stats.confusion import mix_ups
from detmetrics.tables import ImagePairs
from detmetrics.util.arrays import defined_mean
from detmetrics.util.colours import COLOUR, palette_indices
from detmetrics.util.export import Row, rows_of
from detmetrics.util.input_records import GROUND_TRUTH, PREDICTIONS, nonzero


class SemanticResult(Result):
    """What `evaluate_semantic` returns: the scores of one confusion matrix over all pixels.

    Attributes:
        matrix: The `ConfusionMatrix`.
        class_names, image_count, pixels, ignored_pixels: What was scored.
        images, by_image, mappings, settings: The read-only tables that analyses work on. Their
            layout may change between releases.

    >>> detmetrics.evaluate_semantic([[0, 0], [1, 1]], [[0, 1], [1, 1]]).confusion.tolist()
    [[1, 1], [0, 2]]
    """

    def __init__(
        self,
        rows: I64Grid,
        mappings: LabelMappings,
        settings: LabelSettings,
        images: ImagePairs,
        by_image: ImageCells,
        image_count: int,
        findings: list[Finding],
    ) -> None:
        self.matrix = matrix = confusion_of(rows, mappings, settings)
        self.images, self.by_image, self.image_count = images, by_image, image_count
        self.mappings, self.settings = mappings, settings
        self.pixels = int(matrix.actual.sum())
        self.ignored_pixels = int(rows[:, 2].sum()) - self.pixels
        names = settings.names or ({0: "background", 1: "foreground"} if mappings.binary else {})
        labels, scores = range(len(matrix.counts)), matrix.per_class()
        self.class_names = [names.get(label, str(label)) for label in labels]
        counts = {"pixels": matrix.actual, "predicted": matrix.predicted}
        per_class = rows_of({"name": self.class_names, "id": labels, **counts, **scores})
        super().__init__(matrix.metrics(), per_class, findings, class_column="IoU")
        means = {name: defined_mean(values) for name, values in scores.items()}
        self.all_classes = totals_row(per_class, counts, means)
        truth, predicted = (
            own | {"layout": _layout(rows[:, side], mappings.side(side), settings)}
            for side, own in enumerate(images.records)
        )
        truth.pop("paired_by", None)
        no_data = rows[rows[:, 0] == VOID, 2].sum()
        truth["ignored"] = nonzero(
            pixels=self.ignored_pixels - no_data, pixels_without_data=no_data
        )
        if settings.names_source:
            truth["class_names"] = settings.names_source
        self.inputs = {GROUND_TRUTH: truth, PREDICTIONS: predicted}

    @property
    def miou(self) -> float:
        """The mean IoU of the classes that either side has."""
        return self.metrics["mIoU"]

    @property
    def confusion(self) -> I64Grid:
        """K x K: pixels by true class (rows) and predicted class (columns)."""
        return self.matrix.counts

    def most_confused(self, count: int = 10) -> list[Row]:
        """The `count` commonest errors, each with its share of the true class's pixels."""
        return mix_ups(self.matrix.cells, self.per_class, "pixels", count)

    def worst_images(self, count: int | None = 10) -> list[Row]:
        """The `count` lowest by their own mIoU, over the classes that either side has in them."""
        scores = self.by_image.scores(len(self.images.names), self.matrix.ignored)
        order = np.argsort(scores[:, 0], kind="stable")[:count]
        mean_ious, accuracies = scores[order].T
        names = [self.images.names[index] for index in order]
        return rows_of({"name": names, "mIoU": mean_ious, "pixel_accuracy": accuracies})

    @property
    def tables(self) -> dict[str, list[Row]]:
        own = {"most_confused": self.most_confused(), "worst_images": self.worst_images()}
        return super().tables | own

    def details(self) -> dict[str, Any]:
        pixels = {"pixels": self.pixels, "ignored_pixels": self.ignored_pixels}
        matrix = self.confusion if len(self.confusion) <= MOST_CLASSES_IN_JSON else None
        return {"images": self.image_count, **pixels, "confusion": matrix}

    def __repr__(self) -> str:
        names, classes = ("mIoU", "pixel_accuracy"), len(self.confusion)
        return self._evaluation_repr("", names, images=self.image_count, classes=classes)


def _layout(raw: I64, mapping: LabelMapping, settings: LabelSettings) -> str:
    """What one side's pixels were taken to be."""
    if mapping.cut is not None:
        return (
            "two classes, by a threshold" if settings.threshold is not None else "black and white"
        )
    from_palette = palette_indices(raw) >= 0
    if mapping.colours and ((raw >= COLOUR) & (mapping.by_palette | ~from_palette)).any():
        return "colours"
    kind = "palette indices" if from_palette.any() and not mapping.by_palette else "labels"
    return f"{kind}, {mapping.numbering.name}" if settings.numberings != (FROM_ZERO,) else kind
