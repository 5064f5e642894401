"""Why a detector is weak, as plain text."""

from typing import Any

from detmetrics.analysis.breakdown import KINDS, Breakdown
from detmetrics.analysis.confusion import Confusion
from detmetrics.analysis.slices import Slices
from detmetrics.analysis.survey import Survey
from detmetrics.export import distinct_names
from detmetrics.report.text import cell_text, class_table, records_table, table
from detmetrics.report.thresholds import score_text

MEANINGS = {
    "class": "on an object, with the wrong class",
    "localisation": "the right class, but too little overlap",
    "both": "the wrong class and too little overlap",
    "duplicate": "on an object that was already found",
    "background": "near no object",
    "missed": "an object that no other error explains",
}
MOST_CLASSES_IN_MATRIX = 10
EXAMPLES = 5
METRICS_OF_A_SLICE = 3


def errors_text(survey: Survey) -> str:
    breakdown, confusion, calibration = survey.breakdown, survey.confusion, survey.calibration
    keys = {key: key for key in ["objects", "AP", *KINDS]}
    parts = [
        f"AP at IoU {breakdown.iou:g} is {breakdown.metrics['AP']:.3f}. "
        "The cost of an error is the AP that mending it would gain.",
        table(["error", "meaning", "count", "cost"], error_rows(breakdown)),
        class_table(breakdown.per_class, keys, 1, "without objects"),
        f"At a score of {score_text(confusion.threshold)} or more, "
        f"precision is {cell_text(confusion.metrics['micro_precision'])} "
        f"and recall {confusion.metrics['micro_recall']:.3f}.",
        _confusions(confusion),
        records_table("worst images", survey.worst_images[:EXAMPLES]),
    ]
    if bins := [each for each in calibration.bins if each["detections"]]:
        rows = [[f"{b['low']:.3g} to {b['high']:.3g}", *list(b.values())[2:]] for b in bins]
        parts.append(f"The expected calibration error is {calibration.metrics['ECE']:.3f}.")
        parts.append(table(["scores", "detections", "mean score", "precision"], rows))
    if survey.slices:
        parts.append(records_table("slice", slice_rows(survey.slices)))
    return "\n\n".join(parts)


def error_rows(breakdown: Breakdown) -> list[list[Any]]:
    return [
        [kind, MEANINGS[kind], breakdown.counts[kind], breakdown.metrics[kind]]
        for kind in breakdown.dearest_first
    ]


def slice_rows(slices: Slices) -> list[dict[str, Any]]:
    shown = ["name", "images", *list(slices.metrics)[:METRICS_OF_A_SLICE]]
    return [{key: row[key] for key in shown} for row in slices.rows]


def _confusions(confusion: Confusion) -> str:
    if len(confusion.per_class) <= MOST_CLASSES_IN_MATRIX:
        names = [*map(cell_text, distinct_names(confusion.per_class)), "(background)"]
        rows = [[name, *row] for name, row in zip(names, confusion.confusion.tolist(), strict=True)]
        return table(["true \\ predicted", *names], rows)
    rows = [list(row.values()) for row in confusion.most_confused()]
    return table(["most confused", "taken for", "objects", "share"], rows)
