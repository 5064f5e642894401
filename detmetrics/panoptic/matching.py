"""Matching panoptic segments. They do not overlap, so any IoU above one half is a match."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from detmetrics.findings import Finding, about_names, input_error
from detmetrics.native import F64, I64, Bools, F64Grid, I64Grid
from detmetrics.semantic.counting import wrong_size
from detmetrics.semantic.pairs import PairCounter, summed
from detmetrics.tables import SEGMENT_ID_BITS, LabelMap, Segments
from detmetrics.util import threads
from detmetrics.util.arrays import distinct
from detmetrics.util.audit import Audit
from detmetrics.util.colours import COLOUR, palette_entries, without_index

Reader = Callable[[str], LabelMap]
MOST_IMAGES_PER_TASK = 64
ON_VOID, NOT_LISTED = -1, -2  # in place of a segment's row


class SegmentMatches(NamedTuple):
    """By segment. Each task fills in those of its own images."""

    true_areas: F64
    areas: F64
    ious: F64  # of a true segment with its match, or 0
    false_positive: Bools


def match_segments(
    truth: Segments, predicted: Segments, class_count: int, read: Reader
) -> tuple[F64Grid, list[Finding]]:
    """By class: the sum of the matches' IoUs, and the counts of TP, FP and FN."""
    true_count, count = len(truth.ids), len(predicted.ids)
    true_areas, ious = np.zeros((2, true_count))
    outcome = SegmentMatches(true_areas, np.zeros(count), ious, np.zeros(count, bool))
    tasks = threads.batches(len(truth.paths), MOST_IMAGES_PER_TASK)
    match = partial(_match, truth, predicted, read=read, outcome=outcome)
    strays = threads.run("reading label maps", match, tasks)

    audit = Audit(predicted.source, predicted.name)
    audit.flag("segment-mismatch", outcome.areas == 0, "is not in its PNG file")
    audit.stop_on_errors()
    audit = Audit(truth.source, truth.name)
    audit.flag(
        "segment-mismatch",
        (np.abs(truth.stated_areas - outcome.true_areas) > 0) | (outcome.true_areas == 0),
        lambda row: (
            f"covers {outcome.true_areas[row]:,.0f} pixels in its PNG file. That area is used, "
            'whereas panopticapi trusts the "area" field'
        ),
        "warning",
    )
    if paths := [path for own in strays for path in own]:
        message = f"{truth.source}: files with segments that it does not list, and so cannot match"
        audit.findings.append(about_names("segment-mismatch", message, paths, "warning"))
    found = outcome.ious > 0
    totals = [
        np.bincount(truth.classes, outcome.ious, class_count),
        np.bincount(truth.classes, found, class_count),
        np.bincount(predicted.classes, outcome.false_positive, class_count),
        np.bincount(truth.classes, ~found & ~truth.crowd, class_count),
    ]
    return np.array(totals), audit.findings


def _match(
    truth: Segments, predicted: Segments, images: range, read: Reader, outcome: SegmentMatches
) -> list[str]:
    """Returns the ground-truth files that have unlisted segments."""
    counter = PairCounter()
    counted = [_count(counter, read, truth.paths[n], predicted.paths[n]) for n in images]
    owners = np.array(images).repeat(list(map(len, counted)))
    true_ids, ids, pixels = np.concatenate(counted).T
    true_part, true_rows = _rows(truth, images, owners, true_ids)
    part, rows = _rows(predicted, images, owners, ids)
    if NOT_LISTED in rows:
        at = (rows == NOT_LISTED).argmax()
        problem = (
            f"it has a segment with id {ids[at] % COLOUR}, which {predicted.source} does not list"
        )
        raise input_error("segment-mismatch", f"{predicted.paths[owners[at]]}: {problem}")
    true_areas, areas = outcome.true_areas[true_part], outcome.areas[part]
    np.add.at(true_areas, true_rows[true_rows >= 0], pixels[true_rows >= 0])
    np.add.at(areas, rows[rows >= 0], pixels[rows >= 0])
    on_void = (true_rows == ON_VOID) & (rows >= 0)
    void = np.bincount(rows[on_void], pixels[on_void], len(areas))

    both = np.flatnonzero((true_rows >= 0) & (rows >= 0))
    both = both[truth.classes[true_part][true_rows[both]] == predicted.classes[part][rows[both]]]
    objects, segments, shared = true_rows[both], rows[both], pixels[both]
    ious = shared / (true_areas[objects] + areas[segments] - shared - void[segments])
    matches = (ious > 0.5) & ~truth.crowd[true_part][objects]
    outcome.ious[true_part][objects[matches]] = ious[matches]

    # A segment that lies mostly on void, or on the crowd of its class, is no false positive.
    on_crowd = _last_crowds(truth, true_part)[objects]
    ignored = void + np.bincount(segments[on_crowd], shared[on_crowd], len(areas))
    outcome.false_positive[part] = 2 * ignored <= areas
    outcome.false_positive[part][segments[matches]] = False
    return [truth.paths[image] for image in distinct(owners[true_rows == NOT_LISTED])]


def _count(counter: PairCounter, read: Reader, true_path: str, path: str) -> I64Grid:
    threads.stop_if_abandoned()
    truth, predicted = read(true_path), read(path)
    if truth.shape != predicted.shape:
        raise wrong_size(truth, predicted, path, "save it at that size")
    rows = counter.count(truth, predicted, path)
    if truth.palette is None and predicted.palette is None:
        return rows
    for side, palette in enumerate((truth.palette, predicted.palette)):
        if palette is not None:  # the format's ids are colours, however they are stored
            rows[:, side] = without_index(palette_entries(palette)[rows[:, side]])
    return summed([rows], path)


def _rows(segments: Segments, images: range, owners: I64, values: I64) -> tuple[slice, I64]:
    """These images' part of the segments, and each value's row in it, or ON_VOID or NOT_LISTED."""
    starts = segments.starts[images.start : images.stop + 1]
    part, ids = slice(starts[0], starts[-1]), values % COLOUR
    own_images = np.array(images).repeat(np.diff(starts))
    keys = np.append(own_images << SEGMENT_ID_BITS | segments.ids[part], COLOUR)
    order, wanted = keys.argsort(), owners << SEGMENT_ID_BITS | ids % (1 << SEGMENT_ID_BITS)
    rows = order[keys.searchsorted(wanted, sorter=order)]
    listed = (keys[rows] == wanted) & (ids >> SEGMENT_ID_BITS == 0)
    return part, np.where(ids == 0, ON_VOID, np.where(listed, rows, NOT_LISTED))


def _last_crowds(truth: Segments, part: slice) -> Bools:
    """As in panopticapi, only the last crowd of an image and class lets anything be ignored."""
    crowds = np.flatnonzero(truth.crowd[part])
    images = truth.starts.searchsorted(part.start + crowds, "right")
    cells = zip(images.tolist(), truth.classes[part][crowds].tolist(), strict=True)
    last = dict(zip(cells, crowds, strict=True))
    chosen = np.zeros(part.stop - part.start, bool)
    chosen[list(last.values())] = True
    return chosen
