"""Optimal LRP."""

import numpy as np
import pytest

from detmetrics import optimal_lrp
from tests.support.oracle import pycocotools, quietly
from tests.support.real_data import load
from tests.support.scenes import scene


def test_the_authors_code(real_data):
    for answer in load(real_data / "more-answers.json")["olrp"]["sets"].values():
        files = real_data / answer["gt"], real_data / answer["results"]
        lrp = optimal_lrp(quietly(*files, answer["iou_type"]))
        rows = {str(row["id"]): row for row in lrp.per_class if row["objects"]}
        assert rows.keys() == answer["by_category_id"].keys()
        pairs = ((rows[key], own) for key, own in answer["by_category_id"].items())
        for ours, theirs in [(lrp.metrics, answer["stats"]), *pairs]:
            expected = np.array(list(theirs.values()), float)
            np.testing.assert_allclose([ours[key] for key in theirs], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(15))
def test_every_cut_of_pycocotools_matches(seed):
    gt, results = scene(seed)
    reference = pycocotools(gt, results)
    for row in optimal_lrp(quietly(gt, results)).per_class:
        cells = (c for c in reference.evalImgs if c and c["category_id"] == row["id"])
        outcomes = []  # the score, and the IoU of a true positive
        for cell in (each for each in cells if each["aRng"] == [0, 1e10]):
            key = cell["image_id"], row["id"]
            ids = [each["id"] for each in reference._gts[key]]
            for n in np.flatnonzero(~cell["dtIgnore"][0].astype(bool)):
                match = cell["dtMatches"][0, n]
                outcomes.append(
                    (cell["dtScores"][n], match and reference.ious[key][n, ids.index(match)])
                )
        ious = np.array([iou for _, iou in sorted(outcomes, key=lambda each: -each[0])])
        if objects := row["objects"]:
            cuts = (ious[:n] for n in range(len(ious) + 1))
            errors = [
                (2 * (1 - own[own > 0]).sum() + len(own) + objects - 2 * (own > 0).sum())
                / (objects + (own == 0).sum())
                for own in cuts
            ]
            assert row["oLRP"] == pytest.approx(min(errors))
