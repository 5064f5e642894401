"""Instance label images as people have them: each is scored rightly, warned of or refused."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from detmetrics import InputError, InputWarning, evaluate_panoptic
from tests.support.scenes import SAMPLE

TRUTH = np.zeros((12, 24), np.uint16)
TRUTH[1:5, 1:5], TRUTH[1:5, 8:12], TRUTH[7:11, 1:5], TRUTH[7:11, 8:12] = 1, 2, 3, 4
PREDICTED = np.zeros_like(TRUTH)
PREDICTED[1:5, 1:5], PREDICTED[1:4, 8:12], PREDICTED[7:11, 16:20] = 3, 1, 2
PQ = (1 + 0.75) / (2 + 1 / 2 + 2 / 2)
COLOURS = np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255], [9, 9, 9]])
PHOTO = np.random.default_rng(0).integers(0, 256, TRUTH.shape, np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(pixels, Image.Image):
        pixels.save(path)
    elif path.suffix == ".npy":
        np.save(path, pixels)
    elif path.suffix == ".tif":
        tifffile.imwrite(path, pixels, photometric="minisblack")
    else:
        Image.fromarray(pixels).save(path)
    return path


def with_palette(labels, colours):
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette(colours.tobytes())
    return image


def scored(folder, name, predicted, truth=TRUTH):
    return evaluate_panoptic(save(folder / "gt.npy", truth), save(folder / name, predicted))


def codes(result):
    return [each.code for each in result.findings]


@pytest.mark.parametrize(
    ("name", "predicted", "findings"),
    [
        ("a.png", PREDICTED * 21845, []),
        ("a.png", with_palette(PREDICTED, COLOURS[[0, 1, 1, 1]]), []),
        ("a.png", COLOURS[PREDICTED], ["read-as"]),
        ("a.png", np.dstack([COLOURS[PREDICTED], np.uint8(PREDICTED > 0) * 255]), ["read-as"]),
        ("a.tif", Image.fromarray(COLOURS[PREDICTED]), ["read-as"]),
        ("a.tif", PREDICTED.astype(np.uint32) << 30, []),
        ("a.tif", PREDICTED.astype(np.int32) << 16, []),
        ("a.tif", PREDICTED.astype(np.float32), []),
        ("a.tif", PREDICTED[None, None], []),
        ("a.npy", PREDICTED.astype(np.int64) << 50, []),
        ("a.npy", np.asfortranarray(PREDICTED[..., None]), []),
    ],
)
def test_ways_to_store_ids(tmp_path, name, predicted, findings):
    result = scored(tmp_path, name, predicted)
    assert (result.metrics["PQ"], codes(result)) == (PQ, findings)


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
@pytest.mark.parametrize("depth", [2, 3, 4, 9])
def test_a_stack_is_one_volume(tmp_path, name, depth):
    result = scored(tmp_path, name, np.stack([PREDICTED] * depth), np.stack([TRUTH] * depth))
    assert (result.metrics["TP"], result.metrics["PQ"], codes(result)) == (2, PQ, ["read-as"] * 2)


@pytest.mark.parametrize("depth", [3, 4])
def test_slices_that_tifffile_stored_as_colour_planes(tmp_path, depth):
    stack, path = np.uint8([PREDICTED] * depth), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, photometric="rgb", planarconfig="separate")
    assert evaluate_panoptic(np.stack([TRUTH] * depth), path).metrics["PQ"] == PQ


SMOOTHED = np.asarray(Image.fromarray(COLOURS[PREDICTED]).rotate(3, Image.Resampling.BICUBIC))


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (np.uint8(PREDICTED == 3) * 255, "black and white masks"),
        (np.uint8([0, 1, 2, 1, 2])[TRUTH], "separate regions share a label"),
        (COLOURS[[0, 1, 2, 3, 1]][TRUTH], "separate regions share a label"),
        (PHOTO // 16, "separate regions share a label"),
        (PHOTO, "in photographs"),
        (SMOOTHED, "most colours cover a few pixels"),
        (PREDICTED + 1, "if it is the background, save it as 0"),
        (255 - COLOURS[PREDICTED], "if it is the background"),
        (with_palette(3 - PREDICTED, COLOURS[3::-1]), "if it is the background"),
    ],
)
def test_labels_that_may_not_be_objects(tmp_path, predicted, message):
    with pytest.warns(InputWarning, match=message):
        scored(tmp_path, "a.png", predicted)


def test_masks_of_classes_are_noticed_on_both_sides():
    with pytest.warns(InputWarning, match=r"(?s)gt: separate regions.*pred_a: separate regions"):
        evaluate_panoptic(SAMPLE / "masks/gt", SAMPLE / "masks/pred_a")


def test_ids_that_wrapped_around_in_a_byte():
    labels = np.zeros((2, 600), np.uint16)
    labels[0, ::2] = np.arange(1, 301)
    with pytest.warns(InputWarning, match="8-bit ids repeat"):
        evaluate_panoptic(labels, labels.astype(np.uint8))


def test_a_batch_is_not_silently_a_volume():
    batch = np.stack([TRUTH, PREDICTED])
    with pytest.warns(InputWarning, match="labels change from slice to slice"):
        evaluate_panoptic(batch, batch)
    assert evaluate_panoptic(list(batch), iter(batch)).metrics["TP"] == 7


@pytest.mark.parametrize(
    ("name", "predicted", "message"),
    [
        ("a.png", np.uint8(PREDICTED > 0) * 255, "binary masks"),
        ("a.png", np.uint8(PREDICTED > 0), "binary masks"),
        ("a.png", PREDICTED > 0, "binary masks"),
        ("a.png", COLOURS[np.minimum(PREDICTED, 1)], "binary masks"),
        ("a.png", PREDICTED.T.copy(), "its size is 24x12, but the ground truth's is 12x24"),
        ("a.tif", np.stack([PREDICTED] * 5), "its size is 5x12x24"),
        ("a.jpg", np.uint8(PREDICTED), "changes labels; give each object"),
        ("a.tif", np.float32(PREDICTED / 4), "not whole numbers; give each object"),
        ("a.npy", PREDICTED.astype(np.int16) - 1, "negative label -1"),
        ("a.npy", PREDICTED.astype(np.uint64) << np.uint64(62), "not below 2"),
        ("a.npy", np.dstack([PREDICTED, PREDICTED]), "only the channel with the ids"),
        ("a.npy", np.zeros((2, 5, 12, 24), int), "depth x height x width"),
    ],
)
def test_refused_files(tmp_path, name, predicted, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, name, predicted)


def test_no_data_is_not_an_object(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PREDICTED, extratags=[(42113, "s", 0, "2")])
    with pytest.raises(InputError, match="no data"):
        evaluate_panoptic(TRUTH, path)


class Trace:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(("name", "message"), [("a_seg.npy", "--save_png"), ("a.npy", "pickle")])
def test_nothing_is_unpickled(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, name, np.array({"masks": Trace(tmp_path / "trace")}))
    assert not (tmp_path / "trace").exists()


def laid_out(folder, true_name, name, others=(), stems=("001", "002", "010")):
    """Each image is shifted in its own way, so that a wrong pairing shows."""
    for shift, stem in enumerate(stems):
        save(folder / true_name.format(stem), np.roll(TRUTH, 2 * shift, 1))
        save(folder / name.format(stem), np.roll(PREDICTED, 2 * shift, 1))
        for other in others:
            save(folder / other.format(stem), PHOTO)
    return folder / true_name.split("/")[0], folder / name.split("/")[0]


@pytest.mark.parametrize("stems", [("001",), ("001", "002", "010")])
@pytest.mark.parametrize(
    ("true_name", "name", "others"),
    [
        ("gt/{}.tif", "run/{}.png", []),
        ("gt/{}.tif", "run/{}_cp_masks.png", ["run/{}.tif", "run/{}_seg.npy", "run/{}_dP.tif"]),
        ("gt/{}_masks.tif", "run/{}_img_cp_masks.png", ["gt/{}_img.tif", "gt/{}_flows.tif"]),
        ("gt/{}_masks.png", "run/{}_masks.tif", ["gt/{}.png", "run/{}.png"]),
        ("gt/{}_mask.png", "run/{}.png", ["gt/{}.tif"]),
        ("all/{}_masks.tif", "all/{}_img_cp_masks.png", ["all/{}_img.tif", "all/{}_img_seg.npy"]),
        ("all/{}_masks.tif", "all/{}_cp_masks.tif", ["all/{}.tif"]),
        ("gt/{}_masks.tif", "run/{}.tif", ["gt/{}_cp_masks.png"]),
        ("set/test/masks/{}.tif", "run/{}.tif", ["set/test/images/{}.tif"]),
    ],
)
def test_folders(tmp_path, true_name, name, others, stems):
    result = evaluate_panoptic(*laid_out(tmp_path, true_name, name, others, stems))
    assert [row["PQ"] for row in result.tables["images"]] == [PQ] * len(stems)
    assert result.findings == []


def test_suffixes_choose_among_files(tmp_path):
    folders = laid_out(tmp_path, "gt/{}_label.tif", "run/{}_pred.tif", ["gt/{}.tif", "run/{}.tif"])
    with pytest.raises(InputError, match="--gt-suffix"):
        evaluate_panoptic(*folders)
    assert evaluate_panoptic(*folders, gt_suffix="_label", pred_suffix="_pred").metrics["PQ"] == PQ


@pytest.mark.parametrize("name", ["run/{}_cp_masks.png", "gt/{}_cp_masks.png"])
def test_a_missing_prediction(tmp_path, name):
    folders = laid_out(tmp_path, "gt/{}_masks.png", name)
    (tmp_path / name.format("002")).unlink()
    with pytest.raises(InputError, match=r"no prediction for 1 of the 3.*002"):
        evaluate_panoptic(*folders)
    with pytest.warns(InputWarning, match="left out"):
        result = evaluate_panoptic(*folders, only_common=True)
    assert (result.image_count, result.metrics["PQ"]) == (2, PQ)
    assert result.inputs["ground_truth"]["left_out"]["files"] > 0


def test_other_names_are_not_paired_by_position(tmp_path):
    with pytest.raises(InputError, match="do not say which"):
        evaluate_panoptic(*laid_out(tmp_path, "all/a{}x_masks.png", "all/b{}y_cp_masks.png"))


def test_a_folder_before_cellpose_has_run(tmp_path):
    save(tmp_path / "001_masks.png", TRUTH)
    with pytest.warns(InputWarning, match="against themselves"):
        evaluate_panoptic(tmp_path, tmp_path)


def test_cocos_folders_without_their_json():
    with pytest.warns(InputWarning, match=r"for COCO's panoptic format give .*gt\.json"):
        evaluate_panoptic(SAMPLE / "panoptic/gt", SAMPLE / "panoptic/pred")


@pytest.mark.parametrize(
    ("gt", "predictions", "message"),
    [
        ("instances/gt", "instances/pred/001.png", "two folders or two files"),
        ("instances/gt", "panoptic/pred.json", r"pred\.json: only the other input has images"),
        ("panoptic/gt.json", "panoptic/pred", r"gt\.json: only the other input has images"),
        ("instances/gt", "instances/absent", "absent: cannot be read"),
    ],
)
def test_sides_of_different_kinds(gt, predictions, message):
    with pytest.raises(InputError, match=message):
        evaluate_panoptic(SAMPLE / gt, SAMPLE / predictions)


def test_no_output_replaces_an_input(tmp_path):
    result = evaluate_panoptic(*laid_out(tmp_path, "gt/{}.png", "run/{}.png"))
    before = (path := tmp_path / "run/002.png").read_bytes()
    with pytest.raises(InputError):
        result.to_csv(path)
    assert path.read_bytes() == before
