"""The formats other than COCO, and choosing among them by content unless one is forced.

Each has a module with `read(source)`, which gives None for files that are in another format.
"""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from detmetrics.findings import input_error
from detmetrics.formats.annotations import NO_SCORES, check_scores
from detmetrics.formats.files import looks_like_coco, read_head
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.util.ids import Id

GT, PREDICTIONS = "gt_format", "pred_format"  # the options that force a format


class Format(NamedTuple):
    module: str  # imported when it is met
    suffix: str
    sides: tuple[str, ...]


# They are tried in this order, and the last of each suffix takes whatever the others leave.
FORMATS = {
    "cvat": Format("cvat", ".xml", (GT,)),
    "voc": Format("voc", ".xml", (GT,)),
    "labelstudio": Format("label_studio", ".json", (GT,)),
    "labelme": Format("labelme", ".json", (GT,)),
    "csv": Format("csv_boxes", ".csv", (GT, PREDICTIONS)),
    "dota": Format("dota", ".txt", (GT,)),
    "devkit": Format("devkit", ".txt", (PREDICTIONS,)),
    "yolo": Format("yolo", ".txt", (GT, PREDICTIONS)),
    "txt": Format("text", ".txt", (GT, PREDICTIONS)),
}


def read_shapes(
    path: Path, side: str, forced: str | None, known_images: Sequence[Id] = ()
) -> ParsedShapes | Path:
    """A folder may turn out to hold a single COCO file, whose path is then returned."""
    files = find_label_files(path, FORMATS[forced].suffix if forced else None, side)
    if side == GT and not files.names:
        raise input_error("unknown-format", f"{files.folder}: it holds no label files")
    if not forced and len(files.names) == 1 and looks_like_coco(files.path(0)):
        return files.only_path()
    source = LabelSource(files, bool(forced), side == PREDICTIONS, known_images)
    for each in [FORMATS[forced]] if forced else _candidates(files, side):
        shapes = importlib.import_module(f"detmetrics.formats.{each.module}").read(source)
        if shapes is not None:
            audit = shapes.audit()
            check_scores(shapes.scores, audit)
            audit.stop_on_errors()
            return replace(shapes, findings=[*files.findings, *shapes.findings])
    problem = f"an annotation tool's {_suffixes(files)[0]} gives no score{NO_SCORES}"
    raise input_error("no-scores", f"{path}: {problem}. Are ground truth and predictions swapped?")


def _candidates(files: LabelFiles, side: str) -> list[Format]:
    suffixes = _suffixes(files)
    return [each for each in FORMATS.values() if side in each.sides and each.suffix in suffixes]


def _suffixes(files: LabelFiles) -> tuple[str, ...]:
    """The one that the files have, or for a single file those that its content suggests."""
    first = read_head(files.path(0))[:1] if len(files.names) == 1 else b""
    suffix = {b"<": ".xml", b"[": ".json", b"{": ".json"}.get(first, files.suffix)
    return (suffix,) if suffix in (".xml", ".json") else (".csv", ".txt")
