"""Instance label images against StarDist's recorded figures and a slow optimal assignment."""

import itertools
import json
import math

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from detmetrics import InputWarning, OptionError, evaluate_panoptic
from detmetrics.cli import main
from detmetrics.panoptic.survey import count_pieces
from tests.support.real_data import load
from tests.support.scenes import SAMPLE

pytestmark = pytest.mark.bounds

THRESHOLDS = [f"{percent / 100:g}" for percent in range(50, 100, 5)]
STARDIST_NAMES = {
    "PQ": "panoptic_quality",
    "SQ": "mean_matched_score",
    "RQ": "f1",
    "F1": "f1",
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
}
COUNTS = ("TP", "FP", "FN")


@pytest.fixture
def nuclei(real_data):
    folder = real_data / "instances-nuclei"
    return folder / "gt", folder / "pred", load(folder / "expected.json")


def counts(row):
    return tuple(row[name] for name in COUNTS)


def mean_true_score(row):
    return row["SQ"] * row["recall"]


@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_stardists_figures(nuclei, threshold):
    gt, predictions, expected = nuclei
    result = evaluate_panoptic(gt, predictions, iou=float(threshold))
    pooled, means = expected["pooled"][threshold], expected["mean_over_images"][threshold]
    (row,), images = result.per_class, result.tables["images"]
    assert result.metrics == {name: row[name] for name in ("PQ", "SQ", "RQ", "F1", *COUNTS)}
    assert counts(row) == (pooled["tp"], pooled["fp"], pooled["fn"])
    for ours, theirs in STARDIST_NAMES.items():
        assert row[ours] == pytest.approx(pooled[theirs], abs=1e-6)
        mean = np.nan_to_num([image[ours] for image in images]).mean()
        assert mean == pytest.approx(means[theirs], abs=1e-6)
    assert mean_true_score(row) == pytest.approx(pooled["mean_true_score"], abs=1e-6)
    mean = np.nan_to_num(list(map(mean_true_score, images))).mean()
    assert mean == pytest.approx(means["mean_true_score"], abs=1e-6)
    assert result.findings == []


def test_stardists_counts_by_image(nuclei):
    gt, predictions, expected = nuclei
    result = evaluate_panoptic(gt, predictions)
    assert {row["name"]: counts(row) for row in result.tables["images"]} == {
        f"{name}.png": (own["tp"], own["fp"], own["fn"])
        for name, own in expected["by_image_at_0.5"].items()
    }
    tp, fp, fn = counts(result.metrics)
    sizes = {"images": result.image_count, "objects": tp + fn, "predicted": tp + fp}
    assert sizes == expected["counts"]


def test_the_other_recorded_thresholds_are_refused(nuclei):
    gt, predictions, expected = nuclei
    others = sorted(expected["pooled"].keys() - THRESHOLDS)
    assert others == ["0.1", "0.3"]
    for threshold in others:
        with pytest.raises(OptionError, match=r"below 0\.5"):
            evaluate_panoptic(gt, predictions, iou=float(threshold))


def as_coco_panoptic(source, path, background):
    """With the background as this segment of stuff, or as void if that is 0."""
    path.with_suffix("").mkdir()
    annotations = []
    for file in sorted(source.iterdir()):
        ids = np.asarray(Image.open(file)).astype(np.int64)
        ids[ids == 0] = background
        colours = np.dstack([ids, ids >> 8, ids >> 16]).astype(np.uint8)
        Image.fromarray(colours).save(path.with_suffix("") / file.name)
        present = np.unique(ids[ids > 0]).tolist()
        infos = [{"id": id_, "category_id": 1 + (id_ == background)} for id_ in present]
        annotations.append({"image_id": file.stem, "file_name": file.name, "segments_info": infos})
    categories = [{"id": 1, "name": "nucleus", "isthing": 1}, {"id": 2, "name": "", "isthing": 0}]
    path.write_text(json.dumps({"annotations": annotations, "categories": categories}))
    return path


@pytest.mark.parametrize(("kind", "background"), [("stuff", 1 << 20), ("void", 0)])
def test_panopticapis_figures_on_the_same_objects(nuclei, tmp_path, kind, background):
    *folders, expected = nuclei
    sides = [as_coco_panoptic(f, tmp_path / f"{f.name}.json", background) for f in folders]
    row, own = evaluate_panoptic(*sides).per_class[0], expected["panopticapi"]
    own = own[f"background_as_{kind}"]
    assert counts(row) == (own["tp"], own["fp"], own["fn"])
    assert row["PQ"] == pytest.approx(own["PQ"], abs=1e-12)


def slow_match(truth, predicted, threshold):
    """The most pairs, and then the largest sum of IoUs."""
    objects, found = ([side == n for n in np.unique(side) if n] for side in (truth, predicted))
    ious = [(a & b).sum() / (a | b).sum() for a in objects for b in found]
    ious = np.reshape(ious, (len(objects), len(found)))
    allowed = ious.astype(np.float32) >= np.float32(threshold)
    chosen = linear_sum_assignment(allowed * (ious.size + ious), maximize=True)
    matched = ious[chosen][allowed[chosen]]
    tp = len(matched)
    return (tp, len(found) - tp, len(objects) - tp), matched.sum(), allowed.sum() - tp


def runs(rng, dtype):
    """Objects of a few pixels, so that many IoUs lie exactly at a threshold."""
    ids = rng.integers(1, min(np.iinfo(dtype).max, 2**61), 60, endpoint=True)
    ids[rng.random(60) < 0.15] = 0
    return ids.repeat(rng.choice([1, 2, 2, 3, 4, 7, 10], 60))[:120].reshape(6, 20).astype(dtype)


@pytest.mark.filterwarnings("ignore::detmetrics.InputWarning")
@pytest.mark.parametrize("threshold", [0.5, 0.6, 2 / 3, 0.7, 0.75, 1])
@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "u4", ">i4", "i8", "u8"])
def test_seeded_scenes_against_an_optimal_assignment(dtype, threshold):
    rng = np.random.default_rng(5)
    truth, predicted = ([runs(rng, np.dtype(dtype)) for _ in range(12)] for _ in range(2))
    result = evaluate_panoptic(truth, predicted, iou=threshold)
    slow = [slow_match(*pair, threshold) for pair in zip(truth, predicted, strict=True)]
    expected, sums, spare_pairs = zip(*slow, strict=True)
    assert tuple(map(counts, result.tables["images"])) == expected
    tp, fp, fn = np.sum(expected, axis=0)
    assert result.metrics["PQ"] == pytest.approx(sum(sums) / (tp + fp / 2 + fn / 2), abs=1e-12)
    assert tp > 0
    assert any(spare_pairs) == (threshold == 0.5)


def test_an_object_and_its_halves_make_one_match():
    whole, halves = [[1, 1, 1, 1, 0]], [[2, 2, 3, 3, 0]]
    assert counts(evaluate_panoptic(whole, halves).metrics) == (1, 1, 0)
    assert counts(evaluate_panoptic(halves, whole).metrics) == (1, 0, 1)


def test_the_threshold_is_compared_in_float32():
    truth, predicted = [[1] * 10 + [0] * 11], [[1] * 7 + [0] * 14]
    assert evaluate_panoptic(truth, predicted, iou=0.1 * 7).metrics["TP"] == 1  # just above 7/10
    with pytest.warns(InputWarning, match="none of the 1 predicted"):
        assert evaluate_panoptic(truth, predicted, iou=0.700001).metrics["TP"] == 0


def test_empty_sides():
    empty, one = np.zeros((2, 3), int), np.array([[1, 0, 0], [0, 0, 0]])
    with pytest.warns(InputWarning, match="the predictions hold only background"):
        metrics = evaluate_panoptic(one, empty).metrics
    assert metrics == {"PQ": 0, "SQ": 0, "RQ": 0, "F1": 0, "TP": 0, "FP": 0, "FN": 1}
    with pytest.warns(InputWarning, match="the ground truth holds only background"):
        assert math.isnan(evaluate_panoptic(empty, empty).metrics["PQ"])


@pytest.mark.parametrize("shape", [(1, 40), (30, 1), (25, 31), (6, 9, 8)])
@pytest.mark.parametrize("density", [0.1, 0.3, 0.8])
def test_pieces_against_scipy(shape, density):
    rng = np.random.default_rng(1)
    pixels = rng.integers(1, 3, shape) * (rng.random(shape) < density)
    corners = np.ones([3] * len(shape))
    expected = sum(ndimage.label(pixels == label, corners)[1] for label in (1, 2))
    assert count_pieces(pixels) == count_pieces(pixels.T) == expected


def test_the_command(capsys, tmp_path):
    folders = [str(SAMPLE / "instances" / side) for side in ("gt", "pred")]
    table = tmp_path / "scores.csv"
    assert main(["panoptic", *folders, "--iou", "0.8", "--json", "--csv", str(table)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["metrics"] == evaluate_panoptic(*folders, iou=0.8).metrics
    assert printed["metrics"]["TP"] < evaluate_panoptic(*folders).metrics["TP"]
    assert (printed["iou"], len(printed["images"]), printed["findings"]) == (0.8, 4, [])
    assert [side["source"] for side in printed["inputs"].values()] == folders
    assert table.read_text().splitlines()[1].startswith("object,")


@pytest.mark.parametrize(
    ("sides", "option", "message"),
    [
        ("instances/{}", "--iou=0.3", "below 0.5"),
        ("instances/{}", "--iou=50", "from 0.5 to 1"),
        ("instances/{}", "--iou=nan", "from 0.5 to 1"),
        ("instances/{}", "--gt-folder=gt", "is for COCO's JSON files"),
        ("instances/{}/001.png", "--gt-suffix=_masks", "are for folders"),
        ("panoptic/{}.json", "--iou=0.5", "(--iou) is for instance label images"),
        ("panoptic/{}.json", "--pred-suffix=_masks", "is for label images"),
    ],
)
def test_options_that_do_not_apply(sides, option, message, capsys):
    paths = [str(SAMPLE / sides.format(side)) for side in ("gt", "pred")]
    assert main(["panoptic", *paths, option]) == 2
    assert message in capsys.readouterr().err


def test_one_name_with_cellposes_ending_does_not_hide_the_others(tmp_path):
    for side, name in itertools.product(("gt", "found"), ("a", "b_masks", "b")):
        (tmp_path / side).mkdir(exist_ok=True)
        np.save(tmp_path / side / name, np.arange(4).repeat(16).reshape(8, 8))
    with pytest.warns(InputWarning, match="end in _masks are read, which leaves out 1 more.*'a'"):
        evaluate_panoptic(tmp_path / "gt", tmp_path / "found")
