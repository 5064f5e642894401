"""Joining predictions to the ground truth's classes. What the files cannot tell is asked for."""

import itertools
from collections.abc import Sequence

import numpy as np

from detmetrics.findings import Code, InputError, Severity, excerpt, input_error, listing
from detmetrics.formats.annotations import IdColumn, RawAnnotations, join_by_id
from detmetrics.formats.class_lists import (
    ClassList,
    check_listed,
    nearby_class_list,
    read_class_list,
)
from detmetrics.formats.joining.evidence import JoinEvidence
from detmetrics.formats.joining.numberings import (
    BY_COCO_ID,
    BY_ID,
    ClassNumbering,
    distinct_numberings,
    numberings_of_catalogue,
    numberings_of_list,
    standing_numberings,
)
from detmetrics.formats.options import ReadOptions
from detmetrics.native import I32
from detmetrics.tables import Catalogue, GroundTruth
from detmetrics.util.arrays import gather, occurs
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED, Id, locate
from detmetrics.util.input_records import InputRecord
from detmetrics.util.names import AMBIGUOUS, find_classes
from detmetrics.util.options import option_name

CLASSES, FIRST_CLASS_ID = option_name("classes"), option_name("first_class_id")


def join_classes(
    found: RawAnnotations,
    truth: GroundTruth,
    options: ReadOptions,
    images_by_name: bool,
    audit: Audit,
    evidence: JoinEvidence,
) -> tuple[I32, InputRecord]:
    """Each record's index in the catalogue or UNLISTED, and how that was arrived at."""
    classes, catalogue, lenient = found.classes, truth.catalogue, options.ignore_unknown
    if len(classes.codes) == 0:
        return np.empty(0, np.int32), {}
    both_have_ids = catalogue.keyed_by == "ids" and classes.ids is not None
    told_otherwise = options.classes or options.first_class_id is not None
    if both_have_ids and not (found.numbered and told_otherwise):
        if images_by_name and found.numbered:
            return _by_likeliest_ids(classes, truth, lenient, audit, evidence)
        if _share_ids(classes, catalogue):
            return _by_id(classes, catalogue, lenient, audit, evidence), {}
        message = (
            "its categories are numbered unlike the ground truth's, so they are joined by name"
        )
        audit.add("classes-joined-by-name", message)
    if found.numbered:
        return _by_number(found, truth, options, audit, evidence)
    return _by_name(classes, catalogue.class_names, audit, lenient), {}


def _by_id(
    classes: IdColumn, catalogue: Catalogue, lenient: bool, audit: Audit, evidence: JoinEvidence
) -> I32:
    """COCO results are taken as written. An unknown id is refused if others may be wrong too."""
    ids = classes.ids or ()
    indices = join_by_id(ids, classes.codes, catalogue.class_ids, "category_id", audit)
    if not (unknown := indices == UNLISTED).any():
        return indices
    written, *others = numberings_of_catalogue(ids, catalogue)
    likely = [written, *(each for each in others if each.is_complete)]
    standing = [written] if lenient else standing_numberings([written, *others], likely, evidence)
    suspects = [
        each
        for each in standing
        if each is not written and (each.is_complete or standing[0] is not written)
    ]
    advice = "; it is left out"
    if suspects:
        advice = f". The ids look like {suspects[0].name}: {_cure(suspects[0])}"
        if standing[0] is written:
            advice += "; or if they are right, drop the results of that category"
    audit.flag(
        "unknown-category",
        unknown,
        lambda row: (
            f"has category_id {excerpt(ids[classes.codes[row]])}, "
            f"which is not in the ground truth{advice}"
        ),
        "error" if suspects else "warning",
    )
    return indices


def _cure(numbering: ClassNumbering) -> str:
    if numbering.first_class_id is None:
        return "`detmetrics check --fix` can renumber them"
    return f"pass {option_name('first_class_id', numbering.first_class_id)}"


def _by_likeliest_ids(
    classes: IdColumn, truth: GroundTruth, lenient: bool, audit: Audit, evidence: JoinEvidence
) -> tuple[I32, InputRecord]:
    """A tool that knew nothing of the image ids may count the classes in its own way too."""
    numberings = written, *_ = numberings_of_catalogue(classes.keys, truth.catalogue)
    has_objects = np.append(occurs(truth.classes, len(truth.catalogue.class_ids)), False)
    fitting = [each for each in numberings if has_objects[each.indices].all()]
    likely = [written] if lenient or has_objects[written.indices].all() else [written, *fitting]
    chosen, *rivals = standing_numberings(numberings, likely, evidence)
    if rivals:
        choices = " or ".join(each.name for each in (chosen, *rivals))
        raise _unclear(audit, f"its category ids could be {choices}; name them with {CLASSES}")
    if chosen is written:
        return _by_id(classes, truth.catalogue, lenient, audit, evidence), {}
    audit.add("read-as", f"the category ids fit the objects only as {chosen.name}")
    indices = gather(chosen.indices, classes.codes)
    problem = "is of a class that the ground truth lacks; it is left out"
    audit.flag("unknown-category", indices == UNLISTED, problem, "warning")
    return indices, {"class_numbers": f"as {chosen.name}"}


def _by_number(
    found: RawAnnotations,
    truth: GroundTruth,
    options: ReadOptions,
    audit: Audit,
    evidence: JoinEvidence,
) -> tuple[I32, InputRecord]:
    classes, catalogue, lenient = found.classes, truth.catalogue, options.ignore_unknown
    numbers, are_ids = [int(key) for key in classes.keys], classes.ids is not None
    numberings = distinct_numberings(
        [
            ClassNumbering(name, find_classes(*_in_common(keys, own, catalogue)), first, keys, own)
            for class_list in _class_lists(found, truth, options, audit)
            for name, first, keys, own in numberings_of_list(
                numbers, class_list, are_ids, options.first_class_id
            )
        ]
    )
    chosen, *rivals = standing_numberings(numberings, likely := _likely(numberings), evidence)
    if not (chosen.is_complete or rivals or lenient):  # so it may fit by chance
        rivals = [each for each in likely if each.is_complete]
    if rivals:
        raise _unclear(audit, _question([chosen, *rivals], sorted(numbers)))
    record: InputRecord = {"class_numbers": chosen.name}
    if are_ids and options.first_class_id is None and 0 not in numbers:
        audit.add("read-as", f"the category ids are {chosen.name.replace('by', 'read by')}")
    if own := chosen.class_list:
        record["class_names"] = own.source
        if not lenient:
            advice = f"{CLASSES}, which for COCO's own ids is coco91 or a COCO file"
            check_listed(IdColumn(chosen.keys, classes.codes), own.names, own.source, advice, audit)
        if not options.classes and own.names != _own_names(catalogue):
            audit.add("read-as", f"the class numbers take their names from {own.source}")
    keys, listed = _in_common(chosen.keys, own, catalogue)
    return _by_name(IdColumn(keys, classes.codes), listed, audit, lenient), record


def _class_lists(
    found: RawAnnotations, truth: GroundTruth, options: ReadOptions, audit: Audit
) -> list[ClassList | None]:
    """Those that may name the predictions' numbers. None stands for numbers without names."""
    catalogue, source = truth.catalogue, truth.record.get("class_names", "the ground truth")
    if options.classes:
        given = read_class_list(options.classes)
        return [given, given.without_parent()] if given.starts_with_parent else [given]
    nearby = nearby_class_list(found.folder, "classes")
    if catalogue.keyed_by == "bare numbers":
        return [nearby]
    lists: list[ClassList | None] = [nearby] if nearby else []
    if catalogue.keyed_by == "listed numbers":
        return [ClassList(source, _own_names(catalogue)), *lists]
    if not lists and catalogue.keyed_by == "ids" and options.first_class_id is not None:
        return [ClassList(source, dict(enumerate(catalogue.class_names)))]
    if not lists:
        problem = f"its classes are numbers, not names such as {listing(catalogue.class_names)}"
        kinds = "a file with a name on each line, data.yaml, a COCO file, coco80 or coco91"
        raise _unclear(audit, f"{problem}; name the numbers with {CLASSES}: {kinds}")
    return lists


def _own_names(catalogue: Catalogue) -> dict[Id, str]:
    return dict(zip(catalogue.class_ids, catalogue.class_names, strict=True))


def _in_common(
    keys: Sequence[Id], class_list: ClassList | None, catalogue: Catalogue
) -> tuple[Sequence[Id], Sequence[Id]]:
    """Both sides' classes as names; as numbers if they share a list, where names may repeat."""
    if (
        not class_list
        or catalogue.keyed_by == "bare numbers"
        or class_list.names == _own_names(catalogue)
    ):
        return keys, catalogue.class_ids
    return [class_list.names.get(key, f"number {key}") for key in keys], catalogue.class_names


def _likely(numberings: list[ClassNumbering]) -> list[ClassNumbering]:
    """Those under which every number is a class, and some of those are the ground truth's."""
    complete = [
        each for each in numberings if each.is_complete and (each.indices != UNLISTED).any()
    ]
    if complete and complete[0].name == BY_ID:
        return complete[:1]
    # COCO's ids are for COCO's classes.
    likely = [
        each
        for each in complete
        if each.name != BY_COCO_ID or (each.class_list and each.class_list.names.get(0) == "person")
    ]
    return likely or [max(numberings, key=lambda each: np.count_nonzero(each.indices != UNLISTED))]


def _question(rivals: list[ClassNumbering], numbers: list[int]) -> str:
    sources = list(dict.fromkeys(each.class_list.source for each in rivals if each.class_list))
    if len(sources) > 1:
        problem = f"its class numbers could be those of {' or of '.join(sources)}"
        return f"{problem}; list their names with {CLASSES}"
    advice = f"say where they start with {FIRST_CLASS_ID}"
    if any(each.name == BY_COCO_ID for each in rivals):
        advice += f", or for COCO's ids give coco91 as {CLASSES}"
    choices = " or ".join(each.name for each in rivals)
    return f"its category ids, {listing(numbers)}, could be {choices}; {advice}"


def _share_ids(classes: IdColumn, catalogue: Catalogue) -> bool:
    return not classes.has_names or not classes.disagree(
        find_classes(classes.keys, catalogue.class_names),
        locate(classes.ids or (), catalogue.class_ids).indices,
    )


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
