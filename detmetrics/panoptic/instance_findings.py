"""What there is to say about instance label images, once they are matched."""

from collections.abc import Iterator, Sequence

from detmetrics.findings import Code, Finding, InputError, Severity, about_names, finding
from detmetrics.panoptic.instances import MatchedImage
from detmetrics.panoptic.survey import Survey
from detmetrics.tables import ImagePairs

MOST_PIECES_OF_AN_OBJECT = 2  # where no image has a second label
MOST_PIECES_ON_AVERAGE = 1.15  # occlusion splits a few objects
FEW_SPLITS = 2
LABEL_THEM = "give each object its own id, as skimage.measure.label does"
# By the field of a survey that calls for it.
REMARKS: dict[str, tuple[Code, Severity, str]] = {
    "is_white": (
        "not-labels",
        "warning",
        f"black and white masks, in which all that is white counts as one object; {LABEL_THEM}",
    ),
    "shares_labels": (
        "not-labels",
        "warning",
        "separate regions share a label and so count as one object, as in masks of classes, "
        f"in photographs, or where colours or 8-bit ids repeat; {LABEL_THEM}. It shows in",
    ),
    "is_blended": (
        "blended-labels",
        "warning",
        "most colours cover a few pixels, as in smoothed masks or photographs, "
        "and each counts as an object",
    ),
    "has_other_background": (
        "not-labels",
        "warning",
        "one object covers most of the image; if it is the background, save it as 0",
    ),
    "has_unrelated_slices": (
        "not-labels",
        "warning",
        "labels change from slice to slice, yet a stack is scored as one volume; "
        "if the slices are separate images, give them one by one",
    ),
    "is_coloured": ("read-as", "note", "each colour is an object, and black is the background"),
    "is_stack": ("read-as", "note", "a stack is one volume, in which a label is one object"),
}


def instance_findings(images: ImagePairs, matched: Sequence[MatchedImage]) -> list[Finding]:
    """Raises InputError for binary masks, whose score would mean nothing."""
    sides = [image.truth for image in matched], [image.predicted for image in matched]
    names = zip(*(images.side_names(index) for index in range(len(matched))), strict=True)
    titles, findings = ("the ground truth", "the predictions"), list(images.findings)
    for title, record, own_names, surveys in zip(titles, images.records, names, sides, strict=True):
        source = record.get("source", title)
        _refuse_binary_masks(source, own_names, surveys)
        findings += _remarks(source, own_names, _with_common_splits(surveys))
    objects, predicted = (sum(each.objects for each in side) for side in sides)
    if not objects:
        findings.append(finding("no-objects", "the ground truth holds only background"))
    elif not predicted:
        findings.append(finding("no-detections", "the predictions hold only background"))
    elif not any(image.tp for image in matched):
        problem = f"none of the {predicted:,} predicted objects matches one of the {objects:,} true"
        findings.append(finding("nothing-matches", f"{problem}; are these the same images?"))
    return findings


def _refuse_binary_masks(source: str, names: Sequence[str], surveys: Sequence[Survey]) -> None:
    pieces = (each.pieces for each in surveys)
    split = [name for name, n in zip(names, pieces, strict=True) if n > MOST_PIECES_OF_AN_OBJECT]
    if split and all(each.objects <= 1 for each in surveys):
        problem = "these are binary masks, in which all regions would count as one object"
        message = f"{source}: {problem}; {LABEL_THEM}, or score the pixels with miou"
        raise InputError(about_names("not-labels", message, split))


def _with_common_splits(surveys: Sequence[Survey]) -> Sequence[Survey]:
    """A split object says little about its image, but many of them show masks of classes."""
    counted = [each for each in surveys if each.pieces]
    objects, pieces = sum(each.objects for each in counted), sum(each.pieces for each in counted)
    if pieces <= max(MOST_PIECES_ON_AVERAGE * objects, objects + FEW_SPLITS):
        return surveys
    return [
        each._replace(shares_labels=True) if each.pieces > each.objects else each
        for each in surveys
    ]


def _remarks(source: str, names: Sequence[str], surveys: Sequence[Survey]) -> Iterator[Finding]:
    for field, (code, severity, remark) in REMARKS.items():
        if own := [name for name, each in zip(names, surveys, strict=True) if getattr(each, field)]:
            yield about_names(code, f"{source}: {remark}", own, severity)
