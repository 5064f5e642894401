"""From a result to the report's file."""

import os
from dataclasses import dataclass

from detmetrics.analysis.reweighting import Reweightable
from detmetrics.analysis.slices import SliceValues, slices
from detmetrics.findings import bad_option
from detmetrics.report.html.detection import detection_page
from detmetrics.report.html.label_maps import label_map_page
from detmetrics.report.html.page import Section, render
from detmetrics.report.html.pictures import Photographs
from detmetrics.report.tables import slice_table
from detmetrics.results import Result, analysis
from detmetrics.semantic.result import SemanticResult
from detmetrics.util.options import FilePath
from detmetrics.util.outputs import protect, saving, write_output


@dataclass(eq=False, repr=False)
class Report(Result):
    conclusions: list[str]
    output: str
    in_json = ("conclusions", "output")


@analysis
def write_report(
    result: Reweightable,
    path: FilePath,
    *,
    title: str = "Evaluation",
    images: FilePath | None = None,
    threshold: float | None = None,
    slice_by: SliceValues | None = None,
    metadata: FilePath | None = None,
) -> Report:
    """Save one HTML file that works offline.

    Args:
        result: From `evaluate` or `evaluate_semantic`.
        path: Where to.
        title: The heading.
        images: Their folder, for the gallery of the worst errors.
        threshold: The score from which detections count as errors; by default that of best F1.
        slice_by, metadata: The arguments of `slices`, for a table of those.

    Returns:
        The result's numbers, with the report's `conclusions` and `findings`.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(result, f"{folder}/report.html").conclusions[-1][:20]
    'Recall ends at 70.8%'
    """
    protect("the report", path, [images, metadata])
    photographs = Photographs(images)
    if not isinstance(result, SemanticResult):
        page = detection_page(result, photographs, threshold)
    elif threshold is None:
        page = label_map_page(result, photographs)
    else:
        raise bad_option("for label maps, give the threshold to evaluate_semantic")
    findings = [*page.findings, *photographs.findings()]
    if slice_by is not None:
        sliced = slices(result, slice_by, metadata)
        table = slice_table(sliced, slice_by if isinstance(slice_by, str) else "slice")
        page.sections.insert(1, Section("Slices", "Each slice of images is scored alone.", [table]))
        findings += sliced.findings
    page = page._replace(findings=list(dict.fromkeys(findings)))
    html = render(title, page, result.inputs)
    with saving(path):
        write_output("the report", path, html.encode(errors="backslashreplace"))
    metrics, rows, column = result.metrics, result.per_class, result.class_column
    return Report(
        metrics, rows, page.findings, page.conclusions, os.fspath(path), class_column=column
    )
