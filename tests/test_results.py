"""What holds for every kind of result."""

import csv
import io
import json
import math
import pickle

import pytest

import detmetrics
from detmetrics import OptionError, Result, general
from detmetrics.analysis.errors import ErrorAnalysis
from detmetrics.detection.side_by_side import SideBySide
from tests.support.scenes import SAMPLE

GT, A, B = (SAMPLE / name for name in ("gt.json", "results_a.json", "results_b.json"))
MAKERS = {
    "DetectionResult": lambda a, _: a,
    "SemanticResult": lambda *_: detmetrics.evaluate_semantic(
        SAMPLE / "masks/gt", SAMPLE / "masks/pred_a"
    ),
    "PanopticResult": lambda *_: detmetrics.evaluate_panoptic(
        SAMPLE / "panoptic/gt.json", SAMPLE / "panoptic/pred.json"
    ),
    "CheckResult": lambda _, folder: detmetrics.check(
        SAMPLE / "results_xyxy.json", GT, fix=folder / "a.json"
    ),
    "Conversion": lambda _, folder: detmetrics.convert(GT, A, output=folder),
    "SideBySide": lambda *_: SideBySide(detmetrics.evaluate_protocols(GT, A)),
    "Breakdown": lambda a, _: detmetrics.error_breakdown(a),
    "Calibration": lambda a, _: detmetrics.calibration(a),
    "Confusion": lambda a, _: detmetrics.confusion_matrix(a),
    "ErrorAnalysis": lambda a, _: ErrorAnalysis(a, slice_by={1: "day"}),
    "Thresholds": lambda a, _: detmetrics.choose_threshold(a),
    "OptimalLrp": lambda a, _: detmetrics.optimal_lrp(a),
    "Slices": lambda a, _: detmetrics.slices(a, {1: "day"}),
    "Intervals": lambda a, _: detmetrics.confidence_intervals(a, samples=20),
    "Comparison": lambda a, _: detmetrics.compare(a, detmetrics.evaluate(GT, B), samples=20),
    "Report": lambda a, folder: detmetrics.write_report(a, folder / "report.html"),
    "GeneralResult": lambda a, _: general.object_counts(a, ci=True, samples=20),
    "ClassificationResult": lambda a, _: general.presence(a),
}


@pytest.fixture(scope="module", params=MAKERS)
def result(request, tmp_path_factory):
    made = MAKERS[request.param](detmetrics.evaluate(GT, A), tmp_path_factory.mktemp("result"))
    assert type(made).__name__ == request.param
    return made


def kinds_of(base):
    return [kind for direct in base.__subclasses__() for kind in (direct, *kinds_of(direct))]


def test_no_kind_is_left_out_or_renders_itself():
    for name in detmetrics.__all__:
        getattr(detmetrics, name)  # which imports it
    kinds = kinds_of(Result)
    assert {kind.__name__ for kind in kinds} == set(MAKERS)
    assert not [kind for kind in kinds if {"to_dict", "to_csv", "flat"} & set(vars(kind))]


def test_json(result):
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    expected = {
        name: None if math.isnan(value) else value for name, value in result.metrics.items()
    }
    assert data["metrics"] == expected
    assert [row["name"] for row in data["per_class"]] == [row["name"] for row in result.per_class]
    assert [each["code"] for each in data["findings"]] == [each.code for each in result.findings]
    assert data.get("intervals", {}).keys() == result.intervals.keys()
    assert all(
        len(data[name]) == len(rows) for name, rows in result.tables.items() if name != "classes"
    )


def test_it_says_what_it_read(result):
    assert result.to_dict()["inputs"] == result.inputs
    assert "gt" in result.inputs["ground_truth"]["source"]
    assert len(result.inputs) > 1
    assert all(record["format"] for record in result.inputs.values())


def test_csv(result):
    assert result.to_csv() == result.to_csv(table=next(iter(result.tables)))
    for name, rows in result.tables.items():
        saved = list(csv.DictReader(io.StringIO(result.to_csv(table=name))))
        for row, cells in zip(rows, saved, strict=True):
            numbers = {k: v for k, v in row.items() if isinstance(v, float) and math.isfinite(v)}
            assert {key: float(cells[key]) for key in numbers} == numbers
    with pytest.raises(OptionError, match=r"use one of: .*classes"):
        result.to_csv(table="absent")


def test_flat(result):
    flat = result.flat("val/", per_class=True)
    assert all(name.startswith("val/") and math.isfinite(value) for name, value in flat.items())
    assert len(flat) > len(result.flat()) or not result.per_class


def test_it_pickles_and_has_a_short_repr(result):
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert "\n" not in repr(result)


def test_the_main_table_of_a_check_is_its_findings():
    result = detmetrics.check(SAMPLE / "results_xyxy.json", GT)
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert [row["message"] for row in rows] == [each.message for each in result] != []
