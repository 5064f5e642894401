"""The stated limits under a cap on memory, and what happens when the surroundings fail."""

import gzip
import io
import json
import os
import signal
import subprocess
import sys
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import detmetrics
from detmetrics import InputError, evaluate
from detmetrics.checks import fixing
from detmetrics.cli import main
from detmetrics.formats.coco import records
from detmetrics.formats.images import label_maps
from detmetrics.formats.json import chunks
from detmetrics.formats.shapes.folders import LabelFiles
from detmetrics.formats.shapes.lines import Lines
from detmetrics.formats.source import files
from detmetrics.util import atomic, progress
from tests.support.pngs import png_file
from tests.support.scenes import SAMPLE

GT, RESULTS = str(SAMPLE / "gt.json"), str(SAMPLE / "results_a.json")
HANG_SECONDS = 300
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit and /dev/full")
large = pytest.mark.skipif(
    not os.environ.get("DETMETRICS_TEST_LARGE"), reason="set DETMETRICS_TEST_LARGE to use gigabytes"
)


def shell(line, *arguments, **streams):
    """In the line, "$@" is the command. Returns the exit code, stdout and stderr."""
    done = subprocess.run(
        ["bash", "-c", line, "-", sys.executable, "-m", "detmetrics", *map(str, arguments)],
        env={name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"},
        text=True,
        timeout=HANG_SECONDS,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
    )
    return done.returncode, done.stdout, done.stderr


# Each of these saves inputs that are `past` beyond a limit, and gives the command's arguments.


def coco(write, fields=None, size=(9, 9), *options):
    record = {"image_id": 1, "category_id": 1, "score": 1, "area": 1} | (
        fields or {"bbox": [1] * 4}
    )
    images = [{"id": 1, "height": size[0], "width": size[1]}]
    gt = {"images": images, "categories": [{"id": 1}], "annotations": [record]}
    return ["eval", write(gt, "gt.json"), write([record]), *options]


def nesting(write, past):
    return coco(write, {"bbox": [1] * 4, "x": json.loads("[" * (64 + past) + "]" * (64 + past))})


def record_bytes(write, past):
    arguments = coco(write)
    start = arguments[2].read_bytes()[:-2] + b', "x": "'
    write(start.ljust(2**30 - 2 + past * 2**21, b"x") + b'"}]')
    return arguments


def unpacked_bytes(write, past):
    arguments = coco(write)
    write(gzip.compress(arguments[2].read_bytes().ljust(2**25 + past)))
    return arguments


def box_side(write, past):
    return coco(write, {"bbox": [-1e12, 1e12, 1e12 + past, 1e12]})


def mask(write, segmentation, size):
    return coco(write, {"segmentation": segmentation}, size, "--iou-type", "segm")


def mask_pixels(write, past):
    size = [65_535 + past, 65_537 - past]
    return mask(write, {"size": size, "counts": [1, size[0] * size[1] - 1]}, size)


def polygon_coordinate(write, past):
    return mask(write, [[-1e6, -1e6, 1e6 + past, -1e6, 1e6, 1e6]], (4000, 1_000_000))


def crossings(write, past):
    zigzag = [value for y in range(128 + past) for value in (0, 8 * y, 2**16, 8 * y + 4)]
    return mask(write, [zigzag], (2000, 2**16))


def thresholds(write, past):
    return [*coco(write), "--iou", ",".join(map(str, np.linspace(0.1, 0.9, 1024 + past)))]


def labels(write, name, content):
    """Ground truth in another format, with one box."""
    found = write(b"image,label,score,xmin,ymin,xmax,ymax\na,cat,1,1,1,5,5", "found.csv")
    (found.parent / "gt" / name).parent.mkdir(parents=True, exist_ok=True)
    path = write(content, f"gt/{name}")
    return ["eval", path if name.endswith(".csv") else found.parent / "gt", found]


def voc(write, extra="", name="a.xml", prologue=""):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox>"
    text = f"{prologue}<annotation><object><name>cat</name>{box}</object>{extra}</annotation>"
    return labels(write, name, text.encode())


def folders(write, past):
    return voc(write, name="in/" * (8 + past) + "a.xml")


def xml_nesting(write, past):
    return voc(write, "<x>" * (255 + past) + "</x>" * (255 + past))


def xml_entities(write, past):
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(60))
    return voc(write, "&e60;" * past, prologue=f'<!DOCTYPE a [<!ENTITY e0 "x">{doubling}]>' * past)


def labelme_nesting(write, past):
    shape = {"label": "cat", "shape_type": "rectangle", "points": [[1, 1], [5, 5]]}
    nest = "[" * (1023 + past) + "]" * (1023 + past)
    return labels(write, "a.json", f'{{"shapes": [{json.dumps(shape)}], "x": {nest}}}'.encode())


def table(write, above=0, cell=1):
    rows = "image,label,xmin,ymin,xmax,ymax,remark\na,cat,1,1,5,5,"
    return labels(write, "gt.csv", ("title\n" * above + rows + "x" * cell).encode())


def table_cell(write, past):
    return table(write, cell=131_072 + past)


def table_titles(write, past):
    return table(write, above=20 + past)


def text_bytes(write, past):
    content = b"cat 1 1 5 5\n#".ljust(2**31 + past, b"x")
    return [*labels(write, "a.txt", content), "--gt-box-format", "xyxy"]


def maps(write, name, truth, predicted=None):
    for side in "gt", "found":
        (write(b"").parent / side).mkdir(exist_ok=True)
    paths = write(truth, f"gt/{name}"), write(predicted or truth, f"found/{name}")
    return ["miou", *(path.parent for path in paths)]


def npy(array):
    np.save(saved := io.BytesIO(), array)
    return saved.getvalue()


def map_pixels(write, past):
    row = b"\0" + b"\1\2" * 2**13
    return maps(
        write, "a.png", png_file(2**14, 2**14 + past, "grey", zlib.compress(row * 2**14, 1))
    )


def map_classes(write, past):
    return [*maps(write, "a.npy", npy(np.arange(4096 + past)[None])), "--ignore", "-1"]


def map_pairs(write, past):
    """Each of 1,024 true classes meets each of 2,048 predicted ones in one pixel."""
    pairs = np.divmod(np.arange(2**21 + past)[None], 2048)
    return [
        *maps(write, "a.npy", *(npy(side.astype(np.uint16)) for side in pairs)),
        "--ignore",
        "-1",
    ]


LIMITS = [
    (nesting, 1, "limit of 64"),
    pytest.param(record_bytes, 96, "limit of 1024 MiB", marks=large),
    (unpacked_bytes, 1, "32 MiB"),
    (box_side, 1, "beyond the limit"),
    (mask_pixels, 1, "4,294,967,295"),
    (polygon_coordinate, 1, "1,000,000"),
    (crossings, 2, "16,777,216"),
    (thresholds, 1, "1024"),
    (folders, 1, "limit of 8"),
    (xml_nesting, 1, "256"),
    (xml_entities, 1, "entit"),
    (labelme_nesting, 1, "depth"),
    (table_cell, 1, "131072"),
    (table_titles, 1, "header"),
    pytest.param(text_bytes, 16, "limit of 2 GiB", marks=large),
    pytest.param(map_pixels, 2, "268,435,456", marks=large),
    (map_classes, 2, "4,096"),
    (map_pairs, 1, "2,097,152"),
]


@linux_only
@pytest.mark.parametrize(("limit", "gibibytes", "named"), LIMITS)
def test_at_a_limit_and_past_it(write, limit, gibibytes, named):
    capped = partial(shell, f'ulimit -v {gibibytes << 20}; exec "$@" --json --threads 2')
    status, out, err = capped(*limit(write, 0))
    assert status == 0, err
    metrics = json.loads(out)["metrics"]
    score = 0.5 / (1024 + 2048 - 1) if limit is map_pairs else 1  # the others predict perfectly
    assert metrics.get("AP", metrics.get("mIoU")) == pytest.approx(score)
    status, out, err = capped(*limit(write, 1))
    assert status in (1, 2)
    assert named in json.loads(out)["findings"][0]["message"]


def test_limit_on_records(write, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORDS", 119)
    evaluate(GT, RESULTS)
    with pytest.raises(InputError, match="limit of 119 records"):
        evaluate(GT, write([{}] * 120))


@linux_only
@pytest.mark.parametrize(
    ("line", "arguments", "expected"),
    [
        ('"$@" >/dev/full', ["eval", GT, RESULTS], (1, "No space left")),
        ('"$@" >/dev/full', ["--help"], (1, "No space left")),
        ('"$@" 2>/dev/full', ["eval", GT, "absent"], (1, "")),
        ('"$@" >&- 2>&-', ["eval", GT, RESULTS], (0, "")),
    ],
)
def test_streams_that_are_full_or_closed(line, arguments, expected):
    status, _, err = shell(line, *arguments)
    assert (status, len(err.splitlines())) == (expected[0], len(expected[1].splitlines()))
    assert expected[1] in err


@linux_only
@pytest.mark.parametrize("arguments", [["--help"], ["eval", GT, "absent"]])
def test_both_streams_in_a_closed_pipe(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    assert shell('"$@"', *arguments, stdout=writer, stderr=writer)[0] == 141
    os.close(writer)


@linux_only
@pytest.mark.parametrize(
    "arguments",
    [
        ["check", SAMPLE / "results_xyxy.json", "--gt", GT, "--force", "--fix"],
        ["eval", GT, RESULTS, "--max-dets", ",".join(map(str, range(1, 40))), "--csv"],
    ],
    ids=["fix", "csv"],
)
def test_full_disk_leaves_the_old_file(write, tmp_path, arguments):
    old = write(b"old")
    status, _, err = shell('ulimit -f 1; "$@"', *arguments, old)
    assert (status, err) == (1, f"error: {old}: cannot be written: File too large [unwritable]\n")
    assert (list(tmp_path.iterdir()), old.read_bytes()) == ([old], b"old")


def test_ctrl_c_while_saving_leaves_the_old_file(write, tmp_path, monkeypatch):
    old = write(b"old")
    monkeypatch.setattr(Path, "replace", lambda *_: signal.raise_signal(signal.SIGINT))
    assert main(["eval", GT, RESULTS, "--csv", str(old)]) == 130
    assert (list(tmp_path.iterdir()), old.read_bytes()) == ([old], b"old")


@linux_only
def test_output_is_a_loop_of_links(tmp_path):
    (path := tmp_path / "out").symlink_to(path)
    atomic.write_atomically(path, b"new")
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize("change", ["shrinks", "is written again"])
def test_json_changes_while_it_is_read(write, monkeypatch, change):
    """Written again with other scores, each half is sound, and so is the mixture."""
    text = json.dumps([{"image_id": 1, "category_id": 1, "bbox": [1] * 4, "score": 1}] * 2000)
    os.utime(path := write(text.encode()), (0, 0))
    new = text[:50_000] if change == "shrinks" else text.replace('"score": 1', '"score": 2')
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 20_000)
    token = progress.listener.set(lambda stage, _: path.name in stage and path.write_text(new))
    try:
        with pytest.raises(InputError, match=r"file\.json: .*changed while it was being read"):
            evaluate(GT, path, threads=1)
    finally:
        progress.listener.reset(token)


def test_text_shrinks_while_it_is_read(write, monkeypatch):
    path = write(b"cat 1 1 5 5\ndog 1 1 5 5\n", "a.txt")

    def shrinking(*arguments, read=os.read):
        os.truncate(path, 12)
        return read(*arguments)

    monkeypatch.setattr(os, "read", shrinking)
    with pytest.raises(InputError, match=r"a\.txt: .*changed while it was being read"):
        files.read_text(path)


def test_text_shrinks_before_its_fault_is_named(write, tmp_path):
    path = write(b"cat 1 1 5 5\ndog 1 1 5 5\n", "a.txt")
    lines = Lines(LabelFiles(tmp_path, tmp_path, ["a.txt"]))
    path.write_bytes(b"")
    assert "a.txt" in lines.name(0)


def test_npy_that_claims_more_than_any_memory(write):
    header = {"descr": "|u1", "fortran_order": False, "shape": (2**30, 2**30)}
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
    with pytest.raises(InputError, match=r"a\.npy: there is not enough memory"):
        label_maps.read_label_map(str(write(content.getvalue(), "a.npy")), None)


def test_npy_is_read_once(write, monkeypatch):
    """Mapped into memory, a file that shrinks would kill the process."""
    path = write(npy(np.eye(3, dtype=int)), "a.npy")
    monkeypatch.setattr(label_maps, "read_bytes", lambda _: (path.read_bytes(), path.unlink())[0])
    assert label_maps.read_label_map(str(path), None).pixels.tolist() == np.eye(3).tolist()


def test_results_that_change_between_the_check_and_the_repair(write, tmp_path, monkeypatch):
    results = json.loads((SAMPLE / "results_xyxy.json").read_bytes())
    path, load = write(results), fixing.load_document

    def load_after_a_change(*arguments):
        write(results[1:])
        return load(*arguments)

    monkeypatch.setattr(fixing, "load_document", load_after_a_change)
    with pytest.raises(detmetrics.InputError, match="it changed while"):
        detmetrics.check(path, SAMPLE / "gt.json", fix=tmp_path / "fixed.json")
    assert not (tmp_path / "fixed.json").exists()
