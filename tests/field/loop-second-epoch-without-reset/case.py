import json
from pathlib import Path

import detmetrics


def run():
    images = json.loads(Path("images.json").read_text())
    evaluator = detmetrics.Evaluator(box_format="xyxy")
    targets = [image["target"] | {"image_id": place} for place, image in enumerate(images)]
    late = [image["prediction"] for image in images]
    early = [
        each | {"boxes": [[a + 14, b + 14, c + 14, d + 14] for a, b, c, d in each["boxes"]]}
        for each in late
    ]
    evaluator.update(early, targets)
    evaluator.compute()
    evaluator.update(late, targets)
    return evaluator.compute()
