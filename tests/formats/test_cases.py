"""Each folder of tests/cases is one kind of ordinary or faulty input, with its right outcome."""

import json
import re

import pytest

from detmetrics import InputError
from tests.support.oracle import quietly, with_minus_one
from tests.support.scenes import ROOT

pytestmark = pytest.mark.bounds

CASES = ROOT / "tests" / "cases"
MESSAGES = {
    "annotation_id_zero": r"annotation 1 \(id 0.*pycocotools.*lower score",
    "class_ids_0_to_79": r"result 1 .*category_id 0.*indices 0\.\.79",
    "corrupt_rle": r"result 2 .*do not add up to height times width",
    "duplicate_annotation_ids": r"annotation 1 .*not unique",
    "empty_results": r"no detections",
    "image_id_type_mismatch": r"result 1 .*image_id '1'.*string.*integer",
    "keypoint_count_not_17": r"annotation 1 .*5 keypoints, but there are 17 sigmas",
    "missing_score": r'result 4 .*no "score"',
    "nan_score": r"result 2 .*score that is NaN",
    "negative_box_width": r"result 12 .*negative width",
    "normalised_boxes": r"normalised to 0\.\.1",
    "xyxy_boxes": r"x1, y1, x2, y2",
    "polygon_four_numbers": r"annotation 2 .*fewer than 3 points",
    "segm_results_with_bbox": r'"bbox" key.*box area',
    "truncated_results": r"line \d+, column \d+ in result \d+: the file ends early",
    "unknown_image_id": r"result \d+ \(image_id 77\).*not in the ground truth",
    "wrong_mask_size": r"result 1 .*224x256.*200x240",
}


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir()))
def test_case(name):
    case = json.loads((CASES / name / "case.json").read_text())
    arguments = CASES / name / "gt.json", CASES / name / "dt.json", case["iou_type"]
    if case["expect"] == "error":
        with pytest.raises(InputError, match=r"[dg]t\.json: .*" + MESSAGES[name]):
            quietly(*arguments)
        return
    result = quietly(*arguments, max_dets=case.get("max_dets"))
    assert with_minus_one(result.stats).tolist() == case["stats"]
    if case["expect"] == "value":
        assert all(finding.severity == "note" for finding in result.findings)
    else:
        (finding,) = result.findings
        assert re.search(MESSAGES[name], finding.message)
