"""Panoptic quality, by the rules of COCO's panopticapi."""

import numpy as np

from detmetrics.findings import Finding
from detmetrics.native import Bools, F64Grid
from detmetrics.results import Result, totals_row
from detmetrics.util.arrays import defined_mean, ratio
from detmetrics.util.export import rows_of
from detmetrics.util.ids import Id


class PanopticResult(Result):
    """What `evaluate_panoptic` returns: PQ, SQ and RQ, also with `_things` and `_stuff`.

    They are means over the classes that either side has, in `image_count` images. A row of
    `per_class` has `isthing`, `TP`, `FP`, `FN` and the three scores.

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
        ious, tp, fp, fn = totals
        weight = tp + fp / 2 + fn / 2
        quality = np.where(weight > 0, np.nan_to_num(ratio(ious, tp)), np.nan)
        scores = {"PQ": ratio(ious, weight), "SQ": quality, "RQ": ratio(tp, weight)}
        groups = {"": np.ones_like(things), "_things": things, "_stuff": ~things}
        metrics = {
            name + ending: defined_mean(values[chosen])
            for ending, chosen in groups.items()
            for name, values in scores.items()
        }
        counts = dict(zip(("TP", "FP", "FN"), totals[1:].astype(np.int64), strict=True))
        columns = {"isthing": things, **counts, **scores}
        per_class = rows_of({"name": names.values(), "id": names, **columns})
        super().__init__(metrics, per_class, findings)
        self.all_classes = totals_row(self.per_class, counts, {key: metrics[key] for key in scores})
        self.class_column, self.image_count = "PQ", image_count

    def __repr__(self) -> str:
        return self._evaluation_repr("", self.metrics, images=self.image_count)
