"""`pycocotools.mask`. An RLE is {"size": [height, width], "counts": bytes}."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import input_error
from detmetrics.geometry import rle
from detmetrics.geometry.boundaries import all_boundary_ious
from detmetrics.geometry.boxes import box_iou
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.rle import Rle


def encode(bimask: NDArray[Any]) -> Any:
    """Height x width gives an RLE, and height x width x N a list of them."""
    pixels = np.asarray(bimask)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "biu":
        found = f"{pixels.dtype} {pixels.shape}"
        raise input_error("wrong-type", f"encode takes a 2-D or 3-D mask of integers, not {found}")
    if pixels.ndim == 2:
        return {"size": list(pixels.shape), "counts": rle.string_of_pixels(pixels)}
    return [encode(pixels[..., index]) for index in range(pixels.shape[2])]


def decode(rleObjs: Rle | Sequence[Rle]) -> NDArray[np.uint8]:
    pixels = rle.painted(_of_one_size(rleObjs))
    return pixels[..., 0] if isinstance(rleObjs, Mapping) else pixels


def area(rleObjs: Rle | Sequence[Rle]) -> Any:
    areas = _read(rleObjs).areas.astype(np.uint32)
    return areas[0] if isinstance(rleObjs, Mapping) else areas


def toBbox(rleObjs: Rle | Sequence[Rle]) -> NDArray[np.float64]:
    boxes = _read(rleObjs).boxes
    return boxes[0] if isinstance(rleObjs, Mapping) else boxes


def merge(rleObjs: Sequence[Rle], intersect: bool = False) -> dict[str, Any]:
    masks = _of_one_size(rleObjs)
    return {"size": masks.sizes[0].tolist(), "counts": rle.merged(masks, intersect)}


def iou(dt: Any, gt: Any, pyiscrowd: Sequence[int]) -> Any:
    """Of two lists of RLEs or of boxes. Masks must have one size."""
    if len(dt) == 0 or len(gt) == 0:
        return []
    if not isinstance(dt[0], Mapping):
        return box_iou(dt, gt, box_format="xywh", crowd=pyiscrowd)
    return rle.all_mask_ious(_read(dt), _read(gt), pyiscrowd)


def boundary_iou(
    dt: Sequence[Rle], gt: Sequence[Rle], pyiscrowd: Sequence[int], dilation_ratio: float
) -> Any:
    """As `iou`, but the lesser of that and the IoU of the boundaries. pycocotools lacks it."""
    if len(dt) == 0 or len(gt) == 0:
        return []
    return all_boundary_ious(_read(dt), _read(gt), pyiscrowd, dilation_ratio)


def frPyObjects(pyobj: Any, h: int, w: int) -> Any:
    """Polygons, boxes or uncompressed RLEs as RLEs: a list for a list of them, and else one."""
    if isinstance(pyobj, Mapping) or (len(pyobj) and np.isscalar(pyobj[0])):
        return frPyObjects([pyobj], h, w)[0]
    if len(pyobj) and isinstance(pyobj[0], Mapping):
        return _rles(_read(pyobj))
    if isinstance(pyobj, np.ndarray) or (len(pyobj) and len(pyobj[0]) == 4):
        pyobj = list(map(rectangle, pyobj))
    return _rles(rle.masks_of_polygons([[polygon] for polygon in pyobj], (h, w), "polygons"))


def segmToRle(segm: Any, w: int, h: int) -> Any:
    """faster-coco-eval's name for the RLE of any segmentation. The width comes first."""
    if isinstance(segm, Mapping):
        return segm if isinstance(segm["counts"], str | bytes) else frPyObjects(segm, h, w)
    if h is None or w is None:
        raise input_error("missing-field", 'polygons need the "height" and "width" of their image')
    return _rles(rle.masks_of_polygons([segm], (h, w), "segmentation"))[0]


def rectangle(box: Sequence[float]) -> list[float]:
    x, y, width, height = box[:4]
    return [x, y, x, y + height, x + width, y + height, x + width, y]


def _read(rles: Rle | Sequence[Rle]) -> Masks:
    return rle.masks_of_rles([rles] if isinstance(rles, Mapping) else rles, "RLE")


def _of_one_size(rles: Rle | Sequence[Rle]) -> Masks:
    if len(rles) == 0:
        raise input_error("wrong-mask-size", "expected one or more masks of the same size")
    masks = _read(rles)
    rle.check_one_size(RLE=masks)
    return masks


def _rles(masks: Masks) -> list[dict[str, Any]]:
    sizes = masks.sizes.tolist()
    return [{"size": size, "counts": masks.string(row)} for row, size in enumerate(sizes)]
