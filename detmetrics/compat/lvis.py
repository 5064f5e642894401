"""The API of the `lvis` package, with the arguments that boundary-iou-api adds to it."""

import collections
from typing import Any

import numpy as np

from detmetrics.compat.cocoeval import COCOeval
from detmetrics.compat.faster import COCO
from detmetrics.detection import protocol
from detmetrics.findings import bad_option
from detmetrics.geometry.terms import DILATION_RATIO
from detmetrics.util.options import check_choice

MAX_DETS = protocol.LVIS.max_dets[0]
_COCO_NAMES = {
    "img_ids": "imgIds", "cat_ids": "catIds", "iou_thrs": "iouThrs", "rec_thrs": "recThrs",
    "area_rng": "areaRng", "area_rng_lbl": "areaRngLbl", "use_cats": "useCats",
    "iou_type": "iouType",
}  # fmt: skip


class LVIS(COCO):
    def __init__(
        self,
        annotation_path: Any,
        get_boundary: bool = False,
        dilation_ratio: float = DILATION_RATIO,
    ) -> None:
        super().__init__(annotation_path)
        self.get_boundary, self.dilation_ratio = get_boundary, dilation_ratio

    def get_ann_ids(
        self, img_ids: Any = None, cat_ids: Any = None, area_rng: Any = None
    ) -> list[Any]:
        if any(ids is not None and len(ids) == 0 for ids in (img_ids, cat_ids)):
            return []
        if area_rng is None:
            area_rng = () if cat_ids is None else (0, np.inf)
        images, classes = (() if ids is None else ids for ids in (img_ids, cat_ids))
        return self.getAnnIds(images, classes, area_rng)

    def get_cat_ids(self) -> list[Any]:
        return list(self.cats)

    def get_img_ids(self) -> list[Any]:
        return list(self.imgs)

    def load_anns(self, ids: Any = None) -> list[Any]:
        return self.loadAnns(self.anns if ids is None else ids)

    def load_cats(self, ids: Any) -> list[Any]:
        return self.loadCats(self.cats if ids is None else ids)

    def load_imgs(self, ids: Any) -> list[Any]:
        return self.loadImgs(self.imgs if ids is None else ids)

    ann_to_rle, ann_to_mask = COCO.annToRLE, COCO.annToMask


class LVISResults(LVIS):
    """`max_dets` limits each image's results, and -1 keeps all."""

    def __init__(
        self,
        lvis_gt: Any,
        results: Any,
        max_dets: int = MAX_DETS,
        get_boundary: bool = False,
        dilation_ratio: float | None = None,
    ) -> None:
        vars(self).update(vars(_as_lvis(lvis_gt).loadRes(results)))
        self.get_boundary = self.get_boundary or get_boundary
        if dilation_ratio is not None:
            self.dilation_ratio = dilation_ratio
        self.max_dets = protocol.UNLIMITED if max_dets < 0 else max_dets
        if not self.unopened():
            self._apply_max_dets()

    def _open(self) -> None:
        super()._open()
        self._apply_max_dets()

    def _apply_max_dets(self) -> None:
        by_score = (sorted(own, key=lambda each: -each["score"]) for own in self.imgToAnns.values())
        kept = {each["id"] for own in by_score for each in own[: self.max_dets]}
        self.dataset["annotations"] = [each for each in self.anns.values() if each["id"] in kept]
        self.createIndex()


class Params:
    def __init__(self, coco_params: Any, max_dets: int = MAX_DETS) -> None:
        for name, coco_name in _COCO_NAMES.items():
            setattr(self, name, getattr(coco_params, coco_name))
        self.max_dets = max_dets  # it only names the recalls
        self.img_count_lbl = ["r", "c", "f"]


class LVISEval:
    def __init__(
        self,
        lvis_gt: Any,
        lvis_dt: Any,
        iou_type: str = "segm",
        max_dets: int = MAX_DETS,
        dilation_ratio: float | None = None,
    ) -> None:
        check_choice("iou_type", iou_type, ("bbox", "segm", "boundary"))
        self.lvis_gt = _as_lvis(lvis_gt)
        is_loaded = isinstance(lvis_dt, LVISResults)
        self.lvis_dt = lvis_dt if is_loaded else LVISResults(self.lvis_gt, lvis_dt, max_dets)
        self._evaluation = COCOeval(self.lvis_gt, self.lvis_dt, iou_type, dilation_ratio)
        self._evaluation._rules = protocol.LVIS
        self.params: Any = Params(self._evaluation.params, max_dets)
        self.eval: dict[str, Any] = {}
        self.results: dict[str, float] = collections.OrderedDict()

    def evaluate(self) -> None:
        inner = self._evaluation.params
        for name, coco_name in _COCO_NAMES.items():
            setattr(inner, coco_name, getattr(self.params, name))
        inner.maxDets = [self.lvis_dt.max_dets]
        self._evaluation.evaluate()
        self.params.img_ids = inner.imgIds

    def accumulate(self) -> None:
        self._evaluation.accumulate()
        arrays = {key: self._evaluation.eval[key][..., 0] for key in ("precision", "recall")}
        self.eval = {
            "params": self.params,
            "counts": list(arrays["precision"].shape),
            "date": self._evaluation.eval["date"],
            **arrays,
        }

    def summarize(self) -> None:
        if not self.eval:
            raise bad_option("call accumulate() before summarize()")
        inner, rules = self._evaluation, protocol.LVIS
        categories = (self.lvis_gt.cats.get(id_, {}) for id_ in inner.params.catIds)
        frequencies = np.array([category.get("frequency") for category in categories])
        for name, metric, _, area, _ in rules.summary:
            classes = frequencies == metric.frequency if metric.frequency else slice(None)
            where = metric.iou, rules.area_ranges[area].name, self.lvis_dt.max_dets, classes
            key = name.replace(f"@{MAX_DETS}", f"@{self.params.max_dets}")
            self.results[key] = inner._mean(metric.reducer == "AP", *where)

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    def get_results(self) -> dict[str, float]:
        return self.results

    def print_results(self) -> None:
        for name, value in self.results.items():
            print(f" {name:<8} = {value:0.3f}")


def _as_lvis(data: Any) -> Any:
    return data if isinstance(data, COCO) else LVIS(data)
