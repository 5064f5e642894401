"""Folders of label maps, in every form and under every naming."""

import json

import numpy as np
import pytest
from PIL import Image

from detmetrics import InputError, evaluate_semantic
from detmetrics.cli import main
from tests.support.label_maps import expected_confusion, maps, quiet_semantic, save_maps
from tests.support.oracle import codes
from tests.support.real_data import load

TRUTH, PREDICTED = maps(4)
EXPECTED = expected_confusion(TRUTH, PREDICTED, 4)
COLOURS = np.zeros((256, 3), np.uint8)
COLOURS[[1, 2, 3, 255]] = [(128, 0, 0), (0, 128, 0), (128, 128, 0), (224, 224, 192)]  # VOC's


def grey(pixels):
    return Image.fromarray(np.uint8(pixels))


def with_palette(pixels, colours=COLOURS):
    image = grey(pixels)
    image.putpalette(colours[: pixels.max() + 1].tobytes())
    return image


def coloured(pixels):
    return Image.fromarray(COLOURS[pixels])


def deep(pixels):
    return Image.fromarray(np.uint16(pixels))


FORMS = {
    "grey.png": grey,
    "palette.PNG": with_palette,
    "deep.png": deep,
    "rgb.png": lambda pixels: grey(pixels).convert("RGB"),
    "rgba.png": lambda pixels: grey(pixels).convert("RGBA"),
    "alpha.png": lambda pixels: grey(pixels).convert("LA"),
    "grey.tif": grey,
    "deep.tiff": deep,
    "wide.tif": lambda pixels: Image.fromarray(np.int32(pixels)),
    "float.tif": lambda pixels: Image.fromarray(np.float32(pixels)),
    "grey.bmp": grey,
    "palette.bmp": with_palette,
    "array.npy": np.int64,
    "column.npy": lambda pixels: np.asfortranarray(pixels[..., None].astype(">u2")),
}


def assert_right(result):
    np.testing.assert_array_equal(result.confusion[:4, :4], EXPECTED)
    assert result.pixels == EXPECTED.sum()


@pytest.fixture
def gt(tmp_path):
    return save_maps(tmp_path / "gt", TRUTH)


@pytest.fixture
def found(tmp_path):
    return save_maps(tmp_path / "found", PREDICTED)


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, gt, found, form):
    name = "{}." + form.split(".")[1]
    assert_right(evaluate_semantic(save_maps(tmp_path / "a", TRUTH, name, FORMS[form]), found))
    assert_right(evaluate_semantic(gt, save_maps(tmp_path / "b", PREDICTED, name, FORMS[form])))


def test_one_bit_against_black_and_white(tmp_path):
    truth, predicted = maps(2, void=None)
    gt = save_maps(tmp_path / "a", truth, convert=lambda pixels: Image.fromarray(pixels > 0))
    result = evaluate_semantic(gt, save_maps(tmp_path / "b", predicted * 255))
    np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 2))


TABLES = {
    "camvid.txt": "0 0 0\tback ground\n128 0 0\ta\n0 128 0\tb 2\n128 128 0\tc\n224 224 192\tVoid\n",
    "cvat.txt": "# label:color_rgb:parts:actions\n"
    "x:0,0,0::\na:128,0,0::\nb:0,128,0::\nc:128,128,0::\nvoid:224,224,192::",
    "ids.txt": "My colours\r\n\r\n3 c (128, 128, 0)\r\n0 x 0 0 0\r\n"
    "1 a 128 0 0\r\n2 b 0 128 0\r\n255 void 224 224 192",
    "hex.txt": "x #000000\n#800000 a\nb #008000\nc #808000\nvoid #E0E0C0\n",
    "header.csv": "\ufeffB;G;R;Name\n"
    "0;0;0;x\n0;0;128.0;a\n0;128;0;b\n0;128;128;c\n192;224;224;void\n",
    "names.json": json.dumps(
        dict(zip([*"xabc", "void"], COLOURS[[0, 1, 2, 3, 255]].tolist(), strict=True))
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_colour_tables(tmp_path, write, found, name):
    gt, table = (
        save_maps(tmp_path / "a", TRUTH, convert=coloured),
        write(TABLES[name].encode(), name),
    )
    result = evaluate_semantic(gt, found, colors=table, ignore="void")
    assert_right(result)
    assert result.class_names[1] == "a"
    assert codes(quiet_semantic(gt, found, colors=table)) == ["void-scored"] * (name != "ids.txt")


@pytest.mark.parametrize("form", [coloured, grey, FORMS["rgb.png"], with_palette])
def test_colours_of_a_preset(tmp_path, form):
    gt = save_maps(tmp_path / "a", TRUTH, convert=coloured)
    assert_right(
        evaluate_semantic(gt, save_maps(tmp_path / "b", PREDICTED, convert=form), preset="voc")
    )


def test_palettes_in_any_order(tmp_path):
    gt = save_maps(tmp_path / "a", TRUTH, convert=with_palette)
    found = save_maps(
        tmp_path / "b", 3 - PREDICTED, convert=lambda p: with_palette(p, COLOURS[3::-1])
    )
    assert_right(evaluate_semantic(gt, found))
    assert_right(evaluate_semantic(gt, found, colors={n: COLOURS[n] for n in (0, 1, 2, 3, 255)}))


def test_unknown_colours(tmp_path, gt):
    found = save_maps(tmp_path / "a", PREDICTED, convert=coloured)
    with pytest.raises(InputError, match=r"shot0\.png: it has colours such as .*--colors"):
        evaluate_semantic(gt, found)
    with pytest.raises(InputError, match="red and blue look swapped"):
        evaluate_semantic(gt, found, colors=COLOURS[:4, ::-1].tolist())
    coloured(PREDICTED[2]).resize((50, 30)).resize((83, 45)).save(found / "shot2.png")
    with pytest.raises(InputError, match=r"shot2\.png: the colour table lacks .*anti-aliasing"):
        evaluate_semantic(gt, found, preset="voc")


def test_jpeg(tmp_path):
    truth, predicted = maps(2, void=None)
    gt = save_maps(tmp_path / "a", truth * 255, "{}.jpg", FORMS["rgb.png"])
    found = save_maps(tmp_path / "b", predicted * 255)
    with pytest.raises(InputError, match=r"shot0\.jpg: it is a JPEG"):
        evaluate_semantic(gt, found)
    result = evaluate_semantic(gt, found, threshold=0.5)
    np.testing.assert_array_equal(result.confusion, expected_confusion(truth, predicted, 2))
    once_jpeg = save_maps(tmp_path / "c", sorted(gt.iterdir()), convert=Image.open)
    for other in found, once_jpeg:
        with pytest.raises(InputError, match="anti-aliasing and JPEG"):
            evaluate_semantic(once_jpeg, other)


@pytest.mark.parametrize(
    ("true_name", "name"),
    [
        ("{}_mask.png", "{}_pred.tif"),
        ("a/b/{}.png", "{}.bmp"),
        ("{}/mask.png", "{}/prediction.png"),
        ("gt_{}.png", "pred-{}.png"),
        ("{}.png", "{}_unet_v2.png"),
        ("{}.png", "{}.jpg.png"),
        ("town/{}_gtFine_labelIds.png", "{}_leftImg8bit.png"),
    ],
)
def test_names(tmp_path, true_name, name):
    gt, found = (
        save_maps(tmp_path / "a", TRUTH, true_name),
        save_maps(tmp_path / "b", PREDICTED, name),
    )
    (gt / ".DS_Store").write_bytes(b"\0")
    (found / "._shot0.png").write_bytes(b"\0")
    assert_right(evaluate_semantic(gt, found))


def test_files_beside_the_masks(tmp_path, found):
    gt = save_maps(tmp_path / "a", TRUTH, "{}_gtFine_labelTrainIds.png")
    for other in "{}_gtFine_color.png", "{}_gtFine_instanceIds.png", "{}.jpg":
        save_maps(gt, PREDICTED, other)
    assert_right(evaluate_semantic(gt, found))
    save_maps(gt, PREDICTED, "{}_gtFine_mask.png")
    with pytest.raises(InputError, match=r"are about one image.*--gt-suffix"):
        evaluate_semantic(gt, found)
    assert_right(evaluate_semantic(gt, found, gt_suffix="_labelTrainIds"))
    assert_right(evaluate_semantic(gt, found, preset="cityscapes_train_ids"))


def test_one_name_in_two_folders(tmp_path, gt):
    for run in "ab":
        save_maps(tmp_path / "runs", PREDICTED, run + "/{}.png")
    with pytest.raises(InputError, match="unclear which file"):
        evaluate_semantic(gt, tmp_path / "runs")


def test_unpaired_files(gt, found):
    (found / "shot1.png").rename(found / "shot9.png")
    with pytest.raises(
        InputError, match=r"no prediction for 1 of the 4.*--only-common.*shot1\.png"
    ):
        evaluate_semantic(gt, found)
    result, kept = quiet_semantic(gt, found, only_common=True), [0, 2, 3]
    np.testing.assert_array_equal(
        result.confusion, expected_confusion(TRUTH[kept], PREDICTED[kept], 4)
    )
    assert [f.examples for f in result.findings] == [("shot1.png",), ("shot9.png",)]


def test_lists_of_files(gt, found):
    paths = sorted(gt.iterdir()), sorted(found.iterdir())
    assert_right(evaluate_semantic(paths[0], paths[1][::-1]))
    renamed = [path.rename(path.with_name(f"{9 - n}.png")) for n, path in enumerate(paths[1])]
    assert_right(evaluate_semantic(iter(paths[0]), renamed))
    assert_right(evaluate_semantic(paths[0], PREDICTED))
    assert (
        evaluate_semantic(paths[0][0], renamed[0]).miou
        == evaluate_semantic(TRUTH[0], PREDICTED[0]).miou
    )


def test_faults_name_their_file(gt, found):
    grey(PREDICTED[2] * 3).save(found / "shot2.png")
    with pytest.raises(InputError, match=r"found.shot2\.png: labels outside the 4 classes: 6, 9"):
        evaluate_semantic(gt, found, 4)
    Image.fromarray(np.uint8(np.dstack([PREDICTED[2] * 0] * 3 + [PREDICTED[2]]))).save(
        found / "shot2.png"
    )
    with pytest.raises(InputError, match=r"shot2\.png: its mask is in the alpha channel"):
        evaluate_semantic(gt, found)
    (found / "shot2.png").unlink()
    np.save(found / "shot2.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(InputError, match=r"shot2\.npy: cannot be read"):
        evaluate_semantic(gt, found)


def test_command(gt, found, tmp_path, capsys):
    options = ["--ignore", "255,3", "--pred-remap", "3:0", "--csv", str(tmp_path / "a.csv")]
    assert main(["miou", str(gt), str(found), "--json", *options]) == 0
    expected = evaluate_semantic(gt, found, ignore=[3, 255], pred_remap={3: 0})
    assert json.loads(capsys.readouterr().out) == expected.to_dict()
    assert f",{expected.miou}," in (tmp_path / "a.csv").read_text().splitlines()[1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("voc2012-val", {}),
        ("voc2012-val", {"preset": "voc"}),
        ("size-mismatch", {"resize": True, "num_classes": 21}),
        ("ade20k-3", {"ignore": 0, "num_classes": 151}),
        ("camvid-rgb", {"colors": "label_colors.txt", "ignore": 30}),
        ("binary-saliency", {"threshold": 127}),
        ("binary-saliency", {"threshold": 0.5}),
    ],
)
def test_real_data(real_data, monkeypatch, name, options):
    monkeypatch.chdir(real_data / f"semantic-{name}")
    expected, result = (
        load(real_data / f"semantic-{name}" / "expected.json"),
        quiet_semantic("gt", "pred", **options),
    )
    assert result.confusion.tolist() == expected.get("confusion", result.confusion.tolist())
    assert (result.pixels, result.ignored_pixels) == (
        expected["pixels"],
        expected["ignored_pixels"],
    )
    for metric in list(result.metrics)[:5]:
        assert result.metrics[metric] == pytest.approx(expected[metric], abs=1e-14)
    assert [row["IoU"] for row in result.to_dict()["per_class"]] == expected["IoU"]
    assert codes(result) == []
    if {"resize", "colors", "threshold"} & set(options):
        with pytest.raises(InputError, match=f"--{next(iter(options))}"):
            evaluate_semantic("gt", "pred")


def test_real_ade20k_preset(real_data):
    folder = real_data / "semantic-ade20k-3"
    result = evaluate_semantic(folder / "gt", folder / "pred", preset="ade20k")
    assert (result.miou, result.pixels) == (1, load(folder / "expected.json")["pixels"])
    rows = (folder / "objectInfo150.csv").read_text().splitlines()[1:]
    assert all(name.split()[0] in row for name, row in zip(result.class_names, rows, strict=True))


def test_real_16_bits(real_data):
    folder = real_data / "labels-16bit"
    result = evaluate_semantic(folder / "mask2d.tif", folder / "mask2d.png")
    counts = {str(label): count for label, count in enumerate(result.confusion.diagonal()) if count}
    assert counts == load(folder / "expected.json")["pixels_by_value"]
