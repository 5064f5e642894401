"""Programs that the tests run as processes of their own. Each prints its numbers as JSON."""

import json
import os
import sys
from types import SimpleNamespace


def stand_in_for_torchvision():
    """PyPI's does not load beside a CPU-only torch, and xywh boxes need nothing from it."""
    import torchmetrics.detection.mean_ap

    torchmetrics.detection.mean_ap._TORCHVISION_AVAILABLE = True
    sys.modules["torchvision.ops"] = SimpleNamespace(box_convert=lambda boxes, **_: boxes)


def torchmetrics():
    import torch
    from pycocotools.coco import COCO
    from torchmetrics.detection.mean_ap import MeanAveragePrecision

    from tests.support.batches import as_images
    from tests.support.scenes import sample

    stand_in_for_torchvision()
    metric = MeanAveragePrecision("xywh", ("bbox", "segm"), class_metrics=True)
    for image in as_images(*sample()):
        sides = [{key: torch.tensor(value) for key, value in side.items()} for side in image]
        metric.update(*([side | {"masks": side["masks"].bool()}] for side in sides))
    return {key: value.tolist() for key, value in metric.compute().items()} | {
        "module": COCO.__module__
    }


def rank(number, store):
    import torch.distributed

    from detmetrics import SemanticEvaluator
    from tests.support.batches import as_images, fed
    from tests.support.label_maps import maps
    from tests.support.scenes import sample

    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.distributed.init_process_group("gloo", f"file://{store}", world_size=2, rank=int(number))
    images, own = as_images(*sample()), [[0, 2, 4], [1, 3, 0]][int(number)]
    semantic, (truth, predicted) = SemanticEvaluator(), maps(count=5)
    semantic.update(predicted[own], truth[own], own)
    evaluators = fed(images[int(number) :: 2] + images[:1]), semantic
    metrics = [evaluator.gather().compute().metrics for evaluator in evaluators]
    torch.distributed.destroy_process_group()
    return metrics


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
