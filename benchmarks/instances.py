"""Race `evaluate_panoptic` against StarDist's `matching_dataset`, and check that they agree.

    python benchmarks/instances.py [--repeats N] [--threads N]

Needs stardist, but not TensorFlow. Each side gets the same arrays, and then the same TIFF files,
which StarDist's side reads with tifffile. Exits with 1 if any number differs.
"""

import argparse
import math
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from stardist.matching import matching_dataset

from detmetrics import evaluate_panoptic

THEIR_NAMES = {
    "PQ": "panoptic_quality",
    "SQ": "mean_matched_score",
    "F1": "f1",
    "TP": "tp",
    "FP": "fp",
    "FN": "fn",
}
TOLERANCE = 1e-6  # StarDist holds IoUs in float32


class Workload(NamedTuple):
    images: int
    shape: tuple[int, ...]
    objects: int  # in each image
    radius: int


WORKLOADS = {
    "nuclei": Workload(400, (512, 512), 150, 11),
    "tissue": Workload(24, (2048, 2048), 3000, 11),
    "volumes": Workload(24, (64, 256, 256), 300, 8),
}


def painted(shape, centres, radii):
    labels = np.zeros(shape, np.uint16)
    for label, (centre, radius) in enumerate(zip(centres, radii, strict=True), 1):
        ends = zip(np.maximum(centre - radius, 0), centre + radius + 1, shape, strict=True)
        box = tuple(slice(int(low), int(min(high, size))) for low, high, size in ends)
        distances = sum((axis - at) ** 2 for axis, at in zip(np.ogrid[box], centre, strict=True))
        region = labels[box]
        region[(distances <= radius**2) & (region == 0)] = label
    return labels


def scene(rng, workload):
    """Balls, and the same ones moved, resized and renumbered, with a tenth of them missed."""
    count, radius, shape = workload.objects, workload.radius, workload.shape
    centres = rng.uniform(0, shape, (count, len(shape)))
    radii = radius * rng.uniform(0.6, 1.2, count)
    found = np.flatnonzero(rng.random(count) < 0.9)
    moved = np.clip(centres + rng.normal(0, radius / 10, centres.shape), 0, shape)
    resized = radii * rng.uniform(0.85, 1.15, count)
    return painted(shape, centres, radii), painted(shape, moved[found], resized[found])


def saved(images, folder):
    folder.mkdir()
    for index, image in enumerate(images):
        tifffile.imwrite(folder / f"{index:04}.tif", image)
    return folder


def stardist(*sides):
    if isinstance(sides[0], Path):
        sides = [[tifffile.imread(path) for path in sorted(side.iterdir())] for side in sides]
    scores = matching_dataset(*sides, thresh=0.5, show_progress=False)
    return {ours: getattr(scores, theirs) for ours, theirs in THEIR_NAMES.items()}


def detmetrics(*sides, threads):
    return evaluate_panoptic(*sides, threads=threads).metrics


def race(contenders, sides, repeats):
    """They take turns, so that a busy machine slows both. The first turn warms up."""
    seconds, numbers = [[] for _ in contenders], []
    for _ in range(repeats + 1):
        numbers = []
        for contender, times in zip(contenders, seconds, strict=True):
            start = time.perf_counter()
            numbers.append(contender(*sides))
            times.append(time.perf_counter() - start)
    return [min(times[1:]) for times in seconds], numbers


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, help="ours; default: one for each core")
    options = parser.parse_args()
    contenders, all_agree = [partial(detmetrics, threads=options.threads), stardist], True
    print("| Workload | Input | detmetrics | StarDist | Ratio | PQ | Agree |\n" + "|---" * 7 + "|")
    for name, workload in WORKLOADS.items():
        rng = np.random.default_rng(0)
        arrays = list(zip(*(scene(rng, workload) for _ in range(workload.images)), strict=True))
        with tempfile.TemporaryDirectory() as folder:
            files = [saved(arrays[0], Path(folder, "gt")), saved(arrays[1], Path(folder, "pred"))]
            for kind, sides in {"arrays": arrays, "files": files}.items():
                (fast, slow), (ours, theirs) = race(contenders, sides, options.repeats)
                agree = all(math.isclose(ours[k], theirs[k], abs_tol=TOLERANCE) for k in theirs)
                all_agree &= agree
                times = f"{fast:.3f} s | {slow:.3f} s | {slow / fast:.1f}x"
                print(f"| {name} | {kind} | {times} | {ours['PQ']:.4f} | {agree} |", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    raise SystemExit(main())
