"""Joining predictions to the ground truth's classes. What the files cannot tell is asked for."""

import itertools
from collections.abc import Sequence

import numpy as np

from detmetrics.arrays import gather
from detmetrics.findings import Audit, InputError, Severity, excerpt, listing, refusal
from detmetrics.formats.class_lists import check_listed, nearby_class_list, read_class_list
from detmetrics.formats.ids import UNLISTED, join_by_id, locate
from detmetrics.formats.names import AMBIGUOUS, find_classes
from detmetrics.formats.numberings import other_numberings
from detmetrics.formats.options import Reading, spelled
from detmetrics.formats.subjects import Mentions, Subjects
from detmetrics.native import I32
from detmetrics.tables import Catalogue, GroundTruth, Id

CLASSES = spelled("classes")


def join_classes(
    found: Subjects, truth: GroundTruth, options: Reading, images_by_name: bool, audit: Audit
) -> I32:
    """Each record's index in the catalogue, or UNLISTED."""
    classes, catalogue, lenient = found.classes, truth.catalogue, options.ignore_unknown
    if len(classes.codes) == 0:
        return np.empty(0, np.int32)
    both_have_ids = catalogue.keyed_by == "ids" and classes.ids is not None
    told_otherwise = options.classes or options.first_class_id is not None
    if both_have_ids and not (found.numbered and told_otherwise):
        if _share_ids(classes, catalogue):
            if images_by_name and not classes.has_names and not lenient:
                _check_unshifted(classes.keys, truth, audit)
            return _by_id(classes, catalogue, audit, lenient)
        message = (
            "its categories are numbered unlike the ground truth's, so they are joined by name"
        )
        audit.add("classes-joined-by-name", "warning", message)
    if found.numbered:
        return _by_number(found, catalogue, options, audit)
    return _by_name(classes, catalogue.class_names, audit, lenient)


def _share_ids(classes: Mentions, catalogue: Catalogue) -> bool:
    return not classes.has_names or not classes.disagree(
        find_classes(classes.keys, catalogue.class_names),
        locate(classes.ids or (), catalogue.class_ids).indices,
    )


def _by_id(classes: Mentions, catalogue: Catalogue, audit: Audit, lenient: bool) -> I32:
    ids = classes.ids or ()
    indices = join_by_id(ids, classes.codes, catalogue.class_ids, "category_id", audit)
    if (unknown := indices == UNLISTED).any():
        fitting = (name for name, own in other_numberings(ids, catalogue) if UNLISTED not in own)
        numbering = None if lenient else next(fitting, None)
        advice = (
            f". The ids look like {numbering}: name them with {CLASSES}, or if they "
            f"are right pass {spelled('ignore_unknown')}"
        )
        audit.flag(
            "unknown-category",
            "error" if numbering else "warning",
            unknown,
            lambda row: (
                f"has category_id {excerpt(ids[classes.codes[row]])}, which is not in the ground "
                f"truth{advice if numbering else '; it is left out'}"
            ),
        )
    return indices


def _check_unshifted(ids: Sequence[Id], truth: GroundTruth, audit: Audit) -> None:
    """A tool that knew nothing of the image ids may count the classes in its own way too."""
    in_use = np.unique(truth.classes[truth.classes != UNLISTED]).tolist()
    with_objects = {truth.catalogue.class_ids[index] for index in in_use}
    for shift in (0, 1, -1):
        if all(isinstance(id_, int) and id_ + shift in with_objects for id_ in ids):
            if shift == 0:
                return
            problem = f"fit the classes that have objects only when shifted by {shift}"
            raise _unclear(audit, f"its category ids {problem}; name them with {CLASSES}")


def _by_number(found: Subjects, catalogue: Catalogue, options: Reading, audit: Audit) -> I32:
    classes, lenient = found.classes, options.ignore_unknown
    numbered = catalogue.keyed_by in ("listed numbers", "bare numbers")
    given = read_class_list(options.classes) if options.classes else None
    own = given or nearby_class_list(found.folder, "classes")
    if not own and not numbered:
        problem = f"its classes are numbers, not names such as {listing(catalogue.class_names)}"
        lists = "a file with a name on each line, data.yaml, or a COCO file"
        raise _unclear(audit, f"{problem}; name the numbers with {CLASSES}: {lists}")
    if own and own.names_by_id and classes.ids is not None:
        named = _named(classes, own.names_by_id, own.source, audit, lenient)
        return _by_name(named, catalogue.class_names, audit, lenient)

    pairs = zip(catalogue.class_ids, catalogue.class_names, strict=True)
    their_names = dict(pairs) if catalogue.keyed_by == "listed numbers" else {}
    names, source = (own.names, own.source) if own else (their_names, "the ground truth")
    classes = _from_zero(classes, len(names), options.first_class_id, audit)
    named = _named(classes, names, source, audit, lenient) if names else classes
    if numbered and their_names in (names, {}):
        return _by_name(classes, catalogue.class_ids, audit, lenient)  # names may repeat
    if not given:
        audit.add("read-as", "note", f"the class numbers take their names from {source}")
    return _by_name(named, catalogue.class_names, audit, lenient)


def _from_zero(classes: Mentions, count: int, first: int | None, audit: Audit) -> Mentions:
    """Text files count their classes from 0, but Ultralytics' category_id has also begun at 1."""
    numbers = [int(key) for key in classes.keys]
    if first is None and classes.ids is not None and 0 not in numbers:
        if not 0 < count <= max(numbers):
            raise _unclear(
                audit,
                f"its category ids, {listing(sorted(numbers))}, could count from 0 or from 1; say "
                f"which with {spelled('first_class_id')}",
            )
        first = int(max(numbers) == count)
        audit.add("read-as", "note", f"the category ids count from {first}")
    return Mentions([number - (first or 0) for number in numbers], classes.codes)


def _named(
    classes: Mentions, names: dict[Id, str], source: str, audit: Audit, lenient: bool
) -> Mentions:
    if not lenient:
        advice = f"{CLASSES}, which for COCO's own ids is a COCO file, or see " + spelled(
            "first_class_id"
        )
        check_listed(classes, names, source, advice, audit)
    return Mentions([names.get(key, f"number {key}") for key in classes.keys], classes.codes)


def _by_name(classes: Mentions, listed: Sequence[Id], audit: Audit, lenient: bool) -> I32:
    by_key = find_classes(classes.keys, listed)

    def flag(code: str, severity: Severity, outcome: int, problem: str) -> None:
        if len(names := list(itertools.compress(classes.keys, by_key == outcome))) > 1:
            problem = f" (one of {listing(names)}){problem}"
        if names:
            audit.flag(
                code,
                severity,
                (by_key == outcome)[classes.codes],
                lambda row: f"is of class {excerpt(classes.key_of(row))}{problem}",
            )

    flag("unclear-classes", "error", AMBIGUOUS, ", a name that the ground truth has twice")
    if lenient or (by_key != UNLISTED).any() or not listed:
        problem = ", which the ground truth lacks; it is left out"
        flag("unknown-category", "warning", UNLISTED, problem)
    else:
        problem = (
            f", and no predicted class is in the ground truth, which has {listing(listed)}; "
            f"class numbers take their names from {CLASSES}"
        )
        flag("unknown-category", "error", UNLISTED, problem)
    audit.stop_on_errors()
    return gather(by_key, classes.codes)


def _unclear(audit: Audit, problem: str) -> InputError:
    return refusal("unclear-classes", f"{audit.source}: {problem}")
