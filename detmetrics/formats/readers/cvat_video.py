"""CVAT for video: tracks, with a shape for each frame, interpolated ones too."""

import collections
import re
from collections.abc import Iterator
from typing import Any

from detmetrics.findings import input_error
from detmetrics.formats.readers.cvat import add_shape, declared_labels, is_cvat
from detmetrics.formats.shapes.builder import ShapeBuilder, flag
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.shapes.xml_files import parse_xml

MAX_FRAMES = 1 << 22
_STEP = re.compile(r"step\s*=\s*([1-9]\d*)")


def read(source: LabelSource) -> list[ParsedShapes]:
    """Frames are named as in CVAT's other exports."""
    if not (source.forced or (is_cvat(source) and "<image " not in source.head)):
        return []
    root = parse_xml(str(path := source.files.only_path()))
    if root.find("image") is not None and not source.forced:
        return []
    if len({track.get("subset") for track in root.iterfind("track")}) > 1:
        problem = "its subsets number their frames alike; export each task by itself"
        raise input_error("unclear-split", f"{path}: {problem}")
    builder, shapes = ShapeBuilder(path), collections.defaultdict(list)
    with builder.reading():
        builder.place = "<meta>"
        sizes = dict(_frames(root))
        for track in root.iterfind("track"):
            for shape in track.iterfind("*[@frame]"):
                builder.place = f"the {shape.tag} at line {shape.sourceline}"
                if not flag(shape.get("outside")):
                    shapes[int(shape.get("frame"))].append((shape, track.attrib))
        for frame in sorted({*sizes, *shapes}):
            builder.start_image(f"frame_{frame:06}", *sizes.get(frame, ()))
            for shape, owner in shapes.get(frame, ()):
                add_shape(builder, shape, owner)
    return [builder.finish(declared_labels(root))]


def _frames(root: Any) -> Iterator[tuple[int, tuple[Any, Any]]]:
    """Each with its height and width. A project numbers the frames of its tasks on and on."""
    offset = total = 0
    for task in root.xpath("meta/task | meta/job | meta/project/tasks/task"):
        step = int(found[1]) if (found := _STEP.search(task.findtext("frame_filter") or "")) else 1
        start, count = (int(task.findtext(name) or 0) for name in ("start_frame", "size"))
        if (total := total + max(count, 0)) > MAX_FRAMES:
            raise ValueError(f"it has more frames than the limit of {MAX_FRAMES:,}")
        height, width = (
            task.findtext(f"original_size/{side}") or root.findtext(f"meta/original_size/{side}")
            for side in ("height", "width")
        )
        first, offset = offset + start, offset + start + step * count
        yield from ((frame, (height, width)) for frame in range(first, offset, step))
