"""Each folder of tests/field is an input as users have them, with its right outcomes in case.json.

`args` follow `detmetrics`; or else case.py has a `run` that returns a result. Any one outcome under
`accept` passes: `refused`, `metrics`, `per_class`, whether there is a `warning`, and patterns that
the messages `mention`. `how` says where the numbers come from. No input file may change.
"""

import json
import re
import runpy
import shutil
import sys
import warnings

import pytest

from detmetrics import InputError, InputWarning
from detmetrics.cli import main
from tests.support.scenes import ROOT

FIELD = ROOT / "tests" / "field"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def outcome_of(case, capsys):
    """Whether it was refused, and the JSON."""
    if "args" in case:
        return main([*case["args"], "--json"]) != 0, json.loads(capsys.readouterr().out)
    interval = sys.getswitchinterval()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)
            return False, runpy.run_path("case.py")["run"]().to_dict()
    except InputError as error:
        return True, {"findings": [{"severity": "error", "message": str(error)}]}
    finally:
        sys.setswitchinterval(interval)


def holds(wanted, refused, output):
    def close(got, numbers):
        expected = pytest.approx(numbers, abs=wanted.get("tolerance", 1e-5))
        return {name: got.get(name, "absent") for name in numbers} == expected

    messages = [each["message"] for each in output["findings"] if each["severity"] != "note"]
    rows = {row["name"]: row for row in output.get("per_class", [])}
    return (
        refused == wanted.get("refused", False)
        and close(output.get("metrics", {}), wanted.get("metrics", {}))
        and all(close(rows.get(name, {}), own) for name, own in wanted.get("per_class", {}).items())
        and wanted.get("warning", bool(messages)) == bool(messages)
        and all(re.search(each, " ".join(messages), re.I) for each in wanted.get("mentions", []))
    )


@pytest.mark.parametrize("name", sorted(path.parent.name for path in FIELD.glob("*/case.json")))
def test_case(name, tmp_path, monkeypatch, capsys):
    folder = shutil.copytree(FIELD / name, tmp_path / name)
    case, before = json.loads((folder / "case.json").read_text()), contents(folder)
    monkeypatch.chdir(folder)
    refused, output = outcome_of(case, capsys)
    assert any(holds(wanted, refused, output) for wanted in case["accept"]), output
    assert before.items() <= contents(folder).items()
