"""The JSON half of COCO's panoptic format: for each image, its PNG file and its segments."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from detmetrics.findings import Finding, InputError, about_names, excerpt, input_error
from detmetrics.formats.coco.catalogue import entries_by_id, read_class_names
from detmetrics.formats.joining.label_maps import about_unpaired_images
from detmetrics.formats.source.files import read_json
from detmetrics.formats.source.places import is_folder
from detmetrics.native import Bools
from detmetrics.tables import SEGMENT_ID_BITS, Segments
from detmetrics.util.arrays import starts_of
from detmetrics.util.audit import Audit, audit_of
from detmetrics.util.ids import Id, as_ids, locate
from detmetrics.util.options import FilePath, option_name


def read_document(path: FilePath, *keys: str) -> dict[str, Any]:
    document = read_json(path)
    for key in keys:
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            problem = f'it has no "{key}" list, which COCO\'s panoptic format needs'
            raise input_error("not-coco", f"{path}: {problem}")
    return document


def read_panoptic_truth(path: FilePath) -> tuple[dict[Id, str], Bools, dict[Id, Any]]:
    """The names of the classes, which of them are things, and each image's annotation."""
    document = read_document(path, "annotations", "categories")
    names = read_class_names(os.fspath(path), document["categories"])
    entries = entries_by_id(document["categories"])
    if unclear := [id_ for id_ in names if entries[id_].get("isthing") not in (0, 1)]:
        message = f'{path}: categories without an "isthing" of 0 or 1'
        raise InputError(about_names("missing-field", message, unclear))
    things = np.array([entries[id_]["isthing"] for id_ in names], bool)
    return names, things, annotations_by_image(path, document)


def annotations_by_image(path: FilePath, document: dict[str, Any]) -> dict[Id, Any]:
    audit, annotations = audit_of(os.fspath(path), "annotation"), document["annotations"]
    for key, kind in {"image_id": object, "file_name": str, "segments_info": list}.items():
        sound = [isinstance(a, dict) and key in a and isinstance(a[key], kind) for a in annotations]
        problem = f'has no proper "{key}", which the panoptic format needs'
        audit.flag("missing-field", ~np.array(sound, bool), problem)
    audit.stop_on_errors()
    ids: list[Any] = as_ids([annotation["image_id"] for annotation in annotations])
    unusable = np.array([id_ is None for id_ in ids], bool)
    audit.flag("bad-id", unusable, "has an image_id that is no integer or string")
    last = {id_: row for row, id_ in enumerate(ids)}
    repeated = np.array([last[id_] != row for row, id_ in enumerate(ids)], bool)
    audit.flag("ambiguous-image", repeated, "has the image_id of a later one")
    audit.stop_on_errors()
    return dict(zip(ids, annotations, strict=True))


def common_images(
    truth: dict[Id, Any], predicted: dict[Id, Any], source: FilePath, only_common: bool
) -> tuple[dict[Id, Any], dict[Id, Any], list[Finding]]:
    own_ids = list(predicted)
    places = locate(list(truth), own_ids).indices.tolist()
    findings = about_unpaired_images(list(truth), own_ids, places, source, "images", only_common)
    partners = {id_: own_ids[at] for id_, at in zip(truth, places, strict=True) if at >= 0}
    return {k: truth[k] for k in partners}, {k: predicted[k] for k in partners.values()}, findings


def read_segments(
    path: FilePath,
    folder: FilePath | None,
    option: str,
    annotations: dict[Id, dict[str, Any]],
    class_ids: Sequence[Id],
) -> Segments:
    """By default the PNG files are in the folder that is named like the JSON file."""
    folder = Path(path).with_suffix("") if folder is None else Path(folder)
    if annotations and not is_folder(folder):
        problem = f"no such folder of PNG files; give it with {option_name(option)}"
        raise input_error("unreadable", f"{folder}: {problem}")
    infos = [info for annotation in annotations.values() for info in annotation["segments_info"]]
    starts = starts_of(np.array([len(a["segments_info"]) for a in annotations.values()], np.int64))
    image_ids = list(annotations)

    def name(row: int) -> str:
        image = int(starts.searchsorted(row, "right")) - 1
        return f"segment {row - starts[image] + 1} of image {excerpt(image_ids[image])}"

    audit = Audit(os.fspath(path), name)

    def column(key: str) -> list[Any]:
        return [info.get(key) if isinstance(info, dict) else None for info in infos]

    written = as_ids(column("id"))
    limit = 1 << SEGMENT_ID_BITS
    ids = np.array([n if isinstance(n, int) and 0 < n < limit else 0 for n in written], np.int64)
    audit.flag("bad-id", ids == 0, f'needs an "id" from 1 to {limit - 1:,}')
    audit.stop_on_errors()
    keys = np.arange(len(image_ids)).repeat(np.diff(starts)) << SEGMENT_ID_BITS | ids
    repeated = np.ones(len(ids), bool)
    repeated[np.unique(keys, return_index=True)[1]] = False
    audit.flag("bad-id", repeated, "has the id of an earlier segment")
    categories = column("category_id")
    classes = locate(as_ids(categories), class_ids).indices
    audit.flag(
        "unknown-category",
        classes < 0,
        lambda row: f"has category_id {excerpt(categories[row])}, which is not in the ground truth",
    )
    crowd = column("iscrowd")
    mistyped = np.array([value not in (None, 0, 1) for value in crowd], bool)
    audit.flag("wrong-type", mistyped, 'has an "iscrowd" other than 0 or 1')
    audit.stop_on_errors()
    return Segments(
        source=audit.source,
        image_ids=image_ids,
        paths=[f"{folder}{os.sep}{annotation['file_name']}" for annotation in annotations.values()],
        starts=starts,
        ids=ids,
        classes=classes,
        crowd=np.array(crowd, bool),
        stated_areas=np.array(
            [a if isinstance(a, int | float) else np.nan for a in column("area")], np.float64
        ),
    )
