import numpy as np

import detmetrics


def run():
    maps = np.load("maps.npz")
    predictions, targets = (
        np.eye(4, dtype=np.int64)[maps[side]].transpose(0, 3, 1, 2)
        for side in ("predictions", "targets")
    )
    evaluator = detmetrics.SemanticEvaluator(num_classes=4)
    evaluator.update(predictions, targets)
    return evaluator.compute()
