"""scikit-learn, which is optional."""

from typing import Any

from detmetrics.findings import input_error


def sklearn_metrics() -> Any:
    try:
        from sklearn import metrics
    except ImportError:
        advice = 'in a clone of detmetrics, run: pip install ".[general]"'
        raise input_error("missing-extra", f"these scores need scikit-learn; {advice}") from None
    return metrics
