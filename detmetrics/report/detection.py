"""The results of detection as plain text."""

import math

from detmetrics.detection.metrics import SummaryRow
from detmetrics.detection.protocol import UNLIMITED, Protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.side_by_side import SideBySide
from detmetrics.geometry.iou_types import IOU_TYPES, PROBIOU
from detmetrics.report.tables import Table, class_table, metric_table
from detmetrics.report.text import counted, text_of
from detmetrics.util.export import Row

COUNTS, NEITHER = ("objects", "detections"), "with neither objects nor detections"
SIDE_BY_SIDE_METRICS = ("AP", "AP50", "mAP", "mAP50-95", "mAP50")
NO_EFFECT = 1e-12


def detection_text(result: DetectionResult) -> str:
    classes = class_table(result, COUNTS, class_metrics(result.protocol), NEITHER)
    return text_of(headline(result), summary_table(result), classes)


def side_by_side_text(report: SideBySide) -> str:
    about, columns = {}, {}
    for result in report.results:
        name, summary = result.protocol.name, result.protocol.summary
        columns[f"{name}/{summary[0].column}"] = name
        for row in summary:
            if row.thresholds and row.name in SIDE_BY_SIDE_METRICS:
                about[f"{name}/{row.name}"] = _description(row, result, report.results[0])
    counts = [f"{report.results[0].protocol.name}/{key}" for key in COUNTS]
    metrics = metric_table(report, about)
    classes = class_table(report, counts, list(columns), NEITHER)
    return text_of(
        "\n".join(map(headline, report.results)),
        metrics._replace(rows=[[name.replace("/", " "), *rest] for name, *rest in metrics.rows]),
        _effects_table(report),
        classes._replace(header=["class", *COUNTS, *columns.values()]),
    )


def _effects_table(report: SideBySide) -> Table:
    first, *others = report.results
    start = f"{first.protocol.name} {first.protocol.summary[0].name}"
    names = [other.protocol.name for other in others]
    rows = [
        [start, *(f"{first.stats[0]:6.3f}" for _ in others)],
        *([row["rule"], *(_signed(row[name]) for name in names)] for row in report.effects),
        ["gives", *(f"{other.stats[0]:6.3f}" for other in others)],
    ]
    return Table(["what each rule adds", *names], rows)


def _signed(effect: float) -> str:
    return f"{effect:+.3f}" if abs(effect) > NO_EFFECT else f"{0:6}"


def headline(result: DetectionResult) -> str:
    protocol, beyond = result.protocol, result.detections_beyond_cap
    objects, detections = (sum(row[key] for row in result.per_class) for key in COUNTS)
    regions = IOU_TYPES[result.iou_type].noun
    if result.iou_type == "boundary":
        regions += f" at {protocol.dilation_ratio:g} of the diagonal"
    elif result.similarity == PROBIOU.similarity_name:
        regions += f" by {PROBIOU.similarity_name}"
    return (
        f"Protocol {protocol.name}, {regions}, "
        f"{protocol.integrator.name} AP: {counted(result.image_count, 'image')}, "
        f"{counted(objects, 'object')}, {counted(detections, 'detection')}"
    ) + (f" (and {beyond:,} beyond max_dets)" if beyond else "")


def summary_table(result: DetectionResult) -> Table:
    shown = (row for row in result.protocol.summary if row.thresholds)
    return metric_table(result, {row.name: _description(row, result, result) for row in shown})


def _description(row: SummaryRow, result: DetectionResult, heading: DetectionResult) -> Row:
    """`heading` is the result whose similarity names the column."""
    thresholds = [result.protocol.iou_thresholds[index] for index in row.thresholds]
    low, high = min(thresholds), max(thresholds)
    similarity = heading.similarity
    return {
        similarity: f"{low:g}" if low == high else f"{low:g}:{high:g}",
        "area": result.protocol.area_ranges[row.area].name,
        "max dets": math.nan if row.max_dets == UNLIMITED else row.max_dets,
    }


def class_metrics(protocol: Protocol) -> list[str]:
    """The columns that a table of classes shows."""
    whole = [r for r in protocol.summary if r.thresholds and not r.area and not r.metric.frequency]
    recalls = [row for row in whole if row.metric.reducer == "AR" and row.metric.iou is None]
    others = (row for row in whole if row.metric.reducer != "AR")
    return [row.column for row in [*others, *recalls[-1:]]]
