"""Which tests need more than a clone, and the setting of the docstrings' examples."""

import pytest

import detmetrics
from detmetrics import native

MARKERS_OF_FIXTURES = {"real_data": "data", "browser": "clients"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


@pytest.hookimpl(tryfirst=True)  # before -m chooses by the markers
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKERS_OF_FIXTURES.keys() & item.fixturenames:
            item.add_marker(MARKERS_OF_FIXTURES[fixture])
    items.sort(key=lambda item: not item.get_closest_marker("longest"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A test that could skip without a marker to say why would never run in CI."""
    report = yield
    may_skip = any(map(item.get_closest_marker, ("data", "clients", "skipif")))
    if report.skipped and (item.config.getoption("--no-skips") or not may_skip):
        report.outcome, report.longrepr = "failed", f"may not skip: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _kernels():
    """A checkout compiles them here, so that no test sees the notice."""
    native.load()


@pytest.fixture(autouse=True)
def _examples_run_in_the_clone(request, monkeypatch, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.config.rootpath)
        doctest_namespace["detmetrics"] = detmetrics
