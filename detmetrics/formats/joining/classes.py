"""Joining predictions to the ground truth's classes. What the files cannot tell is asked for."""

import itertools
from collections.abc import Sequence

import numpy as np

from detmetrics.findings import Code, InputError, Severity, excerpt, input_error, listing
from detmetrics.formats.annotations import IdColumn, RawAnnotations, join_by_id
from detmetrics.formats.class_lists import check_listed, nearby_class_list, read_class_list
from detmetrics.formats.joining.numberings import other_numberings
from detmetrics.formats.options import ReadOptions
from detmetrics.native import I32
from detmetrics.tables import Catalogue, GroundTruth
from detmetrics.util.arrays import gather
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED, Id, locate
from detmetrics.util.names import AMBIGUOUS, find_classes
from detmetrics.util.options import option_name

CLASSES = option_name("classes")


def join_classes(
    found: RawAnnotations,
    truth: GroundTruth,
    options: ReadOptions,
    images_by_name: bool,
    audit: Audit,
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
        audit.add("classes-joined-by-name", message)
    if found.numbered:
        return _by_number(found, catalogue, options, audit)
    return _by_name(classes, catalogue.class_names, audit, lenient)


def _share_ids(classes: IdColumn, catalogue: Catalogue) -> bool:
    return not classes.has_names or not classes.disagree(
        find_classes(classes.keys, catalogue.class_names),
        locate(classes.ids or (), catalogue.class_ids).indices,
    )


def _by_id(classes: IdColumn, catalogue: Catalogue, audit: Audit, lenient: bool) -> I32:
    ids = classes.ids or ()
    indices = join_by_id(ids, classes.codes, catalogue.class_ids, "category_id", audit)
    if (unknown := indices == UNLISTED).any():
        fitting = (name for name, own in other_numberings(ids, catalogue) if UNLISTED not in own)
        numbering = None if lenient else next(fitting, None)
        advice = (
            f". The ids look like {numbering}: name them with {CLASSES}, or if they "
            f"are right pass {option_name('ignore_unknown')}"
        )
        audit.flag(
            "unknown-category",
            unknown,
            lambda row: (
                f"has category_id {excerpt(ids[classes.codes[row]])}, which is not in the ground "
                f"truth{advice if numbering else '; it is left out'}"
            ),
            "error" if numbering else "warning",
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


def _by_number(
    found: RawAnnotations, catalogue: Catalogue, options: ReadOptions, audit: Audit
) -> I32:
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
        audit.add("read-as", f"the class numbers take their names from {source}")
    return _by_name(named, catalogue.class_names, audit, lenient)


def _from_zero(classes: IdColumn, count: int, first: int | None, audit: Audit) -> IdColumn:
    """Text files count their classes from 0, but Ultralytics' category_id has also begun at 1."""
    numbers = [int(key) for key in classes.keys]
    if first is None and classes.ids is not None and 0 not in numbers:
        if not 0 < count <= max(numbers):
            problem = f"its category ids, {listing(sorted(numbers))}, could count from 0 or from 1"
            raise _unclear(audit, f"{problem}; say which with {option_name('first_class_id')}")
        first = int(max(numbers) == count)
        audit.add("read-as", f"the category ids count from {first}")
    return IdColumn([number - (first or 0) for number in numbers], classes.codes)


def _named(
    classes: IdColumn, names: dict[Id, str], source: str, audit: Audit, lenient: bool
) -> IdColumn:
    if not lenient:
        advice = f"{CLASSES}, which for COCO's own ids is a COCO file, or see "
        advice += option_name("first_class_id")
        check_listed(classes, names, source, advice, audit)
    return IdColumn([names.get(key, f"number {key}") for key in classes.keys], classes.codes)


def _by_name(classes: IdColumn, listed: Sequence[Id], audit: Audit, lenient: bool) -> I32:
    by_key = find_classes(classes.keys, listed)

    def flag(code: Code, severity: Severity, outcome: int, problem: str) -> None:
        if len(names := list(itertools.compress(classes.keys, by_key == outcome))) > 1:
            problem = f" (one of {listing(names)}){problem}"
        if names:
            rows, key_of = (by_key == outcome)[classes.codes], classes.key_of
            audit.flag(code, rows, lambda n: f"is of class {excerpt(key_of(n))}{problem}", severity)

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
    return input_error("unclear-classes", f"{audit.source}: {problem}")
