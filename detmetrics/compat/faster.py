"""The names of faster-coco-eval that Ultralytics, RF-DETR and torchmetrics use."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from detmetrics.compat import coco
from detmetrics.compat.cocoeval import COCOeval
from detmetrics.geometry.terms import DILATION_RATIO
from detmetrics.tables import FREQUENCIES


class COCO(coco.COCO):
    def __init__(self, annotation_file: Any = None, print_function: Any = None) -> None:
        super().__init__(annotation_file)

    @property
    def cat_img_map(self) -> Any:
        return self.catToImgs

    @property
    def img_ann_map(self) -> Any:
        return self.imgToAnns


class COCOeval_faster(COCOeval):
    """With `lvis_style` the labels are federated, and maxDets stays COCO's."""

    _boundary_step = "computeIoU"

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        *,
        print_function: Callable[[str], object] | None = None,
        kpt_oks_sigmas: Any = None,
        lvis_style: bool = False,
        boundary_dilation_ratio: float = DILATION_RATIO,
        boundary_cpu_count: int | None = None,
    ) -> None:
        super().__init__(cocoGt, cocoDt, iouType, boundary_dilation_ratio)
        self.print_function = print_function or logging.getLogger(__name__).info
        self.lvis_style = lvis_style
        self._rules = replace(self._rules, federated=lvis_style)
        if kpt_oks_sigmas is not None:
            self.params.kpt_oks_sigmas = np.array(kpt_oks_sigmas)

    @property
    def boundary_dilation_ratio(self) -> float | None:
        return self.dilation_ratio

    @boundary_dilation_ratio.setter
    def boundary_dilation_ratio(self, ratio: float) -> None:
        self.dilation_ratio = ratio

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    @property
    def stats_as_dict(self) -> dict[str, float]:
        p, max_dets = self.params, self.params.maxDets[:3][-1]
        if p.iouType == "keypoints":
            ends = "all", 50, 75, "medium", "large"
            names = [f"{kind}_{end}" for kind in ("AP", "AR") for end in ends]
            return dict(zip(names, map(float, self.stats), strict=True))
        are_usual = self.lvis_style or p.maxDets == [1, 10, 100]
        endings = ["all", "second", "third"] if are_usual else p.maxDets[:3]
        sizes = ["small", "medium", "large"]
        names = [f"AP_{end}" for end in ("all", 50, 75, *sizes)]
        names += [f"AR_{end}" for end in (*endings, *sizes)]
        values = dict(zip(names, self.stats, strict=True))
        for percent in (50, 75):
            values[f"AR_{percent}"] = self._mean(False, percent / 100, "all", max_dets)
        if self.lvis_style:
            own = np.array([self.cocoGt.cats[id_]["frequency"] for id_ in p.catIds])
            for each in FREQUENCIES:
                values[f"AP{each}"] = self._mean(True, None, "all", max_dets, own == each)
        return {name: float(value) for name, value in values.items()}

    def _print(self, line: str) -> None:
        self.print_function(line)
