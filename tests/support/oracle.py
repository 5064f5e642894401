"""pycocotools' answers, and the comparison with ours."""

import contextlib
import copy
import io
import warnings

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detmetrics


def pycocotools(gt, results, iou_type="bbox", **params):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = copy.deepcopy(gt)
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(copy.deepcopy(results)), iou_type)
        vars(evaluation.params).update(params)
        evaluation.evaluate()
        evaluation.accumulate()
        if len(evaluation.params.maxDets) >= 3 or iou_type == "keypoints":
            evaluation.summarize()
    return evaluation


def quietly(*inputs, **options):
    """`evaluate`, for tests that look at the findings or do not care about them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", detmetrics.InputWarning)
        return detmetrics.evaluate(*inputs, **options)


def with_minus_one(values):
    return np.nan_to_num(values, nan=-1)


def assert_same_arrays(result, reference):
    for name in ("precision", "recall", "scores"):
        np.testing.assert_array_equal(with_minus_one(getattr(result, name)), reference.eval[name])


def assert_same_bits(result, reference):
    assert_same_arrays(result, reference)
    np.testing.assert_array_equal(with_minus_one(result.stats), reference.stats)


def codes(result):
    return [finding.code for finding in result.findings]


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(theirs, np.ndarray):
        assert np.array_equal(ours, theirs)
    else:
        assert ours == theirs
