"""Label-map files give the values that they store, however a viewer would show them."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from detmetrics import InputError
from tests.support.label_maps import expected_confusion, maps, quiet_semantic

TRUTH, PREDICTED = (side[0] % 255 for side in maps(4))
EXPECTED = expected_confusion(TRUTH, PREDICTED, 4).tolist()
GDAL_NODATA = 42113


def confusion(path, **options):
    return quiet_semantic(path, PREDICTED, **options).confusion.tolist()


def geotiff(path, pixels, no_data):
    tifffile.imwrite(path, pixels, extratags=[(GDAL_NODATA, "s", 0, no_data, True)])
    return path


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
def test_every_type_in_either_byte_order(tmp_path, kind, order):
    tifffile.imwrite(tmp_path / "a.tif", TRUTH.astype(kind), byteorder=order)
    assert confusion(tmp_path / "a.tif") == EXPECTED


@pytest.mark.parametrize(
    "how",
    [
        *({"compression": name} for name in ("lzw", "zlib", "packbits", "zstd", "lzma")),
        {"compression": "lzw", "predictor": True},
        {"photometric": "miniswhite"},
        {"tile": (16, 16)},
        {"bigtiff": True},
        {"photometric": "palette", "colormap": np.tile(np.arange(256, dtype="u2")[::-1], (3, 1))},
    ],
    ids=lambda how: str(next(iter(how.items()))),
)
def test_every_way_to_store_a_tiff(tmp_path, how):
    tifffile.imwrite(tmp_path / "a.png", TRUTH.astype("u1"), **how)
    assert confusion(tmp_path / "a.png") == EXPECTED


def test_overviews_are_passed_over_and_pages_refused(tmp_path):
    for name, kind in ("overview.tif", 1), ("pages.tif", 0):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            tiff.write(TRUTH.astype("u1"))
            tiff.write(TRUTH[::2, ::2].astype("u1"), subfiletype=kind)
    assert confusion(tmp_path / "overview.tif") == EXPECTED
    with pytest.raises(InputError, match="several pages"):
        confusion(tmp_path / "pages.tif")


@pytest.mark.parametrize(
    ("kind", "no_data"),
    [("u1", "99"), ("i2", "-9999"), ("u2", "65535"), ("f4", "nan"), ("f4", "-3.4028235e+38")],
)
def test_no_data_is_ignored_and_counted(tmp_path, kind, no_data):
    pixels = TRUTH.astype(kind)
    pixels[:3] = float(no_data)
    result = quiet_semantic(geotiff(tmp_path / "a.tif", pixels, no_data), PREDICTED)
    assert result.confusion.tolist() == expected_confusion(TRUTH[3:], PREDICTED[3:], 4).tolist()
    assert result.inputs["ground_truth"]["ignored"] == {"pixels_without_data": TRUTH[:3].size}


def test_a_background_that_is_declared_no_data_is_asked_about(tmp_path):
    path = geotiff(tmp_path / "a.tif", TRUTH.astype("u1"), "0")
    with pytest.raises(InputError, match=r"--ignore none.*--ignore 0"):
        confusion(path)
    assert confusion(path, ignore=[]) == EXPECTED
    assert confusion(path, ignore=0) == [[0] * 4, *EXPECTED[1:]]


@pytest.mark.parametrize("highest", [3, 7, 100, 255, 1000, 65535])
@pytest.mark.parametrize("is_text", [False, True])
def test_pgm_is_not_stretched(tmp_path, highest, is_text):
    header = f"P{2 if is_text else 5} {TRUTH.shape[1]} {TRUTH.shape[0]} {highest}\n".encode()
    binary = TRUTH.astype("u1" if highest < 256 else ">u2").tobytes()
    text = " ".join(map(str, TRUTH.ravel())).encode() + b"\n"
    (tmp_path / "a.pgm").write_bytes(header + (text if is_text else binary))
    assert confusion(tmp_path / "a.pgm") == EXPECTED


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize(
    "how", [{"format": "JPEG"}, {"format": "WEBP"}, {"format": "TIFF", "compression": "jpeg"}]
)
def test_a_lossy_encoding_needs_a_threshold_whatever_its_suffix(tmp_path, suffix, how):
    mask, path = np.zeros((32, 32), np.uint8), tmp_path / f"a.{suffix}"
    mask[8:24, :16] = 1
    Image.fromarray(mask * 255).save(path, **how)
    with pytest.raises(InputError, match=r"changes labels.*--threshold 0\.5"):
        quiet_semantic(mask, path)
    assert quiet_semantic(mask, path, threshold=0.5).miou == 1


@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
@pytest.mark.parametrize("share", [0.01, 0.3, 0.6, 0.95])
def test_a_tiff_that_is_cut_short_is_refused_in_silence(tmp_path, compression, share, caplog):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, TRUTH.astype("u2"), compression=compression, rowsperstrip=4)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"a\.tif"):
        confusion(path)


def test_a_class_that_predictions_declare_no_data_is_asked_about(tmp_path):
    path = geotiff(tmp_path / "a.tif", PREDICTED.astype("u1"), "0")
    with pytest.raises(InputError, match="--ignore none"):
        quiet_semantic(TRUTH, path, ignore=255)
    assert quiet_semantic(TRUTH, path, ignore=[]).confusion.tolist() == EXPECTED


def test_one_palette_that_repeats_a_colour_is_read_by_index(tmp_path):
    truth = np.where(np.arange(TRUTH.shape[1]) < 5, 255, TRUTH)
    for name, pixels in ("a.png", truth), ("b.png", PREDICTED):
        image = Image.fromarray(pixels.astype("u1"))
        image.putpalette(bytes([0, 0, 0, 128, 0, 0, 0, 128, 0, 0, 0, 128]).ljust(768, b"\0"))
        image.save(tmp_path / name)
    result = quiet_semantic(tmp_path / "a.png", tmp_path / "b.png")
    assert result.confusion.tolist() == expected_confusion(truth, PREDICTED, 4).tolist()
