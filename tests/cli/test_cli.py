import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from detmetrics import evaluate
from detmetrics.cli import main, progress_bar
from tests.support.oracle import pycocotools
from tests.support.scenes import SAMPLE, sample

FILES = [str(SAMPLE / "gt.json"), str(SAMPLE / "results_a.json")]
COMMAND = [sys.executable, "-m", "detmetrics", "eval"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")


@pytest.fixture
def run(capsys):
    def call(*arguments):
        return main(["eval", *map(str, arguments)]), *capsys.readouterr()

    return call


def test_json(run):
    status, out, err = run(*FILES, "--iou-type", "segm", "--json")
    data = json.loads(out)
    assert status == 0
    assert list(data["metrics"].values()) == pycocotools(*sample(), "segm").stats.tolist()
    assert [row["name"] for row in data["per_class"]] == ["disc", "square", "triangle", "star"]
    assert data["findings"][0]["code"] == "sized-by-box"
    assert err.startswith("note: ")


def test_all_protocols(run, tmp_path):
    data = json.loads(run(*FILES, "--protocol", "all", "--json", "--csv", tmp_path / "a.csv")[1])
    for name, metric in ("coco", "AP50"), ("voc07", "mAP"), ("voc12", "mAP"):
        alone = evaluate(*FILES, protocol=name)
        assert data["metrics"][f"{name}/{metric}"] == alone.metrics[metric]
        assert data["per_class"][2][f"{name}/AP"] == alone.per_class[2]["AP"]
    totals = next(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert float(totals["voc12/AP"]) == alone.metrics["mAP"]


def test_csv_never_replaces_a_label_file(run, tmp_path):
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.1 0.1")
    assert run(tmp_path, FILES[1], "--csv", tmp_path / "a.txt")[0] == 2
    assert (tmp_path / "a.txt").read_text() == "0 0.5 0.5 0.1 0.1"


def test_options_reach_the_library(run):
    arguments = (
        "--iou 0.3,0.6 --max-dets 1,2 --area-ranges a=0:900,b=900:inf --integrator 11-point "
        "--class-agnostic --only-images 1,002.png,3 --only-classes disc,4 --threads 1 --json"
    )
    expected = evaluate(
        *FILES,
        iou_thresholds=[0.3, 0.6],
        max_dets=[1, 2],
        area_ranges={"a": (0, 900), "b": (900, float("inf"))},
        integrator="11-point",
        class_agnostic=True,
        only_images=[1, 2, 3],
        only_classes=[1, 4],
    )
    assert json.loads(run(*FILES, *arguments.split())[1]) == expected.to_dict()


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        ([FILES[0], "absent.json"], 1, "unreadable"),
        (FILES[::-1], 1, "not-coco"),
        ([*FILES, "--csv", "absent/folder/out.csv"], 1, "unwritable"),
        ([*FILES, "--max-dets", "many"], 2, "bad-option"),
        ([*FILES, "--iou", "50"], 2, "bad-option"),
        ([*FILES, "--area-ranges", "small"], 2, "bad-option"),
        ([FILES[0]], 2, "bad-option"),
    ],
)
def test_refusals(run, arguments, status, code):
    assert run(*arguments)[:2] == (status, "")
    found, out, err = run(*arguments, "--json")
    data = json.loads(out)
    assert (found, data["metrics"], data["per_class"]) == (status, {}, [])
    assert [(item["code"], item["severity"]) for item in data["findings"]] == [(code, "error")]
    assert err.startswith("error: ")


def test_csv(run, write, tmp_path):
    assert run(*FILES, "--csv", tmp_path / "out.csv")[0] == 0
    assert (tmp_path / "out.csv").read_bytes().decode() == evaluate(*FILES).to_csv()
    results = write([])
    assert run(FILES[0], results, "--csv", results)[0] == 2
    assert results.read_text() == "[]"


def test_names_cannot_steer_the_terminal(run, write):
    gt, _ = sample()
    names = ["\x1b[2Jred\nline", "猫猫猫", "\ud800", "x" * 500]
    gt["categories"] = [{"id": n, "name": name} for n, name in enumerate(names, 1)]
    _, out, err = run(write(gt), FILES[1])
    assert "\x1b" not in out + err
    escaped, wide, _, long = out.splitlines()[-4:]
    assert escaped.startswith("\\x1b[2Jred\\nline")
    assert len(wide) + 3 == len(escaped) == len(long) < 100


@pytest.mark.parametrize("on_terminal", [False, True])
def test_progress_on_a_terminal_only(run, monkeypatch, on_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    monkeypatch.setattr(progress_bar, "PATIENCE_SECONDS", 0)
    assert ("%|" in run(*FILES)[2]) == on_terminal


@posix_only
def test_reads_a_pipe_and_survives_a_closed_one():
    text = (SAMPLE / "results_a.json").read_bytes()
    done = subprocess.run([*COMMAND, FILES[0], "/dev/stdin"], input=text, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *FILES], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_ctrl_c_stops_a_long_run(write, tmp_path):
    count = 300_000  # each against each takes minutes
    records = [
        {"image_id": n % 2, "category_id": 1, "bbox": [n, 0, 1, 1], "score": 1}
        for n in range(count)
    ]
    gt = {"images": [{"id": 0}, {"id": 1}], "categories": [{"id": 1}], "annotations": records}
    os.mkfifo(tmp_path / "results")
    arguments = [write(gt), tmp_path / "results", "--max-dets", str(count), "--iou", "0"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE) as process:
        (tmp_path / "results").write_text(json.dumps(records))  # returns once it is being read
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        try:
            assert (process.wait(timeout=20), process.stderr.read()) == (130, b"")
        finally:
            process.kill()
