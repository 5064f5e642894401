"""The results on label maps as plain text."""

from collections.abc import Iterable

from detmetrics.findings import listing
from detmetrics.report.tables import Table, class_table, metric_table, mix_up_table, row_table
from detmetrics.report.text import cell_text, counted, text_of
from detmetrics.semantic.result import SemanticResult
from detmetrics.util.export import Row

EXAMPLES = 5
FOREGROUND = ("IoU", "dice", "precision", "recall")
NEITHER = "that neither side has"


def headline(result: SemanticResult) -> str:
    ignored = f" (and {result.ignored_pixels:,} ignored)" if result.ignored_pixels else ""
    return f"{counted(result.image_count, 'image')}, {counted(result.pixels, 'pixel')}{ignored}"


def about_the_means(result: SemanticResult) -> list[str]:
    """What a reader may take mIoU for: papers on two classes mostly report the foreground alone."""
    lines, is_chosen = [], result.settings.only_classes is not None
    if len(result.per_class) == 2 and not result.matrix.ignored & {0, 1}:
        name, scores = cell_text(result.class_names[1]), _scores(result.per_class[1], FOREGROUND)
        lead = "Foreground" if name == "foreground" else f"Class {name}"
        mean = "" if is_chosen else f" The mean of both classes, mIoU, is {cell_text(result.miou)}."
        lines.append(f"{lead}: {scores}.{mean}")
    if is_chosen:
        names = [result.class_names[label] for label in result.classes_in_means]
        share = f"{len(names):,} of the {len(result.class_names):,} classes"
        lines.append(f"The means are over {share}, and all pixels count: {listing(names)}.")
    return lines


def _scores(row: Row, names: Iterable[str]) -> str:
    return ", ".join(f"{name} {cell_text(row[name])}" for name in names)


def semantic_text(result: SemanticResult) -> str:
    blocks: list[str | Table] = [metric_table(result), semantic_class_table(result)]
    blocks.append(
        f"Means over images, then classes: {_scores(result.image_means, result.image_means)}"
    )
    blocks += [category_table(result), mix_up_table(result.most_confused(EXAMPLES))]
    if result.image_count > 1:
        blocks.append(row_table(result.worst_images(EXAMPLES), "worst images"))
    return text_of(headline(result), *about_the_means(result), *blocks)


def semantic_class_table(result: SemanticResult) -> Table:
    scores = [*result.matrix.per_class(), *result.image_means]
    scores += ["boundary_IoU"] if result.settings.boundary else []
    return class_table(result, ["pixels", "predicted"], scores, NEITHER)


def category_table(result: SemanticResult) -> Table:
    """Without a header, unless a preset groups the classes."""
    return row_table(rows, "category") if (rows := result.categories()) else row_table([])
