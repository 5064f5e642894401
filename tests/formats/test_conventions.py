"""However a scene is written, it gets pycocotools' numbers or a refusal whose advice gives them."""

import collections
import os
import random

import numpy as np
import pytest

from detmetrics import InputError
from detmetrics.formats.table import FORMATS
from tests.support import more_exports
from tests.support.conventions import GT_WRITERS, MODELS, OBJECTS, PREDICTION_WRITERS, random_scene
from tests.support.exports import CLASSES, Scene, as_coco, sizes_csv
from tests.support.oracle import pycocotools, quietly, with_minus_one

SCENES = int(os.environ.get("DETMETRICS_SCENES", "4"))  # of each kind
MOST_REFUSED = {"strong": 0.2, "weak": 0.35}

# Those that prescribe the names of classes or of images, or must be asked for: writers and classes.
SPECIAL_FORMATS = {
    "visdrone": (more_exports.visdrone, more_exports.visdrone, ["van", "people", "bus", "motor"]),
    "crowdhuman": (more_exports.crowdhuman, more_exports.crowdhuman, ["person"]),
    "cvatvideo": (more_exports.cvat_video, None, [*CLASSES]),
    "xywhr": (more_exports.xywhr, more_exports.xywhr, [*CLASSES]),
}


def pairs_of_writers(rng):
    """Each convention of either side, beside a random one of the other."""
    truths, predictions = list(GT_WRITERS), list(PREDICTION_WRITERS)
    pairs = [(each, rng.choice(predictions)) for each in truths]
    pairs += [(rng.choice(truths), each) for each in predictions]
    # A YAML file that declares poses does so for YOLO's lines on both sides.
    longer = ("poses", "yolo outlines", "yolo corners")
    pairs = [(b if b.startswith("poses") and a.startswith(longer) else a, b) for a, b in pairs]
    return [(a, a if a.startswith("poses") and b.startswith(longer) else b) for a, b in pairs]


def score_by_advice(gt, found, options, answers):
    """The result, and whether it took any of the options that refusals named."""
    told = {}
    while True:
        try:
            return quietly(gt, found, **options | told), bool(told)
        except InputError as error:
            message = str(error)
        if "add a header" in message or "'cell_type', rename that" in message:
            gt, found = (
                p.with_name("headed.csv") if p.name in ("rows.csv", "cells.csv") else p
                for p in (gt, found)
            )
            return score_by_advice(gt, found, options | told, answers)[0], True
        named = {key for key in answers if f"--{key.replace('_', '-')}" in message}
        assert named - told.keys(), message
        told |= {key: answers[key] for key in named}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("objects", OBJECTS)
def test_the_right_number_or_advice_that_gives_it(tmp_path, objects, model):
    counts, wrong, formats = collections.Counter(), [], set()
    for seed in range(SCENES):
        scene = random_scene(f"{seed} {objects} {model}", objects, model)
        expected, folder = pycocotools(*as_coco(scene)).stats, tmp_path / str(seed)
        options = {"classes": CLASSES, "images": sizes_csv(scene, folder)}
        truths = {name: write(scene, folder / "gt" / name) for name, write in GT_WRITERS.items()}
        runs = {
            name: write(scene, folder / "run" / name) for name, write in PREDICTION_WRITERS.items()
        }
        for own, theirs in pairs_of_writers(random.Random(seed)):
            (gt, about_gt), (found, about_found) = truths[own], runs[theirs]
            result, was_refused = score_by_advice(gt, found, options, about_gt | about_found)
            counts.update(pairs=1, refused=was_refused)
            formats |= {record["format"] for record in result.inputs.values()}
            if not np.allclose(with_minus_one(result.stats), expected, rtol=0, atol=1e-12):
                wrong.append((seed, own, theirs, result.inputs))
    print(f"{SCENES} scenes of {objects} objects, {model} model: {dict(counts)}")
    assert wrong == []
    assert formats | {*SPECIAL_FORMATS} == {"coco", *FORMATS}
    assert counts["refused"] < MOST_REFUSED[model] * counts["pairs"]


@pytest.fixture(params=SPECIAL_FORMATS)
def special_format(request):
    before, CLASSES[:] = [*CLASSES], SPECIAL_FORMATS[request.param][2]
    yield request.param
    CLASSES[:] = before


@pytest.mark.parametrize("model", MODELS)
def test_special_formats_beside_any_other(tmp_path, special_format, model):
    write_gt, write_found, _ = SPECIAL_FORMATS[special_format]
    for objects in OBJECTS:
        sizes, *sides = random_scene(f"{special_format} {objects} {model}", objects, model)
        items = ([item._replace(image=f"frame_00{item.image}") for item in side] for side in sides)
        scene = Scene({f"frame_00{name}": size for name, size in sizes.items()}, *items)
        expected, folder, rng = (
            pycocotools(*as_coco(scene)).stats,
            tmp_path / objects,
            random.Random(objects),
        )
        pairs = [
            (
                "gt_format",
                (write_gt(scene, folder), {}),
                PREDICTION_WRITERS[name](scene, folder / "run" / name),
            )
            for name in rng.sample(list(PREDICTION_WRITERS), 6)
        ]
        pairs += [
            (
                "pred_format",
                GT_WRITERS[name](scene, folder / "gt" / name),
                (write_found(scene, folder / "own", True), {}),
            )
            for name in rng.sample(list(GT_WRITERS), 6 if write_found else 0)
        ]
        for side, (gt, about_gt), (found, about_found) in pairs:
            options = {"classes": CLASSES, "images": sizes_csv(scene, folder)}
            options |= {side: "xywhr"} if special_format == "xywhr" else {}
            result, _ = score_by_advice(gt, found, options, about_gt | about_found)
            assert special_format in {record["format"] for record in result.inputs.values()}
            assert np.allclose(with_minus_one(result.stats), expected, rtol=0, atol=1e-12), (
                gt,
                found,
            )
