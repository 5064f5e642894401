import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

collect_ignore = ["field"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("DETMETRICS_TEST_DATA")
    if not folder:
        pytest.skip("set DETMETRICS_TEST_DATA to the folder of real data sets")
    return Path(folder)


@pytest.fixture
def write(tmp_path):
    """Saves bytes as they are, and anything else as JSON."""

    def save(content, name="file.json"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return save
