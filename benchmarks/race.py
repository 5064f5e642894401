"""Race detmetrics against the other evaluators, and print the medians as Markdown.

Every timing is a fresh process, and the contenders take turns. All must give the same numbers.
Needs the "bench" extra and a Unix. Workloads are generated on first use and then kept.
"""

import argparse
import importlib.util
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
ODD_BOXES = ["one-image", "million-images", "one-class", "equal-scores"]
API_PEERS = ("hotcoco", "ultrafast-pycocotools")
RUST_PEERS = (*API_PEERS, "vernier")


class Job(NamedTuple):
    label: str
    gt: str
    results: str
    task: str
    peers: tuple[str, ...] = RUST_PEERS
    tolerance: float = 1e-12


def from_json(task):
    return [Job(layout, "gt.json", f"{layout}.json", task) for layout in LAYOUTS]


def from_folders(*tasks):
    """supervision shifts VOC's boxes by a pixel, hence the tolerance."""
    return [Job(task, "labels", "results", task, ("globox", "supervision"), 0.02) for task in tasks]


def from_label_maps(classes, *dtypes):
    return [
        Job("files", "gt", "pred", f"miou {classes}", ("hotcoco", "vernier")),
        *(
            Job(f"{d} batches", "gt", "pred", f"batches {classes} {d}", ("hotcoco",))
            for d in dtypes
        ),
    ]


def in_training(iou_type, *ways):
    peers = {"loop": ("pycocotools",), "stream": ("hotcoco", "vernier")}
    return [
        Job(way, "gt.json", "plain.json", f"training {way} {iou_type}", peers.get(way, API_PEERS))
        for way in ways
    ]


def analyses():
    """hotcoco has its own rules for ties and mix-ups, hence the tolerance."""
    ways = "breakdown", "confusion", "cut confusion", "calibration", "images", "slices", "compare"
    jobs = [
        Job(way, "gt.json", "plain.json", f"analysis {way}", ("hotcoco",), 0.02) for way in ways
    ]
    return [*jobs, Job("report", "gt.json", "plain.json", "analysis report", ("our evaluation",))]


def protocols():
    """vernier tries thresholds in steps of 0.01. hotcoco has other rules, so only times compare."""
    races = ("openimages", "hotcoco", 1), ("olrp", "vernier", 0.01), ("ultralytics",) * 2 + (1e-4,)
    return [
        Job(way, "gt.json", "plain.json", f"protocol {way}", (peer,), tolerance)
        for way, peer, tolerance in races
        if importlib.util.find_spec(peer)  # ultralytics is in no extra
    ]


LABEL_JOBS = {
    "ade": from_label_maps(150, "uint8", "int64"),
    "cityscapes": from_label_maps(19),
    "noisy": from_label_maps(21, "uint8", "int64"),
    "panoptic": [Job("files", "gt.json", "pred.json", "panoptic", ("hotcoco", "vernier"))],
}
JOBS = {
    "coco-bbox": from_json("bbox")
    + in_training("bbox", "script", "dicts", "stream", "loop")
    + analyses()
    + protocols(),
    "coco-bbox-rounded": from_json("bbox"),
    "coco-segm": from_json("segm") + in_training("segm", "script", "dicts"),
    # hotcoco has no boundaries; ultrafast-pycocotools and faster-coco-eval need over a minute.
    "coco-boundary": [Job("plain", "gt.json", "plain.json", "boundary", ("vernier",))],
    "crowded": from_json("bbox"),
    "many-classes": from_json("bbox"),
    "10x": from_json("bbox"),
    "keypoints": from_json("keypoints")[:1],
    "lvis-bbox": from_json("lvis bbox")[:1],
    "lvis-segm": from_json("lvis segm")[:1],
    "tiny": from_json("bbox")[:1],
    **{name: from_json("bbox")[:1] for name in ODD_BOXES},
    "4k-masks": from_json("segm")[:1],
    "voc-folders": from_folders("voc", "voc AP50"),
    "yolo-folders": from_folders("yolo"),
    **LABEL_JOBS,
}
US, OUR_COMMAND = "detmetrics", "our command"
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
        script = HERE / ("label_workloads.py" if name in LABEL_JOBS else "make_workload.py")
        subprocess.run([sys.executable, script, name, draft, f"--seed={seed}"], check=True)
        draft.rename(folder)
    return folder


def our_command(gt, results, task):
    kind, *rest = task.split()
    if kind in ("miou", "panoptic"):
        return [kind, gt, results, *(f"--num-classes={count}" for count in rest)]
    flags = {"iou_type": "--iou-type", "protocol": "--protocol", "iou_thresholds": "--iou"}
    return ["eval", gt, results, *(f"{flags[k]}={value}" for k, value in OUR_OPTIONS[task].items())]


def run_process(arguments, folder):
    """Python's output, its seconds and its peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=folder
    )
    output = child.stdout.read().decode()
    _, child.returncode, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if child.returncode:
        raise ChildProcessError(f"{arguments} failed:\n{output}")
    return output, seconds, usage.ru_maxrss * RSS_UNIT / 1e6


def run_once(name, gt, results, task):
    command = [HERE / "contenders.py", name, gt, results, task]
    if name == OUR_COMMAND:
        command = ["-m", "detmetrics", *our_command(gt, results, task), "--json"]
    output, seconds, megabytes = run_process(command, HERE)
    answer, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
    stats = answer.get("stats") or list(answer["metrics"].values())
    stats = [-1 if value is None or math.isnan(value) else value for value in stats]
    return stats, Timing(answer.get("seconds", math.nan), seconds, megabytes)


def can_read(peer, folder, job):
    try:
        run_once(peer, folder / job.gt, folder / job.results, job.task)
    except ChildProcessError as error:
        print(f"  {peer} is left out: {str(error).splitlines()[-1]}", file=sys.stderr)
        return False
    return True


def race(names, runs, folder, job):
    inputs = folder / job.gt, folder / job.results, job.task
    expected, _ = run_once(US, *inputs)  # also brings the files into the page cache, for everyone
    timings = {name: [] for name in names}
    order = random.Random(0)  # a process is slowed or helped by the memory that the last one freed
    for _ in range(runs):
        for name in order.sample(names, len(names)):
            stats, timing = run_once(name, *inputs)
            if not all(abs(a - b) <= job.tolerance for a, b in zip(stats, expected, strict=False)):
                sys.exit(f"{name} differs on {inputs[1]}:\n{stats}\n{expected}")
            timings[name].append(timing)
    return {
        name: Timing(*map(statistics.median, zip(*own, strict=True)))
        for name, own in timings.items()
    }


def summary_cells(medians, peers):
    best = Timing(*map(min, zip(*(medians[peer] for peer in peers), strict=True)))
    ours, command = medians[US], medians.get(OUR_COMMAND)
    call = f"{ours.call:.3f} / {best.call:.3f} s, **{best.call / ours.call:.1f}x**"
    if command is None:  # the rest would measure the loading of the batches
        return [call, "", "", ""]
    memory_share = ours.megabytes / best.megabytes
    return [
        call,
        f"{ours.process:.2f} / {best.process:.2f} s, **{best.process / ours.process:.1f}x**",
        f"{command.process:.2f} s, **{best.process / command.process:.1f}x**",
        f"{ours.megabytes:.0f} / {best.megabytes:.0f} MB, **{memory_share:.0%}**",
    ]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="default: all")
    parser.add_argument("--inputs", nargs="+", help="only these, such as plain or stream")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=HERE / "workloads")
    parser.add_argument("--pycocotools", action="store_true", help="race it too, which is slow")
    parser.add_argument("--threads", type=int, help="let every contender use this many cores")
    parser.add_argument(
        "--files",
        nargs=3,
        action="append",
        default=[],
        metavar=("GT", "RESULTS", "TASK"),
        help="race on your own COCO files; the task is bbox, segm or keypoints",
    )
    options = parser.parse_args()
    if options.threads:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    root = options.folder.resolve()
    workloads = options.workloads or ([] if options.files else JOBS)
    folders = {name: workload_folder(root, name, options.seed) for name in workloads}
    for gt, results, task in options.files:
        folder = Path(gt).resolve().parent
        folders[folder.name] = folder
        JOBS.setdefault(folder.name, []).append(
            Job(task, Path(gt).name, Path(results).resolve(), task)
        )

    print("Each cell is detmetrics / the best peer in that column.\n")
    print_row("Workload", "Input", "Files to numbers", "Process", "Command", "Peak memory")
    print_row(*["---"] * 6)
    for workload, folder in folders.items():
        for job in JOBS[workload]:
            if options.inputs and job.label not in options.inputs:
                continue
            if workload not in workloads:
                job = job._replace(peers=[p for p in job.peers if can_read(p, folder, job)])
            has_command = not job.task.startswith(("batches", "training", "analysis", "protocol"))
            names = [US, *job.peers] + [OUR_COMMAND] * has_command
            names += ["pycocotools"] * (
                options.pycocotools and job.task in ("bbox", "segm", "keypoints")
            )
            medians = race(names, options.runs, folder, job)
            print_row(workload, job.label, *summary_cells(medians, job.peers))
            for name, timing in medians.items():
                print("  {}: {:.3f} s, {:.3f} s, {:.0f} MB".format(name, *timing), file=sys.stderr)


if __name__ == "__main__":
    main()
