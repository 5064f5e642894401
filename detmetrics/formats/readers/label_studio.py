"""Label Studio: the JSON export of a whole project."""

import itertools
from typing import Any
from urllib.parse import unquote

from detmetrics.findings import excerpt
from detmetrics.formats.shapes.builder import (
    Point,
    ShapeBuilder,
    ellipse,
    number,
    rectangle,
    rotated,
)
from detmetrics.formats.shapes.json_files import entries_of
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.util.names import IMAGE_SUFFIXES

REGION_TYPES = ("rectangle", "polygon", "ellipse")


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source)
    with builder.reading():
        for place, task in entries_of(source.files, "task"):
            builder.place = place
            if (annotation := chosen_annotation(builder, task)) is not None:
                add_task(builder, image_name(task["data"]), annotation["result"])
    return [builder.finish()]


def chosen_annotation(builder: ShapeBuilder, task: dict[str, Any]) -> dict[str, Any] | None:
    """Several people's annotations of one image would count each object several times."""
    finished = [each for each in task["annotations"] if not each.get("was_cancelled")]
    candidates = [each for each in finished if each.get("ground_truth")] or finished
    if not candidates:
        builder.leave_out("unlabelled-task", "has no finished annotation")
        return None
    if len(candidates) > 1:
        reason = "has an older annotation besides its latest, and none is marked as ground truth"
        builder.leave_out("several-annotations", reason)
    return max(reversed(candidates), key=lambda each: each.get("updated_at") or "")


def image_name(data: dict[str, Any]) -> str:
    """From an upload's path, a URL, or the address of a local file."""
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    paths = {key: unquote(text.split("?d=")[-1].split("?")[0]) for key, text in texts.items()}
    images = [path for path in paths.values() if path.lower().endswith(IMAGE_SUFFIXES)]
    return images[0] if len(images) == 1 else paths["image"]


def add_task(builder: ShapeBuilder, image: str, results: list[dict[str, Any]]) -> None:
    regions = [result for result in results if "original_width" in result]
    sizes = [(region["original_height"], region["original_width"]) for region in regions]
    builder.start_image(image, *(sizes[0] if sizes else ()))
    # With a separate <Labels> tag, a region's label is another result with the same id.
    labels = {r.get("id"): r["value"]["labels"] for r in results if r["type"] == "labels"}
    task = builder.place
    kinds = [str(result["type"]).strip().lower() for result in results]
    shapes = itertools.compress(results, (kind.startswith(REGION_TYPES) for kind in kinds))
    drawn = {shape.get("id") for shape in shapes} - {None}
    for count, (result, kind) in enumerate(zip(results, kinds, strict=True), 1):
        builder.place = f"result {count} of {task}"
        if kind.startswith(REGION_TYPES):
            for label in result["value"].get(kind) or labels.get(result.get("id")) or [None]:
                _add_region(builder, kind.removesuffix("labels"), label, result)
        elif kind.startswith(("brush", "bitmask")):
            raise ValueError("painted masks are not read; export the project as COCO JSON")
        elif "original_width" in result and result.get("id") not in drawn:
            builder.leave_out("unsupported-shape", f"is a {excerpt(kind)}, not a region")


def _add_region(builder: ShapeBuilder, kind: str, label: Any, result: dict[str, Any]) -> None:
    """Values are percentages of the image's size, and a shape turns about its x and y."""
    value = result["value"]
    width, height = number(result["original_width"]), number(result["original_height"])

    def in_pixels(x: Any, y: Any) -> Point:
        return number(x) / 100 * width, number(y) / 100 * height

    if kind == "polygon":
        builder.add_outline(label, [in_pixels(x, y) for x, y in value["points"]])
        return
    pivot, degrees = in_pixels(value["x"], value["y"]), number(value.get("rotation") or 0)
    if kind == "ellipse":
        radii = in_pixels(value["radiusX"], value["radiusY"])
        builder.add_outline(label, rotated(ellipse(*pivot, *radii), degrees, pivot))
        return
    across, down = in_pixels(value["width"], value["height"])
    box = *pivot, pivot[0] + across, pivot[1] + down
    if degrees:
        builder.add_outline(label, rotated(rectangle(*box), degrees, pivot))
    else:
        builder.add_box(label, box)
