"""The results on label maps as plain text."""

from detmetrics.report.text import NO_BOUNDS, Bounds, class_table, counted, records_table, table
from detmetrics.semantic.panoptic import PanopticResult
from detmetrics.semantic.result import SemanticResult

EXAMPLES = 5
CLASS_COLUMNS = ["pixels", "predicted", "IoU", "dice", "precision", "recall"]


def headline(result: SemanticResult) -> str:
    ignored = f" (and {result.ignored_pixels:,} ignored)" if result.ignored_pixels else ""
    return f"{counted(result.image_count, 'image')}, {counted(result.pixels, 'pixel')}{ignored}"


def semantic_text(result: SemanticResult, bounds: Bounds = NO_BOUNDS) -> str:
    parts = [
        headline(result),
        bounds.metric_table(["metric", "value"], list(result.metrics.items())),
        bounds.class_table(result.per_class, CLASS_COLUMNS, "that neither side has"),
    ]
    if confused := result.most_confused(EXAMPLES):
        parts.append(
            table(
                ["most confused", "taken for", "pixels", "share"],
                [list(r.values()) for r in confused],
            )
        )
    if result.image_count > 1:
        parts.append(records_table("worst images", result.worst_images(EXAMPLES)))
    return "\n\n".join(parts)


def panoptic_text(result: PanopticResult) -> str:
    scores, keys = ["PQ", "SQ", "RQ"], ["TP", "FP", "FN", "PQ", "SQ", "RQ"]
    kinds = [row["isthing"] for row in result.per_class if row["PQ"] >= 0]
    groups = {
        "all": ("", len(kinds)),
        "things": ("_things", kinds.count(True)),
        "stuff": ("_stuff", kinds.count(False)),
    }
    rows = [
        [name, count, *(result.metrics[score + ending] for score in scores)]
        for name, (ending, count) in groups.items()
    ]
    return "\n\n".join(
        [
            f"Panoptic quality: {counted(result.image_count, 'image')}",
            table(["group", "classes", *scores], rows),
            class_table(
                result.per_class, dict(zip(keys, keys, strict=True)), 3, "that neither side has"
            ),
        ]
    )
