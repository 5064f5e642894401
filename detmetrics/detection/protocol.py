"""The rules of an evaluation, as a frozen value."""

import itertools
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypedDict, get_args

import numpy as np

from detmetrics.detection.metrics import (
    COCO_METRICS,
    KEYPOINT_METRICS,
    LVIS_METRICS,
    ULTRALYTICS_METRICS,
    VOC_METRICS,
    Metric,
    SummaryRow,
)
from detmetrics.findings import bad_option, excerpt
from detmetrics.geometry.iou_types import IouTypeName
from detmetrics.geometry.terms import DILATION_RATIO
from detmetrics.native import F64, Bools
from detmetrics.stats.average_precision import INTEGRATORS, Integrator
from detmetrics.util.options import check_choice, check_number, checked_fractions, options_among

MAX_THRESHOLDS = 1024
CLASS_COLUMNS = ("name", "id", "objects", "detections")  # beside those of the metrics
UNLIMITED = 2**31 - 1  # which no input can reach
# The nose's, then a left and a right one for each of eye, ear, shoulder, elbow, ... ankle.
_TENFOLD_SIGMAS = [0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)]
PERSON_SIGMAS = tuple(np.divide(_TENFOLD_SIGMAS, 10))  # dividing gives pycocotools' last bits

Crowds = Literal["regions", "ignored", "ordinary", "dropped", "groups"]
Overlap = Literal["exact", "ultralytics"]


class AreaRange(NamedTuple):
    name: str
    smallest: float  # both ends belong to the range
    largest: float

    def holds(self, areas: F64) -> Bools:
        return (areas >= self.smallest) & (areas <= self.largest)


ALL_SIZES = AreaRange("all", 0.0, 1e10)


@dataclass(frozen=True)
class Protocol:
    """The rules that turn detections into numbers.

    `COCO`, `COCO_KEYPOINTS`, `VOC07`, `VOC12`, `LVIS`, `ULTRALYTICS`, `YOLOV5` and `OPEN_IMAGES`
    are ready-made, to use or to vary.

    Args:
        name: What results call it.
        iou_thresholds: AP and AR are means over these.
        max_dets: Limits on the detections of each image and class.
        area_ranges: Names and their (smallest, largest) areas. The range "all" is always there.
        integrator: An `Integrator`, or the name of one.
        class_agnostic: A detection may match an object of any class.
        use_ignore_flag: Objects marked "ignore" or "difficult" need not be found.
        sigmas: How far each keypoint may stray.
        second_choice: A detection whose best object is taken or ignored tries the next.
        inclusive_pixels: A box includes both its ends, so each side is 1 longer.
        ties_by_image: Equal scores go by image first, and not just in the input's order.
        crowds: "regions" absorb what lies within them. So do Open Images' "groups", each of which
            is also one object to find. Else they are "ignored", "ordinary" or "dropped".
        max_dets_per_image: The one limit is on all of an image's detections together.
        federated: A class is judged only in the images that were checked for it.
        metrics: The `Metric` values that are reported.
        first_of_equals: Of two free objects with equal IoU the first is taken, and not the last.
        distinct_objects: An object that repeats another exactly is dropped.
        overlap: "exact", or as "ultralytics" compares poses and oriented boxes.
        verified_classes: A detection counts only if it has an area, and its image has an object
            or an image-level label of its class.
        dilation_ratio: The width of a mask's boundary, as a share of the image's diagonal.

    >>> import dataclasses
    >>> mine = dataclasses.replace(detmetrics.VOC12, name="mine", inclusive_pixels=False)
    >>> detmetrics.evaluate("data/labels", "data/predictions_a", protocol=mine)
    <DetectionResult mine bbox: mAP=0.676, images=24 classes=4 findings=0>
    """

    name: str
    iou_thresholds: tuple[float, ...]
    max_dets: tuple[int, ...]
    area_ranges: tuple[AreaRange, ...]
    integrator: Integrator
    class_agnostic: bool = False
    use_ignore_flag: bool = False
    sigmas: tuple[float, ...] = field(default=PERSON_SIGMAS, repr=False)
    second_choice: bool = True
    inclusive_pixels: bool = False
    ties_by_image: bool = True
    crowds: Crowds = "regions"
    max_dets_per_image: bool = False
    federated: bool = False
    metrics: Sequence[Metric] = field(default=COCO_METRICS, repr=False)
    first_of_equals: bool = False
    distinct_objects: bool = False
    overlap: Overlap = "exact"
    verified_classes: bool = False
    dilation_ratio: float = field(default=DILATION_RATIO, repr=False)

    def __post_init__(self) -> None:
        for name, tidy in (
            ("iou_thresholds", _thresholds),
            ("max_dets", _max_dets),
            ("area_ranges", _area_ranges),
            ("integrator", _integrator),
            ("sigmas", _sigmas),
            ("metrics", _metrics),
        ):
            object.__setattr__(self, name, tidy(getattr(self, name)))
        check_number("dilation_ratio", self.dilation_ratio, 0, 1)
        check_choice("crowds", self.crowds, get_args(Crowds))
        check_choice("overlap", self.overlap, get_args(Overlap))
        if self.crowds == "groups" and len(self.iou_thresholds) * len(self.area_ranges) > 1:
            raise bad_option(f"{self.name} takes a single IoU threshold, and no area_ranges")
        if self.verified_classes and self.class_agnostic:
            raise bad_option(f"{self.name} judges each class apart, and cannot be class_agnostic")
        if self.max_dets_per_image and len(self.max_dets) > 1:
            raise bad_option(f"max_dets for {self.name} is a single limit on each image")

    @cached_property
    def summary(self) -> list[SummaryRow]:
        """The metrics, spelled out for these thresholds, area ranges and limits."""
        rows = []
        for metric in self.metrics:
            thresholds = tuple(range(len(self.iou_thresholds)))
            if metric.iou is not None:
                thresholds = () if (index := self.threshold_index(metric.iou)) is None else (index,)
            areas = range(1, len(self.area_ranges)) if metric.area == "each" else [0]
            for area, limit in itertools.product(areas, metric.max_dets_among(self.max_dets)):
                name = metric.name_for(self.area_ranges[area].name, limit)
                rows.append(SummaryRow(name, metric, thresholds, area, limit))
        if not rows or len({row.column for row in rows} - set(CLASS_COLUMNS)) < len(rows):
            raise bad_option(
                f"the metrics of {self.name} need distinct names, as with {{area}} for each area"
            )
        return rows

    def threshold_index(self, iou: float) -> int | None:
        """Where `iou` stands among the thresholds, forgiving rounding: COCO's ninth is not 0.9."""
        distances = np.abs(np.subtract(self.iou_thresholds, iou))
        return int(distances.argmin()) if distances.min() < 1e-6 else None


def _metrics(values: Any) -> tuple[Metric, ...]:
    if not isinstance(values, list | tuple) or not all(isinstance(v, Metric) for v in values):
        raise bad_option(f"metrics must be a list of Metric values, not {excerpt(values)}")
    return tuple(values)


def _thresholds(values: Any) -> tuple[float, ...]:
    thresholds = checked_fractions("iou_thresholds", values)
    if not 0 < len(thresholds) <= MAX_THRESHOLDS:
        raise bad_option(f"give 1 to {MAX_THRESHOLDS} iou_thresholds, not {len(thresholds)}")
    return thresholds


def _sigmas(values: Any) -> tuple[float, ...]:
    sigmas = checked_fractions("sigmas", values)
    if not sigmas or min(sigmas) == 0:
        expected = "a number above 0 for each keypoint"
        raise bad_option(f"sigmas must be {expected}, not {excerpt(values)}")
    return sigmas


def _max_dets(values: Any) -> tuple[int, ...]:
    try:
        limits = sorted(set(map(operator.index, np.atleast_1d(values))))
    except (TypeError, ValueError):
        limits = []
    if not limits or limits[0] < 1 or limits[-1] > UNLIMITED:
        expected = f"integers from 1 to {UNLIMITED:,}"
        raise bad_option(f"max_dets must be {expected}, not {excerpt(values)}")
    return tuple(limits)


def _area_ranges(values: Any) -> tuple[AreaRange, ...]:
    try:
        rows = [(k, *v) for k, v in values.items()] if isinstance(values, Mapping) else values
        ranges = [AreaRange(str(name), float(low), float(high)) for name, low, high in rows]
    except (TypeError, ValueError):
        ranges = None
    if ranges is None or not all(0 <= area.smallest <= area.largest for area in ranges):
        expected = "map names to (smallest, largest) areas"
        raise bad_option(f"area_ranges must {expected}, not {excerpt(values)}")
    return tuple({area.name: area for area in (ALL_SIZES, *ranges)}.values())


def _integrator(value: Integrator | str) -> Integrator:
    if isinstance(value, Integrator):
        return value
    check_choice("integrator", value, INTEGRATORS)
    return INTEGRATORS[value]


COCO = Protocol(
    name="coco",
    iou_thresholds=tuple(np.linspace(0.5, 0.95, 10)),
    max_dets=(1, 10, 100),
    area_ranges=(
        AreaRange("small", 0, 32**2),
        AreaRange("medium", 32**2, 96**2),
        AreaRange("large", 96**2, ALL_SIZES.largest),
    ),
    integrator=INTEGRATORS["101-point"],
)
COCO_KEYPOINTS = replace(
    COCO, max_dets=(20,), area_ranges=COCO.area_ranges[2:], metrics=KEYPOINT_METRICS
)
LVIS = replace(
    COCO,
    name="lvis",
    max_dets=(300,),
    use_ignore_flag=True,
    crowds="ordinary",
    max_dets_per_image=True,
    federated=True,
    metrics=LVIS_METRICS,
)
VOC07 = Protocol(
    name="voc07",
    iou_thresholds=(0.5,),
    max_dets=(UNLIMITED,),
    area_ranges=(),
    integrator=INTEGRATORS["11-point"],
    use_ignore_flag=True,
    second_choice=False,
    inclusive_pixels=True,
    ties_by_image=False,
    crowds="ignored",
    metrics=VOC_METRICS,
)
VOC12 = replace(VOC07, name="voc12", integrator=INTEGRATORS["all-point"])
ULTRALYTICS = Protocol(
    name="ultralytics",
    iou_thresholds=COCO.iou_thresholds,
    max_dets=(UNLIMITED,),
    area_ranges=(),
    integrator=INTEGRATORS["trapezoid"],
    crowds="dropped",
    metrics=ULTRALYTICS_METRICS,
    first_of_equals=True,
    distinct_objects=True,
    overlap="ultralytics",
)
YOLOV5 = replace(
    ULTRALYTICS, name="yolov5", integrator=INTEGRATORS["sloped-trapezoid"], second_choice=False
)
OPEN_IMAGES = replace(
    VOC12,
    name="openimages",
    max_dets=(10_000,),
    use_ignore_flag=False,
    inclusive_pixels=False,
    crowds="groups",
    verified_classes=True,
)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (COCO, VOC07, VOC12, LVIS, ULTRALYTICS, YOLOV5, OPEN_IMAGES)
}
FOR_BOXES = (COCO_METRICS, VOC_METRICS, LVIS_METRICS)


class RuleOptions(TypedDict, total=False):
    """The parts of a protocol that an option can override."""

    iou_thresholds: float | Iterable[float] | None
    max_dets: int | Iterable[int] | None
    area_ranges: Mapping[str, tuple[float, float]] | None
    integrator: str | Integrator | None
    class_agnostic: bool | None
    use_ignore_flag: bool | None
    sigmas: Iterable[float] | None
    dilation_ratio: float | None


def choose_protocol(
    protocol: str | Protocol, iou_type: IouTypeName, options: RuleOptions
) -> Protocol:
    """A protocol, given as itself or by name, with the overrides that are not None."""
    if not isinstance(protocol, Protocol):
        check_choice("protocol", protocol, PROTOCOLS)
        protocol = PROTOCOLS[protocol]
    if iou_type == "keypoints" and protocol == COCO:
        protocol = COCO_KEYPOINTS
    elif iou_type == "keypoints" and protocol.name in PROTOCOLS and protocol.metrics in FOR_BOXES:
        advice = "use the protocol coco or ultralytics, or in Python vary COCO_KEYPOINTS"
        raise bad_option(f"these rules of {protocol.name} are not for keypoints; {advice}")
    if protocol.crowds == "groups" and iou_type != "bbox":
        raise bad_option(f"these rules of {protocol.name} are for boxes, and not for {iou_type}")
    if options.get("dilation_ratio") is not None and iou_type != "boundary":
        raise bad_option(f"dilation_ratio is for the IoU type boundary, and not for {iou_type}")
    overrides = options_among(options, RuleOptions).items()
    return replace(protocol, **{name: value for name, value in overrides if value is not None})
