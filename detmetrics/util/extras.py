"""Importing the libraries that are optional."""

import importlib
from typing import Any

from detmetrics.findings import input_error

EXTRAS = {"sklearn.metrics": ("scikit-learn", "general"), "distributed": ("Dask", "dask")}


def import_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        library, extra = EXTRAS[module]
        advice = f'in a clone of detmetrics, run: pip install ".[{extra}]"'
        raise input_error("missing-extra", f"this needs {library}; {advice}") from None
