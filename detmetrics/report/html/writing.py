"""From a result to the report's file."""

from pathlib import Path
from typing import NamedTuple

from detmetrics.analysis.base import on_its_threads
from detmetrics.analysis.reweighting import Result
from detmetrics.analysis.slices import Values, slices
from detmetrics.atomic import write_atomically
from detmetrics.findings import Finding, bad_option
from detmetrics.formats.options import FilePath
from detmetrics.outputs import protect, saving
from detmetrics.report.errors import slice_rows
from detmetrics.report.html.detection import detection_page
from detmetrics.report.html.label_maps import label_map_page
from detmetrics.report.html.page import Section, Table, render
from detmetrics.report.html.pictures import Photographs
from detmetrics.semantic.result import SemanticResult


class Report(NamedTuple):
    conclusions: list[str]
    findings: list[Finding]


@on_its_threads
def write_report(
    result: Result,
    path: FilePath,
    *,
    title: str = "Evaluation",
    images: FilePath | None = None,
    threshold: float | None = None,
    slice_by: Values | None = None,
    metadata: FilePath | None = None,
) -> Report:
    """Save one HTML file that works offline. Returns its conclusions and findings.

    Args:
        result: From `evaluate` or `evaluate_semantic`.
        path: Where to.
        title: The heading.
        images: Their folder, for the gallery of the worst errors.
        threshold: The score from which detections count as errors; by default that of best F1.
        slice_by: With `metadata`, the arguments of `slices`.
        metadata: See there.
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
        rows = slice_rows(sliced)
        heading = slice_by if isinstance(slice_by, str) else "slice"
        table = Table([heading, *list(rows[0])[1:]], [list(row.values()) for row in rows])
        page.sections.insert(1, Section("Slices", "Each slice of images is scored alone.", [table]))
        findings += sliced.findings
    page = page._replace(findings=list(dict.fromkeys(findings)))
    with saving(path):
        write_atomically(Path(path), render(title, page).encode(errors="backslashreplace"))
    return Report(page.conclusions, page.findings)
