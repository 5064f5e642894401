"""The names of faster-coco-eval that Ultralytics, RF-DETR and torchmetrics use."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from detmetrics.compat import coco
from detmetrics.compat.cocoeval import COCOeval
from detmetrics.findings import bad_option
from detmetrics.geometry.terms import DILATION_RATIO
from detmetrics.tables import FREQUENCIES

USUAL_RECALLS = ("AR_all", "AR_second", "AR_third")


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

    def summarize(self) -> None:
        """Unlike pycocotools, it takes any number of caps, and all but their ARs at the last."""
        if not self.eval:
            raise bad_option("call accumulate() before summarize()")
        p, last = self.params, self.params.maxDets[-1]
        sizes, values = p.areaRngLbl[1:], {}

        def add(kind: str, ends: Iterable[int | str]) -> None:
            for end in ends:
                iou, area = (end / 100, "all") if isinstance(end, int) else (None, end)
                values[f"{kind}_{end}"] = self._summarize(kind == "AP", iou, area, last)

        add("AP", ["all", 50, 75, *sizes])
        if p.iouType == "keypoints":
            add("AR", ["all", 50, 75, *sizes])
            self.stats = np.array(list(values.values()))
        else:
            by_cap = [self._summarize(False, None, "all", cap) for cap in p.maxDets]
            by_cap += [0.0] * (len(USUAL_RECALLS) - len(by_cap) if self.lvis_style else 0)
            stats = [*values.values(), *by_cap]
            values.update(zip(self._recall_names(), by_cap, strict=True))
            sized = [self._summarize(False, None, size, last) for size in sizes]
            values.update(zip((f"AR_{size}" for size in sizes), sized, strict=True))
            self.stats = np.array([*stats, *sized])
            values |= {f"AR_{end}": self._mean(False, end / 100, "all", last) for end in (50, 75)}
        if self.lvis_style and p.iouType != "keypoints":
            own = np.array([self.cocoGt.cats[id_]["frequency"] for id_ in p.catIds])
            for each in FREQUENCIES:
                values[f"AP{each}"] = self._mean(True, None, "all", last, own == each)
        self.stats_as_dict = {name: float(value) for name, value in values.items()}

    def _recall_names(self) -> list[str]:
        caps = list(self.params.maxDets)
        usual = USUAL_RECALLS if self.lvis_style or caps == [1, 10, 100] else ()
        return [*usual, *(f"AR_{cap}" for cap in caps[len(usual) :])]

    def _print(self, line: str) -> None:
        self.print_function(line)
