"""The results of detection as plain text."""

import math

from detmetrics.detection.metrics import SummaryRow
from detmetrics.detection.protocol import UNLIMITED, Protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.side_by_side import SideBySide
from detmetrics.geometry.iou_types import IOU_TYPES
from detmetrics.report.tables import Table, class_table, metric_table
from detmetrics.report.text import counted, text_of
from detmetrics.util.export import Row

COUNTS, NEITHER = ("objects", "detections"), "with neither objects nor detections"


def detection_text(result: DetectionResult) -> str:
    classes = class_table(result, COUNTS, class_metrics(result.protocol), NEITHER)
    return text_of(headline(result), summary_table(result), classes)


def side_by_side_text(report: SideBySide) -> str:
    about, columns = {}, []
    for result in report.results:
        for row in result.protocol.summary:
            if row.thresholds and row.name in ("AP", "AP50", "mAP"):
                about[f"{result.protocol.name}/{row.name}"] = _description(row, result)
                columns.append(f"{result.protocol.name}/{row.column}")
    counts = [f"{report.results[0].protocol.name}/{key}" for key in COUNTS]
    summary, classes = metric_table(report, about), class_table(report, counts, columns, NEITHER)
    return text_of(
        "\n".join(map(headline, report.results)),
        summary._replace(rows=[[name.replace("/", " "), *rest] for name, *rest in summary.rows]),
        classes._replace(header=["class", *COUNTS, *(key.replace("/", " ") for key in columns)]),
    )


def headline(result: DetectionResult) -> str:
    protocol, beyond = result.protocol, result.detections_beyond_cap
    objects, detections = (sum(row[key] for row in result.per_class) for key in COUNTS)
    return (
        f"Protocol {protocol.name}, {IOU_TYPES[result.iou_type].noun}, "
        f"{protocol.integrator.name} AP: {counted(result.image_count, 'image')}, "
        f"{counted(objects, 'object')}, {counted(detections, 'detection')}"
    ) + (f" (and {beyond:,} beyond max_dets)" if beyond else "")


def summary_table(result: DetectionResult) -> Table:
    shown = (row for row in result.protocol.summary if row.thresholds)
    return metric_table(result, {row.name: _description(row, result) for row in shown})


def _description(row: SummaryRow, result: DetectionResult) -> Row:
    thresholds = [result.protocol.iou_thresholds[index] for index in row.thresholds]
    low, high = min(thresholds), max(thresholds)
    similarity = IOU_TYPES[result.iou_type].similarity_name
    return {
        similarity: f"{low:g}" if low == high else f"{low:g}:{high:g}",
        "area": result.protocol.area_ranges[row.area].name,
        "max dets": math.nan if row.max_dets == UNLIMITED else row.max_dets,
    }


def class_metrics(protocol: Protocol) -> list[str]:
    """The columns that a table of classes shows."""
    whole = [r for r in protocol.summary if r.thresholds and not r.area and not r.metric.frequency]
    recalls = [row for row in whole if not row.is_precision and row.metric.iou is None]
    return [row.column for row in [*(row for row in whole if row.is_precision), *recalls[-1:]]]
