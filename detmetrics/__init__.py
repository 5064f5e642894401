"""Fast, exact evaluation of object detection and segmentation."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from detmetrics.analysis.breakdown import Breakdown as Breakdown
    from detmetrics.analysis.breakdown import error_breakdown as error_breakdown
    from detmetrics.analysis.calibration import Calibration as Calibration
    from detmetrics.analysis.calibration import calibration as calibration
    from detmetrics.analysis.comparison import Comparison as Comparison
    from detmetrics.analysis.comparison import Intervals as Intervals
    from detmetrics.analysis.comparison import compare as compare
    from detmetrics.analysis.comparison import confidence_intervals as confidence_intervals
    from detmetrics.analysis.confusion import Confusion as Confusion
    from detmetrics.analysis.confusion import confusion_matrix as confusion_matrix
    from detmetrics.analysis.images import worst_images as worst_images
    from detmetrics.analysis.slices import Slices as Slices
    from detmetrics.analysis.slices import slices as slices
    from detmetrics.analysis.thresholds import Thresholds as Thresholds
    from detmetrics.analysis.thresholds import choose_threshold as choose_threshold
    from detmetrics.checks.check import CheckResult as CheckResult
    from detmetrics.checks.check import check as check
    from detmetrics.detection.evaluation import evaluate as evaluate
    from detmetrics.detection.evaluation import evaluate_protocols as evaluate_protocols
    from detmetrics.detection.evaluation import load_ground_truth as load_ground_truth
    from detmetrics.detection.evaluator import Evaluator as Evaluator
    from detmetrics.detection.protocol import Integrator as Integrator
    from detmetrics.detection.protocol import Protocol as Protocol
    from detmetrics.detection.result import DetectionResult as DetectionResult
    from detmetrics.findings import Finding as Finding
    from detmetrics.findings import InputError as InputError
    from detmetrics.findings import InputWarning as InputWarning
    from detmetrics.findings import OptionError as OptionError
    from detmetrics.formats.pairing import LoadedGroundTruth as LoadedGroundTruth
    from detmetrics.geometry.boxes import box_iou as box_iou
    from detmetrics.masks import decode_mask as decode_mask
    from detmetrics.masks import encode_mask as encode_mask
    from detmetrics.masks import encode_polygons as encode_polygons
    from detmetrics.masks import mask_iou as mask_iou
    from detmetrics.report.html.writing import write_report as write_report
    from detmetrics.semantic.confusion import ConfusionMatrix as ConfusionMatrix
    from detmetrics.semantic.evaluation import evaluate_semantic as evaluate_semantic
    from detmetrics.semantic.evaluator import SemanticEvaluator as SemanticEvaluator
    from detmetrics.semantic.panoptic import PanopticResult as PanopticResult
    from detmetrics.semantic.panoptic import evaluate_panoptic as evaluate_panoptic
    from detmetrics.semantic.result import SemanticResult as SemanticResult

# Each name is imported at its first use, so that importing the package costs nothing.
_PUBLIC = {
    "analysis.breakdown": ["Breakdown", "error_breakdown"],
    "analysis.calibration": ["Calibration", "calibration"],
    "analysis.comparison": ["Comparison", "Intervals", "compare", "confidence_intervals"],
    "analysis.confusion": ["Confusion", "confusion_matrix"],
    "analysis.images": ["worst_images"],
    "analysis.slices": ["Slices", "slices"],
    "analysis.thresholds": ["Thresholds", "choose_threshold"],
    "report.html.writing": ["write_report"],
    "checks.check": ["CheckResult", "check"],
    "detection.evaluation": ["evaluate", "evaluate_protocols", "load_ground_truth"],
    "detection.evaluator": ["Evaluator"],
    "detection.protocol": ["Integrator", "Protocol"],
    "detection.result": ["DetectionResult"],
    "findings": ["Finding", "InputError", "InputWarning", "OptionError"],
    "formats.pairing": ["LoadedGroundTruth"],
    "geometry.boxes": ["box_iou"],
    "semantic.confusion": ["ConfusionMatrix"],
    "semantic.evaluation": ["evaluate_semantic"],
    "semantic.evaluator": ["SemanticEvaluator"],
    "semantic.panoptic": ["PanopticResult", "evaluate_panoptic"],
    "semantic.result": ["SemanticResult"],
    "masks": ["decode_mask", "encode_mask", "encode_polygons", "mask_iou"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
