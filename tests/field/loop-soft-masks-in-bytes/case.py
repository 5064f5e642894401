import numpy as np

import detmetrics


def run():
    data = np.load("masks.npz")
    evaluator = detmetrics.Evaluator("segm")
    for predicted, scores, true in zip(
        data["predictions"], data["scores"], data["targets"], strict=True
    ):
        evaluator.update(
            [{"masks": predicted, "labels": [1, 2], "scores": scores}],
            [{"masks": true, "labels": [1, 2]}],
        )
    return evaluator.compute()
