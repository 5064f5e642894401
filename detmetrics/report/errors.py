"""Why a detector is weak, as plain text."""

from detmetrics.analysis.breakdown import ERROR_KINDS, Breakdown
from detmetrics.analysis.errors import ErrorAnalysis
from detmetrics.report.tables import (
    Table,
    class_table,
    matrix_table,
    mix_up_table,
    row_table,
    slice_table,
)
from detmetrics.report.text import cell_text, text_of
from detmetrics.report.thresholds import score_text
from detmetrics.util.export import distinct_names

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


def errors_text(analysis: ErrorAnalysis) -> str:
    breakdown, confusion, calibration = analysis.breakdown, analysis.confusion, analysis.calibration
    blocks: list[str | Table] = [
        f"AP at {breakdown.similarity} {breakdown.iou:g} is {breakdown.metrics['AP']:.3f}. "
        "The cost of an error is the AP that fixing it would gain.",
        error_table(breakdown),
        class_table(breakdown, ["objects"], ["AP", *ERROR_KINDS], "without objects"),
        f"At a score of {score_text(confusion.threshold)} or more, "
        f"precision is {cell_text(confusion.metrics['micro_precision'])} "
        f"and recall {confusion.metrics['micro_recall']:.3f}.",
        matrix_table([*distinct_names(confusion.per_class), "(background)"], confusion.confusion)
        if len(confusion.per_class) <= MOST_CLASSES_IN_MATRIX
        else mix_up_table(confusion.most_confused()),
        row_table(analysis.worst_images[:EXAMPLES], "worst images"),
    ]
    if bins := [each for each in calibration.bins if each["detections"]]:
        rows = [[f"{b['low']:.3g} to {b['high']:.3g}", *list(b.values())[2:]] for b in bins]
        blocks.append(f"The expected calibration error is {calibration.metrics['ECE']:.3f}.")
        blocks.append(Table(["scores", "detections", "mean score", "precision"], rows))
    return text_of(*blocks, slice_table(analysis.slices)) if analysis.slices else text_of(*blocks)


def error_table(breakdown: Breakdown, caption: str = "") -> Table:
    counts, costs = breakdown.counts, breakdown.metrics
    rows = [[kind, MEANINGS[kind], counts[kind], costs[kind]] for kind in breakdown.costliest_first]
    return Table(["error", "meaning", "count", "cost"], rows, caption)
