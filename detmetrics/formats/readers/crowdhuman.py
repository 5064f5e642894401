"""CrowdHuman's .odgt: a line of JSON for each image. The full boxes are scored."""

import io

from detmetrics.formats.shapes.builder import ShapeBuilder, flag
from detmetrics.formats.shapes.ignore_regions import IGNORE_REGION
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import parse_json, read_text

PERSON = "person"


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(path := source.files.only_path(), "xywh")
    with builder.reading():
        for above, line in enumerate(io.StringIO(read_text(path), newline=None)):
            if not line.strip():
                continue
            builder.place, entry = f"line {above + 1}", parse_json(line, path, above)
            builder.start_image(entry["ID"], entry.get("height"), entry.get("width"))
            for count, box in enumerate(entry["dtboxes" if source.scored else "gtboxes"], 1):
                builder.place, builder.score = f"box {count} of line {above + 1}", box.get("score")
                if source.scored:
                    builder.add_box(PERSON, box["box"])
                elif box["tag"] == "mask" or flag(box.get("extra", {}).get("ignore")):
                    builder.add_box(IGNORE_REGION, box["fbox"])
                else:
                    builder.add_box(box["tag"], box["fbox"])
    return [builder.finish(scored=source.scored)]
