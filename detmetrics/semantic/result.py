"""What an evaluation of label maps returns."""

from typing import Any

import numpy as np

from detmetrics.findings import Finding
from detmetrics.native import F64, I64, F64Grid, I64Grid
from detmetrics.results import MOST_CLASSES_IN_JSON, Result, totals_row
from detmetrics.semantic.mapping import LabelMapping, LabelMappings
from detmetrics.semantic.means import (
    CATEGORY_MIOU,
    MEAN_BOUNDARY_IOU,
    chosen_classes,
    further_means,
)
from detmetrics.semantic.presets import FROM_ZERO, VOID
from detmetrics.semantic.scores import NO_CELLS, ImageTallies, confusion_of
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
        classes_in_means: Their ids: those of `only_classes`, or all.
        image_means: The means of `image_dice` and `image_IoU` over those classes.
        images, by_image, further_means, mappings, settings: The read-only tables that analyses
            work on. Their layout may change between releases.

    >>> detmetrics.evaluate_semantic([[0, 0], [1, 1]], [[0, 1], [1, 1]]).confusion.tolist()
    [[1, 1], [0, 2]]
    """

    def __init__(
        self,
        rows: I64Grid,
        bands: I64Grid,
        mappings: LabelMappings,
        settings: LabelSettings,
        images: ImagePairs,
        by_image: ImageTallies,
        image_count: int,
        findings: list[Finding],
    ) -> None:
        self.matrix = matrix = confusion_of(rows, mappings, settings)
        self.images, self.by_image, self.image_count = images, by_image.classes, image_count
        self.mappings, self.settings = mappings, settings
        self.pixels = int(matrix.actual.sum())
        self.ignored_pixels = int(rows[:, 2].sum()) - self.pixels
        names = settings.names or ({0: "background", 1: "foreground"} if mappings.binary else {})
        labels = range(len(matrix.counts))
        self.class_names = [names.get(label, str(label)) for label in labels]
        chosen = chosen_classes(settings.only_classes, self.class_names, matrix.ignored)
        self.classes_in_means = chosen
        self.further_means = further_means(
            rows, bands, by_image, mappings, settings, (len(labels), chosen)
        )
        of_images = self._means_over_images()
        scores = matrix.per_class() | of_images
        if settings.boundary:
            scores["boundary_IoU"] = self.further_means[MEAN_BOUNDARY_IOU].ious
        counts = {"pixels": matrix.actual, "predicted": matrix.predicted}
        per_class = rows_of({"name": self.class_names, "id": labels, **counts, **scores})
        further = {name: mean.of(mean.totals) for name, mean in self.further_means.items()}
        super().__init__(matrix.metrics(chosen) | further, per_class, findings, class_column="IoU")
        means = {name: defined_mean(values[chosen]) for name, values in scores.items()}
        self.all_classes = totals_row(per_class, counts, means)
        self.image_means = {name: means[name] for name in of_images}
        truth, predicted = (
            own
            | {"layout": own.get("layout") or _layout(rows[:, side], mappings.side(side), settings)}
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

    def _means_over_images(self) -> dict[str, F64]:
        """Undefined if an evaluator has pooled some images, for want of their ids."""
        are_apart = len(self.images.names) == self.image_count
        cells = self.by_image if are_apart else NO_CELLS
        return cells.means_over_images(len(self.class_names), self.matrix.ignored)

    @property
    def miou(self) -> float:
        """The mean IoU of the classes that either side has, among any `only_classes`."""
        return self.metrics["mIoU"]

    @property
    def confusion(self) -> I64Grid:
        """K x K: pixels by true class (rows) and predicted class (columns)."""
        return self.matrix.counts

    def most_confused(self, count: int = 10) -> list[Row]:
        """The `count` commonest errors, each with its share of the true class's pixels."""
        return mix_ups(self.matrix.cells, self.per_class, "pixels", count)

    def categories(self) -> list[Row]:
        """The IoU of each group of classes, if the preset has groups."""
        if not (mean := self.further_means.get(CATEGORY_MIOU)):
            return []
        names = [category.name for category in self.settings.categories]
        return rows_of({"name": names, "pixels": mean.totals.actual, "IoU": mean.ious})

    def image_scores(self) -> F64Grid:
        """Each image's mIoU, over the classes in the means that it has, and its pixel accuracy."""
        others = frozenset(range(len(self.class_names))) - set(self.classes_in_means)
        return self.by_image.scores(len(self.images.names), self.matrix.ignored | others)

    def worst_images(self, count: int | None = 10) -> list[Row]:
        """The `count` lowest by their own mIoU, over the classes that either side has in them."""
        scores = self.image_scores()
        order = np.argsort(scores[:, 0], kind="stable")[:count]
        mean_ious, accuracies = scores[order].T
        names = [self.images.names[index] for index in order]
        return rows_of({"name": names, "mIoU": mean_ious, "pixel_accuracy": accuracies})

    @property
    def tables(self) -> dict[str, list[Row]]:
        own = {"most_confused": self.most_confused(), "worst_images": self.worst_images()}
        if self.settings.categories:
            own["categories"] = self.categories()
        return super().tables | own

    def details(self) -> dict[str, Any]:
        pixels = {"pixels": self.pixels, "ignored_pixels": self.ignored_pixels}
        matrix = self.confusion if len(self.confusion) <= MOST_CLASSES_IN_JSON else None
        means: dict[str, Any] = {"image_means": self.image_means}
        if self.settings.only_classes is not None:
            means["only_classes"] = self.classes_in_means
        return {"images": self.image_count, **pixels, **means, "confusion": matrix}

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
