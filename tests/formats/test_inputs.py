"""Every way to hand over the same data gives the same result."""

import copy
import gzip
import io
import json
import pickle
import types
import zipfile

import numpy as np
import pytest
from pycocotools import mask as rle

from detmetrics import InputError, InputWarning, evaluate, load_ground_truth
from tests.support.oracle import assert_same_bits, codes, pycocotools, quietly
from tests.support.scenes import run_list, sample


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAVED_AS = {
    "gzip": gzip.compress,
    "zip": lambda text: zipped({"run/OUT.JSON": text, "__MACOSX/run/._OUT.JSON": "", "a.txt": ""}),
    "byte order mark": lambda text: b"\xef\xbb\xbf" + text,
    "CRLF and tabs": lambda text: (
        json.dumps(json.loads(text), indent="\t").encode().replace(b"\n", b"\r\n")
    ),
    "sorted keys": lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
}


@pytest.fixture(scope="module")
def reference():
    return {iou_type: pycocotools(*sample(), iou_type) for iou_type in ("bbox", "segm")}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_files(write, reference, form, iou_type):
    gt, results = (SAVED_AS[form](json.dumps(data).encode()) for data in sample())
    assert_same_bits(evaluate(write(gt, "gt"), str(write(results)), iou_type), reference[iou_type])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[{},\n]", "comma before a closing bracket"),
        (b'{"annotations": [], }', "comma before a closing bracket"),
        (b'{"score": 1}\n{"score": 2}\n', "line 2, column 1.*JSON Lines"),
        ("[]".encode("utf-16")[:-1], "not UTF-8"),
        (b"[[1, 0, 0, 5, 5, 0.9, 1]]", "in result 1: expected a record"),
        (b'{"predictions": []}', "keys 'predictions' is in no known format. These are read"),
        (b'{"images": []}', "list of records"),
        (b'[{"image_id": %s}]' % (b"1" * 5000), "thousands of digits"),
        (gzip.compress(b"[" + b"{}, " * 999)[:-12], "cannot be read"),
        (gzip.compress(b"[]")[:-8] + bytes(8), "CRC"),
        (gzip.compress(b"[\n{]"), "line 2, column 2"),
        (zipped({"a.json": "[\n{]"}), "line 2, column 2"),
        (zipped({"a.json": "[]", "b.json": "[]"}), "holds 'a.json', 'b.json'"),
        (zipped({"a.json": "[]"})[:-30], "cannot be read"),
        (zipped({"a.json": "[]"}, zipfile.ZIP_BZIP2), "deflate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(write, content, message):
    with pytest.raises(InputError, match=rf"file\.json: .*{message}"):
        evaluate(sample()[0], write(content))


def test_missing_file_and_folder(tmp_path):
    for path, problem in (tmp_path / "absent.json", "cannot be read"), (tmp_path, "no label files"):
        with pytest.raises(InputError, match=problem):
            evaluate(path, [])


@pytest.mark.parametrize("form", ["gzip", "zip"])
def test_limit_on_unpacking(write, form):
    with pytest.raises(InputError, match="200 times its size"):
        evaluate(sample()[0], write(SAVED_AS[form](b"[" + b" " * 40_000_000 + b"]")))


def test_array(reference):
    gt, results = sample()
    array = np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results])
    assert_same_bits(evaluate(gt, np.asfortranarray(array)), reference["bbox"])
    assert array.flags.writeable
    assert quietly(gt, np.empty((0, 7))).metrics["AP"] == 0
    with pytest.raises(InputError, match="expected N x 7"):
        evaluate(gt, array[:, :6])
    with pytest.raises(InputError, match="float32 cannot hold"):
        evaluate(gt, (array + 2**25).astype(np.float32))


def test_numpy_values_in_dicts():
    gt, results = sample()
    for result in results:
        result["bbox"] = np.float32(result["bbox"]).tolist()
        result["score"] = float(np.float32(result["score"]))
    exotic = [
        types.MappingProxyType(
            {
                "image_id": np.int64(result["image_id"]),
                "category_id": np.float32(result["category_id"]),
                "bbox": np.float32(result["bbox"]),
                "score": np.float32(result["score"]),
                "segmentation": {
                    "size": tuple(result["segmentation"]["size"]),
                    "counts": result["segmentation"]["counts"].encode(),
                },
                5: object(),
            }
        )
        for result in results
    ]
    for iou_type in ("bbox", "segm"):
        assert_same_bits(evaluate(gt, exotic, iou_type), pycocotools(gt, results, iou_type))


def test_inputs_are_not_changed():
    gt, results = sample()
    before = copy.deepcopy((gt, results))
    evaluate(gt, results, "segm")
    assert (gt, results) == before


def test_loaded_ground_truth_serves_again_and_again(reference):
    gt, results = sample()
    loaded = load_ground_truth(gt)
    gt["annotations"].clear()
    for iou_type in ("segm", "bbox", "segm"):
        assert_same_bits(evaluate(loaded, results, iou_type), reference[iou_type])
    assert_same_bits(evaluate(pickle.loads(pickle.dumps(loaded)), results), reference["bbox"])
    assert "24 images" in repr(loaded)


def test_bad_masks_do_not_matter_for_boxes(reference):
    gt, results = sample()
    for annotation, junk in zip(gt["annotations"], [[], None, "x", [[1e300] * 6]], strict=False):
        annotation["segmentation"] = junk
    loaded = load_ground_truth(gt)
    assert_same_bits(evaluate(loaded, results), reference["bbox"])
    with pytest.raises(InputError, match=r'annotation 1 .*no "segmentation"'):
        evaluate(loaded, results, "segm")


def test_results_as_polygons_and_run_lists():
    gt, _ = sample()
    polygons = [
        {key: annotation[key] for key in ("image_id", "category_id")}
        | {"segmentation": [[value + 2 for value in annotation["segmentation"][0]]], "score": n % 7}
        for n, annotation in enumerate(gt["annotations"])
    ]
    strings = [
        r | {"segmentation": rle.frPyObjects(r["segmentation"], 240, 320)[0]} for r in polygons
    ]
    lists = [r | {"segmentation": run_list(r["segmentation"])} for r in strings]
    for iou_type in ("bbox", "segm"):
        expected = pycocotools(gt, strings, iou_type)
        assert_same_bits(evaluate(gt, polygons, iou_type), expected)
        assert_same_bits(evaluate(gt, lists, iou_type), expected)


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_missing_area_is_the_mask_area(write, reference, iou_type):
    gt, results = sample()
    for annotation in gt["annotations"][::2]:
        del annotation["area"], annotation["iscrowd"]
    assert_same_bits(evaluate(write(gt), results, iou_type), reference[iou_type])
    assert_same_bits(evaluate(load_ground_truth(gt), results, iou_type), reference[iou_type])


def test_image_sizes_come_from_the_masks_if_need_be(reference):
    gt, results = sample()
    for annotation in gt["annotations"]:
        annotation["segmentation"] = rle.frPyObjects(annotation["segmentation"], 240, 320)[0]
    gt["images"] = [{"id": image["id"], "width": None} for image in gt["images"]]
    assert_same_bits(evaluate(gt, results, "segm"), reference["segm"])
    results[0]["segmentation"] = {"size": [1, 1], "counts": "1"}
    with pytest.raises(InputError, match="1x1, which differs from the image size 240x320"):
        evaluate(gt, results, "segm")


@pytest.mark.parametrize(
    "rename",
    [
        lambda n: 2**63 - 30 + n,
        lambda n: 2**63 + n,
        lambda n: n - 10,
        lambda n: f'é"\\{n:03}',
        float,
    ],
)
def test_ids(write, reference, rename):
    gt, results = sample()
    for record in [*gt["annotations"], *results]:
        record.update(
            image_id=rename(record["image_id"]), category_id=rename(record["category_id"])
        )
    for entry in [*gt["images"], *gt["categories"]]:
        entry["id"] = rename(entry["id"])
    assert_same_bits(evaluate(gt, write(results)), reference["bbox"])
    assert_same_bits(evaluate(write(gt), results), reference["bbox"])


def test_quoted_ids_are_joined_and_reported(reference):
    gt, results = sample()
    for result in results:
        result.update(image_id=f"{result['image_id']:06}", category_id=str(result["category_id"]))
    with pytest.warns(
        InputWarning, match="image_id '000001' where the ground truth lists 1"
    ) as seen:
        result = evaluate(gt, results)
    assert_same_bits(result, reference["bbox"])
    assert len(seen) == 1
    assert seen[0].filename == __file__


def test_results_with_their_own_numbering(reference):
    gt, results = sample()
    own = {
        "categories": [{"id": 5 - c["id"], "name": f" {c['name']}"} for c in gt["categories"]],
        "annotations": [result | {"category_id": 5 - result["category_id"]} for result in results],
    }
    result = quietly(gt, own)
    assert_same_bits(result, reference["bbox"])
    assert codes(result) == ["classes-joined-by-name"]
    own["images"] = [image | {"id": 25 - image["id"]} for image in gt["images"]]
    own["annotations"] = [r | {"image_id": 25 - r["image_id"]} for r in own["annotations"]]
    assert_same_bits(quietly(gt, own), reference["bbox"])


@pytest.mark.parametrize("chunk_bytes", [7, 64, 333])
@pytest.mark.parametrize("indent", [None, 2])
def test_images_are_read_piece_by_piece(chunk_bytes, indent, write, monkeypatch):
    gt, results = sample()
    gt["images"][3] |= {"notes": [{"a": "}, {"}, {"b": [12345, None]}], "last": 678}
    whole = evaluate(write(gt), results)
    monkeypatch.setattr("detmetrics.formats.json.chunks.CHUNK_BYTES", chunk_bytes)
    text = json.dumps(gt, indent=indent).encode()
    assert evaluate(write(text), results).to_dict() == whole.to_dict()
    with pytest.raises(InputError, match="no comma before a closing bracket"):
        evaluate(write(text.replace(b"]", b",]", 3).replace(b"null,]", b"null]")), results)
    gt["images"][20] = 1234567
    with pytest.raises(InputError, match=r'image 21 of "images" needs an "id".*: 1234567$'):
        evaluate(write(gt), results)
