"""Boundary IoU the slow and obvious way, and the recorded answers of boundary-iou-api."""

import itertools
import math

import numpy as np

from tests.support.real_data import load

ANSWERS = [
    "coco-segm-pennfudan",
    "coco-segm-pennfudan_ratio_0.005",
    "coco-val2014-100",
    "coco-segm-signs",
]


def boundary_answer(real_data, name):
    answers = load(real_data / "more-answers.json")["boundary_ap"]["sets"]
    assert list(answers) == ANSWERS
    return answers[name]


def slow_band(bitmap, ratio):
    height, width = bitmap.shape
    core = bitmap
    for _ in range(max(1, round(ratio * math.sqrt(height**2 + width**2)))):
        padded = np.pad(core, 1)
        moves = itertools.product(range(3), repeat=2)
        core = np.all([padded[y : y + height, x : x + width] for y, x in moves], axis=0)
    return bitmap & ~core


def slow_boundary_ious(found, true, crowd, ratio):
    def share(part, whole):
        return part.sum() / max(whole.sum(), 1)

    bands, true_bands = ([slow_band(each, ratio) for each in side] for side in (found, true))
    ious = np.empty((len(found), len(true)))
    for row, column in np.ndindex(ious.shape):
        pairs = (found[row], true[column]), (bands[row], true_bands[column])
        if crowd[column]:
            ious[row, column] = share(found[row] & true[column], found[row])
        else:
            ious[row, column] = min(share(a & b, a | b) for a, b in pairs)
    return ious
