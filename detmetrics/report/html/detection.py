"""The report on a detector."""

from detmetrics import plots
from detmetrics.analysis.breakdown import ERROR_KINDS
from detmetrics.analysis.errors import ErrorAnalysis
from detmetrics.analysis.thresholds import Thresholds, choose_threshold
from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.detection.result import DetectionResult, matches_at
from detmetrics.report.conclusions import about_detector
from detmetrics.report.detection import class_metrics, headline, summary_table
from detmetrics.report.errors import error_table
from detmetrics.report.html.error_gallery import error_gallery
from detmetrics.report.html.page import Figure, Page, Section, Sparkline
from detmetrics.report.html.pictures import Photographs
from detmetrics.report.tables import Table, mix_up_table, row_table
from detmetrics.report.thresholds import score_text
from detmetrics.util.export import distinct_names

SPARKLINE_STEP = 4
LISTED = 12
AT_A_SCORE = ("precision", "recall", "F1")  # the page has its own, at its own threshold


def detection_page(
    result: DetectionResult, photographs: Photographs, threshold: float | None
) -> Page:
    matches, choice = matches_at(result, None), choose_threshold(result)
    if threshold is None and choice.met:
        threshold = choice.metrics["rounded_threshold"]
    errors = ErrorAnalysis(result, threshold)
    counts, at = errors.confusion.metrics, f"score ≥ {score_text(errors.confusion.threshold)}"
    summary = summary_table(result)
    tiles = {row[0]: result.metrics[row[0]] for row in summary.rows[:3] if row[0] not in AT_A_SCORE}
    tiles |= {f"{name}, {at}": counts[f"micro_{name}"] for name in ("F1", "precision", "recall")}

    sections = [_classes(result, errors, matches, choice), _curves(result, choice)]
    sections += [_errors(errors), _confusion(errors), _images(errors)]
    if (gallery := error_gallery(matches, errors, photographs)).cards:
        about = f"The surest false positives with a {at}, and the largest missed objects."
        sections.append(Section("Worst errors", about, [gallery]))
    conclusions = about_detector(result, errors, choice)
    findings = [*choice.findings, *errors.findings]
    return Page(headline(result), conclusions, tiles, summary, findings, sections)


def _classes(
    result: DetectionResult, errors: ErrorAnalysis, matches: MatchesAtIou, choice: Thresholds
) -> Section:
    metrics = [name for name in class_metrics(result.protocol) if name not in AT_A_SCORE]
    names, (_, curves) = distinct_names(result.per_class), matches.envelopes
    rows = []
    for label, (own, counts) in enumerate(zip(result.per_class, errors.per_class, strict=True)):
        if own["objects"] or own["detections"]:
            costliest = max(ERROR_KINDS, key=lambda kind: counts[kind] if counts[kind] > 0 else 0)
            rows.append(
                [
                    names[label],
                    *(own[key] for key in ["objects", "detections", *metrics]),
                    Sparkline(curves[label][::SPARKLINE_STEP].tolist()) if label in curves else "",
                    *(counts[key] for key in AT_A_SCORE),
                    choice.per_class[label]["rounded_threshold"],
                    costliest if counts[costliest] > 0 else "",
                ]
            )
    header = ["class", "objects", "detections", *metrics, "PR curve", *AT_A_SCORE]
    about = (
        f"Precision, recall and F1 are at {choice.similarity} {choice.iou:g} and a score of "
        f"{score_text(errors.confusion.threshold)} or more. Click a heading to sort."
    )
    table = Table([*header, "own best threshold", "costliest error"], rows, searchable=True)
    return Section("Classes", about, [table])


def _curves(result: DetectionResult, choice: Thresholds) -> Section:
    return Section(
        "Curves",
        "A lower threshold finds more objects, and lets more false positives through.",
        [
            Figure(plots.pr_curves(result), "Precision against recall. The area below is AP."),
            Figure(plots.threshold_curves(choice), "All classes pooled, at every threshold."),
        ],
    )


def _errors(errors: ErrorAnalysis) -> Section:
    breakdown = errors.breakdown
    about = (
        f"AP at {breakdown.similarity} {breakdown.iou:g} is {breakdown.metrics['AP']:.3f}. "
        "The cost of an error is "
        "what AP would gain if that error alone were fixed, so the costs do not add up."
    )
    figure = Figure(plots.error_costs(breakdown), "The six errors of TIDE.")
    return Section("Errors", about, [figure, error_table(breakdown, "Counts take in every score.")])


def _confusion(errors: ErrorAnalysis) -> Section:
    confusion = errors.confusion
    about = (
        f"At a score of {score_text(confusion.threshold)} or more. The background column "
        "holds missed objects, and the background row detections that took no object."
    )
    table = mix_up_table(confusion.most_confused(LISTED), "The commonest mix-ups.")
    figure = Figure(plots.confusion(confusion), "Shaded by the share of each row.")
    return Section("Confusion", about, [figure, table])


def _images(errors: ErrorAnalysis) -> Section:
    keys = ["name", "objects", "TP", "FP", "FN", "F1"]
    rows = [{key: row[key] for key in keys} for row in errors.worst_images]
    blocks: list[Table | Figure] = [row_table(rows, "image", "Most errors first.")]
    if errors.calibration.metrics["ECE"] >= 0:
        caption = "Below the diagonal, scores promise more than they keep."
        blocks.insert(0, Figure(plots.reliability(errors.calibration), caption))
    about = "Whether a score can be read as a probability, and where the errors gather."
    return Section("Scores and images", about, blocks)
