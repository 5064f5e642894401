"""RLE strings against a plain decoder, and polygons against pycocotools."""

import itertools
import math

import numpy as np
from pycocotools import mask as rle

from detmetrics.formats.coco.inputs import from_dicts
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import bits
from detmetrics.formats.coco.regions import CocoRegions
from detmetrics.geometry.masks import mask_ious
from detmetrics.geometry.rle import masks_of_polygons, masks_of_strings, pixels_of
from detmetrics.geometry.terms import Terms
from detmetrics.util.audit import Audit
from tests.fuzz.tools import must_accept, mutated

PIECES = [bytes([byte]) for byte in b"01?@NOP_`no/p\\\0\xff"]
SMALL_IMAGE = 10_000  # pixels; larger masks are compared as runs only
ODD_COORDINATES = [math.nan, math.inf, -1e300, 1_000_000.1, -0.0, 5e-324, -0.1, -0.5, 0.5, 0.49999]


def string_of_runs(rng, runs, padding=0.02):
    """Some numbers get needless groups, which COCO's own reader accepts."""
    groups = []
    for index, run in enumerate(runs):
        number = run - runs[index - 2] if index > 2 else run
        while not -16 <= number < 16 or rng.random() < padding:
            groups.append(number % 32 + 32)
            number //= 32
        groups.append(number % 32)
    return bytes(48 + group for group in groups)


def runs_of_string(string, pixels):
    """None if the string is unsound. On those, pycocotools reads and writes out of bounds."""
    runs, groups = [], []
    for character in string:
        groups.append(character - 48)
        if not 0 <= groups[-1] < 64 or len(groups) > 7:
            return None
        if groups[-1] < 32:
            number = sum(group % 32 * 32**place for place, group in enumerate(groups))
            number -= 32 ** len(groups) * (groups[-1] >= 16)
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            groups = []
    return runs if not groups and sum(runs) == pixels and min(runs) >= 0 else None


def random_runs(rng, pixels):
    cuts = sorted(rng.randint(0, pixels) for _ in range(rng.choice([0, 1, 2, 5, 9, 20, 60])))
    return [stop - start for start, stop in itertools.pairwise([0, *cuts, pixels])]


def foreground(runs):
    edges = list(itertools.accumulate(runs))
    return [ends for ends in zip(edges[::2], edges[1::2], strict=False) if ends[0] < ends[1]]


def box_of_runs(runs, height):
    if not (spans := foreground(runs)):
        return [0, 0, 0, 0]
    wraps = any(start // height != (stop - 1) // height for start, stop in spans)
    rows = [0, height - 1] if wraps else [at % height for a, b in spans for at in (a, b - 1)]
    left, right = spans[0][0] // height, (spans[-1][1] - 1) // height
    return [left, min(rows), right - left + 1, max(rows) - min(rows) + 1]


def rle_trial(rng, path):
    height, width = (rng.randint(1, rng.choice([3, 20, 20, 100, 65_535])) for _ in range(2))
    runs, other_runs = random_runs(rng, height * width), random_runs(rng, height * width)
    for _ in range(rng.randint(1, 2)):  # the total stays right, though a run may turn negative
        moved = rng.choice([1, 16, 2**32, *rng.choices(runs, k=9)])
        runs[rng.randrange(len(runs))] += moved
        runs[rng.choice([rng.randrange(len(runs)), runs.index(max(runs))])] -= moved
    string = string_of_runs(rng, runs)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        string = mutated(rng, string, PIECES)
    runs = runs_of_string(string, height * width)
    # pycocotools' writer overruns its buffer on the longest runs.
    other = {"size": [height, width], "counts": string_of_runs(rng, other_runs, padding=0)}
    with must_accept(runs is not None):
        if rng.random() < 0.2:  # as from a file
            found = as_from_a_file([other | {"counts": string}, other], (height, width), path)
        else:  # as from the pycocotools API
            found = masks_of_strings([string, other["counts"]], [other["size"]] * 2, path.name)
    assert runs is not None, string

    area, first = sum(runs[1::2]), np.zeros(1, np.int32)
    assert [found.areas[0], *found.boxes[0]] == [area, *box_of_runs(runs, height)], string
    pairs = itertools.product(foreground(runs), foreground(other_runs))
    shared = sum(min(b, d) - max(a, c) for (a, b), (c, d) in pairs if a < d and c < b)
    iou = mask_ious(found, first, found, first + 1, Terms(np.zeros(2, bool), np.zeros(2, np.int32)))
    assert iou[0] == (shared and shared / (area + sum(other_runs[1::2]) - shared)), string
    if height * width <= SMALL_IMAGE:
        expected = np.repeat(np.arange(len(runs)) % 2, runs)
        assert np.array_equal(pixels_of(found, 0).ravel(order="F"), expected), string


def as_from_a_file(segmentations, size, path):
    listed = [{"segmentation": each} for each in segmentations]
    records = from_dicts(listed, path.name, "mask", Needs(bits("segmentation"), 0))
    audit, images = Audit(path.name, records.name), np.zeros(len(records), np.int32)
    return CocoRegions(records, audit, images, np.array([size], np.float64)).masks().geometry


def mutate_ring(rng, ring):
    at, kind = rng.randrange(len(ring)), rng.randrange(7)
    if kind == 0:
        ring[at] = rng.choice(ODD_COORDINATES)
    elif kind == 1:  # pycocotools walks every side, so the longest must be rare
        ring[at] = rng.uniform(-1, 1) * (1e6 if rng.random() < 0.001 else 2000)
    elif kind == 2:  # a hair from where COCO's fine grid rounds the other way
        ring[at] = math.nextafter(rng.randint(-20, 400) / 10, rng.choice([-math.inf, math.inf]))
    elif kind == 3:  # a side along an axis, or of no length
        ring[at] = ring[at - 2]
    elif kind == 4:
        ring += ring[at:]
    elif kind == 5:
        ring.reverse()
    elif len(ring) > 6:
        del ring[at]


def polygon_trial(rng, path):
    size = [rng.randint(1, rng.choice([3, 40, 40, 700])) for _ in range(2)]
    reach, decimals = max(size) * rng.choice([0.2, 1, 1, 2]), rng.randrange(4)
    rings = [
        [round(rng.uniform(-0.2, 1) * reach, decimals) for _ in range(2 * rng.randint(3, 12))]
        for _ in range(rng.choice([1, 1, 2, 4]))
    ]
    for _ in range(rng.randint(1, 4)):
        mutate_ring(rng, rng.choice(rings))
    if rng.random() < 0.1:  # never the first, which pycocotools would then take for a box
        rings.append(rings[0][: rng.randint(2, 5)])
    is_sound = all(abs(coordinate) <= 1e6 for ring in rings for coordinate in ring)
    with must_accept(is_sound):
        if rng.random() < 0.2:
            found = as_from_a_file([rings], size, path)
        else:
            found = masks_of_polygons([rings], size, path.name)
    assert is_sound, rings
    expected = rle.merge(rle.frPyObjects(rings, *size))
    assert found.string(0) == expected["counts"], (rings, size)
    assert [found.areas[0], *found.boxes[0]] == [rle.area(expected), *rle.toBbox(expected)]
