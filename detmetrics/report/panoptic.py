"""Panoptic quality as plain text."""

from detmetrics.panoptic.result import COUNTS, SCORES, PanopticResult
from detmetrics.report.tables import Table, class_table
from detmetrics.report.text import counted, text_of

WORST_IMAGES = 5
MEANINGS = {
    "PQ": "SQ x RQ",
    "SQ": "the mean IoU of the matches",
    "RQ": "TP / (TP + FP/2 + FN/2)",
    "F1": "the same as RQ",
    "TP": "matched pairs",
    "FP": "predicted objects without a match",
    "FN": "true objects without a match",
}


def panoptic_text(result: PanopticResult) -> str:
    return _coco_text(result) if result.iou is None else _instance_text(result)


def _coco_text(result: PanopticResult) -> str:
    kinds = [row["isthing"] for row in result.per_class if row["PQ"] >= 0]
    groups = {"": len(kinds), "_things": kinds.count(True), "_stuff": kinds.count(False)}
    rows = [
        [ending[1:] or "all", count, *(result.metrics[score + ending] for score in SCORES)]
        for ending, count in groups.items()
    ]
    return text_of(
        f"Panoptic quality: {counted(result.image_count, 'image')}",
        Table(["group", "classes", *SCORES], rows),
        class_table(result, COUNTS, SCORES, "that neither side has"),
    )


def _instance_text(result: PanopticResult) -> str:
    tp, fp, fn = (int(result.metrics[name]) for name in COUNTS)
    sizes = f"{counted(result.image_count, 'image')}, {counted(tp + fn, 'object')}"
    rows = [[name, value, MEANINGS[name]] for name, value in result.metrics.items()]
    return text_of(
        f"Instances: {sizes}, {tp + fp:,} predicted; a match needs IoU >= {result.iou:g}",
        Table(["metric", "value", "meaning"], rows),
        _worst_images(result),
    )


def _worst_images(result: PanopticResult) -> Table:
    """By their mistakes, which is what each costs the pooled numbers."""
    images = [row for row in result.tables["images"] if row["FP"] + row["FN"]]
    images.sort(key=lambda row: -row["FP"] - row["FN"])
    rows = [[row[key] for key in ("name", *COUNTS, "PQ")] for row in images[:WORST_IMAGES]]
    is_shown = rows and result.image_count > 1
    return Table(["most mistakes", *COUNTS, "PQ"] if is_shown else [], rows)
