"""Results and findings as plain text."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

from detmetrics.detection.result import DetectionResult
from detmetrics.detection.summary import metrics_of
from detmetrics.export import distinct_names
from detmetrics.findings import Finding

LONGEST_NAME = 40
REGIONS = {"bbox": "boxes", "segm": "masks"}


def detection_text(result: DetectionResult) -> str:
    return "\n\n".join([_headline(result), _summary(result), _classes(result)])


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
    protocol = result.protocol
    low, high = min(protocol.iou_thresholds), max(protocol.iou_thresholds)
    every_iou = f"{low:g}" if low == high else f"{low:g}:{high:g}"
    rows = [
        [
            metric.name,
            every_iou if metric.iou is None else f"{metric.iou:g}",
            protocol.area_ranges[metric.area].name,
            metric.cap,
            result.metrics[metric.name],
        ]
        for metric in metrics_of(protocol)
        if metric.iou is None or protocol.threshold_index(metric.iou) is not None
    ]
    return table(["metric", "IoU", "area", "max dets", "value"], rows)


def _classes(result: DetectionResult) -> str:
    fixed = [name for name in ("AP50", "AP75") if not math.isnan(result.metrics[name])]
    columns = ["objects", "detections", "AP", *fixed, f"AR{result.protocol.max_dets[-1]}"]
    rows = [
        [name, *(row[column] for column in columns)]
        for name, row in zip(distinct_names(result.per_class), result.per_class, strict=True)
        if row["objects"] or row["detections"]
    ]
    text = table(["class", *columns], rows)
    if unused := len(result.per_class) - len(rows):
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
