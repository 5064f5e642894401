"""What an evaluation of label maps returns."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from detmetrics import export, threads
from detmetrics.arrays import defined_mean
from detmetrics.findings import Finding, InputError
from detmetrics.native import I64Grid
from detmetrics.semantic import mistakes
from detmetrics.semantic.confusion import ConfusionMatrix
from detmetrics.semantic.file_pairs import FilePairs
from detmetrics.semantic.scores import ImageCells, confusion_of


class SemanticResult:
    """The scores of one confusion matrix over all pixels. Undefined numbers are NaN."""

    def __init__(
        self,
        evidence: mistakes.Evidence,
        image_count: int,
        images: FilePairs,
        by_image: ImageCells,
        findings: Sequence[Finding] = (),
    ) -> None:
        if errors := mistakes.errors(evidence):
            raise InputError(*errors)
        self.matrix: ConfusionMatrix = confusion_of(
            evidence.rows, evidence.codings, evidence.settings
        )
        self.metrics = self.matrix.metrics()
        self.findings = [*findings, *mistakes.remarks(evidence)]
        self.image_count = image_count
        self.pixels = int(self.matrix.actual.sum())
        self.ignored_pixels = int(evidence.rows[:, 2].sum()) - self.pixels
        names = evidence.settings.names or (
            {0: "background", 1: "foreground"} if evidence.codings.binary else {}
        )
        self.class_names = [names.get(label, str(label)) for label in range(len(self.confusion))]
        self._threads = threads.thread_count()
        self._images, self._by_image = images, by_image
        self._codings, self._settings = evidence.codings, evidence.settings

    @property
    def miou(self) -> float:
        return self.metrics["mIoU"]

    @property
    def confusion(self) -> I64Grid:
        """Pixels by true class (rows) and predicted class (columns)."""
        return self.matrix.counts

    @cached_property
    def per_class(self) -> list[dict[str, Any]]:
        """A row for each class, in order of label."""
        return export.rows_of(
            {
                "name": self.class_names,
                "id": range(len(self.class_names)),
                "pixels": self.matrix.actual.tolist(),
                "predicted": self.matrix.predicted.tolist(),
                **{name: scores.tolist() for name, scores in self.matrix.per_class().items()},
            }
        )

    @property
    def all_classes(self) -> dict[str, Any]:
        """A row like those of `per_class`, with their totals and means."""
        means = {name: defined_mean(scores) for name, scores in self.matrix.per_class().items()}
        counts = {"pixels": self.pixels, "predicted": int(self.matrix.predicted.sum())}
        return {"name": "(all)", "id": None, **counts, **means}

    def most_confused(self, count: int = 10) -> list[dict[str, Any]]:
        """The commonest errors, each with its share of the true class's pixels."""
        return [
            {
                "true": self.class_names[true],
                "predicted": self.class_names[predicted],
                "pixels": pixels,
                "share": pixels / int(self.matrix.actual[true]),
            }
            for true, predicted, pixels in self.matrix.most_confused(count)
        ]

    def worst_images(self, count: int | None = 10) -> list[dict[str, Any]]:
        """The images by their own mIoU, over the classes that either side has in them."""
        scores = self._by_image.scores(len(self._images.names), self.matrix.ignored)
        order = np.argsort(scores[:, 0], kind="stable")[:count]
        mean_ious, accuracies = scores[order].T.tolist()
        names = [self._images.names[index] for index in order]
        return export.rows_of({"name": names, "mIoU": mean_ious, "pixel_accuracy": accuracies})

    def to_dict(self) -> dict[str, Any]:
        """What `detmetrics miou --json` prints. Undefined numbers are None."""
        fits = len(self.confusion) <= export.MOST_CLASSES_IN_JSON
        return {
            **export.report(self.metrics, self.per_class, self.findings),
            "images": self.image_count,
            "pixels": self.pixels,
            "ignored_pixels": self.ignored_pixels,
            "most_confused": self.most_confused(),
            "worst_images": export.plain(self.worst_images()),
            "confusion": self.confusion.tolist() if fits else None,
        }

    def flat(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The defined numbers for a logger: "mIoU", and on request "IoU/road" and the like."""
        return export.flat(self.metrics, self.per_class if per_class else [], "IoU", prefix)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The table of classes under a first row of their means. Given a path, also saves it."""
        return export.to_csv([self.all_classes, *self.per_class], path)

    def __repr__(self) -> str:
        numbers = f"mIoU={self.miou:.3f} pixel_accuracy={self.metrics['pixel_accuracy']:.3f}"
        return (
            f"<SemanticResult: {numbers}, images={self.image_count} "
            f"classes={len(self.confusion)} findings={len(self.findings)}>"
        )
