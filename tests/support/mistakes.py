"""The mistakes that people make in results, as functions from a right record to a wrong one."""

import numpy as np
from pycocotools import mask as rle


def on_box(change):
    def apply(record, size, classes):
        return record | {"bbox": list(change(*record["bbox"], *size))}

    return apply


def on_class(change):
    return lambda record, size, classes: (
        record | {"category_id": change(record["category_id"], classes)}
    )


def letterboxed(x, y, w, h, width, height, side=640, centred=True):
    gain = side / max(width, height)
    left, top = ((side - gain * length) / 2 * centred for length in (width, height))
    return x * gain + left, y * gain + top, w * gain, h * gain


def turned(keep_size):
    def apply(record, size, classes):
        mask = rle.encode(np.asfortranarray(rle.decode(record["segmentation"]).T))
        size = record["segmentation"]["size"] if keep_size else mask["size"]
        return record | {"segmentation": {"size": size, "counts": mask["counts"].decode()}}

    return apply


# By name: the kind, of which a file has one at most; the code; and the change. Apply them in order.
MISTAKES = {
    "normalised": (
        "space",
        "boxes-normalised",
        on_box(lambda x, y, w, h, a, b: (x / a, y / b, w / a, h / b)),
    ),
    "stretched": (
        "space",
        "boxes-resized",
        on_box(lambda x, y, w, h, a, b: (x / a * 416, y / b * 416, w / a * 416, h / b * 416)),
    ),
    "letterboxed": ("space", "boxes-resized", on_box(letterboxed)),
    "scaled": ("space", "boxes-resized", on_box(lambda *box: letterboxed(*box, 1024, False))),
    "xyxy": ("format", "boxes-xyxy", on_box(lambda x, y, w, h, *_: (x, y, x + w, y + h))),
    "centred": (
        "format",
        "boxes-centred",
        on_box(lambda x, y, w, h, *_: (x + w / 2, y + h / 2, w, h)),
    ),
    "swapped": ("order", "boxes-swapped", on_box(lambda x, y, w, h, *_: (y, x, h, w))),
    "from 0": ("class", "classes-renumbered", on_class(lambda id_, ids: ids.index(id_))),
    "from 1": ("class", "classes-renumbered", on_class(lambda id_, ids: ids.index(id_) + 1)),
    "plus 1": ("class", "classes-renumbered", on_class(lambda id_, ids: id_ + 1)),
    "minus 1": ("class", "classes-renumbered", on_class(lambda id_, ids: id_ - 1)),
    "transposed": ("mask", "masks-transposed", turned(keep_size=False)),
    "row-major": ("mask", "masks-transposed", turned(keep_size=True)),
    "quoted": (
        "id",
        "quoted-id",
        lambda record, *_: record | {"image_id": str(record["image_id"])},
    ),
    "repeated": ("rows", "duplicate-results", lambda record, *_: record),
}
CONVENTIONS = {code for kind, code, _ in MISTAKES.values() if kind not in ("id", "rows")}


def spoiled(gt, results, *names):
    """None if one of the mistakes does not apply to these results, or changes nothing."""
    sizes = {str(image["id"]): (image["width"], image["height"]) for image in gt["images"]}
    classes = sorted(category["id"] for category in gt["categories"])
    for name in names:
        kind, _, change = MISTAKES[name]
        needed = {"mask": "segmentation", "class": "category_id", "id": "score", "rows": "score"}
        if needed.get(kind, "bbox") not in results[0]:
            return None
        changed = [change(record, sizes[str(record["image_id"])], classes) for record in results]
        if changed == results and kind != "rows":
            return None
        results = changed * (2 if kind == "rows" else 1)
    return results


def image_info(gt):
    return {key: gt[key] for key in ("images", "categories")}
