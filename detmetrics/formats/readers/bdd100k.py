"""BDD100K and Scalabel: frames with labels, or the flat list of results of 2018."""

import collections
from dataclasses import replace
from operator import itemgetter
from typing import Any

from detmetrics.formats.shapes.builder import ShapeBuilder, flag
from detmetrics.formats.shapes.json_files import entries_of
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import read_json

CROWDS_OF = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}
CORNERS = ("x1", "y1", "x2", "y2")
FAR_PIXEL = (0, 0, 1, 1)  # it is inside the box
_BOX = itemgetter(*CORNERS)


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source)
    with builder.reading():
        for image, frame in entries_of(source.files, "frame", _read_frames):
            builder.place, size = image, frame.get("size") or {}
            builder.start_image(frame["name"], size.get("height"), size.get("width"))
            for count, label in enumerate(frame.get("labels") or (), 1):
                builder.place = f"label {count} of {image}"
                _add_label(builder, label, source.scored)
    shapes = builder.finish(scored=source.scored)
    return [replace(shapes, boxes=shapes.boxes + FAR_PIXEL)]


def _add_label(builder: ShapeBuilder, label: dict[str, Any], scored: bool) -> None:
    if not label.get("box2d"):
        return builder.leave_out("unsupported-shape", 'has no "box2d", as lanes and areas do not')
    name, flags = label["category"], label.get("attributes") or {}
    marked = flags.get("crowd") or flags.get("ignored")
    builder.score, builder.crowd = label.get("score"), bool(marked) and flag(marked)
    if name in CROWDS_OF and not scored:
        name, builder.crowd = CROWDS_OF[name], True
    return builder.add_box(name, _BOX(label["box2d"]))


def _read_frames(path: str) -> Any:
    """As a list of frames with "name" and "labels", which is how they have been since 2020."""
    document = read_json(path)
    if isinstance(document, dict) and "frames" in document:
        if "name" not in document:
            return document["frames"]
        return [
            {"name": document["name"], "labels": each["objects"]} for each in document["frames"]
        ]
    if not (isinstance(document, list) and document and "bbox" in document[0]):
        return document
    labels = collections.defaultdict(list)
    for result in document:
        box = dict(zip(CORNERS, result["bbox"], strict=True))
        labels[result["name"]].append(result | {"box2d": box})
    return [{"name": name, "labels": own} for name, own in labels.items()]
