"""The results of detection as plain text."""

import math

from detmetrics.detection.protocol import MAX_CAP, Protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.side_by_side import SideBySide
from detmetrics.detection.summary import Metric, metrics_of
from detmetrics.report.text import NO_BOUNDS, Bounds, class_table, counted, table

NEITHER = "with neither objects nor detections"
REGIONS = {"bbox": "boxes", "segm": "masks", "keypoints": "keypoints", "obb": "oriented boxes"}


def detection_text(result: DetectionResult, bounds: Bounds = NO_BOUNDS) -> str:
    summary = bounds.metric_table(*summary_table(result))
    columns = ["objects", "detections", *class_metrics(result.protocol)]
    classes = bounds.class_table(result.per_class, columns, NEITHER)
    return "\n\n".join([headline(result), summary, classes])


def side_by_side_text(report: SideBySide) -> str:
    headlines, rows, columns = [], [], {}
    for name, result in report.results.items():
        headlines.append(headline(result))
        for metric in _shown_metrics(result.protocol):
            if metric.name in ("AP", "AP50", "mAP"):
                rows.append([f"{name} {metric.name}", *_description(metric, result)])
                columns[f"{name} {metric.column}"] = f"{name}/{metric.column}"
    first = next(iter(report.results))
    columns = {"objects": f"{first}/objects", "detections": f"{first}/detections"} | columns
    summary = table(["metric", "IoU", "area", "max dets", "value"], rows)
    return "\n\n".join(
        ["\n".join(headlines), summary, class_table(report.per_class, columns, 2, NEITHER)]
    )


def headline(result: DetectionResult) -> str:
    protocol, beyond = result.protocol, result.detections_beyond_cap
    objects = sum(row["objects"] for row in result.per_class)
    detections = sum(row["detections"] for row in result.per_class)
    return (
        f"Protocol {protocol.name}, {REGIONS[result.iou_type]}, {protocol.integrator.name} AP: "
        f"{counted(result.image_count, 'image')}, {counted(objects, 'object')}, "
        f"{counted(detections, 'detection')}"
    ) + (f" (and {beyond:,} beyond the cap)" if beyond else "")


def summary_table(result: DetectionResult) -> tuple[list[str], list[list[str | float]]]:
    rows = [[m.name, *_description(m, result)] for m in _shown_metrics(result.protocol)]
    overlap = "OKS" if result.iou_type == "keypoints" else "IoU"
    return ["metric", overlap, "area", "max dets", "value"], rows


def _shown_metrics(protocol: Protocol) -> list[Metric]:
    metrics = metrics_of(protocol)
    return [m for m in metrics if m.thresholds(protocol)]


def _description(metric: Metric, result: DetectionResult) -> list[str | float]:
    """Its thresholds, area range, cap and value."""
    thresholds = result.protocol.iou_thresholds if metric.iou is None else [metric.iou]
    low, high = min(thresholds), max(thresholds)
    return [
        f"{low:g}" if low == high else f"{low:g}:{high:g}",
        result.protocol.area_ranges[metric.area].name,
        math.nan if metric.cap == MAX_CAP else metric.cap,
        result.metrics[metric.name],
    ]


def class_metrics(protocol: Protocol) -> list[str]:
    """The columns that a table of classes shows."""
    whole = [m for m in _shown_metrics(protocol) if m.area == 0 and not m.frequency]
    recalls = [m for m in whole if not m.is_precision and m.iou is None]
    return [m.column for m in [*(m for m in whole if m.is_precision), *recalls[-1:]]]
