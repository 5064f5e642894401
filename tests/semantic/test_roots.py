"""Label maps, from the root of their data set."""

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

from detmetrics import InputError, InputWarning, evaluate_semantic
from tests.support.exports import lines, save

RNG = np.random.default_rng(0)
TRUTH, OTHERS = RNG.integers(0, 3, (2, 3, 4, 4), np.uint8).repeat(8, axis=2).repeat(8, axis=3)
PREDICTED = np.roll(TRUTH, 2, axis=2)
MIOU = pytest.approx(jaccard_score(TRUTH.ravel(), PREDICTED.ravel(), average="macro"))


def save_maps(maps, folder, name="a{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(maps):
        Image.fromarray(pixels).save(folder / name.format(number))
    return folder


@pytest.mark.parametrize("layout", ["{split}/{kind}", "{kind}/{split}"])
def test_the_split_that_was_predicted(tmp_path, layout):
    def place(split, kind):
        return tmp_path / "root" / layout.format(split=split, kind=kind)

    save_maps(TRUTH, place("test", "masks"))
    save_maps(OTHERS, place("test", "images"))
    save_maps(OTHERS, place("train", "masks"), "b{}.png")
    save_maps(OTHERS, place("train", "images"), "b{}.png")
    found = save_maps(PREDICTED, tmp_path / "found", "a{}_pred.png")
    result = evaluate_semantic(tmp_path / "root", found)
    assert (result.miou, result.inputs["ground_truth"]["split"]) == (MIOU, "test")
    save_maps(OTHERS, place("train", "masks"))
    with pytest.raises(InputError, match=r"'test', 'train' all have.*--split"):
        evaluate_semantic(tmp_path / "root", found)
    assert evaluate_semantic(tmp_path / "root", found, split="test").miou == MIOU


def test_a_split_with_a_prediction_missing_is_refused(tmp_path):
    root = tmp_path / "VOCdevkit" / "VOC2012"
    save_maps(TRUTH, root / "SegmentationClass")
    save_maps(OTHERS, root / "SegmentationClass", "b{}.png")
    save(root / "ImageSets/Segmentation/val.txt", lines(["a0", "a1", "a2"]))
    save(root / "class_names.txt", lines(["_background_", "cat", "dog"]))
    found = save_maps(PREDICTED, tmp_path / "found")
    for gt in root.parent, root, root / "SegmentationClass":
        result = evaluate_semantic(gt, found)
        assert (result.miou, result.per_class[2]["name"]) == (MIOU, "dog")
    (found / "a1.png").unlink()
    with pytest.raises(InputError, match="no prediction for 1 of the 3"):
        evaluate_semantic(root, found)


def test_predictions_for_several_splits_meet_them_all(tmp_path):
    for root, maps in ("root", TRUTH), ("found", PREDICTED):
        save_maps(maps[:2], tmp_path / root / "train")
        save_maps(maps[2:], tmp_path / root / "val")
    assert evaluate_semantic(tmp_path / "root", tmp_path / "found").miou == MIOU


def test_npz_files(tmp_path):
    for number, pixels in enumerate(PREDICTED):
        np.savez_compressed(tmp_path / f"a{number}.npz", labels=pixels)
    gt = save_maps(TRUTH, tmp_path / "gt") / "a0.png"
    expected = jaccard_score(TRUTH[0].ravel(), PREDICTED[0].ravel(), average="macro")
    assert evaluate_semantic(gt, tmp_path / "a0.npz").miou == pytest.approx(expected)
    np.savez(tmp_path / "a0.npz", labels=PREDICTED[0], image=OTHERS[0])
    with pytest.raises(InputError, match=r"holds 'labels\.npy', 'image\.npy'"):
        evaluate_semantic(gt, tmp_path / "a0.npz")
    np.savez(tmp_path / "a0.npz", np.array([{}]))
    with pytest.raises(InputError, match="allow_pickle"):
        evaluate_semantic(gt, tmp_path / "a0.npz")


def test_black_and_white_predictions_beside_an_export_of_one_class(tmp_path):
    colours = np.array([[0, 0, 0], [250, 50, 83]], np.uint8)
    save_maps(colours[TRUTH % 2], tmp_path / "export" / "SegmentationClass")
    save(tmp_path / "export" / "labelmap.txt", "background:0,0,0::\ntool:250,50,83::\n")
    found = save_maps(PREDICTED % 2 * 255, tmp_path / "found")
    expected = jaccard_score(TRUTH.ravel() % 2, PREDICTED.ravel() % 2, average="macro")
    assert evaluate_semantic(tmp_path / "export", found).miou == pytest.approx(expected)


def test_lists_tell_frames_of_equal_stems_apart_and_miss_an_absent_mask(tmp_path):
    for name, maps in ("s1", OTHERS), ("s2", TRUTH):
        save_maps(maps, tmp_path / "root/SegmentationClass" / name)
    stems = [path.stem for path in save_maps(PREDICTED, tmp_path / "found/s2").iterdir()]
    for split, folder, more in ("val", "s1", []), ("test", "s2", ["s2/gone"]):
        names = [*(f"{folder}/{stem}" for stem in stems), *more]
        save(tmp_path / f"root/ImageSets/Segmentation/{split}.txt", "\n".join(names))
    with pytest.warns(InputWarning, match="1 images of the split test have no mask.*s2/gone"):
        assert evaluate_semantic(tmp_path / "root", tmp_path / "found").miou == MIOU
