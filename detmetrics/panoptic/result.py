"""Panoptic quality, of COCO's panoptic format or of instance label images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detmetrics.findings import Finding
from detmetrics.native import F64, Bools, F64Grid
from detmetrics.results import Result, totals_row
from detmetrics.util.arrays import defined_mean, ratio
from detmetrics.util.export import Row, rows_of
from detmetrics.util.ids import Id

SCORES, COUNTS = ("PQ", "SQ", "RQ"), ("TP", "FP", "FN")


class PanopticResult(Result):
    """What `evaluate_panoptic` returns: PQ, SQ and RQ, also with `_things` and `_stuff`.

    They are means over the classes that either side has, in `image_count` images. A row of
    `per_class` has `isthing`, `TP`, `FP`, `FN` and the three scores.

    For instance label images `metrics` has PQ, SQ, RQ, F1, TP, FP and FN at the threshold `iou`,
    over all objects. `per_class` has one row, and `tables["images"]` has one for each image.

    >>> detmetrics.evaluate_panoptic("data/panoptic/gt.json", "data/panoptic/gt.json").metrics["SQ"]
    1.0
    """

    def __init__(
        self,
        names: dict[Id, str],
        things: Bools,
        totals: F64Grid,
        image_count: int,
        findings: list[Finding],
    ) -> None:
        scores = _qualities(totals)
        groups = {"": np.ones_like(things), "_things": things, "_stuff": ~things}
        metrics = {
            name + ending: defined_mean(values[chosen])
            for ending, chosen in groups.items()
            for name, values in scores.items()
        }
        counts = _counts(totals)
        columns = {"isthing": things, **counts, **scores}
        per_class = rows_of({"name": names.values(), "id": names, **columns})
        super().__init__(metrics, per_class, findings)
        self.all_classes = totals_row(self.per_class, counts, {key: metrics[key] for key in scores})
        self.class_column, self.image_count = "PQ", image_count
        self.iou: float | None = None  # only instance label images have a choice
        self._images: list[Row] = []

    @classmethod
    def of_instances(
        cls, names: Sequence[str], by_image: F64Grid, iou: float, findings: list[Finding]
    ) -> "PanopticResult":
        """`by_image` has a column for each image: the sum of its IoUs, and TP, FP and FN."""
        totals = by_image.sum(axis=1, keepdims=True)
        result = cls({1: "object"}, np.ones(1, bool), totals, len(names), findings)
        result.per_class[0] |= rows_of(_instance_columns(totals))[0]
        result.metrics = {key: result.per_class[0][key] for key in (*SCORES, "F1", *COUNTS)}
        result.all_classes, result.iou = None, iou
        result._images = rows_of({"name": names, **_instance_columns(by_image)})
        return result

    @property
    def tables(self) -> dict[str, list[Row]]:
        return super().tables | ({"images": self._images} if self._images else {})

    def details(self) -> dict[str, Any]:
        return {} if self.iou is None else {"iou": self.iou}

    def __repr__(self) -> str:
        return self._evaluation_repr("", self.metrics, images=self.image_count)


def _qualities(totals: F64Grid) -> dict[str, F64]:
    ious, tp, fp, fn = totals
    weight = tp + fp / 2 + fn / 2
    quality = np.where(weight > 0, np.nan_to_num(ratio(ious, tp)), np.nan)
    return {"PQ": ratio(ious, weight), "SQ": quality, "RQ": ratio(tp, weight)}


def _counts(totals: F64Grid) -> dict[str, Any]:
    return dict(zip(COUNTS, totals[1:].astype(np.int64), strict=True))


def _instance_columns(totals: F64Grid) -> dict[str, Any]:
    _, tp, fp, fn = totals
    scores = _qualities(totals)
    return {
        **_counts(totals),
        **scores,
        "F1": scores["RQ"],
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
        "accuracy": ratio(tp, tp + fp + fn),
    }
