"""The results on label maps as plain text."""

from detmetrics.panoptic.result import PanopticResult
from detmetrics.report.tables import Table, class_table, metric_table, mix_up_table, row_table
from detmetrics.report.text import counted, text_of
from detmetrics.semantic.result import SemanticResult

EXAMPLES = 5
PANOPTIC_SCORES = ("PQ", "SQ", "RQ")
NEITHER = "that neither side has"


def headline(result: SemanticResult) -> str:
    ignored = f" (and {result.ignored_pixels:,} ignored)" if result.ignored_pixels else ""
    return f"{counted(result.image_count, 'image')}, {counted(result.pixels, 'pixel')}{ignored}"


def semantic_text(result: SemanticResult) -> str:
    confused = mix_up_table(result.most_confused(EXAMPLES))
    blocks = [metric_table(result), semantic_class_table(result), confused]
    if result.image_count > 1:
        blocks.append(row_table(result.worst_images(EXAMPLES), "worst images"))
    return text_of(headline(result), *blocks)


def semantic_class_table(result: SemanticResult) -> Table:
    return class_table(result, ["pixels", "predicted"], list(result.matrix.per_class()), NEITHER)


def panoptic_text(result: PanopticResult) -> str:
    kinds = [row["isthing"] for row in result.per_class if row["PQ"] >= 0]
    groups = {"": len(kinds), "_things": kinds.count(True), "_stuff": kinds.count(False)}
    rows = [
        [ending[1:] or "all", count, *(result.metrics[score + ending] for score in PANOPTIC_SCORES)]
        for ending, count in groups.items()
    ]
    return text_of(
        f"Panoptic quality: {counted(result.image_count, 'image')}",
        Table(["group", "classes", *PANOPTIC_SCORES], rows),
        class_table(result, ["TP", "FP", "FN"], PANOPTIC_SCORES, NEITHER),
    )
