"""The rules of an evaluation, as a frozen value."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import bad_option, check_choice, excerpt
from detmetrics.native import F64, Bools

MAX_THRESHOLDS = 1024
MAX_CAP = 2**31 - 1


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


# The levels keep the references' rounding: COCO's are i * 0.01, and the VOC devkit's are those of
# MATLAB's 0:0.1:1, whose upper half counts down from 1.
INTEGRATORS = {
    integrator.name: integrator
    for integrator in (
        Integrator("101-point", tuple(np.linspace(0, 1, 101)), epsilon=2.0**-52),
        Integrator("11-point", tuple(i * 0.1 if i <= 5 else 1 - (10 - i) * 0.1 for i in range(11))),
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
    use_ignore_flag: bool = False  # objects with "ignore": 1 need not be found

    def __post_init__(self) -> None:
        for name, tidy in (
            ("iou_thresholds", _thresholds),
            ("max_dets", _caps),
            ("area_ranges", _area_ranges),
            ("integrator", _integrator),
        ):
            object.__setattr__(self, name, tidy(getattr(self, name)))

    def threshold_index(self, iou: float) -> int | None:
        """Where a threshold stands in the list, forgiving rounding: COCO's ninth is not 0.9."""
        distances = np.abs(np.subtract(self.iou_thresholds, iou))
        return int(distances.argmin()) if distances.min() < 1e-6 else None


def _thresholds(values: Any) -> tuple[float, ...]:
    thresholds = _fractions("iou_thresholds", values)
    if not 0 < len(thresholds) <= MAX_THRESHOLDS:
        raise bad_option(f"give 1 to {MAX_THRESHOLDS} iou_thresholds, not {len(thresholds)}")
    return thresholds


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
PROTOCOLS = {protocol.name: protocol for protocol in (COCO,)}
