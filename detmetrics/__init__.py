"""Fast, exact evaluation of object detection and segmentation."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from detmetrics import compat as compat
    from detmetrics import general as general
    from detmetrics import plots as plots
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
    from detmetrics.analysis.lrp import OptimalLrp as OptimalLrp
    from detmetrics.analysis.lrp import optimal_lrp as optimal_lrp
    from detmetrics.analysis.slices import Slices as Slices
    from detmetrics.analysis.slices import slices as slices
    from detmetrics.analysis.thresholds import Thresholds as Thresholds
    from detmetrics.analysis.thresholds import choose_threshold as choose_threshold
    from detmetrics.api.conversion import Conversion as Conversion
    from detmetrics.api.conversion import convert as convert
    from detmetrics.api.detection import evaluate as evaluate
    from detmetrics.api.detection import evaluate_protocols as evaluate_protocols
    from detmetrics.api.detection import load_ground_truth as load_ground_truth
    from detmetrics.api.evaluator import Evaluator as Evaluator
    from detmetrics.api.masks import decode_mask as decode_mask
    from detmetrics.api.masks import encode_mask as encode_mask
    from detmetrics.api.masks import encode_polygons as encode_polygons
    from detmetrics.api.masks import mask_iou as mask_iou
    from detmetrics.api.panoptic import evaluate_panoptic as evaluate_panoptic
    from detmetrics.api.semantic import evaluate_semantic as evaluate_semantic
    from detmetrics.api.semantic_evaluator import SemanticEvaluator as SemanticEvaluator
    from detmetrics.checks.check import CheckResult as CheckResult
    from detmetrics.checks.check import check as check
    from detmetrics.detection.metrics import Metric as Metric
    from detmetrics.detection.protocol import COCO as COCO
    from detmetrics.detection.protocol import COCO_KEYPOINTS as COCO_KEYPOINTS
    from detmetrics.detection.protocol import LVIS as LVIS
    from detmetrics.detection.protocol import OPEN_IMAGES as OPEN_IMAGES
    from detmetrics.detection.protocol import ULTRALYTICS as ULTRALYTICS
    from detmetrics.detection.protocol import VOC07 as VOC07
    from detmetrics.detection.protocol import VOC12 as VOC12
    from detmetrics.detection.protocol import YOLOV5 as YOLOV5
    from detmetrics.detection.protocol import Protocol as Protocol
    from detmetrics.detection.result import DetectionResult as DetectionResult
    from detmetrics.detection.rule_effects import rule_effects as rule_effects
    from detmetrics.findings import Finding as Finding
    from detmetrics.findings import InputError as InputError
    from detmetrics.findings import InputWarning as InputWarning
    from detmetrics.findings import OptionError as OptionError
    from detmetrics.formats.joining.pairing import LoadedGroundTruth as LoadedGroundTruth
    from detmetrics.geometry.boxes import box_iou as box_iou
    from detmetrics.panoptic.result import PanopticResult as PanopticResult
    from detmetrics.report.html.writing import write_report as write_report
    from detmetrics.results import Result as Result
    from detmetrics.semantic.result import SemanticResult as SemanticResult
    from detmetrics.stats.average_precision import Integrator as Integrator
    from detmetrics.stats.confusion import ConfusionMatrix as ConfusionMatrix

# Each name is imported at its first use, so that importing the package costs nothing.
_MODULES = ("compat", "general", "plots")
_PUBLIC = {
    "analysis.breakdown": ["Breakdown", "error_breakdown"],
    "analysis.calibration": ["Calibration", "calibration"],
    "analysis.comparison": ["Comparison", "Intervals", "compare", "confidence_intervals"],
    "analysis.confusion": ["Confusion", "confusion_matrix"],
    "analysis.images": ["worst_images"],
    "analysis.lrp": ["OptimalLrp", "optimal_lrp"],
    "analysis.slices": ["Slices", "slices"],
    "analysis.thresholds": ["Thresholds", "choose_threshold"],
    "api.conversion": ["Conversion", "convert"],
    "api.detection": ["evaluate", "evaluate_protocols", "load_ground_truth"],
    "api.evaluator": ["Evaluator"],
    "api.masks": ["decode_mask", "encode_mask", "encode_polygons", "mask_iou"],
    "api.panoptic": ["evaluate_panoptic"],
    "api.semantic": ["evaluate_semantic"],
    "api.semantic_evaluator": ["SemanticEvaluator"],
    "checks.check": ["CheckResult", "check"],
    "detection.metrics": ["Metric"],
    "detection.protocol": [
        "COCO",
        "COCO_KEYPOINTS",
        "LVIS",
        "OPEN_IMAGES",
        "Protocol",
        "ULTRALYTICS",
        "VOC07",
        "VOC12",
        "YOLOV5",
    ],
    "detection.result": ["DetectionResult"],
    "detection.rule_effects": ["rule_effects"],
    "findings": ["Finding", "InputError", "InputWarning", "OptionError"],
    "formats.joining.pairing": ["LoadedGroundTruth"],
    "geometry.boxes": ["box_iou"],
    "panoptic.result": ["PanopticResult"],
    "report.html.writing": ["write_report"],
    "results": ["Result"],
    "semantic.result": ["SemanticResult"],
    "stats.average_precision": ["Integrator"],
    "stats.confusion": ["ConfusionMatrix"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, *_MODULES, "__version__"]
