"""pycocotools' API on this engine. `install()` makes `import pycocotools` lead here."""

from detmetrics.compat import mask
from detmetrics.compat.coco import COCO
from detmetrics.compat.cocoeval import COCOeval, Params

__all__ = ["COCO", "COCOeval", "Params", "install", "mask", "uninstall"]


def install() -> None:
    """Stand in for `pycocotools`, `faster_coco_eval` and `lvis`. Call it before importing them."""
    from detmetrics.compat import aliases

    aliases.install()


def uninstall() -> None:
    """Undo `install`. What was imported in between keeps what it got."""
    from detmetrics.compat import aliases

    aliases.uninstall()
