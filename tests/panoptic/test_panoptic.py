"""Panoptic quality against a slow, obvious version and against panopticapi's recorded figures."""

import collections
import json

import numpy as np
import pytest
from PIL import Image

from detmetrics import InputError, InputWarning, evaluate_panoptic
from detmetrics.cli import main
from tests.support.label_maps import blocks
from tests.support.real_data import load

pytestmark = pytest.mark.bounds

CATEGORIES = [{"id": 3 * n, "name": f"class {n}", "isthing": n % 2} for n in range(1, 6)]


def panoptic_scene(seed, images=9):
    """For each side and image, a map of ids and a dict of its segments."""
    rng, sides = np.random.default_rng(seed), ([], [])
    for _ in range(images):
        ids = rng.choice(2**24 - 1, 9, replace=False) + 1
        truth = blocks(rng, [0, *ids])
        predicted = np.roll(np.where(truth, truth, rng.choice([0, 77, ids[0]])), rng.integers(8), 1)
        classes = {id_: int(rng.choice([3, 6, 9, 12])) for id_ in [77, *ids.tolist()]}
        for side, pixels in zip(sides, (truth, predicted), strict=True):
            infos = {
                id_: {
                    "id": id_,
                    "category_id": classes[id_] if rng.random() < 0.9 else 3,
                    "iscrowd": int(rng.random() < 0.2),
                }
                for id_ in np.unique(pixels[pixels > 0]).tolist()
            }
            side.append((pixels, infos))
    return sides


def save_side(side, path):
    path.with_suffix("").mkdir()
    annotations = []
    for index, (pixels, infos) in enumerate(side):
        image = Image.fromarray(np.uint8(np.dstack([pixels, pixels >> 8, pixels >> 16])))
        if index == 1:
            image = image.convert("P", palette=Image.Palette.ADAPTIVE)
        image.save(path.with_suffix("") / f"{index}.png")
        annotations.append(
            {"image_id": index, "file_name": f"{index}.png", "segments_info": list(infos.values())}
        )
    order = 1 if path.stem == "gt" else -1
    path.write_text(json.dumps({"annotations": annotations[::order], "categories": CATEGORIES}))
    return path


def saved_scene(folder, seed=0):
    truth, predicted = panoptic_scene(seed)
    return save_side(truth, folder / "gt.json"), save_side(predicted, folder / "found.json")


def slow_counts(true_side, predicted_side):
    counts = collections.defaultdict(collections.Counter)
    for (truth, objects), (predicted, segments) in zip(true_side, predicted_side, strict=True):
        matched = set()
        crowds = {info["category_id"]: id_ for id_, info in objects.items() if info["iscrowd"]}
        for id_, info in (item for item in objects.items() if not item[1]["iscrowd"]):
            counts[info["category_id"]]["FN"] += 1
            for other, other_info in segments.items():
                a, b = truth == id_, (predicted == other) & (truth > 0)
                if (
                    info["category_id"] == other_info["category_id"]
                    and (iou := (a & b).sum() / (a | b).sum()) > 0.5
                ):
                    counts[info["category_id"]].update(TP=1, FN=-1, iou=iou)
                    matched.add(other)
        for other in set(segments) - matched:
            category = segments[other]["category_id"]
            if np.isin(truth[predicted == other], [0, crowds.get(category, 0)]).mean() <= 0.5:
                counts[category]["FP"] += 1
    return counts


@pytest.mark.parametrize("seed", range(8))
def test_generated_scenes(tmp_path, seed):
    result, counts = (
        evaluate_panoptic(*saved_scene(tmp_path, seed)),
        slow_counts(*panoptic_scene(seed)),
    )
    qualities = []
    for row in result.per_class[:4]:
        own = counts[row["id"]]
        assert [row[key] for key in ("TP", "FP", "FN")] == [own[key] for key in ("TP", "FP", "FN")]
        qualities.append(own["iou"] / (own["TP"] + own["FP"] / 2 + own["FN"] / 2))
    assert np.isnan(result.per_class[4]["PQ"])
    means = [np.mean(part) for part in (qualities, qualities[::2], qualities[1::2])]
    assert [result.metrics[key] for key in ("PQ", "PQ_things", "PQ_stuff")] == pytest.approx(means)


def edit(path, change):
    document = json.loads(path.read_text())
    change(document["annotations"], document["annotations"][0]["segments_info"])
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda images, infos: images.pop(), "no prediction for 1 of the 9 images.*--only-common"),
        (
            lambda images, infos: images.append(images[0]),
            "annotation 1 has the image_id of a later",
        ),
        (
            lambda images, infos: images[0].pop("file_name"),
            'annotation 1 has no proper "file_name"',
        ),
        (lambda images, infos: images[0].update(file_name="x.png"), r"x\.png: cannot be read"),
        (
            lambda images, infos: infos.pop(),
            r"8\.png: it has a segment with id \d+, which .* not list",
        ),
        (
            lambda images, infos: infos.append(infos[0] | {"id": 5}),
            "segment 5 of image 8 is not in its PNG",
        ),
        (lambda images, infos: infos.append(infos[0]), "has the id of an earlier segment"),
        (
            lambda images, infos: infos[1].update(category_id=4),
            "segment 2 of image 8 has category_id 4",
        ),
        (lambda images, infos: infos[1].update(id="a"), 'segment 2 of image 8 needs an "id"'),
    ],
)
def test_faulty_predictions(tmp_path, change, message):
    gt, found = saved_scene(tmp_path)
    edit(found, change)
    with pytest.raises(InputError, match=message):
        evaluate_panoptic(gt, found)


def test_areas_come_from_the_pixels(tmp_path):
    gt, found = saved_scene(tmp_path)
    expected = evaluate_panoptic(gt, found).metrics
    edit(gt, lambda images, infos: infos[0].update(area=1))
    with pytest.warns(InputWarning, match="panopticapi trusts"):
        assert evaluate_panoptic(gt, found).metrics == expected


def test_command(tmp_path, capsys):
    gt, found = saved_scene(tmp_path)
    expected = evaluate_panoptic(gt, found)
    arguments = [
        "panoptic",
        str(gt),
        str(found),
        "--pred-folder",
        str((tmp_path / "found").rename(tmp_path / "x")),
    ]
    assert main([*arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == expected.to_dict()
    assert main(arguments) == 0
    assert f"things        2  {expected.metrics['PQ_things']:.3f}" in capsys.readouterr().out
    assert main(arguments[:3]) == 1


def test_real_data(real_data):
    folder = real_data / "panoptic-train2017-100"
    expected, result = (
        load(folder / "expected.json"),
        evaluate_panoptic(folder / "gt.json", folder / "pred_synthetic.json"),
    )
    for group, ending in ("All", ""), ("Things", "_things"), ("Stuff", "_stuff"):
        for score in ("PQ", "SQ", "RQ"):
            assert result.metrics[score + ending] == pytest.approx(
                expected[group][score.lower()], abs=1e-14
            )
    for row in result.per_class:
        assert all(
            row[key] == expected["per_class"][str(row["id"])][key.lower()]
            for key in ("TP", "FP", "FN")
        )
