"""The standard scores of classification, regression and clustering, and their ties to detection."""

from detmetrics.general.classes import classification
from detmetrics.general.classes_result import ClassificationResult
from detmetrics.general.clusters import clustering, instance_clustering
from detmetrics.general.curves import Curve
from detmetrics.general.from_detection import object_counts, presence
from detmetrics.general.residuals import regression
from detmetrics.general.result import GeneralResult
from detmetrics.general.table import score_table

__all__ = [
    "ClassificationResult", "Curve", "GeneralResult", "classification", "clustering",
    "instance_clustering", "object_counts", "presence", "regression", "score_table",
]  # fmt: skip
