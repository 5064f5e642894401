"""Every reader takes its bytes from a file, a gzip file, a zip archive or a pipe."""

import gzip
import io
import os
import pickle
import shutil
import sys
import threading
import zipfile

import numpy as np
import pytest

import detmetrics
from detmetrics import InputError, OptionError
from tests.support import exports, more_exports
from tests.support.exports import CLASSES, as_coco, make_scene, sizes_csv
from tests.support.oracle import pycocotools, quietly, with_minus_one
from tests.support.scenes import SAMPLE

SCENE = make_scene()
EXPECTED = pycocotools(*as_coco(SCENE)).stats
WRITERS = [*exports.GROUND_TRUTH, *more_exports.GROUND_TRUTH]
SINGLE_FILES = [
    exports.coco_gt, exports.cvat, exports.label_studio, exports.open_images, more_exports.via,
    more_exports.crowdhuman, more_exports.keras, more_exports.retinanet,
]  # fmt: skip


def assert_right(gt, found, folder):
    result = quietly(gt, found, classes=CLASSES, images=sizes_csv(SCENE, folder))
    np.testing.assert_allclose(with_minus_one(result.stats), EXPECTED, rtol=0, atol=1e-12)


def zipped_as_on_macos(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(each for each in folder.rglob("*") if each.is_file()):
            name = file.relative_to(folder.parent)
            archive.write(file, name)
            archive.writestr(f"__MACOSX/{name.parent}/._{name.name}", b"\0\5\x16\7")
        archive.writestr(f"{folder.name}/.DS_Store", b"\0\0\0\1")
    return path


def each_file(path):
    return [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]


@pytest.mark.parametrize("write", WRITERS)
def test_zip_archives(tmp_path, write):
    path, found = write(SCENE, tmp_path / "data"), exports.coco_dataset(SCENE, tmp_path)
    archive = zipped_as_on_macos(tmp_path / "data", tmp_path / "Export.ZIP")
    shutil.rmtree(tmp_path / "data")
    assert_right(archive / path.relative_to(tmp_path), found, tmp_path)
    if write is not more_exports.label_studio_yolo:  # whose writer leaves a second copy
        assert_right(archive, found, tmp_path)


@pytest.mark.parametrize("write", WRITERS)
def test_gzip_and_utf16(tmp_path, write):
    path, found = write(SCENE, tmp_path / "data"), exports.coco_dataset(SCENE, tmp_path)
    for file in [*each_file(path), found]:
        file.write_text(file.read_text("utf-8"), "utf-16")
    assert_right(path, found, tmp_path)
    for file in each_file(path):
        if file.name not in ("classes.txt", "meta.json", "notes.json"):
            file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
    assert_right(path if path.is_dir() else f"{path}.gz", found, tmp_path)


def as_zip(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("inner", content)
    return packed.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, as_zip])
@pytest.mark.parametrize("write", SINGLE_FILES)
def test_standard_input(tmp_path, monkeypatch, write, pack):
    content = pack(write(SCENE, tmp_path / "data").read_bytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_right("-", exports.coco_dataset(SCENE, tmp_path), tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_table_beyond_the_head_of_a_named_pipe(tmp_path):
    content = exports.csv_predictions(SCENE, tmp_path).read_bytes().replace(b"\n", b"\n" * 2000)
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[content], daemon=True)
    writer.start()
    assert_right(exports.voc(SCENE, tmp_path), pipe, tmp_path)
    writer.join()


def test_the_limit_on_packing_holds_for_each_source(tmp_path, monkeypatch):
    content = b"image,class,xmin,ymin,xmax,ymax" + b"\n" * (40 << 20)
    (tmp_path / "a.csv.gz").write_bytes(packed := gzip.compress(content, 1))
    for name, inner, own in ("a.zip", "a.csv", content), ("b.zip", "a.csv.gz", packed):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(inner, own)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    for name in "a.csv.gz", "a.zip", "b.zip", "-":
        with pytest.raises(InputError, match="200 times its size"):
            quietly(name, [])


def test_faults_name_the_file_inside_the_archive(tmp_path):
    (exports.voc(SCENE, tmp_path / "data") / "shot.03.xml").write_text("<annotation>")
    archive = zipped_as_on_macos(tmp_path / "data", tmp_path / "a.zip")
    with pytest.raises(InputError, match=r"a\.zip.data.Annotations.shot\.03\.xml: not sound XML"):
        quietly(archive, [])
    with pytest.raises(InputError, match=r"a\.zip.absent: cannot be read: No such file"):
        quietly(archive / "absent", [])


def test_images_and_masks_in_an_archive(tmp_path):
    archive, found = zipped_as_on_macos(SAMPLE, tmp_path / "a.zip"), SAMPLE / "predictions_a"
    loaded = pickle.loads(pickle.dumps(detmetrics.load_ground_truth(archive / "data/labels")))
    result = quietly(loaded, found)
    assert result.metrics == quietly(SAMPLE / "labels", found).metrics
    with pytest.raises(OptionError, match="would overwrite an input"):
        result.to_csv(archive)
    packed, plain = (
        detmetrics.evaluate_semantic(root / "masks/gt", root / "masks/pred_a")
        for root in (archive / "data", SAMPLE)
    )
    assert np.array_equal(packed.confusion, plain.confusion)
