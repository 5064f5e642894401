"""The rules of an evaluation, as a frozen value."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from detmetrics.findings import bad_option, check_choice, excerpt
from detmetrics.native import F64, Bools

MAX_THRESHOLDS = 1024
MAX_CAP = 2**31 - 1  # which no input can reach
_TENFOLD_SIGMAS = [
    0.26,
    0.25,
    0.25,
    0.35,
    0.35,
    *np.repeat([0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2),
]
PERSON_SIGMAS = tuple(np.divide(_TENFOLD_SIGMAS, 10))  # dividing gives pycocotools' last bits

Crowds = Literal["regions", "ignored", "ordinary"]
Summary = Literal["coco", "keypoints", "lvis", "voc"]


@dataclass(frozen=True)
class Integrator:
    """How a precision-recall curve becomes AP: the mean of its envelope at some recall levels.

    Without levels, AP is the exact area under the envelope.
    """

    name: str
    recall_levels: tuple[float, ...] = ()
    epsilon: float = 0.0  # added to the denominator of precision

    def __post_init__(self) -> None:
        levels = _fractions("recall_levels", self.recall_levels)
        object.__setattr__(self, "recall_levels", tuple(sorted(levels)))

    def __repr__(self) -> str:
        return f"<Integrator {self.name}>"


class AreaRange(NamedTuple):
    name: str
    smallest: float  # both ends belong to the range
    largest: float

    def holds(self, areas: F64) -> Bools:
        return (areas >= self.smallest) & (areas <= self.largest)


def _fractions(option: str, values: Any) -> tuple[float, ...]:
    try:
        numbers = np.array(values, np.float64, ndmin=1)
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if numbers.ndim != 1 or not ((numbers >= 0) & (numbers <= 1)).all():
        raise bad_option(f"{option} must be numbers from 0 to 1, not {excerpt(values)}")
    return tuple(numbers.tolist())


# The levels keep the references' rounding: i * 0.01 as in pycocotools, and i * 0.1 as in the Python
# versions of the VOC devkit, which most published figures come from.
INTEGRATORS = {
    integrator.name: integrator
    for integrator in (
        Integrator("101-point", tuple(np.linspace(0, 1, 101)), epsilon=2.0**-52),
        Integrator("11-point", tuple(i * 0.1 for i in range(11))),
        Integrator("all-point"),
    )
}
ALL_SIZES = AreaRange("all", 0.0, 1e10)


@dataclass(frozen=True)
class Protocol:
    name: str
    iou_thresholds: tuple[float, ...]
    max_dets: tuple[int, ...]  # caps on the detections of each image and class, ascending
    area_ranges: tuple[AreaRange, ...]  # the first is named "all"
    integrator: Integrator
    class_agnostic: bool = False
    use_ignore_flag: bool = False  # objects marked "ignore" or "difficult" need not be found
    sigmas: tuple[float, ...] = PERSON_SIGMAS  # how far each keypoint may stray
    second_choice: bool = True  # a detection whose best object is taken or ignored tries the next
    inclusive_pixels: bool = False  # a box includes both its ends, so each side is 1 longer
    ties_by_image: bool = True  # equal scores go by image first, not just in the input's order
    crowds: Crowds = "regions"  # which absorb whatever lies within them
    cap_spans_classes: bool = False  # the cap is on all of an image's detections together
    federated: bool = False  # a class is judged only in the images that were checked for it
    summary: Summary = "coco"  # which numbers are reported, under which names

    def __post_init__(self) -> None:
        for name, tidy in (
            ("iou_thresholds", _thresholds),
            ("max_dets", _caps),
            ("area_ranges", _area_ranges),
            ("integrator", _integrator),
            ("sigmas", _sigmas),
        ):
            object.__setattr__(self, name, tidy(getattr(self, name)))
        check_choice("crowds", self.crowds, get_args(Crowds))
        check_choice("summary", self.summary, get_args(Summary))
        if self.cap_spans_classes and len(self.max_dets) > 1:
            raise bad_option(f"max_dets for {self.name} is a single cap on each image")

    def threshold_index(self, iou: float) -> int | None:
        """Where a threshold stands in the list, forgiving rounding: COCO's ninth is not 0.9."""
        distances = np.abs(np.subtract(self.iou_thresholds, iou))
        return int(distances.argmin()) if distances.min() < 1e-6 else None


def _thresholds(values: Any) -> tuple[float, ...]:
    thresholds = _fractions("iou_thresholds", values)
    if not 0 < len(thresholds) <= MAX_THRESHOLDS:
        raise bad_option(f"give 1 to {MAX_THRESHOLDS} iou_thresholds, not {len(thresholds)}")
    return thresholds


def _sigmas(values: Any) -> tuple[float, ...]:
    sigmas = _fractions("sigmas", values)
    if not sigmas or min(sigmas) == 0:
        raise bad_option(
            f"sigmas must be a number above 0 for each keypoint, not {excerpt(values)}"
        )
    return sigmas


def _caps(values: Any) -> tuple[int, ...]:
    try:
        caps = sorted(set(map(operator.index, np.atleast_1d(values))))
    except (TypeError, ValueError):
        caps = []
    if not caps or caps[0] < 1 or caps[-1] > MAX_CAP:
        raise bad_option(f"max_dets must be integers from 1 to {MAX_CAP:,}, not {excerpt(values)}")
    return tuple(caps)


def _area_ranges(values: Any) -> tuple[AreaRange, ...]:
    try:
        rows = [(k, *v) for k, v in values.items()] if isinstance(values, Mapping) else values
        ranges = [AreaRange(str(name), float(low), float(high)) for name, low, high in rows]
    except (TypeError, ValueError):
        ranges = None
    if ranges is None or not all(0 <= area.smallest <= area.largest for area in ranges):
        raise bad_option(
            f"area_ranges must map names to (smallest, largest) areas, not {excerpt(values)}"
        )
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
    COCO, max_dets=(20,), area_ranges=COCO.area_ranges[2:], summary="keypoints"
)
LVIS = replace(
    COCO,
    name="lvis",
    max_dets=(300,),
    use_ignore_flag=True,
    crowds="ordinary",
    cap_spans_classes=True,
    federated=True,
    summary="lvis",
)
VOC07 = Protocol(
    name="voc07",
    iou_thresholds=(0.5,),
    max_dets=(MAX_CAP,),
    area_ranges=(),
    integrator=INTEGRATORS["11-point"],
    use_ignore_flag=True,
    second_choice=False,
    inclusive_pixels=True,
    ties_by_image=False,
    crowds="ignored",
    summary="voc",
)
VOC12 = replace(VOC07, name="voc12", integrator=INTEGRATORS["all-point"])
PROTOCOLS = {protocol.name: protocol for protocol in (COCO, VOC07, VOC12, LVIS)}


def choose_protocol(
    protocol: str | Protocol, iou_type: str, overrides: Mapping[str, Any]
) -> Protocol:
    """A protocol, given as itself or by name, with those overrides that are not None."""
    if not isinstance(protocol, Protocol):
        check_choice("protocol", protocol, PROTOCOLS)
        if iou_type == "keypoints" and protocol != COCO.name:
            raise bad_option(f"keypoints are scored by the protocol coco, not {protocol}")
        protocol = COCO_KEYPOINTS if iou_type == "keypoints" else PROTOCOLS[protocol]
    return replace(protocol, **{k: value for k, value in overrides.items() if value is not None})
