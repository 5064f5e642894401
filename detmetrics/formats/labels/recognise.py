"""Choosing the reader for a file or a folder, by its content unless a format is forced.

A folder may turn out to hold a single COCO file, whose path is then returned.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from detmetrics.findings import refusal
from detmetrics.formats.files import looks_like_coco, read_head
from detmetrics.formats.labels import csv_boxes, text_formats, yolo
from detmetrics.formats.labels.folders import LabelFiles, find_label_files
from detmetrics.formats.labels.labels import Labels
from detmetrics.formats.labels.lines import Lines
from detmetrics.formats.options import GtFormat, PredFormat
from detmetrics.formats.subjects import NO_SCORES, check_scores
from detmetrics.tables import Id

SUFFIXES: dict[str | None, str] = {
    **dict.fromkeys(("voc", "cvat"), ".xml"),
    **dict.fromkeys(("labelme", "labelstudio"), ".json"),
    **dict.fromkeys(("yolo", "dota", "txt", "devkit"), ".txt"),
    "csv": ".csv",
}


def read_ground_truth(path: Path, forced: GtFormat | None) -> Labels | Path:
    files = find_label_files(path, SUFFIXES.get(forced), "gt_format")
    if not files.names:
        raise refusal("unknown-format", f"{files.folder}: it holds no label files")
    kind = SUFFIXES.get(forced) or _kind(files)
    if kind == "coco":
        return files.only_path()
    if kind in (".xml", ".json"):
        labels = _read_xml(files, forced) if kind == ".xml" else _read_json(files, forced)
        return dataclasses.replace(labels, findings=[*files.findings, *labels.findings])
    if table := _read_table(files, forced, scored=False):
        return table
    lines = Lines(files)
    if forced == "dota" or (not forced and text_formats.looks_like_dota(lines.sample())):
        return text_formats.read_dota(lines)
    if forced == "yolo" or (not forced and yolo.looks_like_yolo(lines.sample())):
        return yolo.read_yolo(lines, scored=False, forced=bool(forced))
    return text_formats.read_text_objects(lines)


def read_predictions(
    path: Path, forced: PredFormat | None, known_images: Sequence[Id]
) -> Labels | Path:
    files = find_label_files(path, SUFFIXES.get(forced), "pred_format")
    kind = SUFFIXES.get(forced) or _kind(files)
    if kind == "coco":
        return files.only_path()
    if kind in (".xml", ".json"):
        problem = f"an annotation tool's {kind} gives no score{NO_SCORES}"
        raise refusal("no-scores", f"{path}: {problem}. Are ground truth and predictions swapped?")
    labels = _read_table(files, forced, scored=True) or _read_scored_text(
        Lines(files), forced, known_images
    )
    audit = labels.audit()
    check_scores(labels.scores, audit)
    audit.stop_on_errors()
    return labels


def _kind(files: LabelFiles) -> str:
    """The suffix that the files have, or for a single file the one that its content suggests."""
    if len(files.names) != 1:
        return files.suffix
    if looks_like_coco(files.path(0)):
        return "coco"
    first = read_head(files.path(0))[:1]
    return {b"<": ".xml", b"[": ".json", b"{": ".json"}.get(first, files.suffix)


def _read_xml(files: LabelFiles, forced: str | None) -> Labels:
    from detmetrics.formats.labels import xml_formats

    if forced == "cvat" or (len(files.names) == 1 and not forced):
        root = xml_formats.parse_xml(str(files.only_path()))
        if forced or root.tag == "annotations":
            return xml_formats.read_cvat(files.only_path(), root)
    return xml_formats.read_voc(files)


def _read_json(files: LabelFiles, forced: str | None) -> Labels:
    from detmetrics.formats.labels import json_formats

    is_one_list = len(files.names) == 1 and read_head(files.path(0)).startswith(b"[")
    if forced == "labelstudio" or (is_one_list and not forced):
        return json_formats.read_label_studio(files.only_path())
    return json_formats.read_labelme(files)


def _read_table(files: LabelFiles, forced: str | None, scored: bool) -> Labels | None:
    """A lone file with a header is a table, whatever it is called."""
    must_be = forced == "csv" or (not forced and files.suffix in (".csv", ".tsv"))
    if not must_be and (forced or files.source == files.folder):
        return None
    table = csv_boxes.read_csv(files.only_path(), scored)
    if must_be and not table:
        raise refusal("unknown-format", f"{files.only_path()}: expected {csv_boxes.EXPECTED}")
    return table


def _read_scored_text(lines: Lines, forced: str | None, known_images: Sequence[Id]) -> Labels:
    if forced == "devkit" or (not forced and text_formats.looks_like_devkit(lines, known_images)):
        return text_formats.read_devkit(lines)
    if forced == "yolo" or (not forced and yolo.looks_like_yolo(lines.sample())):
        return yolo.read_yolo(lines, scored=True, forced=bool(forced))
    return text_formats.read_text_detections(lines, bool(forced))
