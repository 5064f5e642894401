"""The analyses that follow an evaluation. Only the report's time includes that evaluation."""

import importlib
import json
import tempfile
from pathlib import Path

CUT = 0.3
SAMPLES = 1000
SLICES = 4


def weaker(results):
    """A second model: the first without every tenth detection."""
    return [each for row, each in enumerate(json.loads(Path(results).read_bytes())) if row % 10]


def ours(way, gt, results):
    import detmetrics as dm

    for name in dm.__all__:
        getattr(dm, name)
    if way == "report":

        def report():
            with tempfile.TemporaryDirectory() as folder:
                dm.write_report(result := dm.evaluate(gt, results), Path(folder, "report.html"))
            return result.stats

        return report
    a = dm.evaluate(gt, results)
    b = dm.evaluate(gt, weaker(results)) if way == "compare" else None
    groups = {image: image % SLICES for image in image_ids(gt)}
    return {
        "breakdown": lambda: list(dm.error_breakdown(a).metrics.values())[1:7],
        "confusion": lambda: share_found(dm.confusion_matrix(a, 0).confusion),
        "cut confusion": lambda: share_found(dm.confusion_matrix(a, CUT).confusion),
        "calibration": lambda: dm.calibration(a).metrics["ECE"],
        "images": lambda: [len(dm.worst_images(a, None))],
        "slices": lambda: [row["AP"] for row in dm.slices(a, groups).rows],
        "compare": lambda: dm.compare(a, b, samples=SAMPLES).intervals["AP"],
    }[way]


def our_evaluation(way, gt, results):
    evaluate = importlib.import_module("contenders").detmetrics("bbox")
    return lambda: evaluate(gt, results)


def hotcoco(way, gt, results):
    from hotcoco import COCO, COCOeval, compare

    def evaluated(results):
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        return evaluation

    def picked(values, *keys):
        return [values[key] for key in keys]

    truth = COCO(gt)
    a, b = evaluated(results), evaluated(weaker(results)) if way == "compare" else None
    groups = {str(n): [i for i in image_ids(gt) if i % SLICES == n] for n in range(SLICES)}
    errors = "Cls", "Loc", "Both", "Dupe", "Bkg", "Miss"
    return {
        "breakdown": lambda: picked(a.tide_errors()["delta_ap"], *errors),
        "confusion": lambda: share_found(a.confusion_matrix()["matrix"]),
        "cut confusion": lambda: share_found(a.confusion_matrix(min_score=CUT)["matrix"]),
        "calibration": lambda: a.calibration()["ece"],
        "images": lambda: [len(a.image_diagnostics()["img_summary"])],
        "slices": lambda: [each["AP"] for each in picked(a.slice_by(groups), *groups)],
        "compare": lambda: picked(compare(a, b, SAMPLES)["ci"]["AP"], "lower", "upper"),
    }[way]


def image_ids(gt):
    return [image["id"] for image in json.loads(Path(gt).read_bytes())["images"]]


def share_found(matrix):
    """By a detection of any class."""
    return float(matrix[:-1, :-1].sum() / matrix[:-1].sum())


def prepare(name, task, gt, results):
    contender = {"detmetrics": ours, "our evaluation": our_evaluation, "hotcoco": hotcoco}[name]
    return contender(task.removeprefix("analysis "), gt, results)
