"""How much each rule moves the number between two protocols."""

from dataclasses import replace

from detmetrics.detection.matching import match
from detmetrics.detection.metrics import Metric
from detmetrics.detection.protocol import Protocol, choose_protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.summary import summarise
from detmetrics.findings import bad_option
from detmetrics.results import analysis
from detmetrics.tables import Sides

# The fields of a protocol, by the rule that they make up and in the order in which rules change.
RULES = {
    "thresholds": ("iou_thresholds",),
    "objects": (
        "crowds", "use_ignore_flag", "distinct_objects", "federated", "verified_classes",
        "area_ranges",
    ),
    "cap": ("max_dets", "max_dets_per_image"),
    "overlap": ("overlap", "inclusive_pixels", "sigmas", "dilation_ratio"),
    "matching": ("second_choice", "first_of_equals", "ties_by_image", "class_agnostic"),
    "integration": ("integrator",),
}  # fmt: skip
OF_THE_TASK = (
    "sigmas",
    "dilation_ratio",
    "class_agnostic",
)  # which a protocol's name does not tell


@analysis
def rule_effects(result: DetectionResult, protocol: str | Protocol) -> dict[str, float]:
    """Why another protocol gives the same files another AP.

    The rules change one after the other, so the effects add up to the whole difference.

    Args:
        result: From `evaluate` or an `Evaluator`.
        protocol: The other one, or its name.

    Returns:
        What each rule adds to the first metric: "thresholds", "objects" (which of them count),
        "cap", "overlap", "matching" and "integration".

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> round(rule_effects(result, "voc12")["thresholds"], 3)
    0.25
    """
    if not isinstance(result, DetectionResult):
        raise bad_option(f"expected the result of evaluate, not a {type(result).__name__}")
    other = choose_protocol(protocol, result.iou_type, {})
    if not isinstance(protocol, Protocol):
        other = replace(other, **{name: getattr(result.protocol, name) for name in OF_THE_TASK})
    start, end = _first_metric_alone(result.protocol), _first_metric_alone(other)
    if len(start.sigmas) != len(end.sigmas):
        raise bad_option("the protocols must have equally many sigmas")
    if start.crowds == "groups" != end.crowds:  # which allow a single threshold only
        way_back = _effects(result, end, start, _score(result, end))
        return {rule: 0.0 - effect for rule, effect in way_back.items()}
    return _effects(result, start, end, float(result.stats[0]))


def _effects(
    result: DetectionResult, start: Protocol, end: Protocol, score: float
) -> dict[str, float]:
    effects, protocol = dict.fromkeys(RULES, 0.0), start
    for rule, fields in RULES.items():
        changed = replace(protocol, **{name: getattr(end, name) for name in fields})
        if changed != protocol:
            before, score, protocol = score, _score(result, changed), changed
            effects[rule] = score - before
    return effects


def _first_metric_alone(protocol: Protocol) -> Protocol:
    row = protocol.summary[0]
    if not row.is_precision or row.area or row.metric.frequency or not row.thresholds:
        raise bad_option(f"the first metric of {protocol.name} must be an AP over all objects")
    return replace(
        protocol,
        iou_thresholds=tuple(protocol.iou_thresholds[index] for index in row.thresholds),
        max_dets=(row.max_dets,),
        area_ranges=protocol.area_ranges[:1],
        metrics=[Metric("AP", "AP")],
    )


def _score(result: DetectionResult, protocol: Protocol) -> float:
    sides = Sides(result.truth, result.detections, result.iou_type)
    (score,) = summarise(match(sides, protocol, result.matching.scope)).values()
    return score.overall
