"""The formats other than COCO, and choosing among them by content unless one is forced.

Each has a module whose `read(source)` lists every reading that the files allow, and none if
they are in another format. It does not choose among them.
"""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from detmetrics.findings import bad_option, input_error
from detmetrics.formats.annotations import NO_SCORES
from detmetrics.formats.files import looks_like_coco, read_head
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.shapes.folders import LabelFiles, find_label_files
from detmetrics.formats.shapes.lines import LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.geometry.box_formats import MEANINGS
from detmetrics.util.ids import Id
from detmetrics.util.input_records import InputRecord, leaving_out

GT, PREDICTIONS = "gt_format", "pred_format"  # the options that force a format
LAYOUT_OPTIONS = {  # and the part of the layout that each gives
    GT: {"gt_box_format": "box_format"},
    PREDICTIONS: {"pred_box_format": "box_format", "score_place": "score"},
}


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
    labels: Path | LabelFiles,
    side: str,
    options: ReadOptions,
    known_images: Sequence[Id] = (),
    keypoint_numbers: int = 0,
) -> list[ParsedShapes] | Path:
    """A folder may turn out to hold a single COCO file, whose path is then returned."""
    forced = getattr(options, side)
    files = (
        find_label_files(labels, suffix_of(forced), side) if isinstance(labels, Path) else labels
    )
    if side == GT and not files.names:
        raise input_error("unknown-format", f"{files.folder}: it holds no label files")
    if not forced and len(files.names) == 1 and looks_like_coco(files.path(0)):
        return files.only_path()
    source = LabelSource(
        files, bool(forced), side == PREDICTIONS, known_images, keypoint_numbers, options.split
    )
    for name in [forced] if forced else _candidates(files, side):
        reader = importlib.import_module(f"detmetrics.formats.{FORMATS[name].module}")
        if readings := reader.read(source):
            return [_labelled(each, name, files) for each in _as_told(readings, side, options)]
    problem = f"an annotation tool's {_suffixes(files)[0]} gives no score{NO_SCORES}"
    raise input_error(
        "no-scores", f"{files.source}: {problem}. Are ground truth and predictions swapped?"
    )


def suffix_of(forced: str | None) -> str | None:
    return FORMATS[forced].suffix if forced else None


def _as_told(readings: list[ParsedShapes], side: str, options: ReadOptions) -> list[ParsedShapes]:
    """Those with the box format and the place of the score that the user gave."""
    for option, part in LAYOUT_OPTIONS[side].items():
        is_prescribed = part == "score" and options.pred_format == "txt"
        given: Any = getattr(options, option) or ("first" if is_prescribed else None)
        if given is None:
            continue
        first = readings[0]
        usual = {each.layout._replace(**{part: given}) for each in readings if each.usual}
        readings = [
            replace(each, usual=each.usual or each.layout in usual)
            for each in readings
            if each.layout.allows(part, given)
        ]
        if not readings:
            own = getattr(first.layout, part)
            problem = (
                f"the boxes of {first.source} are {MEANINGS[own]}"
                if own in MEANINGS
                else f"{first.source} has it {own}"
            )
            raise bad_option(f"{option} is {given}, but {problem}")
    return readings


def _labelled(shapes: ParsedShapes, name: str, files: LabelFiles) -> ParsedShapes:
    unit = "fractions" if shapes.relative else "pixels"
    regions, _, more = str(shapes.layout).partition(",")
    layout = f"{regions} in {unit},{more}".rstrip(",")
    record: InputRecord = {"source": shapes.source, "format": name, "layout": layout}
    record = leaving_out(record | shapes.record, files=files.passed_over)
    return replace(shapes, findings=[*files.findings, *shapes.findings], record=record)


def _candidates(files: LabelFiles, side: str) -> list[str]:
    suffixes = _suffixes(files)
    return [
        name for name, each in FORMATS.items() if side in each.sides and each.suffix in suffixes
    ]


def _suffixes(files: LabelFiles) -> tuple[str, ...]:
    """The one that the files have, or for a single file those that its content suggests."""
    first = read_head(files.path(0))[:1] if len(files.names) == 1 else b""
    suffix = {b"<": ".xml", b"[": ".json", b"{": ".json"}.get(first, files.suffix)
    return (suffix,) if suffix in (".xml", ".json") else (".csv", ".txt")
