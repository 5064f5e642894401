"""Writing a repaired copy. Fields that need no repair stay as they are, known or not."""

import io
import itertools
import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detmetrics.checks.box_mistakes import AS_WRITTEN
from detmetrics.checks.reference import Reference
from detmetrics.checks.repairs import Repairs, Trials
from detmetrics.checks.submission import Submission
from detmetrics.findings import input_error
from detmetrics.formats.coco.inputs import Input, array_as_dicts, plain_value
from detmetrics.formats.source.pipes import is_pipe
from detmetrics.formats.source.refusals import refusing, require_unchanged
from detmetrics.formats.source.streams import open_json
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.util.options import option_name
from detmetrics.util.outputs import write_output

_PYTHON_BYTES = re.compile(r"""b(['"])(.*)\1""", re.S)
_NUMBER = re.compile(r"\s*-?\d+(\.\d*)?([eE][-+]?\d+)?\s*")

Changes = Counter[str]  # how many records each kind of change touched


def load_document(results: Input, opened: os.stat_result | None) -> Any:
    """A copy that can be edited, of input that has been read without a fault of syntax."""
    if isinstance(results, np.ndarray):
        return array_as_dicts(results)
    if not isinstance(results, str | os.PathLike):
        try:
            return json.loads(json.dumps(results, default=plain_value))
        except (TypeError, ValueError) as error:
            problem = f"predictions: they cannot be saved as JSON: {error}"
            raise input_error("wrong-type", problem) from None
    if is_pipe(os.fspath(results)):
        problem = "a pipe cannot be read again for the repair; save it first"
        raise input_error("unreadable", f"{results}: {problem}")
    with open_json(results) as source:
        with refusing(source.name, source.failures):
            text = source.stream.read()
            if opened:
                require_unchanged(source.descriptor, opened)
        try:
            return json.loads(text)
        except ValueError as error:
            raise input_error("broken-json", f"{results}: {error}") from None


def respell(records: list[dict[str, Any]], changes: Changes) -> None:
    """The repairs that need no evidence, and without which records cannot be judged."""
    for record in records:
        for key in ("score", "bbox"):
            values = record.get(key) if key == "bbox" else [record.get(key)]
            values = values if isinstance(values, list) else []
            if values and all(isinstance(v, str) and _NUMBER.fullmatch(v) for v in values):
                record[key] = list(map(float, values)) if key == "bbox" else float(values[0])
                changes[f'took the quotes off the numbers of "{key}"'] += 1
        mask = record.get("segmentation")
        counts = mask.get("counts") if isinstance(mask, dict) else None
        if mask and isinstance(counts, str) and (found := _PYTHON_BYTES.fullmatch(counts)):
            mask["counts"] = found[2].replace("\\\\", "\\")
            changes["took RLE counts out of b'...'"] += 1


class Edit(NamedTuple):
    row: int
    key: str
    value: Any
    change: str


def apply(
    records: list[dict[str, Any]], trials: Trials, repairs: Repairs, changes: Changes
) -> list[dict[str, Any]]:
    submission = trials.submission
    edits = [_id_edits(submission, trials.reference, repairs)]
    if repairs.boxes != AS_WRITTEN:
        edits.append(_box_edits(trials, repairs))
    if repairs.scale_keypoints:
        edits.append(_keypoint_edits(records, trials, repairs))
    if "segm" in submission.parts:
        edits.append(_mask_edits(records, trials, repairs, "bbox" in submission.parts))
    for row, key, value, change in itertools.chain(*edits):
        if records[row].get(key) != value:
            records[row][key] = value
            changes[change] += 1
    dropped = set() if repairs.repeats is None else set(repairs.repeats.tolist())
    changes["dropped exact repeats"] += len(dropped)
    return [record for row, record in enumerate(records) if row not in dropped]


def _id_edits(submission: Submission, reference: Reference, repairs: Repairs) -> Iterator[Edit]:
    catalogue = reference.any_table.catalogue
    classes = submission.classes if repairs.classes is None else repairs.classes
    for key, indices, ids in (
        ("image_id", submission.images, catalogue.image_ids),
        ("category_id", classes, catalogue.class_ids),
    ):
        change = f'set "{key}" to the ground truth\'s'
        for row, index in enumerate(indices.tolist()):
            if index >= 0:
                yield Edit(row, key, ids[index], change)


def _box_edits(trials: Trials, repairs: Repairs) -> Iterator[Edit]:
    rows, (boxes, _) = trials.part("bbox", repairs)
    change = f"converted boxes: {' and '.join(each.repair for each in repairs.boxes.mistakes())}"
    for row, box in zip(rows.tolist(), boxes.boxes.round(6).tolist(), strict=True):
        yield Edit(row, "bbox", box, change)


def _keypoint_edits(
    records: list[dict[str, Any]], trials: Trials, repairs: Repairs
) -> Iterator[Edit]:
    rows, (poses, _) = trials.part("keypoints", repairs)
    assert isinstance(poses, Poses)
    for row, points in zip(rows.tolist(), poses.points.round(6).tolist(), strict=True):
        flagged = zip(points, records[row]["keypoints"][2::3], strict=True)
        values = [value for point, flag in flagged for value in (*point, flag)]
        yield Edit(row, "keypoints", values, "scaled keypoints to pixels")


def _mask_edits(
    records: list[dict[str, Any]], trials: Trials, repairs: Repairs, with_boxes: bool
) -> Iterator[Edit]:
    rows, (masks, _) = trials.part("segm", repairs)
    assert isinstance(masks, Masks)
    change = "transposed masks" if repairs.transpose_masks else "encoded masks as RLE strings"
    for index, row in enumerate(rows.tolist()):
        old = records[row]["segmentation"]
        mask = {"size": masks.sizes[index].tolist(), "counts": masks.string(index).decode()}
        yield Edit(row, "segmentation", (old if isinstance(old, dict) else {}) | mask, change)
        if with_boxes and not records[row].get("bbox"):
            box = masks.boxes[index].tolist()
            yield Edit(row, "bbox", box, "gave masks without a box the box around them")


def save(records: list[dict[str, Any]], path: Path) -> None:
    """As JSON, or if the name ends in .zip as an archive with one JSON file of the same stem."""
    content = json.dumps(records, separators=(",", ":")).encode()
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"{path.stem}.json", content)
        content = packed.getvalue()
    write_output(option_name("fix"), path, content)
