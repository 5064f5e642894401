"""Race detmetrics against the other evaluators, and print the medians as Markdown.

Every timing is a fresh process, and the contenders take turns. All must give the same numbers.
Needs the "bench" extra and a Unix. Workloads are generated on first use and then kept.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from contenders import OUR_OPTIONS

HERE = Path(__file__).parent
LAYOUTS = ["plain", "shuffled", "pretty"]
RUST_PEERS = ["hotcoco", "ultrafast-pycocotools", "vernier"]
FOLDER_PEERS = ["globox", "supervision"]
TASKS = {
    **dict.fromkeys(["coco-bbox", "coco-bbox-rounded", "crowded", "many-classes", "10x"], "bbox"),
    "coco-segm": "segm",
    "keypoints": "keypoints",
    "lvis-bbox": "lvis bbox",
    "lvis-segm": "lvis segm",
    "voc-folders": "voc",
    "yolo-folders": "yolo",
}
FOLDER_TASKS = ("voc", "voc AP50", "yolo")
US, OUR_COMMAND = "detmetrics", "detmetrics eval"
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Timing(NamedTuple):
    call: float  # files to numbers, in seconds
    process: float
    megabytes: float


def workload_folder(root, name, seed):
    """Generated in another process: a child's peak memory starts from its parent's."""
    folder = root / f"{name}-{seed}"
    if not folder.exists():
        print(f"generating {name}", file=sys.stderr)
        draft = folder.with_suffix(".partial")
        script = HERE / "make_workload.py"
        subprocess.run([sys.executable, script, name, draft, f"--seed={seed}"], check=True)
        draft.rename(folder)
    return folder


def run_once(name, gt, results, task):
    command = [HERE / "contenders.py", name, gt, results, task]
    if name == OUR_COMMAND:
        options = [f"--{key.replace('_', '-')}={value}" for key, value in OUR_OPTIONS[task].items()]
        options = [option.replace("iou-thresholds", "iou") for option in options]
        command = ["-m", "detmetrics", "eval", gt, results, *options, "--json"]
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=HERE
    )
    output = child.stdout.read().decode()
    _, child.returncode, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if child.returncode:
        sys.exit(f"{name} failed on {results}:\n{output}")
    answer, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
    stats = answer.get("stats") or list(answer["metrics"].values())
    stats = stats[:1] if task in FOLDER_TASKS else stats
    stats = [-1 if value is None or math.isnan(value) else value for value in stats]
    return stats, Timing(answer.get("seconds", math.nan), seconds, usage.ru_maxrss * RSS_UNIT / 1e6)


def race(names, runs, *job):
    expected, _ = run_once(US, *job)  # also brings the files into the page cache, for everyone
    tolerance = 0.02 if job[2] in FOLDER_TASKS else 1e-12  # supervision shifts VOC's boxes
    timings = {name: [] for name in names}
    order = random.Random(0)  # a process is slowed or helped by the memory that the last one freed
    for _ in range(runs):
        for name in order.sample(names, len(names)):
            stats, timing = run_once(name, *job)
            if not all(abs(a - b) <= tolerance for a, b in zip(stats, expected, strict=True)):
                sys.exit(f"{name} differs on {job[1]}:\n{stats}\n{expected}")
            timings[name].append(timing)
    return {
        name: Timing(*map(statistics.median, zip(*own, strict=True)))
        for name, own in timings.items()
    }


def summary_cells(medians, peers):
    best = Timing(*map(min, zip(*(medians[peer] for peer in peers), strict=True)))
    ours, command = medians[US], medians[OUR_COMMAND]
    memory_share = ours.megabytes / best.megabytes
    return [
        f"{ours.call:.3f} / {best.call:.3f} s, **{best.call / ours.call:.1f}x**",
        f"{ours.process:.2f} / {best.process:.2f} s, **{best.process / ours.process:.1f}x**",
        f"{command.process:.2f} s, **{best.process / command.process:.1f}x**",
        f"{ours.megabytes:.0f} / {best.megabytes:.0f} MB, **{memory_share:.0%}**",
    ]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(TASKS), help='also "tiny"')
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=HERE / "workloads")
    parser.add_argument("--pycocotools", action="store_true", help="race it too, which is slow")
    options = parser.parse_args()
    root = options.folder.resolve()
    folders = {name: workload_folder(root, name, options.seed) for name in options.workloads}

    print("Each cell is detmetrics / the best peer in that column.\n")
    print_row("Workload", "Layout", "Files to numbers", "Process", "Command", "Peak memory")
    print_row(*["---"] * 6)
    for workload, folder in folders.items():
        task = TASKS.get(workload, "bbox")
        peers = FOLDER_PEERS if task in FOLDER_TASKS else RUST_PEERS
        names = [US, *peers, OUR_COMMAND] + ["pycocotools"] * (
            options.pycocotools and task in ("bbox", "segm", "keypoints")
        )
        jobs = {
            layout: (folder / "gt.json", folder / f"{layout}.json", task)
            for layout in options.layouts
        }
        if task in FOLDER_TASKS:
            own = [each for each in FOLDER_TASKS if each.startswith(task)]
            jobs = {each: (folder / "labels", folder / "results", each) for each in own}
        for layout, job in jobs.items():
            medians = race(names, options.runs, *job)
            print_row(workload, layout, *summary_cells(medians, peers))
            for name, timing in medians.items():
                print("  {}: {:.3f} s, {:.3f} s, {:.0f} MB".format(name, *timing), file=sys.stderr)


if __name__ == "__main__":
    main()
