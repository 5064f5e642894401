from pathlib import Path

import detmetrics


def run():
    detmetrics.check("results.json", "gt.json", fix="fixed.json")
    return detmetrics.evaluate(
        "gt.json", "fixed.json" if Path("fixed.json").exists() else "results.json"
    )
