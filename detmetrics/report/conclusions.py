"""What the numbers support, in a few sentences. Each is a claim, a colon and its evidence."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from detmetrics.analysis.breakdown import Breakdown
from detmetrics.analysis.calibration import Calibration
from detmetrics.analysis.errors import ErrorAnalysis
from detmetrics.analysis.thresholds import Thresholds
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import Finding
from detmetrics.report.text import cell_text, counted
from detmetrics.report.thresholds import score_text
from detmetrics.semantic.result import SemanticResult
from detmetrics.util.export import distinct_names

MOST_CONCLUSIONS = 5
FEWEST_OBJECTS = 10  # for a claim about a class
FEWEST_PIXELS = 1000
FEWEST_FOR_A_GROUP = 30  # for one about a size or a range of scores
FEWEST_MIX_UPS = 5
FEWEST_IMAGES = 10
NOTABLE = 0.1  # as a gap between two scores, or as a share
WORTH_THE_TROUBLE = 0.01
WEAKEST_NAMED = 3
CAUSES = {
    "class": ("Wrong classes cost most", "Look for classes that are alike or labelled unevenly"),
    "localisation": (
        "Poorly placed detections cost most",
        "Try a higher resolution, and check the labels",
    ),
    "both": ("Near misses of the wrong class cost most", "Look at the crowded images"),
    "duplicate": ("Duplicates cost most", "Try stricter non-maximum suppression"),
    "background": ("Detections on background cost most", "Check for objects without labels"),
    "missed": ("Missed objects cost most", "Look for what they have in common"),
}


def about_detector(
    result: DetectionResult, analysis: ErrorAnalysis, choice: Thresholds
) -> list[str]:
    certain = [
        *_warnings(result.findings),
        _costliest_error(analysis.breakdown),
        _threshold(choice),
    ]
    notable = itertools.chain(
        _weak_classes(result.per_class, result.class_column, "objects", FEWEST_OBJECTS),
        _weak_size(result),
        _mix_up(analysis.confusion.most_confused(1), "objects", FEWEST_MIX_UPS),
        _miscalibration(analysis.calibration),
        [_ceiling(choice)],
    )
    return [*certain, *notable][:MOST_CONCLUSIONS]


def about_label_maps(result: SemanticResult) -> list[str]:
    metrics, chosen = result.metrics, set(result.classes_in_means)
    rows = [row for row in result.per_class if row["id"] in chosen]
    which = "all" if result.settings.only_classes is None else "the chosen"
    overall = (
        f"{metrics['pixel_accuracy']:.1%} of the pixels are right: with {which} classes weighing "
        f"the same, accuracy is {metrics['mean_accuracy']:.1%} and mIoU {result.miou:.3f}."
    )
    conclusions = [
        *_warnings(result.findings),
        overall,
        *(list(_weak_classes(rows, "IoU", "pixels", 1)) or _evenness(rows)),
        *_mix_up(result.most_confused(1), "pixels", 1, least_share=0),
        *_wrong_extent(result),
        *_spread_of_errors(result),
    ]
    return conclusions[:MOST_CONCLUSIONS]


def _called(name: str) -> str:
    return f"class {name}" if name.isdecimal() else cell_text(name)


def _warnings(findings: Iterable[Finding]) -> Iterator[str]:
    if warnings := [finding for finding in findings if finding.severity == "warning"]:
        codes = ", ".join(dict.fromkeys(finding.code for finding in warnings))
        subject = f"{counted(len(warnings), 'warning')} ({codes})"
        yield f"Read the findings first: {subject} can change these numbers."


def _costliest_error(breakdown: Breakdown) -> str:
    costs, before = breakdown.metrics, breakdown.metrics["AP"]
    first, second, *_ = breakdown.costliest_first
    where = f"AP at {breakdown.similarity} {breakdown.iou:g}"
    if costs[first] < WORTH_THE_TROUBLE:
        evidence = f"{where} is {before:.3f}, and none costs as much as {WORTH_THE_TROUBLE}"
        return f"No kind of error stands out: {evidence}."
    claim, advice = CAUSES[first]
    return (
        f"{claim}: without them {where} would rise from {before:.3f} to "
        f"{before + costs[first]:.3f}. {advice}. Next in cost: {second}, at {costs[second]:.3f}."
    )


def _threshold(choice: Thresholds) -> str:
    if not choice.met:
        return "No threshold helps: no detection finds an object."
    numbers = choice.metrics
    text = (
        f"Keep scores of {score_text(numbers['rounded_threshold'])} or more: that gives the best "
        f"F1, {numbers['micro_F1']:.3f}, with a precision of {numbers['micro_precision']:.1%} and "
        f"a recall of {numbers['micro_recall']:.1%}."
    )
    if choice.folds:
        shared, own = choice.held_out["micro_F1"], choice.held_out_with_class_thresholds["micro_F1"]
        text += f" On held-out images expect {shared:.3f}"
        if own - shared >= WORTH_THE_TROUBLE:
            text += f", or {own:.3f} with a threshold for each class"
        text += "."
    return text


def _ceiling(choice: Thresholds) -> str:
    found, objects = int(choice.points.true_positives.max(initial=0)), choice.points.positives
    evidence = f"however low the threshold, {found:,} of the {objects:,} objects are found"
    return f"Recall ends at {found / objects:.1%}: {evidence}."


def _weak_classes(
    per_class: Sequence[dict[str, Any]], score: str, size: str, fewest: int
) -> Iterator[str]:
    named = zip(distinct_names(per_class), per_class, strict=True)
    judged = ((row[score], name) for name, row in named if row[size] >= fewest)
    scores = sorted(each for each in judged if each[0] >= 0)
    typical = float(np.median([value for value, _ in scores])) if scores else 0
    if weak := [(value, name) for value, name in scores if value <= typical - NOTABLE]:
        listed = ", ".join(f"{_called(name)} ({value:.3f})" for value, name in weak[:WEAKEST_NAMED])
        claim = "One class lags" if len(weak) == 1 else f"{len(weak):,} classes lag"
        listed = f"the weakest are {listed}" if len(weak) > WEAKEST_NAMED else listed
        yield f"{claim} well behind the median {score} of {typical:.3f}: {listed}."


def _weak_size(result: DetectionResult) -> Iterator[str]:
    objects = result.matching.object_counts.sum(axis=1)
    scores = [
        (result.metrics[row.name], result.protocol.area_ranges[row.area].name)
        for row in result.protocol.summary
        if row.is_precision and row.area and objects[row.area] >= FEWEST_FOR_A_GROUP
    ]
    if scores and max(scores)[0] - min(scores)[0] >= NOTABLE:
        (low, weak), (high, strong) = min(scores), max(scores)
        yield f"Size matters: AP is {low:.3f} on {weak} objects and {high:.3f} on {strong} ones."


def _mix_up(
    confused: Sequence[dict[str, Any]], size: str, fewest: int, least_share: float = NOTABLE
) -> Iterator[str]:
    for row in confused:
        if row[size] >= fewest and row["share"] >= least_share:
            true, said = _called(row["true"]), _called(row["predicted"])
            share = f"{row['share']:.1%} of its {size} ({row[size]:,})"
            yield f"One mix-up leads: {true} is taken for {said} in {share}."


def _miscalibration(calibration: Calibration) -> Iterator[str]:
    bins = [each for each in calibration.bins if each["detections"] >= FEWEST_FOR_A_GROUP]
    worst = max(bins, key=lambda each: abs(each["score"] - each["precision"]), default=None)
    if worst and abs(worst["score"] - worst["precision"]) >= NOTABLE:
        evidence = f"that score about {worst['score']:.2f}, {worst['precision']:.0%} are right"
        yield f"Scores are not probabilities: of the detections {evidence}."


def _evenness(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    ious = [row["IoU"] for row in rows if row["pixels"] and row["IoU"] >= 0]
    if not ious:
        return
    if (lost := sum(iou < NOTABLE for iou in ious)) >= len(ious) / 2:
        evidence = f"{lost:,} of {len(ious):,} have an IoU below {NOTABLE}"
        yield f"Many classes are hardly found: {evidence}."
    else:
        evidence = f"IoU runs from {min(ious):.3f} to {max(ious):.3f}"
        yield f"No class lags far behind the median: {evidence}."


def _wrong_extent(result: SemanticResult) -> Iterator[str]:
    rows = [row for row in result.per_class if row["pixels"] >= FEWEST_PIXELS and row["IoU"] >= 0]
    if not rows:
        return
    row = max(
        rows, key=lambda r: abs(r["predicted"] - r["pixels"]) / (r["predicted"] + r["pixels"])
    )
    if abs((extent := row["predicted"] / row["pixels"]) - 1) >= NOTABLE:
        claim = "A class is predicted too " + ("often" if extent > 1 else "seldom")
        yield f"{claim}: {_called(row['name'])} gets {extent:.0%} of its true area."


def _spread_of_errors(result: SemanticResult) -> Iterator[str]:
    cells = result.by_image
    wrong = np.sort(np.bincount(cells.images, cells.pixels[:, 1] - cells.pixels[:, 0]))
    if result.metrics["pixel_accuracy"] == 1:
        yield "Nothing is wrong: check that the predictions are not the labels themselves."
    elif result.image_count < FEWEST_IMAGES:
        evidence = f"with {counted(result.image_count, 'image')}, expect other numbers on others"
        yield f"The set is very small: {evidence}."
    elif len(result.images.names) == result.image_count and (tenth := len(wrong) // 10):
        share = wrong[-tenth:].sum() / wrong.sum()
        claim = "Errors gather in a few images" if share >= 1 / 3 else "Errors are spread widely"
        evidence = f"the worst {tenth:,} of {len(wrong):,} hold {share:.0%} of the wrong pixels"
        yield f"{claim}: {evidence}."
