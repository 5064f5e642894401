"""pycocotools gives our numbers on what `convert` writes."""

import json
import warnings

import numpy as np
import pytest

import detmetrics
from detmetrics import InputError, OptionError
from detmetrics.cli import main
from tests.support import exports, more_exports
from tests.support.exports import CLASSES, as_coco, make_scene, save, sizes_csv
from tests.support.oracle import pycocotools, quietly, with_minus_one
from tests.support.scenes import ROOT, SAMPLE

SCENE = make_scene()


def converted(*inputs, output, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", detmetrics.InputWarning)
        result = detmetrics.convert(*inputs, output=output, **options)
    return [json.loads((ROOT / path).read_text()) for path in result.files]


@pytest.mark.parametrize("write", [*exports.GROUND_TRUTH, *more_exports.GROUND_TRUTH])
def test_every_format(tmp_path, write):
    inputs = write(SCENE, tmp_path / "gt"), exports.yolo_predictions(SCENE, tmp_path / "run")
    pair = converted(
        *inputs, output=tmp_path / "a" / "b", classes=CLASSES, images=sizes_csv(SCENE, tmp_path)
    )
    assert pycocotools(*pair).stats == pytest.approx(pycocotools(*as_coco(SCENE)).stats, abs=1e-12)


@pytest.mark.parametrize("size_by", ["box", "mask"])
def test_masks(tmp_path, size_by):
    results = json.loads((SAMPLE / "results_a.json").read_text())
    results = [each | {"bbox": [*each["bbox"][:2], 2 * each["bbox"][2], 40]} for each in results]
    pair = converted(SAMPLE / "gt.json", results, "segm", output=tmp_path, size_by=size_by)
    expected = quietly(SAMPLE / "gt.json", results, "segm", size_by=size_by).stats
    assert np.array_equal(pycocotools(*pair, "segm").stats, with_minus_one(expected))


@pytest.mark.parametrize(
    ("case", "gt", "found", "iou_type", "options"),
    [
        (
            "det-cvat-painted-masks",
            "annotations.xml",
            "predictions.json",
            "segm",
            {"classes": "names.txt"},
        ),
        ("det-visdrone", "annotations", "results", "bbox", {}),
    ],
)
def test_other_regions(tmp_path, monkeypatch, case, gt, found, iou_type, options):
    monkeypatch.chdir(ROOT / "tests" / "field" / case)
    pair = converted(gt, found, iou_type, output=tmp_path, **options)
    expected = quietly(gt, found, iou_type, **options).stats
    assert np.array_equal(pycocotools(*pair, iou_type).stats, with_minus_one(expected))


def test_poses(tmp_path):
    rng, (gt, _) = np.random.default_rng(0), as_coco(SCENE)
    results = []
    for record in gt["annotations"]:
        points = record["bbox"][:2] + rng.random((17, 2)) * record["bbox"][2:]
        flags = rng.choice([0, 2], 17) * (record["id"] % 5 > 0)
        guess = np.column_stack([points + rng.normal(0, 3, (17, 2)), flags])
        results.append(
            {k: record[k] for k in ("image_id", "category_id")}
            | {"keypoints": guess.ravel().tolist(), "score": rng.random()}
        )
        record |= {
            "keypoints": np.column_stack([points, flags]).ravel().tolist(),
            "num_keypoints": int(flags.any()),
        }
    pair = converted(gt, results, "keypoints", output=tmp_path)
    assert np.array_equal(*(pycocotools(*own, "keypoints").stats for own in (pair, (gt, results))))


def test_a_run_becomes_a_submission(tmp_path):
    gt, results = as_coco(SCENE)
    info = save(tmp_path / "info.json", {key: gt[key] for key in ("images", "categories")})
    _, written = converted(
        info, exports.yolo_predictions(SCENE, tmp_path), output=tmp_path, classes=CLASSES
    )
    assert written == [
        {k: r[k] for k in ("image_id", "category_id", "bbox", "score")} for r in results
    ]


def test_what_it_refuses(tmp_path, capsys):
    gt = exports.coco_gt(SCENE, tmp_path)
    with pytest.raises(OptionError, match="would overwrite an input"):
        converted(gt, output=tmp_path, force=True)
    with pytest.raises(InputError, match="sizes are unknown; pass images"):
        converted(exports.yolo_gt(SCENE, tmp_path / "yolo"), output=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    arguments = ["convert", str(gt), "-o", str(tmp_path / "out")]
    assert [main(arguments), main(arguments), main([*arguments, "--force"])] == [0, 2, 0]
    assert f"gt.json: {len(SCENE.objects)} objects" in capsys.readouterr().out
