"""The scene that every format is written from, and the score that each must give."""

import numpy as np

from tests.support.exports import as_coco, make_scene
from tests.support.oracle import pycocotools

SCENE = make_scene()


EXPECTED = pycocotools(*as_coco(SCENE)).stats


def assert_right(result):
    np.testing.assert_allclose(result.stats, EXPECTED, rtol=0, atol=1e-14)
