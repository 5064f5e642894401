"""No output replaces a file that was read, however it was reached."""

import shutil

import pytest

import detmetrics
from detmetrics import OptionError
from detmetrics.cli import main
from tests.support.scenes import SAMPLE

pytestmark = pytest.mark.filterwarnings("ignore::detmetrics.InputWarning")


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLE, tmp_path / "data"))


def from_loaded_ground_truth():
    return detmetrics.evaluate(detmetrics.load_ground_truth("gt.json"), "results_a.json")


def from_batches():
    evaluator = detmetrics.Evaluator(box_format="xyxy", classes="classes.txt")
    image = {"boxes": [[0, 0, 9, 9]], "labels": [0], "scores": [0.5]}
    evaluator.update([image], [image])
    return evaluator.compute()


def from_text():
    return detmetrics.evaluate("labels", "predictions_a")


READERS = {
    "gt.json": from_loaded_ground_truth,
    "results_a.json": lambda: detmetrics.error_breakdown(from_loaded_ground_truth()),
    "results_b.json": lambda: detmetrics.compare(
        from_loaded_ground_truth(), detmetrics.evaluate("gt.json", "results_b.json"), samples=20
    ),
    "./classes.txt": from_batches,
    "classes.txt": from_text,
    "labels/003.txt": from_text,
    "predictions_a/003.txt": lambda: detmetrics.choose_threshold(from_text()),
    "masks/pred_a/003.png": lambda: detmetrics.evaluate_semantic("masks/gt", "masks/pred_a"),
    "panoptic/gt.json": lambda: detmetrics.evaluate_panoptic(
        "panoptic/gt.json", "panoptic/pred.json"
    ),
    "results_xyxy.json": lambda: detmetrics.check("results_xyxy.json"),
}


@pytest.mark.parametrize("name", READERS)
def test_a_result_does_not_save_over_what_it_read(name, tmp_path, monkeypatch):
    result, path = READERS[name](), tmp_path / "data" / name
    before = path.read_bytes()
    (tmp_path / "link.csv").symlink_to(path)
    monkeypatch.chdir(tmp_path)
    for output in path, "link.csv", f"data/../data/{name}":
        with pytest.raises(OptionError, match="would overwrite an input"):
            result.to_csv(output)
    assert path.read_bytes() == before
    assert result.to_csv("new.csv") == result.to_csv("new.csv") != ""


@pytest.mark.parametrize("command", [("eval", "--csv"), ("errors", "--csv"), ("report", "-o")])
def test_a_command_does_not_save_over_a_list_that_it_found(command, tmp_path):
    assert main([command[0], "labels", "predictions_a", command[1], "classes.txt"]) == 2
    assert (tmp_path / "data/classes.txt").read_text() == (SAMPLE / "classes.txt").read_text()


def test_fix_replaces_another_file_only_by_force_and_an_input_never(tmp_path):
    repair, old = ["check", "results_xyxy.json", "--gt", "gt.json", "--fix"], tmp_path / "old.json"
    old.write_text("mine")
    assert (main([*repair, str(old)]), old.read_text()) == (2, "mine")
    assert main([*repair, str(old), "--force"]) == 0
    assert detmetrics.check(old, "gt.json").passed()
    assert main([*repair, "gt.json", "--force"]) == 2
