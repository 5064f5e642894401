"""The JSON file that mmdetection's inferencer saves for each image, under preds/."""

from detmetrics.formats.shapes.builder import ShapeBuilder
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import read_json


def read(source: LabelSource) -> list[ParsedShapes]:
    builder = ShapeBuilder(source.files.source)
    with builder.reading():
        for name, image, path in source.files:
            builder.place, found = name, read_json(path)
            builder.start_image(image)
            rows = list(zip(found["labels"], found["scores"], found["bboxes"], strict=True))
            for count, (label, score, box) in enumerate(rows, 1):
                builder.place, builder.score = f"box {count} of {name}", score
                builder.add_box(label, box)
    return [builder.finish(scored=True).with_class_numbers()]
