"""`check` names each fault, and its repairs give pycocotools a file with the original AP."""

import contextlib
import copy
import gzip
import io
import itertools
import json
import random
import zipfile

import numpy as np
import pytest
from pycocotools.coco import COCO

from detmetrics import OptionError, check, evaluate
from detmetrics.cli import main
from detmetrics.formats.coco_classes import COCO_IDS
from tests.support.mistakes import CONVENTIONS, MISTAKES, image_info, spoiled
from tests.support.oracle import codes, pycocotools, quietly
from tests.support.real_data import RUNS, load
from tests.support.scenes import ROOT, SAMPLE, pose_scene, run_list, sample

GT, RESULTS = sample()
SINGLES = [(name,) for name in MISTAKES]
PAIRS = [p for p in itertools.combinations(MISTAKES, 2) if MISTAKES[p[0]][0] != MISTAKES[p[1]][0]]
REAL_FILES = sorted({(name, run) for name, run in RUNS if "key" not in run})


def errors(result):
    return [finding.code for finding in result if finding.severity == "error"]


def assert_repaired(path, gt=GT, results=RESULTS, iou_types=("bbox", "segm")):
    for iou_type in iou_types:
        expected = pycocotools(gt, results, iou_type).stats[0]
        assert pycocotools(gt, load(path), iou_type).stats[0] == pytest.approx(expected, abs=1e-3)


def test_a_sound_file():
    result = check(RESULTS, GT)
    assert (result, result.passed(strict=True)) == ([], True)
    assert result.metrics == {f"{k}/AP": quietly(GT, RESULTS, k).stats[0] for k in ("bbox", "segm")}
    for gt, skipped in (image_info(GT), "for lack of labels"), (None, "image ids"):
        (note,) = (finding for finding in check(RESULTS, gt) if finding.code != "score-cut")
        assert (note.code, skipped in note.message) == ("not-checked", True)


@pytest.mark.parametrize("names", [n for n in SINGLES + PAIRS if "from 1" not in n], ids=" + ".join)
def test_mistakes_are_named_and_repaired(tmp_path, names):
    results = spoiled(GT, RESULTS, *names)
    before, expected = copy.deepcopy(results), {MISTAKES[name][1] for name in names}
    result = check(results, GT, fix=tmp_path / "out.json")
    assert set(codes(result)) & (CONVENTIONS | expected) == expected
    assert results == before
    assert result.repaired == []
    assert result.repaired.metrics == pytest.approx(check(RESULTS, GT).metrics, abs=1e-3)
    if len(names) == 1:
        assert_repaired(tmp_path / "out.json")
        assert errors(result) or names == ("repeated",)


def test_the_evidence_is_what_the_repair_restores():
    results = spoiled(GT, RESULTS, "xyxy")
    before, after = (pycocotools(GT, each).stats[0] for each in (results, RESULTS))
    (finding,) = check(results, GT)
    assert finding.message.endswith(f"AP {before:.3f} as written, {after:.3f} read as xyxy")


@pytest.mark.parametrize(
    "name", ["xyxy", "centred", "swapped", "normalised", "letterboxed", "row-major", "repeated"]
)
def test_evaluate_names_the_likely_cause(name):
    iou_type, results = "segm" if name == "row-major" else "bbox", spoiled(GT, RESULTS, name)
    result = quietly(GT, results, iou_type, size_by="mask")
    assert codes(result) == [MISTAKES[name][1]]
    assert result.stats[0] == pycocotools(GT, results, iou_type).stats[0]


def test_classes_that_are_shifted_but_all_listed():
    gt = GT | {"categories": [{"id": 0, "name": "shapes"}, *GT["categories"]]}
    results = spoiled(GT, RESULTS, "minus 1")
    assert codes(quietly(gt, results)) == errors(check(results, gt)) == ["classes-renumbered"]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("noise", [0.3, 1, 5])
def test_a_weak_detector_is_not_accused(seed, noise):
    rng, results = random.Random(seed), []
    for result in RESULTS * 3:
        x, y, width, height = result["bbox"]
        width, height = (
            min(side * rng.lognormvariate(0, min(noise, 1)), 200) for side in (width, height)
        )
        x = min(max(x + rng.gauss(0, noise * width), 0), 320 - width)
        y = min(max(y + rng.gauss(0, noise * height), 0), 240 - height)
        category = rng.choice([result["category_id"], rng.randint(1, 4)])
        results.append(
            {
                "image_id": result["image_id"],
                "category_id": category,
                "bbox": [x, y, width, height],
                "score": rng.random(),
            }
        )
    for gt in GT, image_info(GT), None:
        assert not set(codes(check(results, gt))) & CONVENTIONS
    assert codes(evaluate(GT, results)) == []


def test_one_run_reports_everything():
    results = copy.deepcopy(spoiled(GT, RESULTS, "xyxy"))
    del results[1]["score"]
    results[2] |= {"score": float("nan"), "bbox": [1, 1, -2, 2]}
    results[3] |= {"image_id": 99, "category_id": None}
    results[4] |= {"bbox": [1, 2, 3], "category_id": 77}
    results[5]["segmentation"]["counts"] = results[5]["segmentation"]["counts"][:-4]
    results[6]["segmentation"]["size"] = [24, 32]
    results[7] |= {"bbox": [1, None, 2, 2], "segmentation": "abc"}
    results[8]["image_id"] = [1]
    result = check(results, GT)
    found = [
        (finding.code, int(finding.examples[0].split()[1]))
        for finding in result
        if finding.examples
    ]
    assert sorted(found) == [
        ("bad-id", 4), ("bad-id", 9), ("bad-rle", 6), ("missing-field", 2), ("negative-size", 3),
        ("not-finite", 3), ("not-finite", 8), ("unknown-category", 5), ("unknown-image", 4),
        ("wrong-mask-size", 7), ("wrong-type", 5), ("wrong-type", 8),
    ]  # fmt: skip
    assert "boxes-xyxy" in errors(result)
    assert errors(result) == sorted(errors(result))


def with_masks(change):
    return [result | {"segmentation": change(result["segmentation"])} for result in RESULTS]


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, json.dumps(RESULTS))
    return content.getvalue()


SERVER_FAULTS = {
    "byte-order-mark": b"\xef\xbb\xbf" + json.dumps(RESULTS).encode(),
    "not-a-list": GT | {"annotations": RESULTS},
    "zip-layout": zipped("run/results.json", "__MACOSX/._results.json"),
    "mask-not-a-string": [{k: r[k] for k in r if k != "bbox"} for r in with_masks(run_list)],
    "gzip-upload": gzip.compress(json.dumps(RESULTS).encode(), mtime=0),
    "bad-rle": with_masks(lambda mask: mask | {"counts": str(mask["counts"].encode())}),
    "wrong-type": [result | {"score": str(result["score"])} for result in RESULTS],
    "missing-field": [RESULTS[0], *({k: r[k] for k in r if k != "bbox"} for r in RESULTS[1:])],
    "images-renumbered": [r | {"image_id": f"{r['image_id']:03}.png"} for r in RESULTS],
    "classes-renumbered": [
        r | {"category_id": GT["categories"][r["category_id"] - 1]["name"]} for r in RESULTS
    ],
}


@pytest.mark.parametrize("code", SERVER_FAULTS)
def test_what_the_server_would_reject(write, tmp_path, code):
    path = write(SERVER_FAULTS[code])
    before, result = path.read_bytes(), check(path, GT, fix=tmp_path / "out.json")
    assert (errors(result), errors(result.repaired), path.read_bytes()) == ([code], [], before)
    assert_repaired(tmp_path / "out.json", iou_types=["segm"])


def test_a_box_with_a_polygon_is_scored():
    def outline(x, y, width, height):
        return [[x, y, x + width, y, x + width / 2, y + height]]

    results = [result | {"segmentation": outline(*result["bbox"])} for result in RESULTS]
    found = check(results, GT, iou_type="segm")
    assert "mask-not-a-string" not in [each.code for each in found]
    assert found.metrics["segm/AP"] == pycocotools(GT, results, "segm").stats[0]


@pytest.mark.parametrize(
    ("stem", "inner", "is_right"),
    [
        ("detections_test-dev2017_mine_results", None, True),
        ("detections_test-dev2017_mine_results", "results", False),
        ("person_keypoints_test-dev2017_mine_results", None, False),
        ("submission", None, False),
    ],
)
def test_the_name_that_the_coco_server_prescribes(write, stem, inner, is_right):
    path = write(zipped(f"{inner or stem}.json"), f"{stem}.zip")
    info = {"images": GT["images"], "categories": [{"id": id_} for id_ in COCO_IDS]}
    assert ("upload-name" not in [each.code for each in check(path, info)]) == is_right
    assert "upload-name" not in [each.code for each in check(path, GT)]


def test_files_that_cannot_be_judged(write, tmp_path):
    for content, code in ([], "no-detections"), (b"[{", "broken-json"), ({"a": 1}, "not-coco"):
        assert errors(check(write(content), GT, fix=tmp_path / "out.json")) == [code]
    assert (
        errors(check(tmp_path / "absent.json"))
        == errors(check(RESULTS, tmp_path / "x"))
        == ["unreadable"]
    )
    assert not (tmp_path / "out.json").exists()


def test_the_copy_keeps_other_fields_and_unrepaired_records(write, tmp_path):
    results = [r | {"track": [2**70, "é"]} for r in spoiled(GT, RESULTS, "xyxy")]
    results.append(results[0] | {"image_id": 99})
    path, out = write(results), tmp_path / "detections_val_x_results.zip"
    result = check(path, GT, fix=out)
    with zipfile.ZipFile(out) as archive:
        saved = json.loads(archive.read("detections_val_x_results.json"))
    assert [record["track"] for record in saved] == [[2**70, "é"]] * len(results)
    assert result.changes == [f"converted boxes: read as xyxy ({len(results)} of the results)"]
    assert (errors(result.repaired), result.passed()) == (["unknown-image"], False)
    with pytest.raises(OptionError, match="would overwrite an input"):
        check(path, GT, fix=path)


def test_half_the_images():
    results = [result for result in RESULTS if result["image_id"] % 2]
    (finding,) = check(results, GT)
    own = pycocotools(GT, results, "segm", imgIds=list(range(1, 25, 2))).stats[0]
    assert (finding.severity, finding.count) == ("error", 12)
    assert f"{own:.3f} on those with detections" in finding.message
    assert errors(check(results, image_info(GT))) == codes(quietly(GT, results)) == [finding.code]


def test_scores():
    assert codes(check([result | {"score": 1} for result in RESULTS], GT)) == ["constant-scores"]
    (finding,) = check([result for result in RESULTS if result["score"] > 0.45], GT)
    assert (finding.code, finding.severity) == ("score-cut", "warning")


def test_a_cap_that_cuts_off_objects():
    boxes = [{"image_id": 1, "category_id": 1, "bbox": [20 * x, 0, 9, 9]} for x in range(150)]
    gt = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": boxes}
    results = [box | {"score": rank / 150} for rank, box in enumerate(boxes)]
    (finding,), (warning,) = check(results, gt), quietly(gt, results).findings
    for each in finding, warning:
        assert (each.code, each.severity, each.count) == ("cap-cuts-objects", "warning", 50)
        assert f"AP is {67 / 101:.3f} with it, and 1.000 without" in each.message


def test_keypoints(tmp_path):
    gt, results = pose_scene(2)
    results = [r | {"score": n / 1000} for n, r in enumerate(results)]
    fractions = [
        r | {"keypoints": (np.reshape(r["keypoints"], (-1, 3)) / [170, 150, 1]).ravel().tolist()}
        for r in results
    ]
    assert errors(check(fractions, gt, fix=tmp_path / "out.json")) == ["keypoints-normalised"]
    assert "keypoints-normalised" in codes(quietly(gt, fractions, "keypoints"))
    assert_repaired(tmp_path / "out.json", gt, results, ["keypoints"])
    results[3]["keypoints"], results[5]["keypoints"][0] = [1, 1, 1], None
    assert errors(check(results)) == ["not-finite", "wrong-keypoint-count"]


def test_ground_truth_alone():
    assert check(GT) == []
    gt = copy.deepcopy(GT)
    changes = [
        ("annotation-id-zero", {"id": 0}),
        ("unlisted-image", {"image_id": 99}),
        ("unlisted-category", {"category_id": 99}),
        ("degenerate-box", {"bbox": [5, 5, 0, 9]}),
        ("box-outside-image", {"bbox": [300, 5, 40, 9]}),
        ("negative-size", {"bbox": [5, 5, -1, 9]}),
        (
            "self-intersecting-polygon",
            {"segmentation": [[0, 0, 40, 40, 40, 0, 0, 40]], "area": 800},
        ),
        ("area-mismatch", {"area": 0.01}),
        ("bad-rle", {"segmentation": {"size": [240, 320], "counts": [5]}}),
        ("pycocotools-needs-field", {"iscrowd": None}),
        ("duplicate-annotation-id", {"id": 50}),
    ]
    for annotation, (_, change) in zip(gt["annotations"], changes, strict=False):
        annotation |= change
    found = {finding.code: finding.examples[0].split()[:2] for finding in check(gt)}
    assert found == {code: ["annotation", str(row)] for row, (code, _) in enumerate(changes, 1)}


def test_command(write, tmp_path, capsys):
    gt, cut = str(SAMPLE / "gt.json"), write([r for r in RESULTS if r["score"] > 0.45], "cut.json")
    assert [main(["check", str(cut), "--gt", gt, *more]) for more in ([], ["--strict"])] == [0, 1]
    assert main(["check", gt]) == main(["check", "--gt", gt]) == 0
    arguments = ["check", str(write(spoiled(GT, RESULTS, "xyxy"))), "--gt", gt]
    assert main([*arguments, "--fix", str(tmp_path / "out.json")]) == 0
    assert "converted boxes" in capsys.readouterr().out
    assert main([*arguments, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["findings"][0]["code"] == "boxes-xyxy"


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests" / "cases").iterdir()), ids=lambda p: p.name
)
def test_cases(folder):
    case, result = load(folder / "case.json"), check(folder / "dt.json", folder / "gt.json")
    fatal = {"utf8_bom", "results_as_coco_dict", "empty_results", "image_id_type_mismatch"}
    ruinous = {"xyxy_boxes", "normalised_boxes"}
    assert result.passed() == (case["expect"] != "error" and folder.name not in fatal | ruinous)


@pytest.mark.parametrize(("name", "run"), REAL_FILES)
def test_real_files(real_data, tmp_path, name, run):
    gt_path, out = real_data / name / "gt.json", tmp_path / "out.json"
    gt, results = (
        load(gt_path),
        load(real_data / name / load(real_data / name / "expected.json")["results"][run]["file"]),
    )
    for known in gt_path, image_info(gt), None:
        assert not set(codes(check(results, known))) & CONVENTIONS
    kept = sorted({result["image_id"] for result in results})[:25]  # so that this stays quick
    results = [result for result in results if result["image_id"] in kept]
    if run.startswith("bbox"):
        results = [
            {key: result[key] for key in result if key != "segmentation"} for result in results
        ]
    expected = check(results, gt_path).metrics
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(gt_path)
    for names in [*SINGLES, *random.Random(name).sample(PAIRS, 4)]:
        is_slow = name.endswith("signs") and "mask" in {MISTAKES[each][0] for each in names}
        if is_slow or (wrong := spoiled(gt, results, *names)) is None:
            continue
        result = check(wrong, gt_path, fix=out, force=True)
        assert (
            set(codes(result)) & CONVENTIONS == {MISTAKES[each][1] for each in names} & CONVENTIONS
        )
        assert result.repaired.metrics == pytest.approx(expected, abs=1e-3), names
        with contextlib.redirect_stdout(io.StringIO()):
            assert len(truth.loadRes(str(out)).anns) == len(results)


@pytest.mark.parametrize(
    "name", ["xyxy", "centred", "swapped", "normalised", "stretched", "letterboxed", "from 0"]
)
def test_real_boxes_without_labels(real_data, tmp_path, name):
    folder = real_data / "coco-val2014-100"
    gt, results = load(folder / "gt.json"), load(folder / "results_yolov5s.json")
    wrong = spoiled(gt, results, name)
    assert MISTAKES[name][1] in errors(check(wrong, image_info(gt), fix=tmp_path / "out.json"))
    # Stretched to 416, they stay inside their images, and so may be right as written.
    expected = check(wrong if name == "stretched" else results, gt).metrics
    assert check(tmp_path / "out.json", gt).metrics == pytest.approx(expected, abs=1e-3)
    if name in ("xyxy", "centred", "normalised", "from 0"):
        assert MISTAKES[name][1] in codes(check(wrong))


def test_real_results_without_any_ground_truth(real_data):
    results = load(real_data / "coco-results-yolact" / "results.json")
    assert not set(codes(check(results))) & CONVENTIONS
    sizes = {r["image_id"]: r["segmentation"]["size"] for r in results}
    images = [
        {"id": id_, "height": height, "width": width} for id_, (height, width) in sizes.items()
    ]
    for name in "xyxy", "row-major":
        assert errors(
            check(spoiled({"images": images, "categories": []}, results[:500], name))
        ) == [MISTAKES[name][1]]
