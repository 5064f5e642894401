import json
from pathlib import Path

import detmetrics


def run():
    images = json.loads(Path("images.json").read_text())
    evaluator = detmetrics.Evaluator(box_format="xyxy")
    for image in images:
        target, spare = image["target"], 5 - len(image["target"]["labels"])
        padded = {
            "boxes": target["boxes"] + [[0, 0, 0, 0]] * spare,
            "labels": target["labels"] + [-1] * spare,
        }
        evaluator.update([image["prediction"]], [padded])
    return evaluator.compute()
