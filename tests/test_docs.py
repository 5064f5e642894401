"""The docs' examples run and print what they show, and their tables keep up with the code."""

import doctest
import inspect
import re
import shlex
from typing import get_args

import pytest

import detmetrics
from detmetrics.cli import main
from detmetrics.cli.program import COMMANDS
from detmetrics.findings import SEVERITIES, Severity
from detmetrics.native.store import PACKAGE
from tests.support.scenes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture(autouse=True)
def _in_the_clone(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda p: p.name)
def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest("".join(blocks(page, "pycon")), {}, "", None, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize("block", [b for p in PAGES for b in blocks(p, "console")], ids=len)
def test_commands(block, capsys):
    command, shown = block.split("\n", 1)
    assert main(shlex.split(command.removeprefix("$ detmetrics"))) == ("Failed." in shown)
    assert "".join(capsys.readouterr()) == shown


def test_links():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize(
    ("page", "function"), [("evaluating.md", "evaluate"), ("segmentation.md", "evaluate_semantic")]
)
def test_every_option_is_listed(page, function):
    text = (ROOT / "docs" / page).read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)` \| `--", text, re.M)
    assert listed == list(inspect.signature(getattr(detmetrics, function)).parameters)[2:]


def test_every_finding_is_listed_under_its_severity():
    sections = (ROOT / "docs" / "findings.md").read_text("utf-8").split("\n## ")[1:]
    listed = []
    for section in sections:
        rows = re.findall(r"^\| `.*", section, re.M)
        assert all(len([cell for cell in row.split("|") if cell.strip()]) == 3 for row in rows)
        codes = re.findall(r"`(.*?)`", " ".join(row.split("|")[1] for row in rows))
        if (severity := section.split()[0].lower()[:-1]) in get_args(Severity):
            assert {SEVERITIES[code] for code in codes} == {severity}
        listed += codes
    assert sorted(listed) == sorted(SEVERITIES)


def test_every_registered_finding_is_raised_somewhere():
    """mypy sees to the reverse."""
    sources = "".join(
        p.read_text("utf-8") for p in PACKAGE.rglob("*.py") if p.name != "findings.py"
    )
    assert [code for code in SEVERITIES if f'"{code}"' not in sources] == ["bad-option"]


def test_the_reference_is_complete():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert set(detmetrics.__all__) <= set(re.findall(r"`(\w+)`", text))
    assert tuple(re.findall(r"^\| `(\w+) [A-Z]", text, re.M)) == COMMANDS
