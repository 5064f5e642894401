"""Why a detection is no true positive, by the rules of TIDE (Bolya et al., ECCV 2020)."""

from typing import NamedTuple

from detmetrics.detection.overlap_kernels import Pairs
from detmetrics.native import F64, I32, I64, helper, kernel

CLASS, LOCALISATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(6)
NO_OBJECT = -1


class ErrorKinds(NamedTuple):
    """By detection."""

    kinds: I32
    objects: I32  # the one that the error is about


@kernel
def classify_errors(
    pairs: Pairs, labels: I32, object_labels: I32, iou: float, background: float, errors: ErrorKinds
) -> None:
    """Judge each detection by the nearest object of its own class, and that of any other."""
    pair = 0
    while pair < len(pairs.ious):
        row, own_iou, other_iou = pairs.detections[pair], 0.0, 0.0
        own = other = NO_OBJECT
        while pair < len(pairs.ious) and pairs.detections[pair] == row:
            if object_labels[pairs.objects[pair]] == labels[row]:
                if pairs.ious[pair] > own_iou:
                    own, own_iou = pairs.objects[pair], pairs.ious[pair]
            elif pairs.ious[pair] > other_iou:
                other, other_iou = pairs.objects[pair], pairs.ious[pair]
            pair += 1
        kind = _kind(own_iou, other_iou, iou, background)
        if kind != BACKGROUND:
            errors.kinds[row] = kind
            errors.objects[row] = other if kind == CLASS or kind == BOTH else own


@helper
def _kind(own_iou: float, other_iou: float, iou: float, background: float) -> int:
    if background <= own_iou <= iou:
        return LOCALISATION
    if other_iou >= iou:
        return CLASS
    if own_iou >= iou:
        return DUPLICATE
    return BOTH if other_iou > background else BACKGROUND


@kernel
def find_ranks(
    label_starts: I64, rows: I32, scores: F64, order: I32, newcomers: I32, labels: I32, ranks: I32
) -> None:
    """The rank before which each newcomer would stand among the detections of a label.

    `order` settles equal scores.
    """
    for index, newcomer in enumerate(newcomers):
        low, high = label_starts[labels[index]], label_starts[labels[index] + 1]
        while low < high:
            middle = (low + high) // 2
            lead = scores[rows[middle]] - scores[newcomer]
            if lead > 0 or (lead == 0 and order[rows[middle]] <= order[newcomer]):
                low = middle + 1
            else:
                high = middle
        ranks[index] = low
