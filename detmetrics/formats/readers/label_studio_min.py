"""Label Studio's JSON-MIN: a flat record for each annotation, under keys that the project chose."""

from collections.abc import Iterator
from typing import Any

from detmetrics.formats.readers.label_studio import add_task, chosen_annotation, image_name
from detmetrics.formats.shapes.builder import ShapeBuilder
from detmetrics.formats.shapes.json_files import entries_of
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes

TYPES_BY_KEY = {"rle": "brush", "points": "polygon", "radiusX": "ellipse", "height": "rectangle"}


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source)
    tasks: dict[str, tuple[str, list[Any]]] = {}
    with builder.reading():
        for place, record in entries_of(source.files, "record"):
            builder.place = place
            _, annotations = tasks.setdefault(image_name(record), (place, []))
            annotations += [record] if record.get("annotation_id", True) is not None else []
        for image, (place, annotations) in tasks.items():
            builder.place = place
            if (record := chosen_annotation(builder, {"annotations": annotations})) is not None:
                add_task(builder, image, list(_results(record)))
    return [builder.finish()]


def _results(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Its regions as the full export has them."""
    for values in record.values():
        for value in values if isinstance(values, list) else ():
            if isinstance(value, dict) and "original_width" in value:
                kind = next(
                    (kind for key, kind in TYPES_BY_KEY.items() if key in value), "keypoint"
                )
                labels = value.get(f"{kind}labels") or value.get("labels")
                if labels or kind in ("brush", "keypoint") or not _has_twin(record, value):
                    yield value | {"type": kind, "value": value | {kind: labels}}


def _has_twin(record: dict[str, Any], value: dict[str, Any]) -> bool:
    """A separate <Labels> tag, or a text for each region, repeats the region under its own key."""
    lists = [each for each in record.values() if isinstance(each, list)]
    return any(
        isinstance(other, dict)
        and any(key.endswith("labels") for key in other)
        and all(other.get(key) == value.get(key) for key in ("x", "y", "points"))
        for each in lists
        for other in each
    )
