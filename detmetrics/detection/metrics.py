"""The numbers that protocols report, as values."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from detmetrics.findings import bad_option, excerpt
from detmetrics.native import Bools
from detmetrics.tables import FREQUENCIES
from detmetrics.util.options import check_choice, check_number

Reducer = Literal["AP", "AR", "precision", "recall"]
AT_BEST_F1 = ("precision", "recall")
AreaChoice = Literal["all", "each"]
MaxDetsChoice = Literal["largest", "third", "usual", "each"]
USUAL_MAX_DETS = 100
USUAL_SIZES = ("small", "medium", "large")
_NAME = r"([^{}]|\{(area|max_dets|s)\})+"


@dataclass(frozen=True)
class Metric:
    """One line of a protocol's summary, or one for each area range or each value of `max_dets`.

    Args:
        name: It may hold `{area}`, `{max_dets}`, or `{s}`, which is LVIS's letter for the area.
        reducer: "AP" averages precision, and "AR" recall. "precision" and "recall" need an `iou`,
            and are taken at the score where the classes' mean F1 is best, as in Ultralytics.
        higher_is_better: Which way `compare` judges a change.
        iou: One threshold, or None for the mean over all. If the protocol lacks it, NaN results.
        area: "all", or "each" of the other ranges.
        max_dets: Which of the protocol's: "each", the "largest", the "third" or the "usual" 100.
            Where there is no third or no 100, the largest stands in.
        frequency: Cover only LVIS's classes that are "r", "c" or "f".

    >>> import dataclasses
    >>> strict = dataclasses.replace(detmetrics.COCO, metrics=[Metric("AP90", "AP", iou=0.9)])
    >>> list(detmetrics.evaluate("data/gt.json", "data/results_a.json", "bbox", strict).metrics)
    ['AP90']
    """

    name: str
    reducer: Reducer
    _: KW_ONLY
    higher_is_better: bool = True
    iou: float | None = None
    area: AreaChoice = "all"
    max_dets: MaxDetsChoice = "largest"
    frequency: str | None = None

    def __post_init__(self) -> None:
        check_choice("reducer", self.reducer, get_args(Reducer))
        check_choice("area", self.area, get_args(AreaChoice))
        check_choice("max_dets", self.max_dets, get_args(MaxDetsChoice))
        if self.iou is not None:
            check_number("iou", self.iou, 0, 1)
        elif self.reducer in AT_BEST_F1:
            raise bad_option(f"the reducer {self.reducer} needs an iou")
        if self.frequency is not None:
            check_choice("frequency", self.frequency, FREQUENCIES)
        if not isinstance(self.name, str) or not re.fullmatch(_NAME, self.name):
            raise bad_option(f"name is {excerpt(self.name)}; braces may hold area, max_dets or s")

    def name_for(self, area: str, max_dets: int) -> str:
        """Its name for the range called `area`, at `max_dets`."""
        letter = area[0] if area in USUAL_SIZES else f"_{area}"
        return self.name.format(area=area, max_dets=max_dets, s=letter)

    def max_dets_among(self, limits: tuple[int, ...]) -> tuple[int, ...]:
        """Those of a protocol's `limits` at which it is reported."""
        if self.max_dets == "usual" and USUAL_MAX_DETS in limits:
            return (USUAL_MAX_DETS,)
        among = limits[:3] if self.max_dets == "third" else limits
        return limits if self.max_dets == "each" else among[-1:]


class SummaryRow(NamedTuple):
    """A metric, settled for one protocol."""

    name: str
    metric: Metric
    thresholds: tuple[int, ...]  # the indices that it is the mean over; none if its IoU is lacking
    area: int
    max_dets: int

    @property
    def is_precision(self) -> bool:
        return self.metric.reducer == "AP"

    @property
    def is_at_best_f1(self) -> bool:
        return self.metric.reducer in AT_BEST_F1

    @property
    def column(self) -> str:
        """Its name for a single class."""
        return "AP" if self.name == "mAP" else self.name

    def covers(self, frequencies: Sequence[str]) -> Bools:
        return np.array([self.metric.frequency in (None, own) for own in frequencies], bool)


# As in pycocotools, AP itself is at 100 detections, and most of the others at the third limit.
COCO_METRICS = (
    Metric("AP", "AP", max_dets="usual"),
    Metric("AP50", "AP", iou=0.5, max_dets="third"),
    Metric("AP75", "AP", iou=0.75, max_dets="third"),
    Metric("AP_{area}", "AP", area="each", max_dets="third"),
    Metric("AR{max_dets}", "AR", max_dets="each"),
    Metric("AR_{area}", "AR", area="each", max_dets="third"),
)
_APS = (Metric("AP", "AP"), Metric("AP50", "AP", iou=0.5), Metric("AP75", "AP", iou=0.75))
KEYPOINT_METRICS = (
    *_APS,
    Metric("AP_{area}", "AP", area="each"),
    Metric("AR", "AR"),
    Metric("AR50", "AR", iou=0.5),
    Metric("AR75", "AR", iou=0.75),
    Metric("AR_{area}", "AR", area="each"),
)
LVIS_METRICS = (
    *_APS,
    Metric("AP{s}", "AP", area="each"),
    *(Metric(f"AP{frequency}", "AP", frequency=frequency) for frequency in FREQUENCIES),
    Metric("AR@{max_dets}", "AR"),
    Metric("AR{s}@{max_dets}", "AR", area="each"),
)
VOC_METRICS = (Metric("mAP", "AP"), Metric("AP_{area}", "AP", area="each"))
ULTRALYTICS_METRICS = (
    Metric("mAP50-95", "AP"),
    Metric("mAP50", "AP", iou=0.5),
    Metric("precision", "precision", iou=0.5),
    Metric("recall", "recall", iou=0.5),
)
