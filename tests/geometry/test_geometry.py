"""Boxes, RLE and polygons against pycocotools."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as rle

import detmetrics
from detmetrics import InputError, box_iou, decode_mask, encode_mask, encode_polygons, mask_iou
from detmetrics.geometry import masks
from detmetrics.geometry.rle import masks_of_rles

pytestmark = pytest.mark.bounds

dense_masks = arrays(
    np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40), elements=st.integers(0, 1)
)
box_lists = st.lists(
    st.lists(st.floats(0, 50) | st.integers(0, 9), min_size=4, max_size=4), min_size=1
)


def their_rle(mask):
    encoded = rle.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def their_polygons(polygons, height, width):
    return rle.merge(rle.frPyObjects(polygons, height, width))["counts"].decode()


@given(box_lists, box_lists, st.randoms())
def test_box_iou(boxes, others, rng):
    crowd = [rng.random() < 0.3 for _ in others]
    theirs = rle.iou(np.array(boxes, float), np.array(others, float), crowd)
    underflow = np.isnan(theirs)
    ours = box_iou(boxes, others, box_format="xywh", crowd=crowd)
    np.testing.assert_array_equal(ours, np.where(underflow, 0, theirs))


@pytest.mark.parametrize(
    ("box_format", "box", "other"),
    [
        ("xywh", [10, 20, 4, 6], [12, 20, 6, 6]),
        ("xyxy", [10, 20, 14, 26], [12, 20, 18, 26]),
        ("cxcywh", [12, 23, 4, 6], [15, 23, 6, 6]),
    ],
)
def test_box_formats(box_format, box, other):
    boxes = np.array([box], float)
    assert box_iou(boxes, [other], box_format=box_format).tolist() == [[12 / 48]]
    assert boxes.tolist() == [box]


def test_empty_sides():
    assert box_iou([], [[0, 0, 1, 1]], box_format="xyxy").shape == (0, 1)
    assert mask_iou(np.ones((2, 3, 3), bool), []).shape == (2, 0)
    assert mask_iou([], np.ones((2, 3, 3), bool)).shape == (0, 2)


@pytest.mark.parametrize(
    ("boxes", "options", "message"),
    [
        ([[5, 5, 1, 9]], {"box_format": "xyxy"}, "box 1 has a negative width"),
        ([[0, 0, 1, 1], [0, np.nan, 1, 1]], {"box_format": "xywh"}, "box 2 has NaN"),
        ([[0, 0, 1e200, 1e200]], {"box_format": "xywh"}, "beyond the limit"),
        ([[0, 0, 1]], {"box_format": "xywh"}, "not N x 4"),
        ([["a", 0, 1, 1]], {"box_format": "xywh"}, "not an array of numbers"),
        ([[0, 0, 1, 1]], {"box_format": "yxyx"}, "use one of: xywh, xyxy, cxcywh"),
        ([[0, 0, 1, 1]], {"box_format": "xywh", "crowd": [0, 1]}, "one flag for each"),
    ],
)
def test_bad_boxes(boxes, options, message):
    with pytest.raises(InputError, match=message):
        box_iou(boxes, [[0, 0, 1, 1]], **options)


@given(dense_masks)
def test_codec(mask):
    encoded = their_rle(mask)
    assert encode_mask(mask) == encoded
    np.testing.assert_array_equal(decode_mask(encoded), mask)
    measured = masks_of_rles([encoded], "mask")
    assert measured.areas[0] == rle.area(encoded)
    assert measured.boxes[0].tolist() == rle.toBbox(encoded).tolist()


@given(st.lists(st.integers(0, 20) | st.integers(0, 2**27), min_size=1, max_size=30))
def test_long_and_empty_runs(runs):
    runs = [*runs, 64 - sum(runs) % 64]
    listed = {"size": [64, sum(runs) // 64], "counts": runs}
    string = rle.frPyObjects(listed, *listed["size"])
    assert masks_of_rles([listed], "mask").string(0) == string["counts"]
    assert masks_of_rles([string], "mask").areas[0] == sum(runs[1::2])


@pytest.mark.parametrize("seed", range(30))
def test_mask_iou(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 30, 2)
    density = rng.choice([0, 0.02, 0.5, 0.97, 1], (11, 1, 1))
    dense = rng.random((11, height, width)) < density
    crowd = rng.random(6) < 0.4
    encoded = [their_rle(mask) for mask in dense]
    theirs = rle.iou(encoded[:5], encoded[5:], crowd.tolist())
    np.testing.assert_array_equal(mask_iou(dense[:5], encoded[5:], crowd=crowd), theirs)


@pytest.mark.parametrize("seed", range(8))
def test_polygons(seed):
    rng = np.random.default_rng(seed)
    for _ in range(250):
        height, width = rng.integers(1, 90, 2).tolist()
        reach, decimals = rng.choice([0, 5, 100, 3000]), rng.integers(3)
        polygons = [
            rng.uniform(-reach, 90 + reach, rng.integers(6, 30)).round(decimals).tolist()
            for _ in range(rng.integers(1, 4))
        ]
        ours = encode_polygons(polygons, height, width)["counts"]
        assert ours == their_polygons(polygons, height, width), (polygons, height, width)


@settings(max_examples=300)
@given(st.lists(st.lists(st.integers(-30, 120).map(lambda n: n / 10), min_size=6), min_size=1))
def test_degenerate_polygons(polygons):
    assert encode_polygons(polygons, 9, 10)["counts"] == their_polygons(polygons, 9, 10)


def test_polygons_at_the_limit():
    polygon = [-1e6, -999_999.8, 1e6, 1e6, 3, 1e6]
    assert encode_polygons([polygon], 40, 50)["counts"] == their_polygons([polygon], 40, 50)


@given(st.text([chr(code) for code in range(45, 115)], max_size=30))
def test_any_string_is_decoded_or_refused(counts):
    try:
        mask = decode_mask({"size": [6, 7], "counts": counts})
    except InputError as error:
        assert error.findings[0].code == "bad-rle"  # noqa: PT017
    else:
        np.testing.assert_array_equal(mask, rle.decode({"size": [6, 7], "counts": counts}))


@pytest.mark.parametrize(
    ("size", "counts", "message"),
    [
        ([2, 2], "", "do not add up"),
        ([2, 2], "21", "do not add up"),
        ([2, 2], "23", "do not add up"),
        ([2, 2], "22P", "do not add up"),
        ([2, 2], "5O", "negative"),
        ([2, 2], "oooooooo0", "overlong"),
        ([2, 2], "2 2", "never uses"),
        ([2, 2], "b'22'", r"counts\.decode\(\)"),
        ([2, 2], [1, 2], "do not add up"),
        ([2, 2], [1e300, 2], "do not add up"),
        ([2, 2], [1.5, 2.5], "not a whole number"),
        ([2, 2], [-1, 5], "negative"),
        ([0, 2], "0", "not positive whole numbers"),
        ([2.5, 2], "5", "not positive whole numbers"),
        ([100_000, 100_000], "0", "beyond the limit"),
        ([2], "2", 'an RLE with "size" and "counts"'),
    ],
)
def test_bad_rle(size, counts, message):
    with pytest.raises(InputError, match=message):
        decode_mask({"size": size, "counts": counts})


@pytest.mark.parametrize(
    ("polygon", "message"),
    [
        ([0, 0, 5, np.nan, 5, 5], "NaN or beyond"),
        ([0, 0, 5, 1e9, 5, 5], "NaN or beyond"),
        ([0, 0, 60_000, 1] * 200, "crosses pixel columns more than"),
    ],
)
def test_bad_polygons(polygon, message):
    with pytest.raises(InputError, match=message):
        encode_polygons([polygon], 100, 60_000)


def test_bad_dense_masks():
    with pytest.raises(InputError, match="differs from the image size 2x2"):
        mask_iou(np.ones((1, 2, 2)), np.ones((1, 2, 3)))
    with pytest.raises(InputError, match="apply a threshold"):
        encode_mask([[0.2, 0.9]])
    with pytest.raises(InputError, match="height x width"):
        mask_iou(np.ones((2, 2)), np.ones((2, 2)))


def annotated(polygon, count, width):
    annotations = [{"image_id": 1, "category_id": 1, "segmentation": [polygon]}] * count
    images = [{"id": 1, "height": 4000, "width": width}]
    return {"images": images, "categories": [{"id": 1}], "annotations": annotations}


def test_many_zigzags_are_refused_before_they_are_drawn(monkeypatch):
    zigzag = [value for y in range(16) for value in (y % 2 * 1_000_000, 200 * y)]
    monkeypatch.setattr(masks, "encoded", None)
    with pytest.raises(InputError, match=r"annotation 1 .* 4,096 times for each point"):
        detmetrics.load_ground_truth(annotated(zigzag, 60, 1_000_000), "segm")
    assert "bad-polygon" in [each.code for each in detmetrics.check(annotated(zigzag, 60, 10**6))]


def test_any_number_of_polygons_as_wide_as_an_8k_image_is_drawn(monkeypatch):
    monkeypatch.setattr(masks, "CROSSINGS_ALWAYS_ALLOWED", 0)
    loaded = detmetrics.load_ground_truth(
        annotated([0, 0, 7680, 0, 7680, 9, 0, 9], 3, 7680), "segm"
    )
    assert "3 objects" in repr(loaded)


def test_the_public_codec_needs_no_json(monkeypatch):
    monkeypatch.setattr("detmetrics.formats.coco.record_kernels.scan_records", None)
    mask = np.eye(5, dtype=bool)
    np.testing.assert_array_equal(decode_mask(encode_mask(mask)), mask)
    assert mask_iou([mask], [{"size": [5, 5], "counts": [0, 25]}]) == 0.2


@pytest.mark.parametrize(
    "polygons",
    ["002022", ["002022"], [b"002022"], [list("002022")], [], iter([[0, 0, 2, 0, 2, 2]])],
)
def test_only_lists_of_numbers_are_polygons(polygons):
    with pytest.raises(InputError, match="polygons: expected"):
        encode_polygons(polygons, 3, 3)


@pytest.mark.parametrize(
    ("size", "counts"), [("12", [1, 1]), ([1, 2], ["1", "1"]), ([1, 2], {2: 1}), ([1, 2], [1])]
)
def test_a_faulty_rle_is_named(size, counts):
    sound = encode_mask([[0, 1]])
    with pytest.raises(InputError, match="others: mask 3"):
        mask_iou([sound], [sound, sound, {"size": size, "counts": counts}])


def test_a_mask_of_another_size_is_named():
    with pytest.raises(InputError, match="others: mask 2 has size 3"):
        mask_iou([np.eye(2)], [np.eye(2), np.eye(3)])
