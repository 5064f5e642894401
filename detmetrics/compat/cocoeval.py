"""`pycocotools.cocoeval`.

The engine does everything at once, unless a step is overridden or its outcome assigned. Then the
evaluation goes cell by cell, through the same matcher and the same integrator.
"""

import copy
import datetime
import itertools
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detmetrics.compat import mask
from detmetrics.compat.cells import Cell, cells_of, match_cell, matching_of
from detmetrics.compat.coco import COCO
from detmetrics.compat.tables import Tables, tables_of
from detmetrics.detection.curves import CurveArrays, all_curves
from detmetrics.detection.matching import Matching, match
from detmetrics.detection.protocol import COCO as COCO_RULES
from detmetrics.detection.protocol import COCO_KEYPOINTS, AreaRange, Protocol
from detmetrics.detection.scope import Scope
from detmetrics.findings import bad_option
from detmetrics.geometry.poses import all_oks
from detmetrics.geometry.terms import DILATION_RATIO
from detmetrics.tables import Sides
from detmetrics.util.ids import as_ids, in_order
from detmetrics.util.options import check_choice, check_number

STEPS = ("_prepare", "computeIoU", "computeBoundaryIoU", "computeOks", "evaluateImg")
ON_DEMAND = ("evalImgs", "ious", "_gts", "_dts")
FIXED_BY_EVALUATE = ("imgIds", "catIds", "iouThrs", "areaRng", "maxDets", "useCats")


class Params:
    """pycocotools' parameters, with their defaults for an `iouType`.

    >>> Params("keypoints").maxDets
    [20]
    """

    def __init__(self, iouType: str = "segm") -> None:
        check_choice("iouType", iouType, ("bbox", "segm", "keypoints", "boundary"))
        rules = COCO_KEYPOINTS if iouType == "keypoints" else COCO_RULES
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs = np.array(rules.iou_thresholds)
        self.recThrs = np.array(rules.integrator.recall_levels)
        self.maxDets = list(rules.max_dets)
        self.areaRng = [[area.smallest, area.largest] for area in rules.area_ranges]
        self.areaRngLbl = [area.name for area in rules.area_ranges]
        self.useCats, self.useSegm = 1, None
        self.iouType: Any = iouType
        if iouType == "keypoints":
            self.kpt_oks_sigmas = np.array(rules.sigmas)


class _Run(NamedTuple):
    """What `evaluate` saw and found."""

    gt: COCO
    dt: COCO
    params: Params
    tables: Tables
    matching: Matching


class COCOeval:
    """pycocotools' `COCOeval` of `cocoDt` against `cocoGt`, for an `iouType`.

    Call `evaluate`, `accumulate` and `summarize`, and read `stats` and `eval`. For "boundary",
    `dilation_ratio` is by default that of a `COCO` with `get_boundary`, and else 0.02.

    >>> gt = COCO("data/gt.json")
    >>> evaluation = COCOeval(gt, gt.loadRes("data/results_a.json"), "bbox")
    >>> evaluation.evaluate(), evaluation.accumulate(), evaluation.eval["precision"].shape
    (None, None, (10, 101, 4, 4, 3))
    """

    _rules = COCO_RULES  # beyond what the parameters say
    _boundary_step = "computeBoundaryIoU"
    dilation_ratio: float | None = None
    evalImgs: Any
    ious: Any
    _gts: Any
    _dts: Any

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        dilation_ratio: float | None = None,
    ) -> None:
        self.cocoGt, self.cocoDt, self.dilation_ratio = cocoGt, cocoDt, dilation_ratio
        self.params = Params(iouType)
        self._paramsEval: Any = {}
        self.evalImgs, self.ious = defaultdict(list), {}
        self._gts, self._dts = defaultdict(list), defaultdict(list)
        self.eval: dict[str, Any] = {}
        self.stats: Any = []
        self._run: _Run | None = None
        if cocoGt is not None:
            self.params.imgIds = sorted(cocoGt.getImgIds())
            self.params.catIds = sorted(cocoGt.getCatIds())

    def evaluate(self) -> None:
        p = self.params
        if p.useSegm is not None:
            p.iouType = "segm" if p.useSegm == 1 else "bbox"
        p.imgIds, p.maxDets = _sorted_ids(p.imgIds), sorted(p.maxDets)
        p.catIds = _sorted_ids(p.catIds) if p.useCats else p.catIds
        self._run, self.eval = None, {}
        own = (getattr(getattr(self, step), "__func__", None) for step in STEPS)
        overridden = list(own) != [getattr(COCOeval, step) for step in STEPS]
        are_sorted = len(p.catIds) and list(p.catIds) == _sorted_ids(p.catIds)
        if overridden or not p.imgIds or not are_sorted:
            self._prepare()
            self.ious = self._all_overlaps()
            cells = itertools.product(_classes(p), p.areaRng, p.imgIds)
            self.evalImgs = [
                self.evaluateImg(n, id_, area, p.maxDets[-1]) for id_, area, n in cells
            ]
        else:
            protocol, params = self._protocol(p), _copied(p)
            tables = tables_of(self.cocoGt, self.cocoDt, p, protocol)
            scope = Scope.of(tables.truth.catalogue)
            matching = match(Sides(tables.truth, tables.detections, p.iouType), protocol, scope)
            self._run = _Run(self.cocoGt, self.cocoDt, params, tables, matching)
            for name in ON_DEMAND:
                vars(self).pop(name, None)
        self._paramsEval = _copied(p)

    def accumulate(self, p: Any = None) -> None:
        p, evaluated = p or self.params, self._paramsEval
        if not evaluated:
            raise bad_option("call evaluate() before accumulate()")
        p.catIds = _classes(p)
        for name in FIXED_BY_EVALUATE:
            before = _classes(evaluated) if name == "catIds" else getattr(evaluated, name)
            if not np.array_equal(getattr(p, name), before):
                problem = f"params.{name} has changed since evaluate(); call that again"
                raise NotImplementedError(problem)
        protocol = self._protocol(p)
        if self._run and "evalImgs" not in vars(self):
            matching = replace(self._run.matching, protocol=protocol)
            arrays = all_curves(matching, p.maxDets, undefined=-1)
        else:
            arrays = self._curves_of_cells(p, protocol)
        date = datetime.datetime.now().strftime("%Y-%m-%d %H:%M:%S")
        self.eval = {
            "params": p,
            "counts": list(arrays.precision.shape),
            "date": date,
            **arrays._asdict(),
        }

    def summarize(self) -> None:
        if not self.eval:
            raise bad_option("call accumulate() before summarize()")
        p = self.params
        rules = COCO_KEYPOINTS if p.iouType == "keypoints" else COCO_RULES
        limits = list(p.maxDets)
        if rules is COCO_RULES and len(limits) < 3:
            raise IndexError("the summary needs three maxDets")
        keeps_its_limit = rules is COCO_KEYPOINTS and rules.max_dets[0] in limits
        rows = (rules if keeps_its_limit else replace(rules, max_dets=tuple(limits))).summary
        if rules is COCO_RULES:  # an AR for each of the first three limits, even if they are equal
            rows = [*rows[:6], *(rows[6]._replace(max_dets=n) for n in limits[:3]), *rows[-3:]]
        areas = [area.name for area in rules.area_ranges]
        lines = [(row.is_precision, row.metric.iou, areas[row.area], row.max_dets) for row in rows]
        self.stats = np.array([self._summarize(*line) for line in lines])

    def _summarize(
        self, ap: bool = True, iouThr: float | None = None, areaRng: str = "all", maxDets: int = 100
    ) -> float:
        value = self._mean(ap, iouThr, areaRng, maxDets)
        first, last = self.params.iouThrs[0], self.params.iouThrs[-1]
        title = "Average Precision  (AP)" if ap else "Average Recall     (AR)"
        ious = f"{first:0.2f}:{last:0.2f}" if iouThr is None else f"{iouThr:0.2f}"
        where = f"IoU={ious:<9} | area={areaRng:>6s} | maxDets={maxDets:>3d}"
        self._print(f" {title} @[ {where} ] = {value:0.3f}")
        return value

    def _mean(
        self, ap: bool, iou: float | None, area: str, max_dets: int, classes: Any = slice(None)
    ) -> float:
        p, cells = self.params, self.eval["precision" if ap else "recall"]
        if area not in p.areaRngLbl or max_dets not in p.maxDets:
            return -1
        cells = cells[..., classes, list(p.areaRngLbl).index(area), list(p.maxDets).index(max_dets)]
        if iou is not None:
            cells = cells[np.asarray(p.iouThrs) == iou]
        cells = cells[cells > -1]
        return cells.mean() if len(cells) else -1

    def _print(self, line: str) -> None:
        print(line)

    def _prepare(self) -> None:
        p = self.params
        self._gts, self._dts, wanted = defaultdict(list), defaultdict(list), set(p.catIds)
        for coco, cells in (self.cocoGt, self._gts), (self.cocoDt, self._dts):
            for record in (r for id_ in p.imgIds for r in coco.imgToAnns.get(id_, ())):
                if p.useCats and record["category_id"] not in wanted:
                    continue
                if p.iouType in ("segm", "boundary"):
                    record = record | {"segmentation": coco.annToRLE(record)}
                if cells is self._gts:
                    is_blank = (
                        p.iouType == "keypoints"
                        and record.get("num_keypoints", any(record["keypoints"][2::3])) == 0
                    )
                    record = record | {"ignore": record.get("iscrowd", 0) or is_blank}
                cells[record["image_id"], record["category_id"]].append(record)
        self.evalImgs, self.eval = defaultdict(list), {}

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        if self.params.iouType == "boundary":
            return COCOeval.computeBoundaryIoU(self, imgId, catId)
        key = "segmentation" if self.params.iouType == "segm" else "bbox"
        return mask.iou(*self._regions(imgId, catId, key))

    def computeBoundaryIoU(self, imgId: Any, catId: Any) -> Any:
        return mask.boundary_iou(*self._regions(imgId, catId, "segmentation"), self._ratio())

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        detections, objects = self._cell(imgId, catId, self.params.maxDets[-1])
        if not detections or not objects:
            return []
        points, true_points = [
            np.array([each["keypoints"] for each in side], np.float64).reshape(len(side), -1, 3)
            for side in (detections, objects)
        ]
        boxes, areas = (np.array([own[key] for own in objects], float) for key in ("bbox", "area"))
        return all_oks(points, true_points, boxes, areas, list(self.params.kpt_oks_sigmas))

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Cell | None:
        detections, objects = self._cell(imgId, catId, maxDet)
        if not detections and not objects:
            return None
        if self._rules.federated:
            raise NotImplementedError("LVIS's rules cannot be applied cell by cell")
        cell = match_cell(detections, objects, self.ious[imgId, catId], aRng, self.params.iouThrs)
        return {"image_id": imgId, "category_id": catId, "aRng": aRng, "maxDet": maxDet, **cell}

    def __getattr__(self, name: str) -> Any:
        if name not in ON_DEMAND or not (run := vars(self).get("_run")):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name == "evalImgs":
            self.evalImgs = cells_of(run.matching, run.tables, run.params)
            return self.evalImgs
        past = COCOeval(None, run.dt, run.params.iouType, run.matching.protocol.dilation_ratio)
        past.cocoGt, past.params = run.gt, run.params
        past._prepare()
        vars(self).setdefault("_gts", past._gts)
        vars(self).setdefault("_dts", past._dts)
        if name == "ious":
            self.ious = past._all_overlaps()
        return vars(self)[name]

    def _cell(self, image_id: Any, class_id: Any, max_dets: int) -> tuple[list[Any], list[Any]]:
        """Its best detections in order of score, and its objects."""
        if self.params.useCats:
            detections = self._dts.get((image_id, class_id), [])
            objects = self._gts.get((image_id, class_id), [])
        else:
            detections, objects = (
                [r for id_ in self.params.catIds for r in side.get((image_id, id_), ())]
                for side in (self._dts, self._gts)
            )
        return sorted(detections, key=lambda each: -each["score"])[:max_dets], objects

    def _regions(self, image_id: Any, class_id: Any, key: str) -> tuple[Any, Any, list[int]]:
        """Of a cell's detections and of its objects, and which of the objects are crowds."""
        detections, objects = self._cell(image_id, class_id, self.params.maxDets[-1])
        crowd = [int(each.get("iscrowd", 0)) for each in objects]
        return [each[key] for each in detections], [each[key] for each in objects], crowd

    def _ratio(self) -> float:
        """Of two different dilation ratios, boundary-iou-api silently drops one or uses both."""
        if self.params.iouType != "boundary":
            return DILATION_RATIO
        sides = self.cocoGt, self.cocoDt
        given = {side.dilation_ratio for side in sides if getattr(side, "get_boundary", False)}
        if self.dilation_ratio is not None:
            given.add(self.dilation_ratio)
        for ratio in given:
            check_number("dilation_ratio", ratio, 0, 1)
        if len(given) > 1:
            raise bad_option(
                f"dilation_ratio is {' and '.join(map(str, sorted(given)))} at once; give the "
                "evaluation and whatever was loaded with get_boundary=True the same one"
            )
        return given.pop() if given else DILATION_RATIO

    def _all_overlaps(self) -> dict[tuple[Any, Any], Any]:
        steps = {"keypoints": "computeOks", "boundary": self._boundary_step}
        compute = getattr(self, steps.get(self.params.iouType, "computeIoU"))
        cells = itertools.product(self.params.imgIds, _classes(self.params))
        return {cell: compute(*cell) for cell in cells}

    def _protocol(self, p: Any) -> Protocol:
        if (np.diff(p.recThrs) < 0).any():
            raise NotImplementedError("params.recThrs must be in ascending order")
        names = ["all", *map(str, range(1, len(p.areaRng)))]
        return replace(
            self._rules,
            iou_thresholds=p.iouThrs,
            max_dets=p.maxDets,
            area_ranges=tuple(
                AreaRange(n, *area) for n, area in zip(names, p.areaRng, strict=True)
            ),
            integrator=replace(self._rules.integrator, recall_levels=p.recThrs),
            class_agnostic=not p.useCats,
            sigmas=getattr(p, "kpt_oks_sigmas", self._rules.sigmas),
            dilation_ratio=self._ratio(),
        )

    def _curves_of_cells(self, p: Any, protocol: Protocol) -> CurveArrays:
        cells, images, areas = list(self.evalImgs), len(p.imgIds), len(p.areaRng)
        if len(cells) != len(p.catIds) * areas * images:
            each = "each category, area range and image of _paramsEval"
            raise bad_option(f"evalImgs needs an entry for {each}")
        parts = []
        for area in range(areas):
            starts = ((label * areas + area) * images for label in range(len(p.catIds)))
            own = [list(filter(None, cells[start : start + images])) for start in starts]
            matching = matching_of(own, replace(protocol, area_ranges=()))
            parts.append(all_curves(matching, p.maxDets, undefined=-1))
        return CurveArrays._make(np.concatenate(each, axis=-2) for each in zip(*parts, strict=True))


def _classes(params: Any) -> Any:
    return params.catIds if params.useCats else [-1]


def _sorted_ids(ids: Any) -> list[Any]:
    return in_order(list(set(as_ids(list(ids)))))  # type: ignore[arg-type]


def _copied(params: Params) -> Params:
    """A deep copy, without the time that `deepcopy` takes over thousands of ids."""
    twin = copy.copy(params)
    vars(twin).update({key: copy.copy(value) for key, value in vars(params).items()})
    twin.areaRng = copy.deepcopy(params.areaRng)
    return twin
