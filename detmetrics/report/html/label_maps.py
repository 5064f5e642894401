"""The report on label maps."""

from detmetrics import plots
from detmetrics.export import distinct_names
from detmetrics.findings import refusal
from detmetrics.report.conclusions import about_label_maps
from detmetrics.report.html.map_gallery import map_gallery
from detmetrics.report.html.page import Figure, Page, Section, Table
from detmetrics.report.html.pictures import Photographs
from detmetrics.report.label_maps import CLASS_COLUMNS, headline
from detmetrics.semantic.result import SemanticResult

LISTED = 12


def label_map_page(result: SemanticResult, photographs: Photographs) -> Page:
    if not result.pixels:
        raise refusal("no-objects", "every pixel is ignored, so there is nothing to report")
    named = zip(distinct_names(result.per_class), result.per_class, strict=True)
    classes = [
        [name, *(row[key] for key in CLASS_COLUMNS)] for name, row in named if row["IoU"] >= 0
    ]
    confused = [list(row.values()) for row in result.most_confused(LISTED)]
    images = [list(row.values()) for row in result.worst_images(LISTED)]
    sections = [
        Section(
            "Classes",
            "Over all pixels of all images. Click a heading to sort.",
            [Table(["class", *CLASS_COLUMNS], classes, searchable=True)],
        ),
        Section(
            "Weak spots",
            "An image's mIoU is over the classes that either side has in it.",
            [
                Figure(plots.class_ious(result), "The weakest class first."),
                Table(["image", "mIoU", "pixel accuracy"], images, "The worst images."),
            ],
        ),
        Section(
            "Confusion",
            "What the pixels of each class were taken for.",
            [
                Figure(plots.confusion(result), "Shaded by the share of each row."),
                Table(
                    ["class", "taken for", "pixels", "share"], confused, "The commonest mix-ups."
                ),
            ],
        ),
    ]
    if (gallery := map_gallery(result, photographs)).cards:
        about = "The images with the lowest mIoU, and the worst image of each weak class."
        sections.append(Section("Worst images", about, [gallery]))
    tiles = {name.replace("_", " "): value for name, value in list(result.metrics.items())[:4]}
    summary = Table(["metric", "value"], list(result.metrics.items()))
    return Page(
        headline(result), about_label_maps(result), tiles, summary, result.findings, sections
    )
