"""pycocotools' API on this engine. `install()` makes `import pycocotools` lead here."""

from detmetrics.compat import mask
from detmetrics.compat.coco import COCO
from detmetrics.compat.cocoeval import COCOeval, Params

__all__ = ["COCO", "COCOeval", "Params", "install", "mask", "uninstall"]


def install() -> None:
    """Stand in for `pycocotools`, `faster_coco_eval`, `lvis` and `boundary_iou`.

    Call it before importing them.

    >>> install()
    >>> from pycocotools.coco import COCO
    >>> COCO.__module__, uninstall()
    ('detmetrics.compat.coco', None)
    """
    from detmetrics.compat import aliases

    aliases.install()


def uninstall() -> None:
    """Undo `install`, if it was called. What was imported in between keeps what it got.

    >>> uninstall()
    """
    from detmetrics.compat import aliases

    aliases.uninstall()
