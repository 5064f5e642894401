"""Time every command as a process: on 100 images, on a workload, and on ten copies of it."""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path

from race import HERE, run_process, workload_folder

SHARES = {"100 images": 0, "Usual size": 1, "Ten times": 10}
ID_STEP = 10**7
ROWS = 100_000
SCRIPT = [str(HERE / "contenders.py"), "detmetrics", "gt.json", "plain.json"]
COMMANDS = {
    "coco-bbox": [
        "eval gt.json plain.json",
        "eval gt.json plain.json --threads 1",
        "check plain.json --gt gt.json",
        "threshold gt.json plain.json",
        "errors gt.json plain.json",
        "compare gt.json plain.json plain.json",
        "report gt.json plain.json -o report.html",
        "training script bbox",
    ],
    "coco-segm": [
        "eval gt.json plain.json --iou-type segm",
        "check plain.json --gt gt.json",
        "errors gt.json plain.json --iou-type segm",
        "training script segm",
    ],
    "ade": [
        "miou gt pred",
        "compare gt pred pred",
        "report gt pred -o report.html",
        "score table.csv --task classification",
        "score table.csv --task regression --truth true --predicted score",
    ],
}


def resize_detections(source, out, copies):
    gt, results = (json.loads((source / name).read_bytes()) for name in ("gt.json", "plain.json"))
    kept = {image["id"] for image in gt["images"][: None if copies else 100]}

    def repeated(records, key, *others):
        return [
            record | {name: record[name] + ID_STEP * copy for name in (key, *others)}
            for copy in range(copies or 1)
            for record in records
            if record[key] in kept
        ]

    gt["images"] = repeated(gt["images"], "id")
    gt["annotations"] = repeated(gt["annotations"], "image_id", "id")
    (out / "gt.json").write_text(json.dumps(gt))
    (out / "plain.json").write_text(json.dumps(repeated(results, "image_id")))


def resize_label_maps(source, out, copies):
    for side in ("gt", "pred"):
        (out / side).mkdir()
        for path in sorted((source / side).iterdir())[: None if copies else 100]:
            for copy in range(copies or 1):
                os.link(path, out / side / f"{copy}{path.name}")
    rng = random.Random(0)
    scores = (rng.random() for _ in range(ROWS * copies or 100))
    rows = (f"{int(rng.random() < score)},{score}\n" for score in scores)
    (out / "table.csv").write_text("true,score\n" + "".join(rows))


def resized(source, copies):
    """Made in another process, as a child's peak memory starts from its parent's."""
    folder = source.with_name(f"{source.name}-x{copies}")
    if not folder.exists():
        (draft := folder.with_suffix(".partial")).mkdir()
        function = "resize_label_maps" if (source / "gt").is_dir() else "resize_detections"
        code = f"from scaling import *; {function}(*map(Path, sys.argv[1:]), {copies})"
        subprocess.run([sys.executable, "-c", code, source, draft], cwd=HERE, check=True)
        draft.rename(folder)
    return folder


def measure(command, folder, runs):
    arguments = (
        [*SCRIPT, command] if "training" in command else ["-m", "detmetrics", *command.split()]
    )
    return min(run_process(arguments, folder)[1:] for _ in range(runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="the quickest counts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=HERE / "workloads")
    options = parser.parse_args()
    print("| Workload | Command |", " | ".join(SHARES), "| Growth |\n" + "| --- " * 6 + "|")
    for workload, commands in COMMANDS.items():
        source = workload_folder(options.folder.resolve(), workload, options.seed)
        folders = [resized(source, copies) for copies in SHARES.values()]
        for command in commands:
            _, usual, large = sizes = [measure(command, folder, options.runs) for folder in folders]
            cells = " | ".join(
                f"{seconds:.2f} s, {megabytes:,.0f} MB" for seconds, megabytes in sizes
            )
            growth = ", ".join(
                f"{after / before:.1f}x" for before, after in zip(usual, large, strict=True)
            )
            print(f"| {workload} | `{command}` | {cells} | {growth} |", flush=True)


if __name__ == "__main__":
    main()
