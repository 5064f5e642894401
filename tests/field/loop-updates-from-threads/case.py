import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import detmetrics


def run():
    maps = dict(np.load("maps.npz"))
    evaluator = detmetrics.SemanticEvaluator(num_classes=3)

    def update(step):
        evaluator.update(
            np.roll(maps["predictions"][step % 4], step % 7, axis=1), maps["targets"][step % 4]
        )

    sys.setswitchinterval(1e-5)  # so that the threads take turns often
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, range(1500)))
    return evaluator.compute()
