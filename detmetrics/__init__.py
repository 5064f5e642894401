"""Fast, exact evaluation of object detection and segmentation."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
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
    from detmetrics.semantic.confusion import ConfusionMatrix as ConfusionMatrix
    from detmetrics.semantic.evaluation import evaluate_semantic as evaluate_semantic
    from detmetrics.semantic.evaluator import SemanticEvaluator as SemanticEvaluator
    from detmetrics.semantic.panoptic import PanopticResult as PanopticResult
    from detmetrics.semantic.panoptic import evaluate_panoptic as evaluate_panoptic
    from detmetrics.semantic.result import SemanticResult as SemanticResult

# Each name is imported at its first use, so that importing the package costs nothing.
_PUBLIC = {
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
