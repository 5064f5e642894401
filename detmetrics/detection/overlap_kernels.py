"""Finding the pairs of a detection and an object that overlap enough to matter."""

from typing import NamedTuple

import numpy as np

from detmetrics.geometry.box_kernels import box_area, box_at, box_intersection, iou, union
from detmetrics.native import F64, I32, I64, Bools, F64Grid, helper, kernel

COMPARISONS_PER_CALL = 1 << 25  # a few hundredths of a second, so that Ctrl-C is heard
ROUNDING_MARGIN = 0.999


class Regions(NamedTuple):
    """One side of the comparison. With masks, boxes and pixel counts bound the IoU from above."""

    images: I32
    labels: I32
    boxes: F64Grid
    pixels: F64  # empty for plain boxes


class Objects(NamedTuple):
    """The ground truth in scope, by image and then label."""

    regions: Regions
    crowd: Bools
    rows: I32


class Pairs(NamedTuple):
    """Grouped by detection in the order of matching. Objects keep their order within a group."""

    places: I32
    detections: I32  # rows
    objects: I32  # rows
    ious: F64


@kernel
def find_pairs(
    detections: Regions,
    ranked_rows: I32,
    places: I32,
    objects: Objects,
    lowest: float,
    pairs: Pairs,
    found: I64,
) -> int:
    """List the pairs whose IoU can reach `lowest`, for places that go by image and then label.

    Returns how many places are done, and sets `found[0]` to the number of pairs.
    """
    count = comparisons = stop = 0
    first = _first_on_image(objects.regions.images, detections.images[ranked_rows[places[0]]])
    done = 0
    for place in places:
        row = ranked_rows[place]
        cell = _cell(detections, row)
        if done == 0 or first == stop or _cell(objects.regions, first) != cell:
            first, stop = _objects_in_cell(objects.regions, cell, first)
        if count + stop - first > len(pairs.ious) or comparisons > COMPARISONS_PER_CALL:
            break
        for index in range(first, stop):
            bound = _iou_bound(detections, row, objects, index, lowest)
            if bound >= lowest:
                pairs.places[count], pairs.detections[count] = place, row
                pairs.objects[count], pairs.ious[count] = objects.rows[index], bound
                count += 1
        done, comparisons = done + 1, comparisons + stop - first
    found[0] = count
    return done


@helper
def _cell(regions: Regions, index: int) -> int:
    """Image and label as one number that sorts by image first."""
    return int(np.int64(regions.images[index]) << 32 | regions.labels[index])


@helper
def _first_on_image(images: I32, image: int) -> int:
    low, high = 0, len(images)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if images[middle] < image else (low, middle)
    return low


@helper
def _objects_in_cell(objects: Regions, cell: int, first: int) -> tuple[int, int]:
    while first < len(objects.images) and _cell(objects, first) < cell:
        first += 1
    stop = first
    while stop < len(objects.images) and _cell(objects, stop) == cell:
        stop += 1
    return first, stop


@helper
def _iou_bound(detections: Regions, row: int, objects: Objects, index: int, lowest: float) -> float:
    """For boxes the IoU itself, for masks an upper bound, and -1 when plainly below `lowest`."""
    box, other = box_at(detections.boxes, row), box_at(objects.regions.boxes, index)
    shared, area, other_area = box_intersection(box, other), box_area(box), box_area(other)
    if len(detections.pixels):
        area, other_area = detections.pixels[row], objects.regions.pixels[index]
        shared = min(shared, area, other_area)
    crowd = objects.crowd[index]
    if shared < ROUNDING_MARGIN * lowest * union(shared, area, other_area, crowd):
        return -1.0
    return iou(shared, area, other_area, crowd)
