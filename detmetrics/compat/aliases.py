"""Making other packages' names lead here, and undoing that."""

import importlib.metadata
import importlib.util
import sys
import types
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any

from detmetrics.compat import coco, cocoeval, faster, lvis, mask

VERSIONS = {  # that we follow
    "pycocotools": "2.0.11",
    "faster_coco_eval": "1.8.1",
    "lvis": "0.5.3",
    "boundary_iou": "0.1",
}
_displaced: dict[str, types.ModuleType] = {}


class _Distribution(importlib.metadata.Distribution):
    def __init__(self, name: str) -> None:
        self._metadata = f"Name: {name}\nVersion: {VERSIONS[name]}\n"

    def read_text(self, filename: str) -> str | None:
        return self._metadata if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return path


class _Finder(importlib.metadata.DistributionFinder):
    """torchmetrics and Ultralytics ask whether a package is installed before they import it."""

    def find_spec(self, *_: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[_Distribution]:
        name = (getattr(context, "name", None) or "").replace("-", "_").lower()
        if name in VERSIONS:
            yield _Distribution(name)


_finder = _Finder()


def install() -> None:
    if _finder in sys.meta_path:
        return
    _displaced.update(_remove_modules())
    faster_names = {"COCO": faster.COCO, "COCOeval_faster": faster.COCOeval_faster, "mask": mask}
    lvis_names = {name: getattr(lvis, name) for name in ("LVIS", "LVISResults", "LVISEval")}
    packages = {
        "pycocotools": {},
        "faster_coco_eval": faster_names,
        "faster_coco_eval.core": faster_names,
        "lvis": lvis_names,
        "boundary_iou": {},
        "boundary_iou.coco_instance_api": {},
        "boundary_iou.lvis_instance_api": lvis_names,
    }
    modules = {name: _package(name, names) for name, names in packages.items()} | {
        "pycocotools.coco": coco,
        "pycocotools.cocoeval": cocoeval,
        "pycocotools.mask": mask,
        "faster_coco_eval.core.mask": mask,
        "faster_coco_eval.core.coco": faster,
        "faster_coco_eval.core.faster_eval_api": faster,
        "boundary_iou.coco_instance_api.coco": coco,
        "boundary_iou.coco_instance_api.cocoeval": cocoeval,
        **{
            f"{package}.{name}": lvis
            for package in ("lvis", "boundary_iou.lvis_instance_api")
            for name in ("lvis", "results", "eval")
        },
    }
    if installed := importlib.util.find_spec("boundary_iou"):  # keep its other evaluators in reach
        modules["boundary_iou"].__path__ = list(installed.submodule_search_locations or ())
    for name, module in modules.items():
        parent, _, own = name.rpartition(".")
        sys.modules[name] = module
        if parent:
            setattr(modules[parent], own, module)
    sys.meta_path.append(_finder)


def uninstall() -> None:
    if _finder in sys.meta_path:
        sys.meta_path.remove(_finder)
        _remove_modules()
        sys.modules.update(_displaced)
        _displaced.clear()


def _remove_modules() -> dict[str, types.ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] in VERSIONS]
    return {name: sys.modules.pop(name) for name in names}


def _package(name: str, names: dict[str, Any]) -> types.ModuleType:
    package = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=True))
    vars(package).update(names)
    return package
