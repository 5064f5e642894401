"""What we have to say about the input: findings beside a result, or the reason for having none."""

import reprlib
import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

Severity = Literal["error", "warning", "note"]
MOST_EXAMPLES = 5
OUR_FRAMES = ("detmetrics.", "contextlib")  # the second wraps some of our functions

# The registry of codes, by their usual severity. docs/findings.md gives each one's cause and cure.
ErrorCode = Literal[
    "ambiguous-image", "bad-area", "bad-class-list", "bad-id", "bad-mask-size", "bad-option",
    "bad-polygon", "bad-record", "bad-rle", "below-limit", "box-too-large", "broken-json",
    "broken-xml", "byte-order-mark", "gzip-upload", "images-renumbered", "label-out-of-range",
    "mask-not-a-string", "mask-too-large", "missing-extra", "missing-field", "missing-image-size",
    "missing-prediction",
    "negative-size", "no-metadata", "no-scores", "not-a-list", "not-coco", "not-comparable",
    "not-finite", "not-labels", "not-lvis", "out-of-memory", "palettes-differ", "repeated-id",
    "segment-mismatch", "several-models", "too-large", "unclear-boxes", "unclear-classes",
    "unclear-columns", "unclear-split", "unknown-category", "unknown-colour", "unknown-format",
    "unknown-image", "unreadable", "unsupported-shape", "unwritable", "worse-than-baseline",
    "wrong-keypoint-count", "wrong-mask-size", "wrong-type", "zip-layout",
]  # fmt: skip
WarningCode = Literal[
    "already-cut", "annotation-id-zero", "area-mismatch", "blended-labels", "box-as-mask",
    "box-outside-image", "boxes-centred", "boxes-normalised", "boxes-resized", "boxes-swapped",
    "boxes-xyxy", "cap-cuts-objects", "classes-joined-by-name", "classes-merged",
    "classes-renumbered", "classes-without-detections", "constant-scores", "crossed-sides",
    "degenerate-box", "duplicate-annotation-id", "duplicate-category-id", "duplicate-image-id",
    "duplicate-objects", "duplicate-results", "federated-labels", "goal-not-met", "ids-or-stems",
    "ignore-flag-unused", "images-shifted", "images-without-detections", "images-without-labels",
    "keypoints-normalised", "labels-differ", "labels-in-predictions", "labels-shifted",
    "labels-without-image", "many-crowds", "masks-transposed", "missing-area", "no-detections",
    "no-keypoints", "no-objects", "nothing-matches", "odd-polygon", "predicted-void",
    "pycocotools-needs-field", "quoted-id", "repeated-images", "self-intersecting-polygon",
    "several-annotations", "short-polygon", "unclear-scores", "unlabelled-task",
    "unlisted-category", "unlisted-image", "upload-name", "void-scored", "white-ignored",
    "zero-areas",
]  # fmt: skip
NoteCode = Literal[
    "cap-of-ap", "differs-from-reference", "difficult-counted", "few-images", "image-not-shown",
    "narrow-interval", "no-image-sizes", "not-checked", "not-probabilities", "other-protocol",
    "read-as", "score-cut", "sized-by-box", "undefined-score",
]  # fmt: skip
Code = ErrorCode | WarningCode | NoteCode
SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(get_args(ErrorCode), "error"),
    **dict.fromkeys(get_args(WarningCode), "warning"),
    **dict.fromkeys(get_args(NoteCode), "note"),
}


@dataclass(frozen=True)
class Finding:
    """One kind of problem, however many records have it.

    Attributes:
        code: A stable name, such as "boxes-xyxy".
        severity: An "error" leaves no result, a "warning" can change a number, a "note" explains.
        message: It names the file and the first record.
        count, examples: How many records have it, and up to five of them.

    >>> detmetrics.check("data/results_xyxy.json", "data/gt.json")[0].code
    'boxes-xyxy'
    """

    code: Code
    severity: Severity
    message: str
    count: int = 1
    examples: tuple[str, ...] = ()


class InputError(ValueError):
    """The input was refused. `findings` holds each reason.

    >>> detmetrics.evaluate("absent.json", [])
    Traceback (most recent call last):
    detmetrics.findings.InputError: absent.json: cannot be read: No such file or directory
    """

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(finding.message for finding in self.findings)


class OptionError(InputError):
    """An option is unknown, or has a value that makes no sense. `findings` says which.

    >>> detmetrics.evaluate("data/gt.json", [], max_det=300)
    Traceback (most recent call last):
    detmetrics.findings.OptionError: there is no option 'max_det'; did you mean max_dets?
    """


class InputWarning(UserWarning):
    """The input was scored, but something in it can change a number. To refuse such input:

    >>> warnings.simplefilter("error", InputWarning)
    """


def warn_of(findings: Iterable[Finding]) -> None:
    """One Python warning, at the user's own call, for all that can change a number."""
    if messages := [each.message for each in findings if each.severity == "warning"]:
        frame, level = sys._getframe(), 1  # noqa: SLF001
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(OUR_FRAMES):
            frame, level = frame.f_back, level + 1
        warnings.warn("\n".join(messages), InputWarning, stacklevel=level)


def finding(code: Code, message: str, count: int = 1, severity: Severity | None = None) -> Finding:
    """By default of the code's usual severity."""
    return Finding(code, severity or SEVERITIES[code], message, count)


def input_error(code: Code, message: str) -> InputError:
    return InputError(Finding(code, "error", message))


def about_names(
    code: Code, message: str, names: Sequence[Any], severity: Severity | None = None
) -> Finding:
    """A finding about images or classes, which ends by listing them."""
    message, examples = f"{message}: {listing(names)}", tuple(map(str, names[:MOST_EXAMPLES]))
    return Finding(code, severity or SEVERITIES[code], message, len(names), examples)


def bad_option(message: str) -> OptionError:
    return OptionError(Finding("bad-option", "error", message))


_excerpts = reprlib.Repr()
_excerpts.maxlevel = 2
_excerpts.maxstring = _excerpts.maxother = 80


def excerpt(value: Any) -> str:
    """A user's value, short and with control characters escaped, for a message."""
    return _excerpts.repr(value)


def listing(values: Sequence[Any]) -> str:
    shown = map(excerpt, values[:MOST_EXAMPLES])
    hidden = len(values) - MOST_EXAMPLES
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden > 0 else "")
