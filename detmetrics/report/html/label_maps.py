"""The report on label maps."""

from detmetrics import plots
from detmetrics.findings import input_error
from detmetrics.report.conclusions import about_label_maps
from detmetrics.report.html.map_gallery import map_gallery
from detmetrics.report.html.page import Figure, Page, Section
from detmetrics.report.html.pictures import Photographs
from detmetrics.report.label_maps import (
    about_the_means,
    category_table,
    headline,
    semantic_class_table,
)
from detmetrics.report.tables import Table, metric_table, mix_up_table, row_table
from detmetrics.semantic.result import SemanticResult

LISTED = 12


def label_map_page(result: SemanticResult, photographs: Photographs) -> Page:
    if not result.pixels:
        raise input_error("no-objects", "every pixel is ignored, so there is nothing to report")
    classes = [semantic_class_table(result)._replace(searchable=True)]
    classes += [category_table(result)] if result.settings.categories else []
    weak_spots: list[Figure | Table] = [
        Figure(plots.class_ious(result), "The weakest class first."),
        row_table(result.worst_images(LISTED), "image", "The worst images."),
    ]
    confusion: list[Figure | Table] = [
        Figure(plots.confusion(result), "Shaded by the share of each row."),
        mix_up_table(result.most_confused(LISTED), "The commonest mix-ups."),
    ]
    about_images = "An image's mIoU is over the classes that either side has in it."
    sections = [
        Section("Classes", "Over all pixels of all images. Click a heading to sort.", classes),
        Section("Weak spots", about_images, weak_spots),
        Section("Confusion", "What the pixels of each class were taken for.", confusion),
    ]
    if (gallery := map_gallery(result, photographs)).cards:
        about = "The images with the lowest mIoU, and the worst image of each weak class."
        sections.append(Section("Worst images", about, [gallery]))
    tiles = {name.replace("_", " "): value for name, value in list(result.metrics.items())[:4]}
    conclusions = [*about_label_maps(result), *about_the_means(result)]
    summary = metric_table(result)
    return Page(headline(result), conclusions, tiles, summary, result.findings, sections)
