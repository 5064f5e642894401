"""Results and findings as plain text."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

from detmetrics.detection.protocol import MAX_CAP, Protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.side_by_side import SideBySide
from detmetrics.detection.summary import Metric, metrics_of
from detmetrics.export import distinct_names
from detmetrics.findings import Finding

LONGEST_NAME = 40
REGIONS = {"bbox": "boxes", "segm": "masks", "keypoints": "keypoints", "obb": "oriented boxes"}


def detection_text(result: DetectionResult) -> str:
    return "\n\n".join([_headline(result), _summary(result), _classes(result)])


def side_by_side_text(report: SideBySide) -> str:
    headlines, rows, columns = [], [], {}
    for name, result in report.results.items():
        headlines.append(_headline(result))
        for metric in _shown_metrics(result.protocol):
            if metric.name in ("AP", "AP50", "mAP"):
                rows.append([f"{name} {metric.name}", *_description(metric, result)])
                columns[f"{name} {metric.column}"] = f"{name}/{metric.column}"
    first = next(iter(report.results))
    columns = {"objects": f"{first}/objects", "detections": f"{first}/detections"} | columns
    summary = table(["metric", "IoU", "area", "max dets", "value"], rows)
    return "\n\n".join(["\n".join(headlines), summary, _class_table(report.per_class, columns)])


def finding_text(finding: Finding) -> str:
    return printable(f"{finding.severity}: {finding.message} [{finding.code}]")


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _headline(result: DetectionResult) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'s' * (count != 1)}"

    protocol, beyond = result.protocol, result.detections_beyond_cap
    objects = sum(row["objects"] for row in result.per_class)
    detections = sum(row["detections"] for row in result.per_class)
    return (
        f"Protocol {protocol.name}, {REGIONS[result.iou_type]}, {protocol.integrator.name} AP: "
        f"{counted(result.image_count, 'image')}, {counted(objects, 'object')}, "
        f"{counted(detections, 'detection')}"
    ) + (f" (and {beyond:,} beyond the cap)" if beyond else "")


def _summary(result: DetectionResult) -> str:
    rows = [[m.name, *_description(m, result)] for m in _shown_metrics(result.protocol)]
    overlap = "OKS" if result.iou_type == "keypoints" else "IoU"
    return table(["metric", overlap, "area", "max dets", "value"], rows)


def _shown_metrics(protocol: Protocol) -> list[Metric]:
    metrics = metrics_of(protocol)
    return [m for m in metrics if m.iou is None or protocol.threshold_index(m.iou) is not None]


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


def _classes(result: DetectionResult) -> str:
    whole = [m for m in _shown_metrics(result.protocol) if m.area == 0 and not m.frequency]
    recalls = [m for m in whole if not m.is_precision and m.iou is None]
    shown = [m.column for m in [*(m for m in whole if m.is_precision), *recalls[-1:]]]
    return _class_table(
        result.per_class, {name: name for name in ["objects", "detections", *shown]}
    )


def _class_table(per_class: Sequence[dict[str, Any]], keys: dict[str, str]) -> str:
    """`keys` go by heading, and the first two are the counts of objects and of detections."""
    named = zip(distinct_names(per_class), per_class, strict=True)
    rows = [[name, *(row[key] for key in keys.values())] for name, row in named]
    rows = [row for row in rows if row[1] or row[2]]
    text = table(["class", *keys], rows)
    if unused := len(per_class) - len(rows):
        text += f"\n(and {unused:,} more with neither objects nor detections)"
    return text


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns: text to the left and numbers to the right."""
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    is_text = [isinstance(value, str) for value in (rows[0] if rows else header)]

    def aligned(cell: str, width: int, left: bool) -> str:
        gap = " " * (width - _width(cell))
        return cell + gap if left else gap + cell

    return "\n".join("  ".join(map(aligned, line, widths, is_text)).rstrip() for line in lines)


def _cell(value: str | int | float) -> str:
    if isinstance(value, str):
        if len(value) > LONGEST_NAME:  # the two ends tell names apart best
            value = f"{value[: LONGEST_NAME // 2]}...{value[3 - LONGEST_NAME // 2 :]}"
        return printable(value)
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if math.isnan(value) else f"{value:.3f}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
