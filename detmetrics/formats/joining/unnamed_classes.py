"""Classes for records that have nothing headed as their class. The other side tells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detmetrics.findings import InputError, input_error, listing
from detmetrics.formats.annotations import IdColumn, RawAnnotations
from detmetrics.formats.csv_tables import CLASS_HEADINGS, plain_heading
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.util.arrays import distinct
from detmetrics.util.ids import Id
from detmetrics.util.names import find_classes


def labels_with_classes(labels: ParsedShapes, found: RawAnnotations) -> ParsedShapes:
    theirs = found.class_choices if isinstance(found, ParsedShapes) else None
    if labels.class_choices is None or theirs is None:
        return with_classes(labels, found.classes.keys)
    shared = [
        key for key, own in labels.class_choices.items() if key in theirs and len(own.keys) > 1
    ]
    if not shared:
        return with_classes(labels, [], agree=True)
    # A column such as a camera's name is the same for all the boxes of an image.
    if len(shared) > 1 or not _varies_within_images(labels, labels.class_choices[shared[0]]):
        raise _unclear(labels, shared)
    return _chosen(labels, shared[0])


def with_classes(
    shapes: ParsedShapes, theirs: Sequence[Id], *, agree: bool = False
) -> ParsedShapes:
    """`theirs` are the classes that the other side uses. The two `agree` if neither has any."""
    if (choices := shapes.class_choices) is None or len(shapes.boxes) == 0:
        return shapes
    named = [key for key, own in choices.items() if isinstance(own.keys[0], str)]
    sharing = [key for key, own in choices.items() if (find_classes(own.keys, theirs) >= 0).any()]
    are_numbers = all(isinstance(key, int) for key in theirs)
    varying = [key for key, own in choices.items() if len(own.keys) > 1]
    if are_numbers and len(theirs) != 1:
        sharing = [key for key in named if key in varying] or sharing
    if len(sharing) == 1 and (sharing[0] in named or len(theirs) > 1):
        return _chosen(shapes, sharing[0])
    # VIA's "name" may be an object's own, so there even a heading comes second.
    headed = [key for key in choices if plain_heading(key) in CLASS_HEADINGS]
    if len(headed) == 1 and (not sharing or headed[0] in sharing):
        return _chosen(shapes, headed[0])
    if not theirs and len(named) == 1 and _varies_within_images(shapes, choices[named[0]]):
        return _chosen(shapes, named[0])
    # What differs among the boxes of an image may be a class by another name.
    suspects = [
        key
        for key in varying
        if are_numbers or len(shapes.scores) or _varies_within_images(shapes, choices[key])
    ]
    if len(theirs) > 1 or (theirs and (suspects or len(sharing) > 1)):
        raise _unclear(shapes, sharing or varying or named, theirs)
    unasked = [] if theirs or agree else suspects
    if unasked := [key for key in unasked if _varies_within_images(shapes, choices[key])]:
        raise _unclear(shapes, unasked)
    keys = list(theirs) or shapes.classes.keys
    return replace(shapes, classes=IdColumn(keys, shapes.classes.codes), class_choices=None)


def _chosen(shapes: ParsedShapes, heading: str) -> ParsedShapes:
    classes, audit = (shapes.class_choices or {})[heading], shapes.audit()
    lacking = np.array([key == "" for key in classes.keys])[classes.codes]
    audit.flag("missing-field", lacking, f"has no {heading!r}, which is the class")
    audit.stop_on_errors()
    return shapes.with_class_column(heading, classes)


def _varies_within_images(shapes: ParsedShapes, column: IdColumn) -> bool:
    images = shapes.images.codes
    return len(np.unique(np.column_stack([images, column.codes]), axis=0)) > len(distinct(images))


def _unclear(shapes: ParsedShapes, headings: list[str], theirs: Sequence[Id] = ()) -> InputError:
    problem = "nothing in it is headed as the class"
    problem += f", and the other side has {listing(theirs)}" if theirs else ""
    advice = 'add a column or attribute "class"'
    if headings:
        advice = f'if it is among {listing(headings)}, rename that to "class"; else {advice}'
    return input_error("unclear-columns", f"{shapes.source}: {problem}; {advice}")
